/* A block is done in rounds. In each, the devices work on their own threads and claim rows of the split side from the
 * work queue; device_loop.c is what one of them does. Between rounds the caller's thread exchanges results with the
 * other ranks, and saves the merged lists. One process that splits OBS needs only one round. */
#include "search/executor.h"

#include "base/supervisor.h"
#include "base/system.h"
#include "search/device_loop.h"
#include "search/distributed.h"

#include <assert.h>

enum { ITEMS_AT_ONCE = 1 << 20 };
static const double GRACE_SECONDS = 1; /* How long a cancel waits for claims whose work a checkpoint could keep. */

/* The devices at work on one round. */
typedef struct device_group {
    gpc_round_work work;
    gpc_supervisor supervisor;
    bool may_pause;   /* Rows that are left unclaimed can go to the next round. */
    double stop_time; /* After a cancel. */

    pthread_mutex_t lock; /* Guards the rest. */
    gpc_status status;
    gpc_error *err;
} device_group;

static void stop_devices(gpc_search *s) {
    gpc_work_queue_stop(&s->queue);
    for (size_t i = 0; s->device_count > 1 && i < s->device_count; i++) gpc_pipeline_wake(s->devices[i].run.pipeline);
}

/* The first real error wins over a cancel, which it may have caused. */
static void fail(device_group *group, gpc_status status, const gpc_error *err) {
    pthread_mutex_lock(&group->lock);
    if (group->status == GPC_OK || (group->status == GPC_ECANCELLED && status != GPC_ECANCELLED)) {
        group->status = status;
        *group->err = *err;
    }
    pthread_mutex_unlock(&group->lock);
    stop_devices(group->work.search);
}

static void report_progress(void *context) {
    device_group *group = context;
    gpc_search *s = group->work.search;
    gpc_error why;
    double done = gpc_lesser(s->stage.done, s->stage.total);
    if (gpc_report_progress(s->env->callbacks, s->stage.name, done, s->stage.total, "rows", &why) != GPC_OK &&
        !s->cancelled) {
        s->cancelled = true;
        group->stop_time = group->may_pause ? gpc_now() + GRACE_SECONDS : 0;
        gpc_work_queue_pause(&s->queue);
    }
    if (s->cancelled && gpc_now() >= group->stop_time) fail(group, GPC_FAIL(&why, GPC_ECANCELLED, "cancelled"), &why);
}

/* The progress callback of each device's pipeline. A lone device runs on the caller's thread, so it reports from here.
 */
static int must_stop(void *context, const char *stage, double done, double total, const char *unit) {
    device_group *group = context;
    gpc_supervisor_poll(&group->supervisor);
    if (group->supervisor.runs_inline) gpc_supervisor_wake(&group->supervisor);
    return gpc_work_queue_is_stopped(&group->work.search->queue);
}

static void run_device(void *context, size_t number) {
    device_group *group = context;
    gpc_search *s = group->work.search;
    gpc_pipeline *pipeline = s->devices[number].run.pipeline;
    const gpc_callbacks callbacks = {.progress = must_stop, .progress_user = group};
    gpc_error err;
    gpc_pipeline_begin_stage(pipeline, &callbacks, s->stage.name, 0);
    gpc_status status = gpc_run_device_loop(&group->work, number, &err);
    gpc_pipeline_begin_stage(pipeline, NULL, NULL, 0);
    /* Once the last result has left, a device that is still preparing REF has nothing to add. */
    bool is_over = s->split_side == GPC_OBS && gpc_work_queue_is_done(&s->queue);
    if (status != GPC_OK && !(status == GPC_ECANCELLED && is_over)) fail(group, status, &err);
    if (is_over) stop_devices(s);
}

