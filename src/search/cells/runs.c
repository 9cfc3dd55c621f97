#include "search/cells/runs.h"

#include "search/tiles.h"

static gpc_status upload_map(const gpc_task *task, const gpc_run_space *space, bool with_boxes, gpc_error *err) {
    const gpc_cell_map *map = &task->cells->tables.map;
    GPC_TRY(gpc_worker_copy_in(task->worker, space->map.planes, map->planes, map->cells * sizeof *map->planes, err));
    return gpc_worker_copy_in(task->worker, space->map.boxes, map->boxes,
                              with_boxes ? 2 * sizeof *map->boxes * map->cells : 0, err);
}

static gpc_status load_input(const gpc_task *task, gpc_run_space *space, gpc_side side, gpc_range rows,
                             gpc_error *err) {
    space->tile = gpc_tile_of_rows(task->device, space->tile, gpc_rows_of_side(task->cells->search, side), rows);
    return gpc_load_tile(task->cells->search, task->device, task->worker, side, &space->tile, err);
}

static gpc_points points_of(const gpc_task *task, const gpc_run_space *space) {
    return gpc_tile_points(&task->device->plan.problem, &space->tile);
}

/* Sorts `count` of the tile's rows by the cells that they have as keys. The rows and their places go to the store, and
 * their table to the host. */
static gpc_status write_run(const gpc_task *task, const gpc_run_space *space, const gpc_runs *runs, uint32_t count,
                            gpc_error *err) {
    gpc_keyed sorted = space->sort.to;
    gpc_task_sort(task, space->sort, count, runs->cells - 1);
    gpc_task_op(task, (gpc_tile_op){GPC_OP_FIND_STARTS, runs->cells + 1,
                                    .find_starts = {sorted.keys, count, 0, space->starts}});
    gpc_task_op(task, (gpc_tile_op){GPC_OP_GATHER, count,
                                    .gather = {space->tile.stored, space->rows, sorted.places,
                                               task->device->plan.problem.columns,
                                               (uint32_t)gpc_dtype_size(space->tile.dtype)}});
    GPC_TRY(gpc_worker_copy_out(task->worker, gpc_starts_of_run(runs, task->number), space->starts,
                                gpc_starts_bytes(runs), err));
    gpc_extent extent = gpc_extent_of_run(runs, task->number);
    gpc_stored rows = gpc_stored_extent(task->cells, runs->areas.rows, &extent);
    GPC_TRY(gpc_download_stored(task->worker, rows, space->rows, task->hash, err));
    GPC_TRY(gpc_download_stored(task->worker, gpc_stored_in(rows, runs->areas.places), sorted.places, task->hash, err));
    if (!space->tile.attributes.groups) return GPC_OK;
    gpc_task_op(task, (gpc_tile_op){GPC_OP_GATHER, count,
                                    .gather = {space->tile.attributes.groups, space->groups, sorted.places, 1,
                                               sizeof(uint32_t)}});
    return gpc_download_stored(task->worker, gpc_stored_in(rows, runs->areas.groups), space->groups, task->hash, err);
}

/* Gives each row of the task's tile one cell. */
static gpc_status split(const gpc_task *task, gpc_run_space *space, const gpc_runs *runs, gpc_side side,
                        uint64_t rows_in_sample, gpc_error *err) {
    gpc_range rows = gpc_rows_of_run(runs, task->number);
    GPC_TRY(upload_map(task, space, !rows_in_sample, err));
    GPC_TRY(load_input(task, space, side, rows, err));
    gpc_task_op(task, (gpc_tile_op){GPC_OP_ASSIGN, space->tile.rows,
                                    .assign = {space->map, points_of(task, space), rows.first, rows_in_sample,
                                               space->sort.from}});
    return write_run(task, space, runs, space->tile.rows, err);
}

/* ---- REF ---- */

/* The boxes of gpc_op_fit_boxes, on their way into those of the cells. */
typedef struct fitting {
    gpc_cells_search *cells;
    const uint32_t *starts;
    uint32_t cell, next; /* The next box, and the first cell that it may belong to. */
} fitting;

static gpc_status grow_boxes(void *context, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    fitting *f = context;
    const gpc_cell_map *map = &f->cells->tables.map;
    pthread_mutex_lock(&f->cells->lock);
    for (const gpc_cell_box *box = items; count--; box++, f->next++) {
        while (f->cell + 1 < map->cells && f->starts[f->cell + 1] / GPC_BOX_PIECE_ROWS + f->cell + 1 <= f->next)
            f->cell++;
        uint32_t first = f->starts[f->cell], end = f->starts[f->cell + 1];
        if (first < end && f->next <= (end - 1) / GPC_BOX_PIECE_ROWS + f->cell)
            gpc_cell_box_grow(&map->boxes[map->cells + f->cell], box->low, box->high, box->lowest_row,
                              GPC_NARROW_COLUMNS);
    }
    pthread_mutex_unlock(&f->cells->lock);
    return GPC_OK;
}

