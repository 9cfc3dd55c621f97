/* The figures of the closing summary: over the distances found or, for GPC_COUNTS, over the rows' counts. */
#pragma once

#include "base/portable.h"

typedef struct gpc_summary {
    uint64_t count;
    double sum, largest;
    double squares; /* Their sum; NaN after a checkpoint that lacks it. */
} gpc_summary;

/* The summary of no results. */
GPC_INLINE gpc_summary gpc_empty_summary(void) {
    gpc_summary none = {0, 0, -(double)INFINITY, 0};
    return none;
}

/* Adds the summary of other results. */
GPC_INLINE void gpc_summary_merge(gpc_summary *into, gpc_summary part) {
    into->count += part.count;
    into->sum += part.sum;
    into->squares += part.squares;
    into->largest = gpc_greater(part.largest, into->largest);
}

/* Adds one result. */
GPC_INLINE void gpc_summary_take(gpc_summary *into, double value) {
    gpc_summary one = {1, value, value, value * value};
    gpc_summary_merge(into, one);
}
