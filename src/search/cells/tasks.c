#include "search/cells/tasks.h"

#include "base/files.h"
#include "base/system.h"
#include "search/cells/exchange.h"
#include "search/delivery.h"
#include "search/device_group.h"
#include "search/distributed.h"
#include "search/executor.h"
#include "table/rank_parts.h"

#include <stdlib.h>

/* This rank's tasks until it next meets the others. The queue gives out their places in the batch. */
typedef struct batch {
    gpc_cells_search *cells;
    gpc_task_work *work;
    const uint64_t *pending; /* The numbers of all ranks' tasks, or NULL for those from `first` on. */
    uint64_t first, count;
    double task_rows; /* What a task adds to the progress. */
    double end_time;
} batch;

/* One device's part in a batch. */
typedef struct claimant {
    const batch *batch;
    size_t device;
} claimant;

/* ---- One task ---- */

gpc_status gpc_task_load_tile(const gpc_task *task, gpc_tile *tile, gpc_stored rows, gpc_area groups, gpc_error *err) {
    gpc_worker *worker = task->worker;
    uint64_t bad_row;
    tile->rows = (uint32_t)gpc_range_size(rows.items);
    GPC_TRY(gpc_upload_stored(worker, tile->stored, rows, err));
    if (tile->attributes.groups)
        GPC_TRY(gpc_upload_stored(worker, tile->attributes.groups, gpc_stored_in(rows, groups), err));
    worker->ops->load(worker->stream, &task->device->plan.problem, tile);
    GPC_TRY(gpc_worker_synchronize(worker, &bad_row, err));
    if (bad_row == GPC_NO_ROW) return GPC_OK;
    return GPC_FAIL(err, GPC_EIO, "%s: a scratch file was damaged during the run; run again",
                    gpc_scratch_folder(task->cells->search->env->scratch));
}

static gpc_status do_marked_task(const batch *b, gpc_task task, gpc_error *err) {
    gpc_cells_search *c = b->cells;
    if (c->hashes && !(task.hash = XXH3_createState())) return GPC_NO_MEMORY(err);
    if (task.hash) XXH3_64bits_reset(task.hash);
    gpc_status status = b->work(&task, err);
    if (status == GPC_OK)
        c->tables.marks[c->position.step][task.number] = (task.hash ? XXH3_64bits_digest(task.hash) : 0) | 1;
    XXH3_freeState(task.hash);
    if (gpc_now() >= b->end_time) gpc_work_queue_pause(&c->search->queue);
    return status;
}

gpc_status gpc_task_deliver(const gpc_task *task, uint64_t first_row, const void *items, size_t count, gpc_error *err) {
    return gpc_deliver((gpc_delivery){task->cells->search, task->worker, task->worker->rows, items, count, first_row},
                       err);
}

static gpc_status do_merging_task(const batch *b, gpc_task task, gpc_error *err) {
    gpc_search *s = b->cells->search;
    gpc_runs runs = gpc_runs_of(b->cells, GPC_MERGE);
    GPC_TRY(b->work(&task, err));
    GPC_TRY(gpc_search_await_turn(s, task.worker, task.worker->rows, err));
    s->results.sink.end_rows(&s->results.sink, gpc_rows_of_run(&runs, task.number).end);
    return gpc_search_save_if_due(s, err);
}

static gpc_status do_task(gpc_worker *worker, uint64_t unused, void *context, gpc_error *err) {
    const claimant *who = context;
    const batch *b = who->batch;
    gpc_search *s = b->cells->search;
    gpc_task task = {b->cells, &s->devices[who->device], worker};
    task.number = b->pending ? b->pending[b->first + worker->rows.first * b->cells->working_ranks]
                             : b->first + worker->rows.first;
    GPC_TRY(b->pending ? do_marked_task(b, task, err) : do_merging_task(b, task, err));
    gpc_stage_advance(&s->stage, b->task_rows * b->cells->working_ranks);
    gpc_work_queue_commit(&s->queue, worker->rows);
    return GPC_OK;
}

/* ---- One batch ---- */

static gpc_range claim_task(void *context) {
    const claimant *who = context;
    return gpc_work_queue_claim(&who->batch->cells->search->queue, who->device);
}

static gpc_status work_on_device(void *context, size_t device, gpc_error *err) {
    claimant who = {context, device};
    gpc_search *s = who.batch->cells->search;
    return gpc_pipeline_run_claims(s->devices[device].run.pipeline, gpc_work_queue_max_claims(&s->queue), claim_task,
                                   do_task, &who, err);
}

static gpc_status run_batch(batch *b, gpc_error *err) {
    return gpc_run_devices(b->cells->search, (gpc_device_work){work_on_device, b, {0, b->count}}, err);
}

