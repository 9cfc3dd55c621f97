/* Which pairs a search may report, whatever their keys. Every method on every device asks here, and a pair that is not
 * admitted must never tighten a threshold. Rows are counted within their tiles. */
#pragma once

#include "core/tile_pair.h"

/* What one OBS row admits where there is no filter. A loop over REF rows works it out once. */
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

/* Whether the pair of these two rows passes the filter, if there is one. */
GPC_INLINE bool gpc_pair_passes(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row) {
    return gpc_filter_passes(&tile_pair->problem.filter, &tile_pair->obs.attributes, obs_row,
                             &tile_pair->ref.attributes, ref_row);
}

/* Whether the pair may be reported. */
GPC_INLINE bool gpc_admits(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row) {
    return gpc_admits_row(gpc_admission_of(tile_pair, obs_row), ref_row) &&
           gpc_pair_passes(tile_pair, obs_row, ref_row);
}

/* Whether a radius search reports this pair now, if it passes the filter: it is within the limit, inside the window,
 * and not left out by --self or --once. */
GPC_INLINE bool gpc_radius_reaches(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row, double key) {
    uint64_t row = tile_pair->ref.first_row + ref_row;
    return gpc_limit_holds(&tile_pair->problem.limit, tile_pair->problem.metric, key) &&
           row >= tile_pair->window.ref_begin && row < tile_pair->window.ref_end &&
           !gpc_self_excludes(&tile_pair->problem, tile_pair->obs.first_row + obs_row, row);
}

/* Whether a radius search reports this pair now. */
GPC_INLINE bool gpc_radius_includes(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row, double key) {
    return gpc_radius_reaches(tile_pair, obs_row, ref_row, key) && gpc_pair_passes(tile_pair, obs_row, ref_row);
}

/* What one OBS row asks of a tree's nodes. */
typedef struct gpc_node_filter {
    uint32_t group;
    bool by_postings; /* It needs no node at all. */
} gpc_node_filter;

/* The node filter of one OBS row. */
GPC_INLINE gpc_node_filter gpc_node_filter_of(const gpc_tile_pair *tile_pair, uint32_t obs_row) {
    const gpc_filter *filter = &tile_pair->problem.filter;
    gpc_node_filter own = {filter->match ? tile_pair->obs.attributes.groups[obs_row] : 0,
                           filter->has_tags && tile_pair->own_postings[obs_row].first != GPC_NO_POSTINGS};
    return own;
}

/* Whether a node may hold a row for it. `ranges` has each node's groups. */
GPC_INLINE bool gpc_node_passes(const gpc_filter *filter, gpc_node_filter own, const gpc_group_range *ranges,
                                uint32_t node) {
    return !own.by_postings && (!filter->match || gpc_may_match(filter, own.group, ranges[node]));
}
