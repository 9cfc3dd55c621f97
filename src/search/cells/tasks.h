/* Runs the tasks of a step on all devices and ranks, with checkpoints on the way.
 *
 * A task writes only to places of its own, so one that was cut short is simply done again. Tasks go in batches. Within
 * one, a rank's devices claim them as they come free. After it, the ranks tell one another what they have done, and the
 * rest is dealt out afresh, so a slow rank holds nothing back for long. */
#pragma once

#include "search/cells/extents.h"

/* A task at work. */
typedef struct gpc_task {
    gpc_cells_search *cells;
    const gpc_search_device *device;
    gpc_worker *worker;
    uint64_t number;    /* A run's, or a place in `cell_tasks`. */
    XXH3_state_t *hash; /* Of what it writes; or NULL. */
} gpc_task;

/* Does a task. Whatever it changes that a second try would read must be changed last, when nothing can fail. */
typedef gpc_status gpc_task_work(const gpc_task *task, gpc_error *err);

/* Runs the tasks of the present step that have no mark yet. */
gpc_status gpc_run_step(gpc_cells_search *c, const char *stage, gpc_task_work *work, gpc_error *err);

/* Runs a task for each run whose results are still to be written. */
gpc_status gpc_run_merge(gpc_cells_search *c, gpc_task_work *work, gpc_error *err);

/* For such a task: writes results from its device, once those of the earlier runs are written. `first_row` is the OBS
 * row of the first list or count. */
gpc_status gpc_task_deliver(const gpc_task *task, uint64_t first_row, const void *items, size_t count, gpc_error *err);

/* The start of the worker's device memory, which is all the task's. */
static inline gpc_arena gpc_task_arena(const gpc_task *task) { return gpc_arena_at(task->worker->own); }

/* Queues an op on the task's device. */
static inline void gpc_task_op(const gpc_task *task, gpc_tile_op op) {
    task->worker->ops->tile_op(task->worker->stream, &op);
}

/* Queues a sort of `count` keys, none of which is above `highest`. */
static inline void gpc_task_sort(const gpc_task *task, gpc_sort_space space, uint64_t count, uint64_t highest) {
    uint32_t bits = 64 - (uint32_t)__builtin_clzll(highest | 1);
    task->worker->ops->sort_keys(task->worker->stream,
                                 &(gpc_key_sort){space.from, space.to, (uint32_t)count, bits, space.work});
}

/* Fills a tile with rows from the store, and makes their points. */
gpc_status gpc_task_load_tile(const gpc_task *task, gpc_tile *tile, gpc_stored rows, gpc_area groups, gpc_error *err);
