/* Streams tiles through a device. It knows tiles, not neighbours: its user supplies the tasks.
 *
 * A worker is a host thread, a stream, two pinned staging buffers and a part of the device's memory. Workers take
 * numbered tasks in order, so one uploads while another computes and a third downloads. */
#pragma once

#include "backend/backend.h"
#include "base/range.h"
#include "plan/plan.h"

typedef struct gpc_pipeline gpc_pipeline;

typedef struct gpc_worker {
    gpc_pipeline *pipeline;
    const gpc_backend *backend;
    const gpc_backend_ops *ops;
    gpc_stream *stream;
    gpc_threads threads;

    char *shared; /* Device memory that all workers use. */
    char *own;    /* Device memory of this worker alone. */
    char *spare;  /* The start of all workers' own memory, for a task that runs alone. */
    char *staging[GPC_STAGING_BUFFERS];
    size_t staging_bytes; /* The size of each staging buffer. */
    bool is_pageable;     /* They are not pinned, so transfers can reach them but kernels cannot. */
    int next_buffer;

    uint64_t task;
    gpc_range rows;        /* What the task has claimed, under gpc_pipeline_run_claims. */
    gpc_counters counters; /* Of all its finished work. */
} gpc_worker;

/* The memory that a plan asks for. */
typedef struct gpc_pipeline_memory {
    char *shared, *workers; /* On the device. */
    char *staging;          /* Pinned, or NULL where the device's memory is the host's. */
    bool is_pageable;       /* The system would not pin `staging`. */
} gpc_pipeline_memory;

/* Opens a stream for each of the plan's workers. */
gpc_status gpc_pipeline_open(gpc_pipeline **pipeline, gpc_backend *backend, gpc_thread_pool *pool,
                             const gpc_pipeline_plan *plan, gpc_pipeline_memory memory, gpc_error *err);

/* Waits for the streams, closes them and clears the pointer, which may be NULL already. */
void gpc_pipeline_close(gpc_pipeline **pipeline);

/* Starts a count of progress. Later runs report it to `callbacks`, which can cancel them; with NULL, nothing can. */
void gpc_pipeline_begin_stage(gpc_pipeline *pipeline, const gpc_callbacks *callbacks, const char *stage,
                              double total_rows);

/* Has the progress callback asked now, so that a cancel is seen at once. Any thread may call it. */
void gpc_pipeline_wake(gpc_pipeline *pipeline);

typedef gpc_status gpc_worker_task(gpc_worker *worker, uint64_t task, void *context, gpc_error *err);

/* Runs the tasks numbered below `count`. Gives the error of the lowest task that failed, whatever the timing. */
gpc_status gpc_pipeline_run(gpc_pipeline *pipeline, uint64_t count, gpc_worker_task *task, void *context,
                            gpc_error *err);

/* Gives the rows for the next task, or an empty range to end the run. It is called in the order of tasks. */
typedef gpc_range gpc_task_claim(void *context);

/* Runs a task for each range that `claim` gives, and at most `max_count`. */
gpc_status gpc_pipeline_run_claims(gpc_pipeline *pipeline, uint64_t max_count, gpc_task_claim *claim,
                                   gpc_worker_task *task, void *context, gpc_error *err);

/* The sum of all workers' counters. */
gpc_counters gpc_pipeline_counters(const gpc_pipeline *pipeline);

/* Returns once every lower task has ended. The turn lasts until this task ends. */
gpc_status gpc_worker_await_turn(gpc_worker *worker, gpc_error *err);

/* Returns once every lower task has read its input, for an input that must be read in order. */
gpc_status gpc_worker_await_input(gpc_worker *worker, gpc_error *err);

/* Lets the next task read its input. A task that has read none does so by ending. */
void gpc_worker_pass_input(gpc_worker *worker);

/* Adds to the stage's progress. */
void gpc_worker_advance(gpc_worker *worker, double rows);

/* Fails if the run was cancelled, or a lower task failed. Long tasks call it now and then. */
gpc_status gpc_worker_check(const gpc_worker *worker, gpc_error *err);

/* Waits for the stream's work. `bad_row` may be NULL; it gets the lowest invalid row met, or GPC_NO_ROW. */
gpc_status gpc_worker_synchronize(gpc_worker *worker, uint64_t *bad_row, gpc_error *err);
