/* A block is done in rounds. In each, the devices work on their own threads and claim rows of the split side from the
 * work queue; device_loop.c is what one of them does. Between rounds the caller's thread exchanges results with the
 * other ranks, and saves the merged lists. One process that splits OBS needs only one round. */
#include "search/executor.h"

#include "search/device_group.h"
#include "search/device_loop.h"
#include "search/distributed.h"

enum { ITEMS_AT_ONCE = 1 << 20 };

static gpc_status run_device_loop(void *work, size_t device, gpc_error *err) {
    return gpc_run_device_loop(work, device, err);
}

static gpc_status run_devices(gpc_search *s, const gpc_block *block, const gpc_round *round, gpc_error *err) {
    /* Under MPI, each of this rank's rows stands for several in the progress. */
    double weight = (double)gpc_range_size(round->all) / (double)gpc_max(gpc_range_size(round->own), 1);
    gpc_round_work work = {
        .search = s, .block = block, .progress_weight = weight, .merge_lock = PTHREAD_MUTEX_INITIALIZER};
    bool keeps_claims = s->split_side == GPC_REF && gpc_ranks_alone(s->ranks);
    return gpc_run_devices(s, (gpc_device_work){run_device_loop, &work, round->own, keeps_claims}, err);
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
        GPC_TRY(gpc_search_put(s, s->env->threads, first, part, err));
    }
    return gpc_search_save_if_due(s, err);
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
