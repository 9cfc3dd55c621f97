#include "runtime/pipeline.h"

#include "base/supervisor.h"

#include <stdatomic.h>
#include <stdlib.h>

#define NO_TASK UINT64_MAX

struct gpc_pipeline {
    gpc_pipeline_plan plan;
    gpc_supervisor supervisor;
    const gpc_callbacks *callbacks;
    const char *stage;
    double total;

    gpc_task_claim *claim;
    gpc_worker_task *task;
    void *context;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t turned;
    uint64_t count, next, turn, input_turn;
    double done;
    _Atomic uint64_t failed_at; /* Tasks from this one on are to stop. */
    gpc_status status;
    gpc_error *err;

    gpc_worker workers[];
};

static bool is_cancelled(const void *owner) {
    const gpc_worker *worker = owner;
    gpc_supervisor_poll(&worker->pipeline->supervisor);
    return atomic_load_explicit(&worker->pipeline->failed_at, memory_order_relaxed) <= worker->task;
}

/* Called under the lock. */
static void fail(gpc_pipeline *p, uint64_t task, gpc_status status, const gpc_error *err) {
    if (task >= p->failed_at) return;
    p->failed_at = task;
    p->status = status;
    *p->err = *err;
    pthread_cond_broadcast(&p->turned);
}

/* Called under the lock. */
static void wait_for_turn(gpc_pipeline *p, const uint64_t *turn, uint64_t task) {
    while (*turn != task && task < p->failed_at) pthread_cond_wait(&p->turned, &p->lock);
}

static void report_progress(void *pipeline) {
    gpc_pipeline *p = pipeline;
    gpc_error err;
    if (!p->callbacks) return;
    pthread_mutex_lock(&p->lock);
    double done = p->done;
    pthread_mutex_unlock(&p->lock);
    gpc_status status = gpc_report_progress(p->callbacks, p->stage, done, p->total, "rows", &err);
    if (status == GPC_OK) return;
    pthread_mutex_lock(&p->lock);
    fail(p, 0, status, &err);
    pthread_mutex_unlock(&p->lock);
}

static void run_tasks(void *pipeline, size_t number) {
    gpc_pipeline *p = pipeline;
    gpc_worker *worker = &p->workers[number];
    pthread_mutex_lock(&p->lock);
    while (p->next < gpc_min(p->count, p->failed_at)) {
        if (p->claim) worker->rows = p->claim(p->context);
        if (p->claim && !gpc_range_size(worker->rows)) break;
        worker->task = p->next++;
        pthread_mutex_unlock(&p->lock);
        gpc_error err;
        gpc_status status = p->task(worker, worker->task, p->context, &err);
        pthread_mutex_lock(&p->lock);
        if (status != GPC_OK) fail(p, worker->task, status, &err);
        wait_for_turn(p, &p->turn, worker->task);
        if (p->turn == worker->task) p->turn++;
        p->input_turn = gpc_max(p->input_turn, p->turn);
        pthread_cond_broadcast(&p->turned);
    }
    pthread_mutex_unlock(&p->lock);
}

static gpc_status open_workers(gpc_pipeline *p, gpc_backend *backend, gpc_thread_pool *pool, gpc_pipeline_memory memory,
                               gpc_error *err) {
    const gpc_pipeline_plan *plan = &p->plan;
    for (size_t i = 0; i < plan->workers; i++) {
        gpc_worker *worker = &p->workers[i];
        *worker = (gpc_worker){.pipeline = p,
                               .backend = backend,
                               .ops = backend->ops,
                               .threads = {pool, plan->threads},
                               .shared = memory.shared,
                               .own = memory.workers + i * plan->worker_bytes,
                               .spare = memory.workers,
                               .staging_bytes = plan->staging_bytes,
                               .is_pageable = memory.is_pageable,
                               .counters = GPC_EMPTY_COUNTERS};
        for (size_t buffer = 0; memory.staging && buffer < GPC_STAGING_BUFFERS; buffer++)
            worker->staging[buffer] = memory.staging + (i * GPC_STAGING_BUFFERS + buffer) * plan->staging_bytes;
        gpc_host host = {.threads = worker->threads, .cancelled = is_cancelled, .owner = worker, .spins = plan->spins};
        GPC_TRY(backend->ops->open_stream(backend, host, &worker->stream, err));
    }
    return GPC_OK;
}

