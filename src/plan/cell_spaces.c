#include "plan/cell_spaces.h"

static size_t row_bytes(const gpc_search_plan *plan, gpc_shape side) {
    return plan->problem.columns * gpc_dtype_size(side.dtype);
}

static size_t group_bytes(const gpc_search_plan *plan) { return plan->problem.filter.match ? sizeof(uint32_t) : 0; }

/* ---- On the device ---- */

static gpc_sort_space take_sort(gpc_arena *arena, const gpc_search_plan *plan, uint64_t count) {
    gpc_sort_space sort;
    sort.from = gpc_keyed_layout(arena, count);
    sort.to = gpc_keyed_layout(arena, count);
    sort.work = gpc_arena_take(arena, plan->variants->sort_work_bytes((uint32_t)count, plan->pipeline.threads));
    return sort;
}

static gpc_run_space take_run(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape,
                              gpc_shape side, uint64_t tile_rows, uint64_t run_rows) {
    gpc_run_space space = {.map = gpc_cell_map_for(&plan->problem, (uint32_t)shape->cells)};
    space.map.planes = GPC_TAKE(arena, gpc_plane, shape->cells);
    space.map.boxes = GPC_TAKE(arena, gpc_cell_box, 2 * shape->cells);
    space.tile = gpc_tile_layout(arena, &plan->problem, side.dtype, (uint32_t)tile_rows);
    space.sort = take_sort(arena, plan, run_rows);
    space.rows = gpc_arena_take(arena, run_rows * row_bytes(plan, side));
    space.groups = gpc_arena_take(arena, run_rows * group_bytes(plan));
    space.starts = GPC_TAKE(arena, uint32_t, shape->cells + 1);
    return space;
}

gpc_run_space gpc_ref_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    gpc_run_space space = take_run(arena, plan, shape, plan->cells.ref, shape->ref_run_rows, shape->ref_run_rows);
    space.boxes = GPC_TAKE(arena, gpc_cell_box, gpc_ceil_div(shape->ref_run_rows, GPC_BOX_PIECE_ROWS) + shape->cells);
    return space;
}

gpc_run_space gpc_home_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    return take_run(arena, plan, shape, plan->cells.obs, shape->obs_run_rows, shape->obs_run_rows);
}

/* The sort's work space also serves the running sum of the counts. */
gpc_run_space gpc_visit_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    uint32_t counted = gpc_rows_counted_together(shape);
    gpc_run_space space =
        take_run(arena, plan, shape, plan->cells.obs, shape->obs_run_rows, gpc_max(shape->run_visits, counted));
    space.counts = GPC_TAKE(arena, uint32_t, counted);
    space.tally = GPC_TAKE(arena, gpc_visit_tally, 1);
    if (plan->problem.goal != GPC_NEAREST) return space;
    space.lists = GPC_TAKE(arena, gpc_topk_entry, shape->obs_run_rows * plan->problem.k);
    space.home_starts = GPC_TAKE(arena, uint32_t, shape->cells + 1);
    return space;
}

/* A tile that would span more than `max_runs` is cut short, which takes slices of a few rows. */
static gpc_cell_tile_space take_cell_tile(gpc_arena *arena, const gpc_search_plan *plan, gpc_dtype dtype,
                                          uint32_t rows) {
    enum { MIN_RUNS = 16, MIN_SLICE_ROWS = 8 };
    gpc_cell_tile_space space = {.max_runs = MIN_RUNS + rows / MIN_SLICE_ROWS};
    space.tile = gpc_tile_layout(arena, &plan->problem, dtype, rows);
    space.places = GPC_TAKE(arena, uint32_t, rows);
    space.starts = GPC_TAKE(arena, uint32_t, space.max_runs);
    return space;
}

/* Once REF is indexed, its work space serves OBS. */
gpc_cell_space gpc_cell_space_of(gpc_arena *arena, const gpc_search_plan *plan) {
    const gpc_problem *problem = &plan->problem;
    const gpc_variant *variant = plan->variant;
    uint32_t ref_rows = plan->ref.tile_rows, obs_rows = plan->obs.tile_rows;
    size_t result_bytes = obs_rows * gpc_cell_result_bytes(problem);
    gpc_cell_space space = {.ref = take_cell_tile(arena, plan, plan->cells.ref.dtype, ref_rows)};
    space.ref.kept = gpc_arena_take(arena, variant->index_bytes(problem, ref_rows));
    gpc_arena indexing = *arena;
    space.ref.work = gpc_arena_take(&indexing, variant->index_work_bytes(problem, ref_rows, plan->pipeline.threads));

    space.obs = take_cell_tile(arena, plan, plan->cells.obs.dtype, obs_rows);
    space.obs.kept =
        gpc_arena_take(arena, problem->goal == GPC_NEAREST
                                  ? result_bytes
                                  : plan->variants->pair_buffer_bytes(problem, obs_rows, plan->pair_capacity));
    space.obs.work = gpc_arena_take(arena, variant->search_work_bytes(problem, obs_rows, plan->pipeline.threads));
    space.earlier = gpc_arena_take(arena, result_bytes);
    arena->used = gpc_max(arena->used, indexing.used);
    return space;
}

