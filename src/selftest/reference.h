/* The plain C reference: every pair's key, then a sort. Every fast path must give its bytes.
 * It has its own arithmetic, so that a change to the product's cannot change both sides of a comparison. */
#pragma once

#include "core/filter.h"
#include "core/periods.h"
#include "core/points.h"

typedef struct gpc_plain_array {
    void *values;
    gpc_dtype dtype;
    uint32_t rows, columns;
} gpc_plain_array;

/* What a filter reads of one side. Either may be NULL. */
typedef struct gpc_side_attributes {
    gpc_plain_array groups; /* One column, with NaN for none. */
    uint32_t *tags;         /* A bit for each tag of a row. */
} gpc_side_attributes;

/* Zeros mean open space, in which any two rows may be paired. */
typedef struct gpc_pair_rules {
    double periods[GPC_MAX_PERIODS]; /* 0 for an open column. */
    uint32_t period_count;           /* 0, 1 for all columns, or one for each. */
    gpc_match match;
    gpc_side_attributes sides[2];
} gpc_pair_rules;

/* Gives obs.rows x k neighbours, which the caller frees, or NULL when out of memory. */
gpc_neighbour *gpc_reference_knn(gpc_plain_array obs, gpc_plain_array ref, gpc_metric_params metric, uint32_t k,
                                 bool self, const gpc_pair_rules *rules);
