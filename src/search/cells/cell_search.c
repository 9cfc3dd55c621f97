/* A cell's REF rows are in the order of REF, so ties are decided within a tile as they would be in the whole. */
#include "search/cells/cell_search.h"

#include "search/tiles.h"

#include <stdlib.h>

/* A cell's rows of one side, and the tile of them that is on the device. */
typedef struct side {
    gpc_runs runs;
    gpc_stored cell, tile;
    gpc_cell_tile_space space;
    uint32_t max_rows;
    gpc_row_numbers numbers;
} side;

typedef struct cell_search {
    const gpc_task *task;
    side ref, obs;
    void *earlier;
    gpc_ref_index index;
    gpc_pair_slices found;
} cell_search;

/* ---- Tiles ---- */

static side side_of(const gpc_task *task, gpc_step step, gpc_cell_tile_space space, gpc_extent *extents) {
    side s = {.runs = gpc_runs_of(task->cells, step), .space = space, .max_rows = space.tile.rows};
    s.cell = gpc_stored_cell(task->cells, &s.runs, task->cells->cell_tasks[task->number].cell, extents);
    return s;
}

/* Loads the tile that begins at this row of the cell. The tiles are made equally long. */
static gpc_status load_tile(const gpc_task *task, side *s, uint64_t first, gpc_error *err) {
    uint64_t left = s->cell.items.end - first, rows = gpc_ceil_div(left, gpc_ceil_div(left, s->max_rows));
    size_t last_run = gpc_min(gpc_extent_at(&s->cell, first) + s->space.max_runs, s->cell.extent_count) - 1;
    s->tile = s->cell;
    s->tile.items = (gpc_range){first, gpc_min(first + rows, s->cell.extents[last_run].end)};
    return gpc_task_load_tile(task, &s->space.tile, s->tile, s->runs.areas.groups, err);
}

static gpc_status give_starts(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                              gpc_error *err) {
    const gpc_stored *tile = context;
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)to)[i] =
            (uint32_t)(gpc_max(gpc_extent_begin(tile, first + i), tile->items.first) - tile->items.first);
    return GPC_OK;
}

/* Gives the device what it needs to number the tile's rows. */
static gpc_status load_numbers(const gpc_task *task, side *s, gpc_error *err) {
    size_t first_run = gpc_extent_at(&s->tile, s->tile.items.first),
           runs = gpc_extent_at(&s->tile, s->tile.items.end - 1) + 1 - first_run;
    s->numbers = (gpc_row_numbers){s->space.starts, s->space.places, (uint32_t)runs,
                                   gpc_rows_of_run(&s->runs, first_run).first, s->runs.run_rows};
    GPC_TRY(
        gpc_worker_fill(task->worker, s->space.starts, first_run, runs, sizeof(uint32_t), give_starts, &s->tile, err));
    return gpc_upload_stored(task->worker, s->space.places, gpc_stored_in(s->tile, s->runs.areas.places), err);
}

static gpc_device_tile device_tile(const side *s) {
    return (gpc_device_tile){s->space.tile, s->space.kept, s->space.work};
}

/* ---- Lists and counts, which go where their rows lie ---- */

static gpc_status store_results(cell_search *cs, gpc_error *err) {
    const gpc_task *task = cs->task;
    const gpc_problem *problem = &task->device->plan.problem;
    gpc_device_tile obs = device_tile(&cs->obs);
    gpc_stored results = gpc_stored_in(cs->obs.tile, cs->obs.runs.areas.results);
    uint32_t k = problem->goal == GPC_NEAREST ? problem->k : 0;
    GPC_TRY(gpc_search_tile(task->device, task->worker, obs, &cs->index, (gpc_topk_use){.first = true}, err));
    gpc_task_op(task,
                (gpc_tile_op){GPC_OP_NUMBER_LISTS, obs.tile.rows * k, .number_lists = {obs.kept, cs->ref.numbers}});
    if (cs->ref.tile.items.first) {
        GPC_TRY(gpc_upload_stored(task->worker, cs->earlier, results, err));
        gpc_task_op(task, (gpc_tile_op){GPC_OP_FOLD, obs.tile.rows, .fold = {cs->earlier, obs.kept, obs.tile.rows, k}});
    }
    bool is_final = cs->ref.tile.items.end == cs->ref.cell.items.end;
    return gpc_download_stored(task->worker, results, obs.kept, is_final ? task->hash : NULL, err);
}