gpc_status gpc_split_ref(const gpc_task *task, gpc_error *err) {
    gpc_cells_search *c = task->cells;
    gpc_arena arena = gpc_task_arena(task);
    gpc_run_space space = gpc_ref_run_space(&arena, &task->device->plan, &c->shape);
    gpc_runs runs = gpc_runs_of(c, GPC_SPLIT_REF);
    GPC_TRY(split(task, &space, &runs, GPC_REF, c->position.rows_in_sample, err));

    uint32_t pieces = (uint32_t)gpc_ceil_div(space.tile.rows, GPC_BOX_PIECE_ROWS);
    gpc_task_op(
        task, (gpc_tile_op){GPC_OP_FIT_BOXES, pieces,
                            .fit_boxes = {points_of(task, &space), space.tile.first_row, space.sort.to, space.boxes}});
    return gpc_worker_download(task->worker, space.boxes, pieces + runs.cells - 1, sizeof *space.boxes, grow_boxes,
                               &(fitting){c, gpc_starts_of_run(&runs, task->number)}, err);
}

/* ---- OBS ---- */

gpc_status gpc_split_obs(const gpc_task *task, gpc_error *err) {
    gpc_cells_search *c = task->cells;
    gpc_arena arena = gpc_task_arena(task);
    gpc_run_space space = gpc_home_run_space(&arena, &task->device->plan, &c->shape);
    gpc_runs runs = gpc_runs_of(c, GPC_SPLIT_OBS);
    return split(task, &space, &runs, GPC_OBS, 0, err);
}

/* Loads a run of homes, with its lists and its table. */
static gpc_status load_homes(const gpc_task *task, gpc_run_space *space, gpc_error *err) {
    gpc_runs homes = gpc_runs_of(task->cells, GPC_SPLIT_OBS);
    gpc_extent extent = gpc_extent_of_run(&homes, task->number);
    gpc_stored rows = gpc_stored_extent(task->cells, homes.areas.rows, &extent);
    GPC_TRY(gpc_worker_copy_in(task->worker, space->home_starts, gpc_starts_of_run(&homes, task->number),
                               gpc_starts_bytes(&homes), err));
    GPC_TRY(gpc_upload_stored(task->worker, space->lists, gpc_stored_in(rows, homes.areas.results), err));
    return gpc_task_load_tile(task, &space->tile, rows, homes.areas.groups, err);
}

/* Lists the visits of the rows from `listed->rows` on, until the room is full. */
static gpc_status fill_wave(const gpc_task *task, const gpc_run_space *space, gpc_visit_tally *listed, gpc_error *err) {
    const gpc_cells_shape *shape = &task->cells->shape;
    gpc_worker *worker = task->worker;
    gpc_op_visits op = {.map = space->map,
                        .problem = task->device->plan.problem,
                        .points = points_of(task, space),
                        .groups = space->tile.attributes.groups,
                        .lists = space->lists,
                        .home_starts = space->home_starts,
                        .counts = space->counts,
                        .capacity = (uint32_t)shape->run_visits,
                        .to = space->sort.from,
                        .tally = space->tally};
    for (gpc_visit_tally tally = {0}; tally.rows == op.rows && listed->rows < space->tile.rows;) {
        op.first = listed->rows;
        op.rows = (uint32_t)gpc_min(gpc_rows_counted_together(shape), space->tile.rows - op.first);
        op.listed = listed->visits;
        gpc_task_op(task, (gpc_tile_op){GPC_OP_COUNT_VISITS, op.rows, .count_visits = op});
        worker->ops->running_sum(worker->stream, &(gpc_running_sum){op.counts, op.rows, space->sort.work});
        gpc_task_op(task, (gpc_tile_op){GPC_OP_LIST_VISITS, op.rows, .list_visits = op});
        GPC_TRY(gpc_worker_copy_out(worker, &tally, op.tally, sizeof tally, err));
        *listed = (gpc_visit_tally){listed->rows + tally.rows, tally.visits};
    }
    return GPC_OK;
}

gpc_status gpc_list_visits(const gpc_task *task, gpc_error *err) {
    gpc_cells_search *c = task->cells;
    gpc_runs runs = gpc_runs_of(c, GPC_LIST_VISITS);
    gpc_range rows = gpc_rows_of_run(&runs, task->number);
    gpc_visit_tally listed = {.rows = c->tables.listed_rows[task->number]};
    if (listed.rows == gpc_range_size(rows)) {
        memset(gpc_starts_of_run(&runs, task->number), 0, gpc_starts_bytes(&runs));
        return GPC_OK;
    }
    gpc_arena arena = gpc_task_arena(task);
    gpc_run_space space = gpc_visit_run_space(&arena, &task->device->plan, &c->shape);
    GPC_TRY(upload_map(task, &space, true, err));
    GPC_TRY(space.lists ? load_homes(task, &space, err) : load_input(task, &space, GPC_OBS, rows, err));
    GPC_TRY(fill_wave(task, &space, &listed, err));
    GPC_TRY(write_run(task, &space, &runs, listed.visits, err));
    c->tables.listed_rows[task->number] = listed.rows;
    return GPC_OK;
}