/* A process that works alone stops only for a checkpoint. */
static double batch_end_time(gpc_search *s) {
    if (gpc_ranks_alone(s->ranks)) return s->checkpointer.enabled ? s->checkpointer.next_due : INFINITY;
    return gpc_now() + 1e-6 * (double)gpc_ranks_min(s->ranks, (uint64_t)(1e6 * gpc_distributed_round_seconds(s)));
}

/* ---- One step ---- */

static gpc_status run_batches(batch b, uint64_t *pending, uint64_t tasks, gpc_error *err) {
    gpc_cells_search *c = b.cells;
    gpc_search *s = c->search;
    for (b.pending = pending, b.first = s->ranks->comm->rank;;) {
        uint64_t left = 0;
        for (uint64_t task = 0; task < tasks; task++)
            if (!c->tables.marks[c->position.step][task]) pending[left++] = task;
        if (!left) return GPC_OK;
        s->stage.done = b.task_rows * (double)(tasks - left);
        b.count = b.first < gpc_min(c->working_ranks, left) ? gpc_ceil_div(left - b.first, c->working_ranks) : 0;
        GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
        b.end_time = batch_end_time(s);
        size_t known_slices = c->pairs.slices.count;
        GPC_TRY(gpc_cells_exchange(c, pending, left, known_slices, run_batch(&b, err), err));
        GPC_TRY(gpc_distributed_save(s, gpc_checkpoint_is_due(&s->checkpointer), err));
    }
}

gpc_status gpc_run_step(gpc_cells_search *c, const char *stage, gpc_task_work *work, gpc_error *err) {
    gpc_step step = (gpc_step)c->position.step;
    uint64_t tasks = gpc_list_tasks(c, step),
             rows = gpc_step_searches(step) ? 0 : gpc_range_size(gpc_runs_of(c, step).rows);
    if (!tasks) return GPC_OK;
    for (uint64_t task = 0; gpc_step_searches(step) && task < tasks; task++)
        rows += gpc_range_size(c->cell_tasks[task].rows);
    gpc_executor_begin_stage(c->search, stage, GPC_OBS, (double)rows);
    uint64_t *pending = malloc(tasks * sizeof *pending);
    if (!pending) return GPC_NO_MEMORY(err);
    gpc_status status = run_batches((batch){c, work, .task_rows = (double)rows / (double)tasks}, pending, tasks, err);
    free(pending);
    return status;
}

/* Each rank writes a few runs as its part of the outputs, and then the parts are joined. */
static gpc_status merge_on_ranks(batch b, const gpc_runs *runs, gpc_error *err) {
    enum { MAX_RUNS_IN_PART = 4 };
    gpc_search *s = b.cells->search;
    uint64_t rank = s->ranks->comm->rank, ranks = b.cells->working_ranks, count = gpc_run_count(runs);
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    uint64_t most =
        gpc_ranks_min(s->ranks, gpc_clamp(gpc_parts_rows_held(&s->io->writer) / runs->run_rows, 1, MAX_RUNS_IN_PART));
    for (uint64_t next = b.first; next < count;) {
        uint64_t each = gpc_min(most, gpc_ceil_div(count - next, ranks)), end = gpc_min(next + each * ranks, count);
        b.first = gpc_min(next + rank * each, end);
        b.count = gpc_min(each, end - b.first);
        uint64_t end_row = gpc_rows_of_run(runs, end - 1).end;
        gpc_round round = {.all = {gpc_rows_of_run(runs, next).first, end_row},
                           .own = {gpc_min(gpc_rows_of_run(runs, b.first).first, end_row),
                                   gpc_min(gpc_rows_of_run(runs, b.first + b.count).first, end_row)}};
        GPC_TRY(gpc_distributed_enter_round(s, &round, err));
        GPC_TRY(gpc_distributed_end_round(s, &round, run_batch(&b, err), err));
        next = end;
    }
    if (b.cells->spans_machines) gpc_store_forget_cache(b.cells->store);
    return GPC_OK;
}

gpc_status gpc_run_merge(gpc_cells_search *c, gpc_task_work *work, gpc_error *err) {
    gpc_search *s = c->search;
    gpc_runs runs = gpc_runs_of(c, GPC_MERGE);
    if (c->first_unwritten >= runs.rows.end) return GPC_OK;
    batch b = {c, work, .first = (c->first_unwritten - runs.rows.first) / runs.run_rows,
               .task_rows = (double)runs.run_rows};
    b.count = gpc_run_count(&runs) - b.first;
    gpc_executor_begin_stage(s, "merging", GPC_OBS, (double)gpc_range_size(runs.rows));
    s->stage.done = b.task_rows * (double)b.first;
    return gpc_ranks_alone(s->ranks) ? run_batch(&b, err) : merge_on_ranks(b, &runs, err);
}
