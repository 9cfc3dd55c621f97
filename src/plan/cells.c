/* Each worker searches a whole cell by itself, so the largest cell that fits decides a worker's memory. Runs are then
 * made as long as that memory allows, which makes their slices long too. */
#include "plan/cells.h"

#include "plan/budget.h"
#include "plan/cell_spaces.h"
#include "plan/cost.h"
#include "plan/memory_shares.h"
#include "plan/methods.h"

enum {
    MIN_CELL_ROWS = 1024,
    MAX_LEVELS = 24,
    MAX_RUN_ROWS = 1 << 26,
    TASKS_FOR_WORKER = 4,
    ROUND_ROWS_FOR_EACH_REF_ROW = 2, /* REF is read again for each round, but then costs less than OBS does. */
};
static const uint64_t MAX_ENTRIES = (uint64_t)1 << 31; /* In the lists of a tile or a run. */

typedef struct draft {
    gpc_search_plan *plan;
    const gpc_budget *budget;
    uint64_t tasks; /* Each step should have so many, to keep all workers busy. */
} draft;

/* The visits of a row in evenly spread data, where the ball of its neighbours reaches over the sides of a cubic cell.
 * It only sizes the room for them. A radius may hold any number of rows, and each row also visits its own cell. */
static double visits_for_row(const gpc_search_plan *plan) {
    const double rows_in_radius = 32, safety = 2;
    bool is_radius = plan->problem.goal != GPC_NEAREST;
    double columns = gpc_point_columns(&plan->problem), k = is_radius ? rows_in_radius : plan->problem.k;
    double rows_in_cell = (double)plan->cells.ref.rows / (double)plan->cells.shape.cells;
    double reach = pow(k / gpc_greater(rows_in_cell, 1), 1 / columns);
    return is_radius + gpc_lesser(gpc_greater(safety * (pow(1 + reach, columns) - 1), 0.125), 1);
}

/* The room for visits holds at least those of one row. */
static gpc_cells_shape with_run_rows(const gpc_search_plan *plan, uint64_t rows) {
    gpc_cells_shape shape = plan->cells.shape;
    shape.ref_run_rows = shape.obs_run_rows = rows;
    shape.run_visits = gpc_max((uint64_t)ceil(visits_for_row(plan) * (double)rows), shape.cells);
    return shape;
}

static size_t ref_run_bytes(const gpc_search_plan *plan, uint64_t rows) {
    gpc_cells_shape shape = with_run_rows(plan, rows);
    return gpc_ref_run_bytes(plan, &shape);
}

static size_t obs_run_bytes(const gpc_search_plan *plan, uint64_t rows) {
    gpc_cells_shape shape = with_run_rows(plan, rows);
    return gpc_obs_run_bytes(plan, &shape);
}

static size_t sorted_pair_bytes(const gpc_search_plan *plan, uint64_t pairs) {
    gpc_search_plan trial = *plan;
    gpc_arena arena = gpc_arena_at(NULL);
    trial.cells.sorted_pairs = (uint32_t)pairs;
    gpc_pair_space_of(&arena, &trial);
    return arena.used;
}

/* The most items, from 1 to `most`, that fit in `room`. */
static uint64_t most_that_fit(const gpc_search_plan *plan, size_t (*bytes)(const gpc_search_plan *plan, uint64_t items),
                              uint64_t most, size_t room) {
    uint64_t fitting = 1;
    while (fitting < most) {
        uint64_t middle = most - (most - fitting) / 2;
        if (bytes(plan, middle) <= room)
            fitting = middle;
        else
            most = middle - 1;
    }
    return fitting;
}

/* Runs leave a quarter of the room free, so that a checkpoint's still fit where a little less memory is. A run of OBS
 * is short enough for its lists to be counted in 32 bits, and for gpc_pair_key to fit. */
static void size_runs(const draft *d, size_t room) {
    gpc_search_plan *plan = d->plan;
    gpc_cells_plan *cells = &plan->cells;
    uint64_t most_ref = gpc_min(gpc_ceil_div(cells->ref.rows, d->tasks), MAX_RUN_ROWS);
    uint64_t in_round = gpc_min(cells->obs.rows, ROUND_ROWS_FOR_EACH_REF_ROW * cells->ref.rows);
    uint64_t most_obs = gpc_min(gpc_min(gpc_ceil_div(in_round, d->tasks), MAX_RUN_ROWS),
                                gpc_min(MAX_ENTRIES / plan->problem.k, INT64_MAX / cells->ref.rows));
    uint64_t ref_rows = most_that_fit(plan, ref_run_bytes, most_ref, room / 4 * 3);
    cells->shape = with_run_rows(plan, most_that_fit(plan, obs_run_bytes, most_obs, room / 4 * 3));
    cells->shape.ref_run_rows = ref_rows;
    cells->shape.round_runs = 1;
}

