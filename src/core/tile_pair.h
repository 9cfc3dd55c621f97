/* One OBS tile against one REF tile: what a search kernel is given. */
#pragma once

#include "core/tile.h"
#include "core/topk.h"

GPC_C_BEGIN

/* For radius: the REF rows that count, and how many pairs there is room for. With more, they are only counted. */
typedef struct gpc_pair_window {
    uint64_t ref_begin, ref_end;
    uint32_t capacity;
} gpc_pair_window;

/* One OBS tile against one REF tile. */
typedef struct gpc_tile_pair {
    gpc_problem problem;
    gpc_tile obs, ref;
    void *index;           /* of `ref` */
    gpc_topk_entry *lists; /* k for each OBS row; for radius a haul, which starts with the sorted pairs or the counts */
    gpc_topk_use use;
    void *work;
    gpc_pair_window window;
} gpc_tile_pair;

/* The OBS row's own place in the REF tile, which --self leaves out; else GPC_NO_TILE_ROW. */
GPC_INLINE uint32_t gpc_own_row(const gpc_tile_pair *tile_pair, uint32_t obs_row) {
    uint64_t place = tile_pair->obs.first_row + obs_row - tile_pair->ref.first_row;
    return tile_pair->problem.self && place < tile_pair->ref.rows ? (uint32_t)place : GPC_NO_TILE_ROW;
}

GPC_INLINE bool gpc_tile_pair_catches(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint32_t ref_row, double key) {
    uint64_t row = tile_pair->ref.first_row + ref_row;
    return gpc_limit_holds(&tile_pair->problem.limit, tile_pair->problem.metric, key) &&
           row >= tile_pair->window.ref_begin && row < tile_pair->window.ref_end &&
           ref_row != gpc_own_row(tile_pair, obs_row);
}

GPC_INLINE gpc_pair gpc_pair_of(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint64_t ref_row, double key) {
    gpc_pair pair = {(int64_t)(tile_pair->obs.first_row + obs_row), (int64_t)ref_row,
                     gpc_key_to_distance(tile_pair->problem.metric, key)};
    return pair;
}

GPC_C_END
