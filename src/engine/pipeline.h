/* Streams tiles through a device. It knows tiles, not neighbours: an operation supplies the work.
 *
 * A lane is a host thread, a stream, two pinned slots and a part of the device's memory. Lanes take numbered tasks in
 * order, so one uploads while another computes and a third downloads. All the pipeline's locks are in pipeline.c. */
#pragma once

#include "backend/backend.h"
#include "formats/reader.h"
#include "plan/plan.h"

typedef struct gpc_pipeline gpc_pipeline;

typedef struct gpc_lane {
    gpc_pipeline *pipeline;
    size_t number;
    const gpc_backend_ops *ops;
    gpc_stream *stream;
    gpc_team team;
    char *shared, *own; /* on the device */
    char *spare;        /* all lanes' own memory, for a task that runs alone */
    char *slots[GPC_SLOTS];
    size_t slot_bytes;
    int next_slot;
    uint64_t task;
    gpc_tally tally; /* over all its drains */
} gpc_lane;

typedef struct gpc_pipeline_memory {
    char *shared, *lanes; /* on the device */
    char *slots;
} gpc_pipeline_memory;

gpc_status gpc_pipeline_open(gpc_pipeline **pipeline, gpc_backend *backend, gpc_pool *pool,
                             const gpc_pipeline_plan *plan, gpc_pipeline_memory memory, const gpc_listener *listener,
                             gpc_error *err);
void gpc_pipeline_close(gpc_pipeline **pipeline);

/* Starts the progress count. With no stage, the listener is not asked, and so cannot cancel. */
void gpc_pipeline_stage(gpc_pipeline *pipeline, const char *stage, double total_rows);

void gpc_pipeline_listen(gpc_pipeline *pipeline, const gpc_listener *listener);
/* From any thread: has the listener asked now, and not at the next tick. */
void gpc_pipeline_hurry(gpc_pipeline *pipeline);

#define GPC_ENDLESS UINT64_MAX /* tasks, until one calls gpc_lane_end_tasks */

typedef gpc_status gpc_lane_task(gpc_lane *lane, uint64_t task, void *context, gpc_error *err);
/* Runs tasks 0 to `count`. Gives the error of the lowest task that failed, whatever the timing. */
gpc_status gpc_pipeline_run(gpc_pipeline *pipeline, uint64_t count, gpc_lane_task *task, void *context, gpc_error *err);
gpc_tally gpc_pipeline_tally(const gpc_pipeline *pipeline);

/* ---- For tasks ---- */

/* Returns once every lower task has ended. The turn lasts until this task ends. */
gpc_status gpc_lane_await_turn(gpc_lane *lane, gpc_error *err);
/* The same for an input that must be read in order. That turn passes on when this task has read. */
gpc_status gpc_lane_await_input(gpc_lane *lane, gpc_error *err);
void gpc_lane_pass_input(gpc_lane *lane);
void gpc_lane_end_tasks(gpc_lane *lane);
void gpc_lane_advance(gpc_lane *lane, double rows);
/* Fails if the run was cancelled, or a lower task failed. */
gpc_status gpc_lane_check(const gpc_lane *lane, gpc_error *err);

/* transfer.c */
typedef gpc_status gpc_producer(void *context, gpc_team team, uint64_t first, size_t count, void *to, gpc_error *err);
/* Takes the items from `first` on from `produce`, a part at a time. */
gpc_status gpc_lane_fill(gpc_lane *lane, void *to, uint64_t first, size_t count, size_t item_bytes,
                         gpc_producer *produce, void *context, gpc_error *err);
/* One of these at most once in a task. With the first, `produce` reads the rows and may change them. */
gpc_status gpc_lane_upload_by(gpc_lane *lane, const gpc_reader *reader, uint64_t first, size_t rows, size_t row_bytes,
                              void *to, gpc_producer *produce, void *context, gpc_error *err);
gpc_status gpc_lane_upload(gpc_lane *lane, gpc_reader *reader, uint64_t first, size_t rows, void *to, gpc_error *err);
/* Waits for the stream's work. Gives the lowest invalid row that it met, or GPC_NO_ROW. */
gpc_status gpc_lane_drain(gpc_lane *lane, uint64_t *bad_row, gpc_error *err);
typedef gpc_status gpc_consumer(void *context, gpc_team team, const void *items, size_t count, gpc_error *err);
/* Hands the items to `consume`, a part at a time, in this task's turn. */
gpc_status gpc_lane_deliver(gpc_lane *lane, const void *from, size_t count, size_t item_bytes, gpc_consumer *consume,
                            void *context, gpc_error *err);