static gpc_status run_devices(gpc_search *s, const gpc_block *block, const gpc_round *round, gpc_error *err) {
    if (s->cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    /* Under MPI, each of this rank's rows stands for several in the progress. */
    double weight = (double)gpc_range_size(round->all) / (double)gpc_max(gpc_range_size(round->own), 1);
    device_group group = {.work = {.search = s,
                                   .block = block,
                                   .progress_weight = block->is_repeat ? 0 : weight,
                                   .merge_lock = PTHREAD_MUTEX_INITIALIZER},
                          .supervisor = gpc_supervisor_new(run_device, report_progress, &group),
                          .may_pause = s->split_side == GPC_REF && gpc_ranks_alone(s->ranks),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .err = err};
    gpc_work_queue_reset(&s->queue, round->own);
    if (s->device_count == 1)
        gpc_supervisor_run_inline(&group.supervisor);
    else if (!gpc_supervisor_run(&group.supervisor, s->device_count))
        return GPC_NO_THREAD(err);
    assert(group.status != GPC_OK || s->queue.committed == (group.may_pause ? s->queue.claimed : s->queue.end));
    return group.status;
}

static gpc_saved_lists host_lists(const gpc_block *block, uint64_t ref_done) {
    return (gpc_saved_lists){.obs_rows = block->obs_rows, .ref_done = ref_done, .entries = block->host_lists};
}

static gpc_status begin_host_lists(gpc_search *s, const gpc_block *block, gpc_error *err) {
    size_t entries = gpc_range_size(block->obs_rows) * s->request.problem.k;
    for (size_t i = 0; i < entries; i++) block->host_lists[i] = gpc_missing_entry();
    if (!block->resumes_lists || gpc_ranks_is_secondary(s->ranks)) return GPC_OK;
    gpc_saved_lists lists = host_lists(block, block->ref_rows.first);
    return gpc_checkpointer_restore(&s->checkpointer, &lists, err);
}

/* Merges the ranks' lists if a checkpoint or the result needs them, and saves them unless they are complete. */
static gpc_status commit_host_lists(gpc_search *s, const gpc_block *block, gpc_range left, gpc_status status,
                                    gpc_error *err) {
    bool complete = !gpc_range_size(left);
    if (status == GPC_OK && s->cancelled && !complete) status = GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    if (status != GPC_OK && status != GPC_ECANCELLED) return status;
    if (!gpc_ranks_any(s->ranks, status != GPC_OK || complete || gpc_checkpoint_is_due(&s->checkpointer)))
        return GPC_OK;
    gpc_distributed_merge_lists(s, block);
    gpc_saved_lists lists = host_lists(block, left.first);
    if (left.first && !complete) GPC_TRY(gpc_search_save(s, &lists, err));
    return status;
}

static gpc_status deliver_host_lists(gpc_search *s, const gpc_block *block, gpc_error *err) {
    if (gpc_ranks_is_secondary(s->ranks)) return GPC_OK;
    size_t entries = gpc_range_size(block->obs_rows) * s->request.problem.k;
    for (size_t done = 0, part; done < entries; done += part) {
        gpc_topk_entry *first = block->host_lists + done;
        part = gpc_min(entries - done, ITEMS_AT_ONCE);
        for (gpc_topk_entry *entry = first; entry < first + part; entry++)
            *entry = gpc_entry_finish(&s->request.problem, *entry);
        gpc_status status = block->sink->put(block->sink, s->env->threads, first, part, err);
        if (status != GPC_OK) s->output_failed = true;
        GPC_TRY(status);
    }
    return gpc_search_save_if_due(s, NULL, err);
}

void gpc_executor_begin_stage(gpc_search *s, const char *name, gpc_side counted, double total_rows) {
    s->stage = (gpc_search_stage){.name = name, .counted = counted, .total = total_rows};
}

gpc_status gpc_execute(gpc_search *s, const gpc_block *block, gpc_error *err) {
    bool splits_ref = s->split_side == GPC_REF;
    for (gpc_search_device *device = s->devices; device < s->devices + s->device_count; device++)
        device->index.ready = device->has_obs = false;
    if (splits_ref) GPC_TRY(begin_host_lists(s, block, err));
    for (gpc_range left = splits_ref ? block->ref_rows : block->obs_rows; gpc_range_size(left);) {
        gpc_round round;
        GPC_TRY(gpc_distributed_begin_round(s, left, &round, err));
        gpc_status status = run_devices(s, block, &round, err);
        status = gpc_distributed_end_round(s, &round, status, err);
        if (status == GPC_OK) left.first = round.all.end - (s->queue.end - s->queue.committed);
        GPC_TRY(splits_ref ? commit_host_lists(s, block, left, status, err) : status);
    }
    return splits_ref ? deliver_host_lists(s, block, err) : GPC_OK;
}