gpc_status gpc_pipeline_open(gpc_pipeline **pipeline, gpc_backend *backend, gpc_thread_pool *pool,
                             const gpc_pipeline_plan *plan, gpc_pipeline_memory memory, gpc_error *err) {
    gpc_pipeline *p = *pipeline = calloc(1, sizeof *p + plan->workers * sizeof(gpc_worker));
    if (!p) return GPC_NO_MEMORY(err);
    *p = (gpc_pipeline){.plan = *plan,
                        .supervisor = gpc_supervisor_new(run_tasks, report_progress, p),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .turned = PTHREAD_COND_INITIALIZER};
    gpc_status status = open_workers(p, backend, pool, memory, err);
    if (status != GPC_OK) gpc_pipeline_close(pipeline);
    return status;
}

void gpc_pipeline_close(gpc_pipeline **pipeline) {
    gpc_pipeline *p = *pipeline;
    if (!p) return;
    for (const gpc_worker *worker = p->workers; worker < p->workers + p->plan.workers; worker++)
        if (worker->stream) worker->ops->close_stream(worker->stream);
    free(p);
    *pipeline = NULL;
}

void gpc_pipeline_begin_stage(gpc_pipeline *pipeline, const gpc_callbacks *callbacks, const char *stage,
                              double total_rows) {
    pipeline->callbacks = callbacks;
    pipeline->stage = stage;
    pipeline->total = total_rows;
    pipeline->done = 0;
    gpc_pipeline_wake(pipeline);
}

void gpc_pipeline_wake(gpc_pipeline *pipeline) { gpc_supervisor_wake(&pipeline->supervisor); }

gpc_counters gpc_pipeline_counters(const gpc_pipeline *pipeline) {
    gpc_counters sum = GPC_EMPTY_COUNTERS;
    for (size_t i = 0; i < pipeline->plan.workers; i++) gpc_counters_add(&sum, pipeline->workers[i].counters);
    return sum;
}

gpc_status gpc_pipeline_run_claims(gpc_pipeline *p, uint64_t max_count, gpc_task_claim *claim, gpc_worker_task *task,
                                   void *context, gpc_error *err) {
    p->claim = claim;
    p->task = task;
    p->context = context;
    p->count = max_count;
    p->next = p->turn = p->input_turn = 0;
    p->failed_at = NO_TASK;
    p->status = GPC_OK;
    p->err = err;
    if (max_count == 1 && p->plan.run_inline)
        gpc_supervisor_run_inline(&p->supervisor);
    else if (!gpc_supervisor_run(&p->supervisor, gpc_min(p->plan.workers, max_count)))
        return GPC_NO_THREAD(err);
    return p->status;
}

gpc_status gpc_pipeline_run(gpc_pipeline *p, uint64_t count, gpc_worker_task *task, void *context, gpc_error *err) {
    return gpc_pipeline_run_claims(p, count, NULL, task, context, err);
}

gpc_status gpc_worker_check(const gpc_worker *worker, gpc_error *err) {
    return is_cancelled(worker) ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

static gpc_status await(gpc_worker *worker, const uint64_t *turn, gpc_error *err) {
    pthread_mutex_lock(&worker->pipeline->lock);
    wait_for_turn(worker->pipeline, turn, worker->task);
    pthread_mutex_unlock(&worker->pipeline->lock);
    return gpc_worker_check(worker, err);
}

gpc_status gpc_worker_await_turn(gpc_worker *worker, gpc_error *err) {
    return await(worker, &worker->pipeline->turn, err);
}

gpc_status gpc_worker_await_input(gpc_worker *worker, gpc_error *err) {
    return await(worker, &worker->pipeline->input_turn, err);
}

void gpc_worker_pass_input(gpc_worker *worker) {
    pthread_mutex_lock(&worker->pipeline->lock);
    worker->pipeline->input_turn++;
    pthread_cond_broadcast(&worker->pipeline->turned);
    pthread_mutex_unlock(&worker->pipeline->lock);
}

void gpc_worker_advance(gpc_worker *worker, double rows) {
    pthread_mutex_lock(&worker->pipeline->lock);
    worker->pipeline->done += rows;
    pthread_mutex_unlock(&worker->pipeline->lock);
}

gpc_status gpc_worker_synchronize(gpc_worker *worker, uint64_t *bad_row, gpc_error *err) {
    gpc_counters found;
    GPC_TRY(worker->ops->synchronize(worker->stream, &found, err));
    gpc_counters_add(&worker->counters, found);
    if (bad_row) *bad_row = found.bad_row;
    return GPC_OK;
}
