/* Streams tiles through a device. It knows tiles, not neighbours: an operation supplies the work.
 *
 * A lane is a host thread, a stream, two pinned slots and a part of the device's memory. Lanes take numbered tasks in
 * order, so one uploads while another computes and a third downloads. All the pipeline's locks are in pipeline.c. */
#pragma once

#include "backend/backend.h"
#include "plan/plan.h"
#include "table/input.h"

typedef struct gpc_pipeline gpc_pipeline;

typedef struct gpc_worker {
    gpc_pipeline *pipeline;
    size_t number;
    const gpc_backend_ops *ops;
    gpc_stream *stream;
    gpc_threads threads;
    char *shared, *own; /* on the device */
    char *spare;        /* all lanes' own memory, for a task that runs alone */
    char *staging[GPC_STAGING_BUFFERS];
    size_t staging_bytes;
    int next_buffer;
    uint64_t task;
    gpc_counters counters; /* over all its drains */
} gpc_worker;

typedef struct gpc_pipeline_memory {
    char *shared, *workers; /* on the device */
    char *staging;
} gpc_pipeline_memory;

gpc_status gpc_pipeline_open(gpc_pipeline **pipeline, gpc_backend *backend, gpc_thread_pool *pool,
                             const gpc_pipeline_plan *plan, gpc_pipeline_memory memory, const gpc_callbacks *callbacks,
                             gpc_error *err);
void gpc_pipeline_close(gpc_pipeline **pipeline);

/* Starts the progress count. With no stage, the listener is not asked, and so cannot cancel. */
void gpc_pipeline_stage(gpc_pipeline *pipeline, const char *stage, double total_rows);

void gpc_pipeline_listen(gpc_pipeline *pipeline, const gpc_callbacks *callbacks);
/* From any thread: has the listener asked now, and not at the next tick. */
void gpc_pipeline_hurry(gpc_pipeline *pipeline);

#define GPC_ENDLESS UINT64_MAX /* tasks, until one calls gpc_worker_end_tasks */

typedef gpc_status gpc_worker_task(gpc_worker *worker, uint64_t task, void *context, gpc_error *err);
/* Runs tasks 0 to `count`. Gives the error of the lowest task that failed, whatever the timing. */
gpc_status gpc_pipeline_run(gpc_pipeline *pipeline, uint64_t count, gpc_worker_task *task, void *context,
                            gpc_error *err);
gpc_counters gpc_pipeline_counters(const gpc_pipeline *pipeline);

/* ---- For tasks ---- */

/* Returns once every lower task has ended. The turn lasts until this task ends. */
gpc_status gpc_worker_await_turn(gpc_worker *worker, gpc_error *err);
/* The same for an input that must be read in order. That turn passes on when this task has read. */
gpc_status gpc_worker_await_input(gpc_worker *worker, gpc_error *err);
void gpc_worker_pass_input(gpc_worker *worker);
void gpc_worker_end_tasks(gpc_worker *worker);
void gpc_worker_advance(gpc_worker *worker, double rows);
/* Fails if the run was cancelled, or a lower task failed. */
gpc_status gpc_worker_check(const gpc_worker *worker, gpc_error *err);

/* transfer.c */
typedef gpc_status gpc_producer(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                                gpc_error *err);
/* Takes the items from `first` on from `produce`, a part at a time. */
gpc_status gpc_worker_fill(gpc_worker *worker, void *to, uint64_t first, size_t count, size_t item_bytes,
                           gpc_producer *produce, void *context, gpc_error *err);
/* One of these at most once in a task. With the first, `produce` reads the rows and may change them. */
gpc_status gpc_worker_upload_by(gpc_worker *worker, const gpc_input *reader, uint64_t first, size_t rows,
                                size_t row_bytes, void *to, gpc_producer *produce, void *context, gpc_error *err);
gpc_status gpc_worker_upload(gpc_worker *worker, gpc_input *reader, uint64_t first, size_t rows, void *to,
                             gpc_error *err);
/* Waits for the stream's work. Gives the lowest invalid row that it met, or GPC_NO_ROW. */
gpc_status gpc_worker_synchronize(gpc_worker *worker, uint64_t *bad_row, gpc_error *err);
typedef gpc_status gpc_consumer(void *context, gpc_threads threads, const void *items, size_t count, gpc_error *err);
/* Hands the items to `consume`, a part at a time, in this task's turn. */
gpc_status gpc_worker_deliver(gpc_worker *worker, const void *from, size_t count, size_t item_bytes,
                              gpc_consumer *consume, void *context, gpc_error *err);
