#include "runtime/pipeline.h"

#include "base/system.h"

#include <pthread.h>
#include <stdlib.h>

#define NO_TASK UINT64_MAX
static const double TICK_SECONDS = 0.05;

typedef struct worker_thread {
    gpc_worker worker;
    pthread_t thread;
} worker_thread;

struct gpc_pipeline {
    gpc_backend *backend;
    gpc_pipeline_plan plan;
    const gpc_callbacks *callbacks;
    const char *stage;
    double total, next_tick;

    gpc_worker_task *task;
    void *context;
    uint64_t count;
    bool runs_inline; /* The one task runs on `caller`. */
    pthread_t caller;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t turned, idle;
    uint64_t next, turn, input_turn;
    unsigned running;
    double done;
    _Atomic uint64_t failed_at; /* tasks from this one on are to stop */
    gpc_status status;
    gpc_error *err;

    worker_thread threads[];
};

static void tick(gpc_pipeline *p);

/* Where the caller's thread runs the task itself, nobody else reports progress or asks for a cancel. */
static bool is_cancelled(const void *owner) {
    const gpc_worker *worker = owner;
    gpc_pipeline *p = worker->pipeline;
    if (p->runs_inline && pthread_equal(p->caller, pthread_self())) {
        pthread_mutex_lock(&p->lock);
        tick(p);
        pthread_mutex_unlock(&p->lock);
    }
    return atomic_load_explicit(&p->failed_at, memory_order_relaxed) <= worker->task;
}

static gpc_status open_workers(gpc_pipeline *p, gpc_thread_pool *pool, gpc_pipeline_memory memory, gpc_error *err) {
    const gpc_backend_ops *ops = p->backend->ops;
    const gpc_pipeline_plan *plan = &p->plan;
    for (size_t i = 0; i < plan->workers; i++) {
        gpc_worker *worker = &p->threads[i].worker;
        *worker = (gpc_worker){.pipeline = p,
                               .number = i,
                               .ops = ops,
                               .threads = {pool, plan->threads},
                               .shared = memory.shared,
                               .own = memory.workers + i * plan->worker_bytes,
                               .spare = memory.workers,
                               .staging_bytes = plan->staging_bytes,
                               .counters = GPC_EMPTY_COUNTERS};
        for (size_t buffer = 0; memory.staging && buffer < GPC_STAGING_BUFFERS; buffer++)
            worker->staging[buffer] = memory.staging + (i * GPC_STAGING_BUFFERS + buffer) * plan->staging_bytes;
        GPC_TRY(ops->open_stream(p->backend, (gpc_host){worker->threads, is_cancelled, worker, plan->spins},
                                 &worker->stream, err));
    }
    return GPC_OK;
}

gpc_status gpc_pipeline_open(gpc_pipeline **pipeline, gpc_backend *backend, gpc_thread_pool *pool,
                             const gpc_pipeline_plan *plan, gpc_pipeline_memory memory, const gpc_callbacks *callbacks,
                             gpc_error *err) {
    gpc_pipeline *p = *pipeline = calloc(1, sizeof *p + plan->workers * sizeof(worker_thread));
    if (!p) return GPC_NO_MEMORY(err);
    *p = (gpc_pipeline){backend,
                        *plan,
                        callbacks,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .turned = PTHREAD_COND_INITIALIZER,
                        .idle = PTHREAD_COND_INITIALIZER};
    gpc_status status = open_workers(p, pool, memory, err);
    if (status != GPC_OK) gpc_pipeline_close(pipeline);
    return status;
}

void gpc_pipeline_close(gpc_pipeline **pipeline) {
    gpc_pipeline *p = *pipeline;
    if (!p) return;
    const gpc_backend_ops *ops = p->backend->ops;
    for (size_t i = 0; i < p->plan.workers; i++)
        if (p->threads[i].worker.stream) ops->close_stream(p->threads[i].worker.stream);
    free(p);
    *pipeline = NULL;
}

void gpc_pipeline_stage(gpc_pipeline *pipeline, const char *stage, double total_rows) {
    pipeline->stage = stage;
    pipeline->total = total_rows;
    pipeline->done = pipeline->next_tick = 0;
}

void gpc_pipeline_listen(gpc_pipeline *pipeline, const gpc_callbacks *callbacks) { pipeline->callbacks = callbacks; }

