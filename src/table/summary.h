/* The figures of the closing summary: over the distances found or, for GPC_COUNTS, over the rows' counts. */
#pragma once

#include "base/thread_pool.h"
#include "core/problem.h"

typedef struct gpc_summary {
    uint64_t count;
    double sum, largest;
    double squares; /* Their sum; NaN after a checkpoint that lacks it. */
} gpc_summary;

#define GPC_EMPTY_SUMMARY ((gpc_summary){.largest = -INFINITY})

/* Takes in results, on several threads. */
void gpc_summary_add(gpc_summary *summary, gpc_threads threads, gpc_goal goal, const void *items, size_t count);

/* Adds the summary of other results. */
void gpc_summary_merge(gpc_summary *into, gpc_summary part);