/* ---- Pairs, which are appended ---- */

static size_t pairs_before(const gpc_pair *pairs, size_t count, uint64_t obs_row) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if ((uint64_t)pairs[middle].obs < obs_row)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The pairs are in order, so each run has one slice of them. */
static gpc_status append_pairs(void *context, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    cell_search *cs = context;
    gpc_cells_search *c = cs->task->cells;
    const gpc_runs *runs = &cs->obs.runs;
    for (const gpc_pair *pairs = items; count;) {
        gpc_range places = gpc_pair_log_take(&c->pairs, count);
        gpc_extent extent = {places.first, gpc_range_size(places)};
        gpc_stored to = gpc_stored_extent(c, c->areas.pairs, &extent);
        GPC_TRY(gpc_write_stored(&to, threads, 0, gpc_stored_bytes(&to), pairs, NULL, err));
        count -= extent.end;
        for (size_t length; gpc_range_size(places); places.first += length, pairs += length) {
            uint64_t run = ((uint64_t)pairs->obs - runs->rows.first) / runs->run_rows;
            length = pairs_before(pairs, gpc_range_size(places), gpc_rows_of_run(runs, run).end);
            GPC_TRY(gpc_pair_slices_reserve(&cs->found, 1, err));
            cs->found.each[cs->found.count++] =
                (gpc_pair_slice){run, places.first, length, c->hashes ? XXH3_64bits(pairs, length * sizeof *pairs) : 0};
        }
    }
    return GPC_OK;
}

static gpc_status store_pairs(void *context, gpc_worker *worker, const void *pairs, size_t count, gpc_error *err) {
    cell_search *cs = context;
    gpc_task_op(cs->task, (gpc_tile_op){GPC_OP_NUMBER_PAIRS, (uint32_t)count,
                                        .number_pairs = {(gpc_pair *)pairs, cs->obs.numbers, cs->ref.numbers}});
    return gpc_worker_download(worker, pairs, count, sizeof(gpc_pair), append_pairs, cs, err);
}

/* ---- The cell ---- */

static gpc_status search_obs_tile(cell_search *cs, gpc_error *err) {
    const gpc_task *task = cs->task;
    if (task->device->plan.problem.goal != GPC_PAIRS) return store_results(cs, err);
    GPC_TRY(load_numbers(task, &cs->obs, err));
    return gpc_collect_pairs(task->device, task->worker, device_tile(&cs->obs), &cs->index, store_pairs, cs, err);
}

static gpc_status search_tiles(cell_search *cs, gpc_error *err) {
    const gpc_task *task = cs->task;
    side *ref = &cs->ref, *obs = &cs->obs;
    for (uint64_t ref_row = 0; ref_row < ref->cell.items.end; ref_row = ref->tile.items.end) {
        GPC_TRY(load_tile(task, ref, ref_row, err));
        if (task->device->plan.problem.goal != GPC_COUNTS) GPC_TRY(load_numbers(task, ref, err));
        GPC_TRY(gpc_index_tile(task->device, task->worker, device_tile(ref), &cs->index, err));
        for (uint64_t obs_row = obs->cell.items.first; obs_row < obs->cell.items.end; obs_row = obs->tile.items.end) {
            GPC_TRY(load_tile(task, obs, obs_row, err));
            GPC_TRY(search_obs_tile(cs, err));
        }
    }
    return gpc_pair_log_add(&task->cells->pairs, &cs->found, err);
}

gpc_status gpc_search_cell(const gpc_task *task, gpc_error *err) {
    const gpc_cells_search *c = task->cells;
    gpc_extent *extents = malloc((c->shape.round_runs + gpc_max_tasks(c, GPC_SPLIT_REF)) * sizeof *extents);
    if (!extents) return GPC_NO_MEMORY(err);
    gpc_arena arena = gpc_task_arena(task);
    gpc_cell_space space = gpc_cell_space_of(&arena, &task->device->plan);
    cell_search cs = {task, side_of(task, GPC_SPLIT_REF, space.ref, extents + c->shape.round_runs),
                      side_of(task, (gpc_step)c->position.step, space.obs, extents), space.earlier};
    cs.obs.cell.items = c->cell_tasks[task->number].rows;
    gpc_status status = search_tiles(&cs, err);
    free(cs.found.each);
    free(extents);
    return status;
}