/* Cells come from a sample, so they are planned to be at most three quarters full. Where their tables would not fit
 * there are fewer, and each is searched in several tiles. */
static void size_cells(const draft *d, size_t room) {
    gpc_search_plan *plan = d->plan;
    gpc_cells_shape *shape = &plan->cells.shape;
    plan->cell_levels = 1;
    while (plan->cell_levels < MAX_LEVELS &&
           plan->cells.ref.rows >> plan->cell_levels > (uint64_t)plan->ref.tile_rows * 3 / 4)
        plan->cell_levels++;
    for (;; plan->cell_levels--) {
        shape->cells = (uint64_t)1 << plan->cell_levels;
        size_runs(d, room);
        if (plan->cell_levels == 1 || gpc_cell_table_bytes(plan, shape) <= plan->spill_bytes / 3) return;
    }
}

void gpc_fit_round(const gpc_search_plan *plan, gpc_cells_shape *shape) {
    const gpc_cells_plan *cells = &plan->cells;
    uint64_t rows = gpc_min(cells->obs.rows, ROUND_ROWS_FOR_EACH_REF_ROW * cells->ref.rows);
    shape->round_runs = gpc_max(gpc_ceil_div(rows, shape->obs_run_rows), 1);
    while (shape->round_runs > 1 && (gpc_cell_table_bytes(plan, shape) > plan->spill_bytes / 8 * 7 ||
                                     gpc_store_areas_of(plan, shape).pairs.offset > plan->scratch_bytes))
        shape->round_runs -= gpc_ceil_div(shape->round_runs, 16);
}

/* Whether the budget lets each worker have so much of the device. It records that in the plan. */
static bool has_room(const draft *d, size_t worker_bytes) {
    gpc_pipeline_plan *pipeline = &d->plan->pipeline;
    pipeline->worker_bytes = worker_bytes;
    pipeline->device_bytes = pipeline->workers * worker_bytes;
    return gpc_budget_admits(d->budget, pipeline, sizeof(gpc_cell_box), worker_bytes / 2);
}

/* An OBS tile shrinks as its rows have more results, so that most of the memory stays with the cell. */
static bool lay_out(const draft *d, uint64_t cell_rows, uint64_t preferred_obs_tile) {
    gpc_search_plan *plan = d->plan;
    const gpc_problem *problem = &plan->problem;
    const gpc_method_info *method = gpc_method_info_of(plan->variant->method);
    uint64_t items = problem->goal == GPC_PAIRS ? method->pairs_for_row : problem->k;
    uint64_t obs_tile =
        d->budget->obs_tile ? d->budget->obs_tile : gpc_min(preferred_obs_tile, cell_rows / 2 / gpc_ceil_div(items, 4));
    plan->ref.tile_rows = (uint32_t)cell_rows;
    plan->obs.tile_rows = (uint32_t)gpc_clamp(gpc_min(obs_tile, plan->cells.obs.rows), 1,
                                              gpc_min(MAX_ENTRIES / problem->k, GPC_MAX_TILE_ROWS));
    plan->pair_capacity = gpc_pair_capacity(method, problem, plan->obs.tile_rows, cell_rows);
    gpc_arena searching = gpc_arena_at(NULL);
    gpc_cell_space_of(&searching, plan);
    size_t room = searching.used;
    if (!has_room(d, room)) return false;
    size_cells(d, room);
    const gpc_cells_shape *shape = &plan->cells.shape;
    room = gpc_max(room, gpc_max(gpc_ref_run_bytes(plan, shape), gpc_obs_run_bytes(plan, shape)));
    if (problem->goal == GPC_PAIRS) {
        plan->cells.sorted_pairs = (uint32_t)most_that_fit(plan, sorted_pair_bytes, MAX_RUN_ROWS, room);
        room = gpc_max(room, sorted_pair_bytes(plan, plan->cells.sorted_pairs));
    }
    return has_room(d, room) && gpc_cells_shape_fits(plan, shape);
}

