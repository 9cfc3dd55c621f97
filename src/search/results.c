#include "search/results.h"

size_t gpc_result_item_bytes(gpc_goal goal) {
    return goal == GPC_PAIRS ? sizeof(gpc_pair) : (goal == GPC_COUNTS ? sizeof(int64_t) : sizeof(gpc_neighbour));
}

/* Gives how many of these items an earlier run has written, and moves the position past them all. */
static size_t count_written(gpc_results *r, const void *items, size_t count) {
    size_t written = gpc_min(r->items_to_skip, count);
    r->items_to_skip -= written;
    if (r->goal != GPC_PAIRS) return written;
    const gpc_pair *pairs = items;
    while (written < count && (uint64_t)pairs[written].obs == r->next_obs && (uint64_t)pairs[written].ref < r->next_ref)
        written++;
    if (written < count) {
        r->next_obs = (uint64_t)pairs[count - 1].obs;
        r->next_ref = (uint64_t)pairs[count - 1].ref + 1;
    }
    return written;
}

static gpc_status put(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    gpc_results *r = (gpc_results *)sink;
    size_t written = count_written(r, items, count);
    items = (const char *)items + written * gpc_result_item_bytes(r->goal);
    count -= written;
    if (r->goal == GPC_NEAREST) gpc_histogram_add(&r->histogram, items, r->items_done, count);
    gpc_summary_add(&r->summary, threads, r->goal, items, count);
    r->items_done += count;
    return r->target->put(r->target, threads, items, count, err);
}

/* Items that never pass the host are only counted. */
static gpc_status put_device(gpc_result_sink *sink, gpc_worker *worker, const void *items, size_t count,
                             gpc_error *err) {
    gpc_results *r = (gpc_results *)sink;
    r->items_done += count;
    r->summary.count += count;
    return r->target->put_device(r->target, worker, items, count, err);
}

static void end_rows(gpc_result_sink *sink, uint64_t end) {
    gpc_results *r = (gpc_results *)sink;
    r->next_obs = end;
    r->next_ref = 0;
}

void gpc_results_init(gpc_results *r, gpc_result_sink *target, const gpc_problem *problem, uint64_t obs_rows,
                      const gpc_progress *start) {
    bool pairs = problem->goal == GPC_PAIRS;
    *r = (gpc_results){
        .sink = {.put = put,
                 .put_device = target->put_device ? put_device : NULL,
                 .fields = target->fields,
                 .end_rows = end_rows},
        .target = target,
        .goal = problem->goal,
        .k = problem->k,
        .items_done = pairs ? start->summary_count : start->items_done,
        .items_to_skip = start->items_done % problem->k,
        .next_obs = pairs ? start->items_done : 0,
        .next_ref = pairs ? start->ref_done : 0,
        .summary = {start->summary_count, start->summary_sum, start->summary_largest, start->summary_squares},
        .histogram = {obs_rows, problem->k}};
}

void gpc_results_count_narrowed(gpc_results *r, const gpc_narrowing *narrowed) {
    for (size_t i = 0; i < narrowed->sample_count; i++) gpc_histogram_take(&r->histogram, narrowed->samples[i]);
    for (size_t i = 0; i < GPC_NARROWING_SUMMARIES; i++) gpc_summary_merge(&r->summary, narrowed->summaries[i]);
    r->items_done += narrowed->count;
}

void gpc_results_restart_at(gpc_results *r, uint64_t obs_row) {
    r->summary = gpc_empty_summary();
    r->items_done = obs_row * r->k;
    r->items_to_skip = 0;
    end_rows(&r->sink, obs_row);
}

uint64_t gpc_results_rows_done(const gpc_results *r) {
    return r->goal == GPC_PAIRS ? r->next_obs : r->items_done / r->k;
}

gpc_progress gpc_results_progress(const gpc_results *r) {
    return (gpc_progress){.items_done = r->goal == GPC_PAIRS ? r->next_obs : r->items_done,
                          .summary_count = r->summary.count,
                          .summary_sum = r->summary.sum,
                          .summary_largest = r->summary.largest,
                          .summary_squares = r->summary.squares,
                          .ref_done = r->next_ref};
}