void gpc_pipeline_hurry(gpc_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->next_tick = 0;
    pthread_cond_signal(&pipeline->idle);
    pthread_mutex_unlock(&pipeline->lock);
}

gpc_counters gpc_pipeline_counters(const gpc_pipeline *pipeline) {
    gpc_counters sum = GPC_EMPTY_COUNTERS;
    for (size_t i = 0; i < pipeline->plan.workers; i++) gpc_counters_add(&sum, pipeline->threads[i].worker.counters);
    return sum;
}

/* ---- These three are called under the lock ---- */

static void fail(gpc_pipeline *p, uint64_t task, gpc_status status, const gpc_error *err) {
    if (task >= p->failed_at) return;
    p->failed_at = task;
    p->status = status;
    *p->err = *err;
    pthread_cond_broadcast(&p->turned);
}

static void wait_for_turn(gpc_pipeline *p, const uint64_t *turn, uint64_t task) {
    while (*turn != task && task < p->failed_at) pthread_cond_wait(&p->turned, &p->lock);
}

static void tick(gpc_pipeline *p) {
    if (gpc_now() < p->next_tick) return;
    p->next_tick = gpc_now() + TICK_SECONDS;
    double done = p->done;
    gpc_error err;
    pthread_mutex_unlock(&p->lock);
    gpc_status status = p->stage ? gpc_report_progress(p->callbacks, p->stage, done, p->total, "rows", &err) : GPC_OK;
    pthread_mutex_lock(&p->lock);
    if (status != GPC_OK) fail(p, 0, status, &err);
}

static void *serve(void *argument) {
    gpc_worker *worker = argument;
    gpc_pipeline *p = worker->pipeline;
    pthread_mutex_lock(&p->lock);
    while (p->next < gpc_min(p->count, p->failed_at)) {
        worker->task = p->next++;
        pthread_mutex_unlock(&p->lock);
        gpc_error err;
        gpc_status status = p->task(worker, worker->task, p->context, &err);
        pthread_mutex_lock(&p->lock);
        if (status != GPC_OK) fail(p, worker->task, status, &err);
        wait_for_turn(p, &p->turn, worker->task);
        if (p->turn == worker->task) p->turn++;
        pthread_cond_broadcast(&p->turned);
    }
    if (--p->running == 0) pthread_cond_signal(&p->idle);
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

/* The caller's thread only reports progress, so that callbacks come on it and a cancel is seen at once. */
static void watch(gpc_pipeline *p) {
    while (p->running) {
        gpc_wait_until(&p->idle, &p->lock, p->next_tick);
        tick(p);
    }
}

gpc_status gpc_pipeline_run(gpc_pipeline *p, uint64_t count, gpc_worker_task *task, void *context, gpc_error *err) {
    pthread_mutex_lock(&p->lock);
    p->task = task;
    p->context = context;
    p->count = count;
    p->next = p->turn = p->input_turn = 0;
    p->failed_at = NO_TASK;
    p->status = GPC_OK;
    p->err = err;
    tick(p);
    if (count == 1 && p->plan.run_inline) {
        p->running = 1;
        pthread_mutex_unlock(&p->lock);
        p->caller = pthread_self();
        p->runs_inline = true;
        serve(&p->threads[0].worker);
        p->runs_inline = false;
        return p->status;
    }
    /* If a thread cannot start, the others do its share. */
    unsigned started = 0;
    while (started < gpc_min(p->plan.workers, count) &&
           pthread_create(&p->threads[started].thread, NULL, serve, &p->threads[started].worker) == 0)
        started++;
    p->running = started;
    watch(p);
    pthread_mutex_unlock(&p->lock);
    for (unsigned i = 0; i < started; i++) pthread_join(p->threads[i].thread, NULL);
    return count && !started ? GPC_NO_THREAD(err) : p->status;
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

void gpc_worker_end_tasks(gpc_worker *worker) {
    pthread_mutex_lock(&worker->pipeline->lock);
    worker->pipeline->count = worker->pipeline->next;
    pthread_mutex_unlock(&worker->pipeline->lock);
}

void gpc_worker_advance(gpc_worker *worker, double rows) {
    pthread_mutex_lock(&worker->pipeline->lock);
    worker->pipeline->done += rows;
    pthread_mutex_unlock(&worker->pipeline->lock);
}
