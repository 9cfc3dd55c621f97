/* The state of one search, which the files of this folder share. */
#pragma once

#include "plan/filter_spaces.h"
#include "runtime/device.h"
#include "search/checkpoint.h"
#include "search/forest.h"
#include "search/output_sink.h"
#include "search/ranks.h"
#include "search/results.h"
#include "search/work_queue.h"
#include "spill/sorted_runs.h"
#include "table/row_attributes.h"

/* A tile of one side, where the device's plan puts it. */
typedef struct gpc_device_tile {
    gpc_tile tile;
    void *kept;             /* OBS's lists or pairs, or REF's index. */
    void *work;             /* Space for the search or the indexing. */
    gpc_list_fields fields; /* If given, OBS's finished lists go here instead. */
    gpc_filter_space filter;
} gpc_device_tile;

typedef struct gpc_search_device {
    gpc_device_run run;
    gpc_search_plan plan;
    gpc_sorted_runs *pair_runs; /* While REF streams, an OBS tile's pairs wait here to be put in order. */

    const gpc_mapping *mappings[2]; /* By side: the mapped file whose rows it may search in place, or NULL. */

    /* What it holds of the present block. */
    gpc_ref_index index;        /* If its plan keeps REF on the device. */
    gpc_device_tile pinned_obs; /* Otherwise an OBS tile, */
    bool has_obs;               /* whether that is loaded, */
    bool has_lists;             /* and whether its lists hold anything yet. */
} gpc_search_device;

/* What the progress callback is told. */
typedef struct gpc_search_stage {
    const char *name;
    gpc_side counted; /* The side whose rows are counted. */
    double total;
    _Atomic double done;
} gpc_search_stage;

/* Adds to the count of a stage. Any thread may call it. */
static inline void gpc_stage_advance(gpc_search_stage *stage, double rows) {
    for (double done = stage->done; !atomic_compare_exchange_weak(&stage->done, &done, done + rows);) continue;
}

/* How fast this rank is, for sizing its part of a round. */
typedef struct gpc_rank_speed {
    double began; /* When its first round was sized; 0 before that. */
    double rate;  /* In rows a second; 0 until it is measured. */
    bool warmed_up;
} gpc_rank_speed;

typedef struct gpc_kept_ref gpc_kept_ref;

typedef struct gpc_search {
    /* The command fills these. */
    gpc_env *env;
    gpc_io *io;
    gpc_stats *stats;
    gpc_ranks *ranks;
    gpc_input *obs, *ref;             /* One and the same for --self. */
    const gpc_kept_ref *kept_ref;     /* REF as it was prepared before this search; or NULL. */
    gpc_row_attributes attributes[2]; /* By side: what the filter reads. */
    gpc_search_request request;       /* As it was asked; a plan's problem may differ. */
    int method;                       /* A gpc_method, or GPC_UNSET for the fastest. */
    gpc_result_sink *scorer;          /* Takes the results in place of the outputs; or NULL. It may read both inputs. */

    gpc_search_device *devices;
    size_t device_count;
    gpc_side split_side; /* The side whose rows devices and ranks share out. */
    gpc_work_queue queue;
    gpc_rank_speed rank_speed;
    bool needs_cells; /* Another device or rank has planned spatial cells, so all must. */

    gpc_forest *forest; /* Takes the pairs if the request joins them; else NULL. */
    gpc_output_sink outputs;
    gpc_results results;
    gpc_checkpointer checkpointer;
    gpc_search_stage stage;
    _Atomic bool beyond_radians; /* Some latitude or longitude is too large to be in radians. */
    _Atomic bool output_failed;  /* The outputs are in no state to be saved in a checkpoint. */
    bool cancelled;
} gpc_search;

/* The valid rows of one side. */
static inline gpc_rows *gpc_rows_of_side(const gpc_search *search, gpc_side side) {
    return gpc_input_rows(side == GPC_OBS ? search->obs : search->ref);
}

/* Whether several devices or ranks take part. They read the inputs in any order. */
static inline bool gpc_search_is_shared(const gpc_search *search) {
    return search->env->devices.count > 1 || !gpc_ranks_alone(search->ranks);
}

/* Saves the results so far as a checkpoint, with `lists` if that is not NULL. No result may be on its way meanwhile. */
static inline gpc_status gpc_search_save(gpc_search *search, const gpc_saved_lists *lists, gpc_error *err) {
    gpc_progress progress = gpc_results_progress(&search->results);
    progress.beyond_radians = search->beyond_radians;
    gpc_status status = gpc_checkpointer_save(&search->checkpointer, search->env->threads, progress, lists, err);
    if (status != GPC_OK && status != GPC_ECANCELLED) search->output_failed = true;
    return status;
}

/* Saves a checkpoint if it is time for one. */
static inline gpc_status gpc_search_save_if_due(gpc_search *search, gpc_error *err) {
    return gpc_checkpoint_is_due(&search->checkpointer) ? gpc_search_save(search, NULL, err) : GPC_OK;
}

/* Waits until the results of all claims before this one have left. The worker's turn comes first, since only that wait
 * ends when an earlier task of its pipeline fails. */
static inline gpc_status gpc_search_await_turn(gpc_search *search, gpc_worker *worker, gpc_range claim,
                                               gpc_error *err) {
    GPC_TRY(gpc_worker_await_turn(worker, err));
    return gpc_work_queue_await_turn(&search->queue, claim.first, err);
}

/* Puts results into the sink, in their turn. One row's pairs may take minutes to write, so a checkpoint need not wait
 * for their end. */
static inline gpc_status gpc_search_put(gpc_search *search, gpc_threads threads, const void *items, size_t count,
                                        gpc_error *err) {
    gpc_status status = search->results.sink.put(&search->results.sink, threads, items, count, err);
    if (status != GPC_OK) search->output_failed = true;
    return status == GPC_OK && search->request.problem.goal == GPC_PAIRS ? gpc_search_save_if_due(search, err) : status;
}

/* Tells the user how far a resumed search had come. `more_rows` is the worth, in OBS rows, of what the checkpoint holds
 * beyond the rows that are written. */
static inline void gpc_search_note_resume(gpc_search *search, double more_rows) {
    if (!search->checkpointer.resumed) return;
    double rows = (double)search->checkpointer.start.items_done / search->request.problem.k + more_rows;
    search->stats->resumed_fraction = rows / (double)gpc_max(search->request.obs.rows, 1);
    gpc_note(search->env->callbacks, "resuming at %.1f%%", 100 * search->stats->resumed_fraction);
}
