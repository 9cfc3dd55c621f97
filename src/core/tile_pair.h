/* One OBS tile against one REF tile: what a search kernel is given. */
#pragma once

#include "core/tile.h"
#include "core/topk.h"

GPC_C_BEGIN

/* For a radius search: the range of REF rows to report, and how many pairs fit the buffer. Any more are only
 * counted. */
typedef struct gpc_pair_window {
    uint64_t ref_begin, ref_end;
    uint32_t capacity;
} gpc_pair_window;

/* A tile's finished lists as one array for each field. */
typedef struct gpc_list_fields {
    uint64_t *refs;
    double *distances;
} gpc_list_fields;

/* One OBS tile against one REF tile. */
typedef struct gpc_tile_pair {
    gpc_problem problem;
    gpc_tile obs, ref;
    void *index;           /* of `ref` */
    gpc_topk_entry *lists; /* k for each OBS row; or a radius search's buffer, with its result first */
    gpc_topk_use use;
    gpc_list_fields fields; /* If given, the finished lists go here. See gpc_variant's `writes_fields`. */
    void *work;
    gpc_pair_window window;

    /* The last `posting_rows` of OBS's order go through postings, and the method leaves them out. */
    uint32_t posting_rows;
    gpc_postings postings;
    gpc_interval *own_postings; /* With tags, those of each OBS row. They start at GPC_NO_POSTINGS for the method's. */
} gpc_tile_pair;

/* The OBS rows that the method searches for, which are the first of the tile's order. */
GPC_INLINE uint32_t gpc_method_rows(const gpc_tile_pair *tile_pair) {
    return tile_pair->obs.rows - tile_pair->posting_rows;
}

/* The pair as users see it. `obs_row` counts within its tile, and `ref_row` within all of REF. */
GPC_INLINE gpc_pair gpc_pair_of(const gpc_tile_pair *tile_pair, uint32_t obs_row, uint64_t ref_row, double key) {
    gpc_pair pair = {(int64_t)(tile_pair->obs.first_row + obs_row), (int64_t)ref_row,
                     gpc_key_to_distance(tile_pair->problem.metric, key)};
    return pair;
}

GPC_C_END
