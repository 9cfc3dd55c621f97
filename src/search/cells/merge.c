#include "search/cells/merge.h"

/* Leaves the run's lists or counts on the device, with the finds of the last wave folded in. */
static gpc_status fold(const gpc_task *task, const gpc_fold_space *space, gpc_stored results, gpc_error *err) {
    const gpc_cells_search *c = task->cells;
    const gpc_problem *problem = &task->device->plan.problem;
    uint32_t k = problem->goal == GPC_NEAREST ? problem->k : 0, rows = (uint32_t)results.items.end;
    if (k || c->position.wave)
        GPC_TRY(gpc_upload_stored(task->worker, space->results, results, err));
    else
        gpc_task_op(task, (gpc_tile_op){GPC_OP_CLEAR_COUNTS, rows, .clear_counts = {space->results}});

    gpc_runs visits = gpc_runs_of(c, GPC_SEARCH_VISITS);
    gpc_extent extent = gpc_extent_of_run(&visits, task->number);
    uint32_t count = (uint32_t)extent.end;
    GPC_TRY(gpc_upload_stored(task->worker, space->places, gpc_stored_extent(c, visits.areas.places, &extent), err));
    GPC_TRY(gpc_upload_stored(task->worker, space->finds, gpc_stored_extent(c, visits.areas.results, &extent), err));
    gpc_task_op(task, (gpc_tile_op){GPC_OP_KEY_VISITS, count, .key_visits = {space->places, space->sort.from}});
    gpc_task_sort(task, space->sort, count, rows - 1);
    gpc_task_op(task,
                (gpc_tile_op){GPC_OP_FOLD, count, .fold = {space->finds, space->results, count, k, space->sort.to}});
    return GPC_OK;
}

static gpc_fold_space space_of(const gpc_task *task) {
    gpc_arena arena = gpc_task_arena(task);
    return gpc_fold_space_of(&arena, &task->device->plan, &task->cells->shape);
}

gpc_status gpc_fold_finds(const gpc_task *task, gpc_error *err) {
    gpc_fold_space space = space_of(task);
    gpc_runs homes = gpc_runs_of(task->cells, GPC_FOLD_FINDS);
    gpc_extent extent = gpc_extent_of_rows(&homes, task->number);
    gpc_stored results = gpc_stored_extent(task->cells, homes.areas.results, &extent);
    GPC_TRY(fold(task, &space, results, err));
    return gpc_download_stored(task->worker, results, space.results, task->hash, err);
}

gpc_status gpc_merge_results(const gpc_task *task, gpc_error *err) {
    gpc_fold_space space = space_of(task);
    gpc_runs homes = gpc_runs_of(task->cells, GPC_MERGE);
    gpc_extent extent = gpc_extent_of_rows(&homes, task->number);
    GPC_TRY(fold(task, &space, gpc_stored_extent(task->cells, homes.areas.results, &extent), err));

    gpc_range range = gpc_rows_of_run(&homes, task->number);
    gpc_run_rows run = gpc_run_rows_of(task, range);
    uint32_t rows = (uint32_t)extent.end, k = run.problem.k;
    uint64_t written = gpc_rows_written(task, range);
    if (run.problem.goal == GPC_COUNTS) {
        if (run.problem.self)
            gpc_task_op(task, (gpc_tile_op){GPC_OP_FINISH_COUNTS, rows, .finish_counts = {run, space.results}});
        return gpc_task_deliver(task, range.first + written, (uint64_t *)space.results + written, rows - written, err);
    }
    GPC_TRY(gpc_upload_stored(task->worker, space.places, gpc_stored_extent(task->cells, homes.areas.places, &extent),
                              err));
    gpc_task_op(task, (gpc_tile_op){GPC_OP_FINISH_LISTS, rows * k,
                                    .finish_lists = {run, space.results, space.places, space.finds}});
    return gpc_task_deliver(task, range.first + written, (gpc_topk_entry *)space.finds + written * k,
                            (rows - written) * k, err);
}