gpc_fold_space gpc_fold_space_of(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    size_t result_bytes = gpc_cell_result_bytes(&plan->problem);
    uint64_t longer = gpc_max(shape->obs_run_rows, shape->run_visits);
    gpc_fold_space space;
    space.results = gpc_arena_take(arena, shape->obs_run_rows * result_bytes);
    space.finds = gpc_arena_take(arena, longer * result_bytes);
    space.places = GPC_TAKE(arena, uint32_t, longer);
    space.sort = take_sort(arena, plan, shape->run_visits);
    return space;
}

gpc_pair_space gpc_pair_space_of(gpc_arena *arena, const gpc_search_plan *plan) {
    gpc_pair_space space;
    space.found = GPC_TAKE(arena, gpc_pair, plan->cells.sorted_pairs);
    space.sorted = GPC_TAKE(arena, gpc_pair, plan->cells.sorted_pairs);
    space.sort = take_sort(arena, plan, plan->cells.sorted_pairs);
    space.count = GPC_TAKE(arena, uint32_t, 1);
    return space;
}

size_t gpc_ref_run_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_ref_run_space(&arena, plan, shape);
    return arena.used;
}

size_t gpc_obs_run_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    gpc_arena homes = gpc_arena_at(NULL), visits = homes, folding = homes;
    if (plan->problem.goal == GPC_NEAREST) gpc_home_run_space(&homes, plan, shape);
    gpc_visit_run_space(&visits, plan, shape);
    if (plan->problem.goal != GPC_PAIRS) gpc_fold_space_of(&folding, plan, shape);
    return gpc_max(gpc_max(homes.used, visits.used), folding.used);
}

/* ---- In the store ---- */

/* Areas share no page, so one that a rank only writes is never in its cache. */
static gpc_area take_area(uint64_t *end, uint64_t items, size_t item_bytes) {
    enum { PAGE_BYTES = 4096 };
    gpc_area area = {*end, item_bytes};
    *end += gpc_round_up(items * item_bytes, PAGE_BYTES);
    return area;
}

static gpc_run_areas take_runs(const gpc_search_plan *plan, uint64_t *end, uint64_t rows, size_t bytes_of_row,
                               uint64_t results, size_t result_bytes) {
    gpc_run_areas areas;
    areas.rows = take_area(end, rows, bytes_of_row);
    areas.places = take_area(end, rows, sizeof(uint32_t));
    areas.groups = take_area(end, rows, group_bytes(plan));
    areas.results = take_area(end, results, result_bytes);
    return areas;
}

/* A radius search has no homes, but its counts wait in their place between waves. */
gpc_store_areas gpc_store_areas_of(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    const gpc_cells_plan *cells = &plan->cells;
    size_t obs_bytes = row_bytes(plan, cells->obs), result_bytes = gpc_cell_result_bytes(&plan->problem);
    uint64_t end = 0, rows = gpc_min(shape->round_runs * shape->obs_run_rows, cells->obs.rows);
    uint64_t visits = shape->round_runs * shape->run_visits;
    gpc_store_areas areas;
    areas.ref = take_runs(plan, &end, cells->ref.rows, row_bytes(plan, cells->ref), 0, 0);
    areas.homes = take_runs(plan, &end, plan->problem.goal == GPC_NEAREST ? rows : 0, obs_bytes, rows, result_bytes);
    areas.visits = take_runs(plan, &end, visits, obs_bytes, visits, result_bytes);
    areas.pairs = take_area(&end, 0, sizeof(gpc_pair));
    return areas;
}

/* ---- On the host ---- */

/* A cell has its part of the map, its tasks and their marks. A run has its marks, and an extent for each worker. A
 * slice has its start, or for pairs a record. */
uint64_t gpc_cell_table_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    enum { CELL_BYTES = 640, RUN_BYTES = 64, EXTENT_BYTES = 32, PAIR_SLICE_BYTES = 64 };
    uint64_t ref_runs = gpc_ref_runs(plan, shape), starts = (shape->cells + 1) * sizeof(uint32_t);
    uint64_t pair_slices = plan->problem.goal == GPC_PAIRS ? shape->cells * PAIR_SLICE_BYTES : 0;
    return shape->cells * CELL_BYTES +
           (ref_runs + shape->round_runs) * (RUN_BYTES + plan->pipeline.workers * EXTENT_BYTES) + ref_runs * starts +
           shape->round_runs * (2 * starts + pair_slices);
}

bool gpc_cells_shape_fits(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    return gpc_max(gpc_ref_run_bytes(plan, shape), gpc_obs_run_bytes(plan, shape)) <= plan->pipeline.worker_bytes &&
           gpc_cell_table_bytes(plan, shape) <= plan->spill_bytes;
}
