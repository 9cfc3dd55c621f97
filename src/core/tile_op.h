/* The work that spatial cells and filters ask of a device, beside searching. An op is a loop over items that do not
 * depend on one another, so both back ends run the same function for an item. To add one, write gpc_op_NAME and
 * gpc_do_NAME, and list it here. */
#pragma once

#include "core/cell_results.h"
#include "core/filter_ops.h"

// clang-format off
/* The ops that read points, and take the number of columns. */
#define GPC_POINT_OPS(X) \
    X(ASSIGN, assign) X(FIT_BOXES, fit_boxes) X(COUNT_VISITS, count_visits) X(LIST_VISITS, list_visits)

/* The others. */
#define GPC_PLAIN_OPS(X) \
    X(FIND_STARTS, find_starts) X(GATHER, gather) X(NUMBER_LISTS, number_lists) X(NUMBER_PAIRS, number_pairs) \
    X(KEY_VISITS, key_visits) X(CLEAR_COUNTS, clear_counts) X(FOLD, fold) X(FINISH_LISTS, finish_lists) \
    X(FINISH_COUNTS, finish_counts) X(KEY_PAIRS, key_pairs) \
    X(LIST_POSTINGS, list_postings) X(KEY_REF_ROWS, key_ref_rows) X(KEY_OBS_ROWS, key_obs_rows)
// clang-format on

#define GPC_TILE_OP_ID(id, name) GPC_OP_##id,
typedef enum gpc_tile_op_id { GPC_POINT_OPS(GPC_TILE_OP_ID) GPC_PLAIN_OPS(GPC_TILE_OP_ID) } gpc_tile_op_id;

#define GPC_TILE_OP_MEMBER(id, name) gpc_op_##name name;
typedef struct gpc_tile_op {
    gpc_tile_op_id id;
    uint32_t items;
    union {
        GPC_POINT_OPS(GPC_TILE_OP_MEMBER)
        GPC_PLAIN_OPS(GPC_TILE_OP_MEMBER)
    };
} gpc_tile_op;

/* A stable sort by the lowest bits of keys, whose other bits must be 0. It may overwrite `from`. */
typedef struct gpc_key_sort {
    gpc_keyed from, to;
    uint32_t count, bits;
    void *work; /* See gpc_variant_table's `sort_work_bytes`. */
} gpc_key_sort;

/* Replaces each value by the sum of those up to it, which must fit. */
typedef struct gpc_running_sum {
    uint32_t *values;
    uint32_t count;
    void *work; /* That of a sort of as many keys. */
} gpc_running_sum;
