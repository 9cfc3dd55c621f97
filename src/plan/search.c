/* Plans a search. Each schedule starts from the tiles that it would like, and halves them until they fit. */
#include "base/arena.h"
#include "plan/budget.h"
#include "plan/cost.h"
#include "plan/spill.h"

enum { NEIGHBOUR_BYTES = sizeof(gpc_neighbour), MOST_SHRINKING = 64 };
static const double TILE_SECONDS = 0.5; /* keeps the progress bar moving */

typedef struct draft {
    const gpc_search_request *request;
    const gpc_budget *budget;
    unsigned lanes, threads;
    uint64_t obs_tile, ref_tile;
} draft;

gpc_status gpc_method_serves(const gpc_question *question, gpc_error *err) {
    if (question->method == GPC_SCREEN && question->columns > GPC_SCREEN_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "--method screen serves at most %d columns, not %u; use --method auto",
                        GPC_SCREEN_MAX_COLUMNS, question->columns);
    if (question->method != GPC_TREE) return GPC_OK;
    if (question->measure.metric == GPC_IP)
        return GPC_FAIL(err, GPC_EINPUT, "--method tree cannot serve ip, which is no distance; use --method auto");
    if (gpc_point_columns(question) > GPC_TREE_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "--method tree serves at most %d columns, not %u; use --method auto",
                        GPC_TREE_MAX_COLUMNS, question->columns);
    return GPC_OK;
}

static size_t aligned(size_t bytes) { return gpc_round_up(bytes, GPC_ALIGNMENT); }
static size_t side_bytes(const gpc_side_plan *side) { return side->tile_bytes + side->kept_bytes + side->work_bytes; }
static size_t row_bytes(const draft *d, gpc_shape shape) {
    return d->request->question.columns * gpc_dtype_size(shape.dtype);
}

/* A search that finds more pairs than it has room for is done again in parts. A walk is cheap to repeat. */
static uint64_t pairs_for_row(const gpc_question *question) {
    return question->goal != GPC_PAIRS ? 0 : (question->method == GPC_TREE ? 24 : 128);
}

/* Even a row that reaches all of REF takes only a few parts. */
static uint32_t pair_capacity(const draft *d) {
    if (d->request->question.goal != GPC_PAIRS) return 0;
    uint64_t liked = gpc_max(d->obs_tile * pairs_for_row(&d->request->question), d->ref_tile / 8);
    return (uint32_t)gpc_min(gpc_min(liked, d->obs_tile * d->ref_tile), GPC_MAX_TILE_ROWS);
}

static bool lay_out(gpc_search_plan *plan, const draft *d, bool ref_resident) {
    const gpc_search_request *request = d->request;
    const gpc_question *question = &request->question;
    const gpc_footprint *footprint = d->budget->footprint;
    uint32_t obs_rows = (uint32_t)d->obs_tile, ref_rows = (uint32_t)d->ref_tile;
    *plan = (gpc_search_plan){
        *question,
        ref_resident,
        .obs = {obs_rows, gpc_ceil_div(request->obs.rows, obs_rows),
                aligned(footprint->tile(question, request->obs.dtype, obs_rows)),
                aligned(question->goal == GPC_NEAREST ? (size_t)obs_rows * question->k * NEIGHBOUR_BYTES
                                                      : footprint->haul(question, obs_rows, pair_capacity(d))),
                aligned(footprint->search_work(question, obs_rows, d->threads))},
        .ref = {ref_rows, gpc_ceil_div(request->ref.rows, ref_rows),
                aligned(footprint->tile(question, request->ref.dtype, ref_rows)),
                aligned(footprint->index(question, ref_rows)),
                aligned(footprint->index_work(question, ref_rows, d->threads))},
        .pair_capacity = pair_capacity(d),
    };
    const gpc_side_plan *shared = ref_resident ? &plan->ref : &plan->obs, *own = ref_resident ? &plan->obs : &plan->ref;
    gpc_pipeline_plan *pipeline = &plan->pipeline;
    pipeline->threads = d->threads;
    pipeline->spins = d->budget->stays_on_gpu;
    pipeline->lanes = (unsigned)gpc_clamp(own->tiles, 1, d->lanes);
    /* Once a resident REF is indexed, its work space serves the lanes. */
    pipeline->lanes_offset = side_bytes(shared) - (ref_resident ? shared->work_bytes : 0);
    pipeline->lane_bytes = side_bytes(own);
    pipeline->device_bytes =
        gpc_max(side_bytes(shared), pipeline->lanes_offset + pipeline->lanes * pipeline->lane_bytes);
    size_t obs_row = row_bytes(d, request->obs), ref_row = row_bytes(d, request->ref);
    return gpc_budget_admits(d->budget, pipeline, gpc_max(gpc_max(obs_row, ref_row), sizeof(gpc_pair)),
                             gpc_max(gpc_max(obs_row * obs_rows, ref_row * ref_rows), plan->obs.kept_bytes));
}

