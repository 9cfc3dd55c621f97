/* A search's final results on their way to a sink. They are counted and summarised here, and those that an earlier run
 * has written are left out. */
#pragma once

#include "search/result_sink.h"
#include "spill/checkpoint_file.h"
#include "table/histogram.h"
#include "table/summary.h"

typedef struct gpc_results {
    gpc_result_sink sink;    /* What the executor is given. */
    gpc_result_sink *target; /* Where the items go on to. */
    gpc_goal goal;
    uint32_t k;

    uint64_t items_done;
    uint64_t items_to_skip;      /* The start of a list that a checkpoint has cut. */
    uint64_t next_obs, next_ref; /* All pairs before this one are done. */
    gpc_summary summary;
    gpc_histogram histogram;
} gpc_results;

/* Starts after the results that `start` counts. */
void gpc_results_init(gpc_results *results, gpc_result_sink *target, const gpc_problem *problem, uint64_t obs_rows,
                      const gpc_progress *start);

/* Counts neighbours that go to the writer narrowed, and so not through the sink. */
void gpc_results_count_narrowed(gpc_results *results, const gpc_narrowing *narrowed);

/* Starts again at an OBS row with an empty summary, for a rank whose rows are not one range. */
void gpc_results_restart_at(gpc_results *results, uint64_t obs_row);

/* How many OBS rows have all their results. */
uint64_t gpc_results_rows_done(const gpc_results *results);

/* The position and the summary, as a checkpoint holds them. */
gpc_progress gpc_results_progress(const gpc_results *results);

/* The bytes of one item. */
size_t gpc_result_item_bytes(gpc_goal goal);
