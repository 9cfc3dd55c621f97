/* The plain C reference: every pair's key, then a sort. Every fast path must give its bytes.
 * It has its own arithmetic, so that a change to the product's cannot change both sides of a comparison. */
#pragma once

#include "core/points.h"

typedef struct array {
    void *values;
    gpc_dtype dtype;
    uint32_t rows, columns;
} array;

/* Gives obs.rows x k neighbours, which the caller frees. */
gpc_neighbour *reference_knn(array obs, array ref, gpc_metric_params metric, uint32_t k, bool self);