static uint64_t starting_tile(uint64_t override, uint64_t liked, uint64_t rows) {
    return gpc_clamp(gpc_min(override ? override : liked, rows), 1, GPC_MAX_TILE_ROWS);
}

static double row_seconds(const draft *d, uint64_t ref_rows) {
    return gpc_row_seconds(&d->request->question, (gpc_processor){d->budget->gpu, d->threads}, ref_rows);
}

static uint64_t rows_in_time(double seconds_each) { return (uint64_t)gpc_lesser(TILE_SECONDS / seconds_each, 0x1p40); }

/* A tree wants OBS tiles as dense as REF, so that walks in a row share their path. A scan only has to fill the
 * device. */
static uint64_t liked_obs_tile(const draft *d) {
    const gpc_search_request *request = d->request;
    bool gpu = d->budget->gpu, tree = request->question.method == GPC_TREE;
    uint64_t bytes = row_bytes(d, request->obs) + (uint64_t)request->question.k * NEIGHBOUR_BYTES +
                     pairs_for_row(&request->question) * 2 * sizeof(gpc_pair);
    if (gpu && tree)
        return gpc_min(gpc_max(d->budget->stays_on_gpu ? 1 << 24 : 1 << 22, request->ref.rows), 8 * GPC_GIB / bytes);
    if (tree) return gpc_min(gpc_clamp(request->ref.rows / 2, 1 << 18, 1 << 20), 128 * GPC_MIB / bytes);
    uint64_t timely = gpc_clamp(rows_in_time(row_seconds(d, request->ref.rows)), gpu ? 1 << 12 : 192, 1 << 18);
    return gpc_min(timely, (gpu ? 512 : 64) * GPC_MIB / bytes);
}

/* Every tile of a tree costs each OBS row a walk, so there the fewest are best. */
static uint64_t liked_ref_tile(const draft *d) {
    const gpc_search_request *request = d->request;
    if (request->question.method == GPC_TREE) return request->ref.rows;
    uint64_t ample = (d->budget->gpu ? 256 : 32) * GPC_MIB / row_bytes(d, request->ref);
    uint64_t timely = rows_in_time(row_seconds(d, ample) / (double)ample * (double)gpc_max(request->obs.rows, 1));
    return gpc_max(gpc_min(ample, gpc_max(timely, 1 << 16)), 8 * (uint64_t)request->question.k);
}

static bool fit_resident(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    d.ref_tile = starting_tile(d.budget->ref_tile, request->ref.rows, request->ref.rows);
    d.obs_tile = starting_tile(d.budget->obs_tile, liked_obs_tile(&d), request->obs.rows);
    if (d.ref_tile < request->ref.rows) return false;
    for (uint64_t least = gpc_ceil_div(d.obs_tile, MOST_SHRINKING); !lay_out(plan, &d, true);) {
        if (d.obs_tile <= least) return false;
        d.obs_tile = gpc_ceil_div(d.obs_tile, 2);
    }
    return true;
}