/* The device sees one cell as REF, and for --self it finds one neighbour more. */
static bool plan_for_workers(gpc_search_plan *plan, const gpc_search_request *asked, gpc_budget budget,
                             const gpc_variant *variant, unsigned threads) {
    gpc_search_request request = *asked;
    gpc_problem *problem = &request.problem;
    problem->k += problem->self && problem->goal == GPC_NEAREST;
    problem->self = problem->once = false;
    if (!request.ref.rows || (variant->usable && !variant->usable(budget.traits, problem))) return false;
    *plan = (gpc_search_plan){.problem = *problem,
                              .variant = variant,
                              .ref_resident = true,
                              .pipeline = {.workers = gpc_budget_workers(&budget), .threads = threads},
                              .variants = budget.variants,
                              .cells = {.obs = request.obs, .ref = request.ref},
                              .spill_bytes = gpc_min(budget.host_bytes / GPC_CELL_TABLES_DIVISOR, 4 * GPC_GIB),
                              .scratch_bytes = UINT64_MAX};
    budget.held_bytes += plan->spill_bytes;
    draft d = {plan, &budget, TASKS_FOR_WORKER * gpc_max(budget.cell_sharers, 1) * plan->pipeline.workers};
    gpc_processor processor = {budget.gpu, threads, budget.traits.speed};
    const gpc_method_info *method = gpc_method_info_of(variant->method);
    uint64_t obs_tile = method->preferred_obs_tile(&(gpc_tiling){method, &request, processor});
    uint64_t least = budget.always_cells ? 1 : gpc_max(MIN_CELL_ROWS, 16 * (uint64_t)problem->k);
    uint64_t rows = budget.ref_tile ? budget.ref_tile : gpc_max(2 * request.ref.rows / d.tasks, least);
    rows = gpc_min(gpc_min(rows, request.ref.rows), GPC_MAX_TILE_ROWS);
    while (rows >= least && !lay_out(&d, rows, obs_tile)) rows = rows * 7 / 8;
    if (rows < least) return false;

    gpc_cells_shape *shape = &plan->cells.shape;
    gpc_fit_round(plan, shape);
    plan->scratch_bytes = gpc_store_areas_of(plan, shape).pairs.offset;
    uint64_t spare = budget.host_bytes - budget.host_bytes / GPC_READERS_DIVISOR - plan->pipeline.host_bytes;
    plan->cells.store_memory = gpc_min(spare, plan->scratch_bytes * (problem->goal == GPC_PAIRS ? 2 : 1));
    plan->pipeline.host_bytes += plan->cells.store_memory;
    plan->ref.tiles = shape->cells;
    plan->obs.tiles = gpc_ceil_div(request.obs.rows, plan->obs.tile_rows);
    plan->seconds = gpc_cells_seconds(&request, processor, plan);
    return true;
}

/* With fewer workers, each has room for larger cells and longer runs, whose tables are far smaller. */
bool gpc_plan_cells(gpc_search_plan *plan, const gpc_search_request *request, gpc_budget budget,
                    const gpc_variant *variant, unsigned threads) {
    bool found = false, has_streams = budget.streams;
    for (uint64_t workers = gpc_budget_workers(&budget); workers; workers = workers * 2 / 3) {
        gpc_search_plan candidate;
        budget.streams = workers;
        if (!plan_for_workers(&candidate, request, budget, variant, threads)) continue;
        if (!found || candidate.seconds < plan->seconds) *plan = candidate;
        found = true;
        if (has_streams || request->ref.rows / candidate.cells.shape.cells <= candidate.ref.tile_rows) break;
    }
    return found;
}

/* The store has no room for tags. A cell does not know its rows' numbers, so a count can lose only the row itself, and
 * only if that is sure to have been counted. */
bool gpc_cells_serve(const gpc_search_request *request) {
    const gpc_problem *problem = &request->problem;
    bool counts_need_rows = problem->goal == GPC_COUNTS && (problem->once || (problem->self && problem->filter.match));
    return gpc_point_columns(problem) <= GPC_NARROW_COLUMNS && !problem->filter.has_tags && !counts_need_rows &&
           !request->joins_pairs && !problem->is_kept;
}
