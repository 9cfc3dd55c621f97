/* Which pairs a search may report, whatever their keys. Every method on every device asks here. Today the only rule is
 * that --self leaves out a row's pair with itself. Rows are counted within their tiles. */
#pragma once

#include "core/tile_pair.h"

/* What one OBS row admits. A loop over REF rows works it out once. */
typedef struct gpc_admission {
    uint32_t own_row; /* The REF row that is this OBS row under --self, or GPC_NO_TILE_ROW. */
} gpc_admission;

/* The admission of one OBS row. */
GPC_INLINE gpc_admission gpc_admission_of(const gpc_tile_pair *tile_pair, uint32_t obs_row) {
    uint64_t index =
        gpc_own_ref_row(&tile_pair->problem, tile_pair->obs.first_row + obs_row) - tile_pair->ref.first_row;
    gpc_admission admission = {tile_pair->problem.self && index < tile_pair->ref.rows ? (uint32_t)index
                                                                                      : GPC_NO_TILE_ROW};
    return admission;
}

/* Whether it admits the whole REF tile, which spares a caller the work of finding a candidate's row. */
GPC_INLINE bool gpc_admits_all(gpc_admission admission) { return admission.own_row == GPC_NO_TILE_ROW; }

/* Whether it admits one REF row. */
GPC_INLINE bool gpc_admits_row(gpc_admission admission, uint32_t ref_row) { return ref_row != admission.own_row; }

/* Whether the pair of these two rows may be reported. */
GPC_INLINE bool gpc_admits(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row) {
    return gpc_admits_row(gpc_admission_of(tile_pair, obs_row), ref_row);
}

/* Whether a radius search reports this pair now: it is within the limit, inside the window, and admitted. */
GPC_INLINE bool gpc_radius_includes(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row, double key) {
    uint64_t row = tile_pair->ref.first_row + ref_row;
    return gpc_limit_holds(&tile_pair->problem.limit, tile_pair->problem.metric, key) &&
           row >= tile_pair->window.ref_begin && row < tile_pair->window.ref_end &&
           gpc_admits(tile_pair, obs_row, ref_row);
}