static bool fit_streaming(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    gpc_budget budget = *d.budget;
    size_t spill = request->question.goal == GPC_PAIRS ? gpc_clamp(budget.host_bytes / 8, GPC_MIB, GPC_GIB) : 0;
    budget.held_bytes += spill;
    d.budget = &budget;
    d.obs_tile = starting_tile(d.budget->obs_tile, request->obs.rows, request->obs.rows);
    d.ref_tile = starting_tile(
        d.budget->ref_tile,
        gpc_min(liked_ref_tile(&d), gpc_ceil_div(request->ref.rows, gpc_max(request->least_ref_tiles, 1))),
        request->ref.rows);
    if (request->question.method == GPC_TREE && !d.budget->streams) d.lanes = (unsigned)gpc_min(d.lanes, 2);
    while (!lay_out(plan, &d, false)) {
        if (d.obs_tile == 1 && d.ref_tile == 1) return false;
        /* A scan loses nothing by small REF tiles, but reads all of REF again for each OBS tile. */
        size_t weight = request->question.method == GPC_TREE ? 1 : 4;
        size_t obs_bytes = plan->obs.tile_bytes + plan->obs.kept_bytes + (d.budget->gpu ? plan->obs.work_bytes : 0);
        bool obs_is_larger = obs_bytes > weight * plan->pipeline.lanes * plan->pipeline.lane_bytes;
        uint64_t *tile = d.ref_tile == 1 || (obs_is_larger && d.obs_tile > 1) ? &d.obs_tile : &d.ref_tile;
        *tile = gpc_ceil_div(*tile, 2);
    }
    plan->spill_bytes = spill;
    return true;
}

static bool fit_schedule(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    if (request->least_ref_tiles) return fit_streaming(plan, d);
    /* A few rows against many: streaming REF overlaps its reading with the search, in little memory. */
    bool ref_dominates = request->question.method != GPC_TREE && request->ref.rows > 8 * request->obs.rows;
    if (ref_dominates && fit_streaming(plan, d) && plan->obs.tiles == 1 && plan->ref.tiles > 1) return true;
    return fit_resident(plan, d) || fit_streaming(plan, d);
}

/* Lanes and threads each take memory, so they give way before the tiles become crumbs. */
static bool fit_method(gpc_search_plan *plan, const gpc_search_request *request, const gpc_budget *budget) {
    draft d = {request, budget, gpc_budget_lanes(budget), gpc_budget_threads(budget)};
    uint64_t room = budget->gpu ? budget->device_bytes : budget->host_bytes;
    while (d.threads > 1 && !budget->gpu && budget->footprint->search_work(&request->question, 1, d.threads) > room / 8)
        d.threads /= 2;
    for (; !fit_schedule(plan, d); d.lanes /= 2)
        if (d.lanes == 1) return false;
    plan->seconds = gpc_search_seconds(request, (gpc_processor){budget->gpu, d.threads}, plan->ref.tiles,
                                       plan->ref_resident ? 1 : plan->obs.tiles);
    /* The estimate counts transfers, even where there are none. */
    plan->pipeline.brief = plan->seconds < (!budget->gpu ? 0.005 : (budget->stays_on_gpu ? 0.2 : 0.05));
    return true;
}

/* The device sees one cell as REF, and finds one neighbour more for --self.  */
static bool fit_cells(gpc_search_plan *plan, const gpc_search_request *asked, gpc_budget budget) {
    enum { MOST_K = 4000, LEAST_CELL = 1024, MOST_LEVELS = 24 };
    gpc_search_request request = *asked;
    request.question.k += request.question.self;
    request.question.self = false;
    size_t spill = gpc_min(budget.host_bytes / 5 * 2, 4 * GPC_GIB);
    budget.held_bytes += spill;
    draft d = {&request, &budget, gpc_budget_lanes(&budget), gpc_budget_threads(&budget)};
    uint64_t least = budget.always_cells ? 1 : gpc_max(LEAST_CELL, 16 * (uint64_t)request.question.k);
    d.ref_tile =
        starting_tile(budget.ref_tile, gpc_eighths(spill, GPC_EIGHTHS_CELL_ROWS) / sizeof(uint64_t), request.ref.rows);
    for (;; d.ref_tile = d.ref_tile * 4 / 5) {
        if (d.ref_tile < least || request.question.k > MOST_K) return false;
        uint64_t held = gpc_eighths(spill, GPC_EIGHTHS_GUESTS) / d.lanes / gpc_guest_bytes(row_bytes(&d, request.obs));
        uint64_t liked = gpc_min(liked_obs_tile(&d), d.ref_tile / 2 / gpc_ceil_div(request.question.k, 4));
        d.obs_tile = gpc_clamp(budget.obs_tile ? budget.obs_tile : liked, 1, gpc_max(held, 1));
        if (lay_out(plan, &d, true)) break;
    }
    /* Cells come from a sample, so they are planned to be at most three quarters full. */
    plan->cell_levels = 1;
    while (plan->cell_levels < MOST_LEVELS && request.ref.rows >> plan->cell_levels > d.ref_tile * 3 / 4 &&
           (uint64_t)GPC_CELL_TABLE_BYTES << (plan->cell_levels + 1) <= gpc_eighths(spill, GPC_EIGHTHS_CELL_TABLES))
        plan->cell_levels++;
    plan->spill_bytes = spill;
    plan->ref.tiles = (uint64_t)1 << plan->cell_levels;
    uint64_t in_round = gpc_min(request.obs.rows, GPC_ROUND_ROWS_FOR_EACH_REF_ROW * request.ref.rows);
    plan->scratch_bytes =
        request.ref.rows * gpc_row_record_bytes(row_bytes(&d, request.ref)) +
        in_round * (gpc_row_record_bytes(row_bytes(&d, request.obs)) + gpc_result_record_bytes(request.question.k));
    plan->seconds = gpc_cells_seconds(&request, (gpc_processor){budget.gpu, d.threads}, plan);
    return true;
}

typedef struct problem {
    gpc_search_plan *plan;
    gpc_search_request request;
    int method;
} problem;

static bool fit(const void *context, const gpc_budget *budget) {
    const problem *p = context;
    gpc_search_request request = p->request;
    bool found = false;
    for (int method = 0; method < GPC_METHOD_COUNT; method++) {
        gpc_error ignored;
        gpc_search_plan candidate;
        request.question.method = (gpc_method)method;
        if ((p->method != GPC_UNSET && p->method != method) ||
            gpc_method_serves(&request.question, &ignored) != GPC_OK || !fit_method(&candidate, &request, budget))
            continue;
        gpc_search_plan cells;
        bool splits = !candidate.ref_resident && !budget->ref_tile && request.obs.rows;
        bool may_split = request.question.goal == GPC_NEAREST && !request.least_ref_tiles && !budget->without_cells;
        if (method == GPC_TREE && may_split && (splits || budget->always_cells) &&
            fit_cells(&cells, &request, *budget) && (cells.seconds < candidate.seconds || budget->always_cells))
            candidate = cells;
        if (!found || candidate.seconds < p->plan->seconds) *p->plan = candidate;
        found = true;
    }
    return found;
}

gpc_status gpc_plan_search(gpc_search_plan *plan, gpc_search_request request, int method, gpc_budget budget,
                           gpc_error *err) {
    request.question.method = method == GPC_UNSET ? GPC_SCAN : (gpc_method)method;
    GPC_TRY(gpc_method_serves(&request.question, err));
    problem p = {plan, request, method};
    return fit(&p, &budget) ? GPC_OK : gpc_budget_refuse(budget, fit, &p, err);
}
