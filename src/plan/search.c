/* Plans a search. Each schedule starts from the tiles that it would like, and halves them until they fit. */
#include "base/arena.h"
#include "core/tile.h"
#include "plan/budget.h"
#include "plan/cells.h"
#include "plan/filter_spaces.h"
#include "plan/memory_shares.h"
#include "plan/methods.h"

enum { NEIGHBOUR_BYTES = sizeof(gpc_neighbour), MAX_SHRINKING = 64 };

typedef struct draft {
    const gpc_search_request *request;
    const gpc_budget *budget;
    const gpc_variant *variant;
    const gpc_method_info *method;
    unsigned workers, threads;
    uint64_t obs_tile, ref_tile;
} draft;

static draft begin_draft(const gpc_search_request *request, const gpc_budget *budget, const gpc_variant *variant) {
    return (draft){.request = request,
                   .budget = budget,
                   .variant = variant,
                   .method = gpc_method_info_of(variant->method),
                   .workers = gpc_budget_workers(budget),
                   .threads = gpc_budget_threads(budget)};
}

static gpc_processor processor_of(const draft *d) {
    return (gpc_processor){d->budget->gpu, d->threads, d->budget->traits.speed};
}

static size_t aligned(size_t bytes) { return gpc_round_up(bytes, GPC_ALIGNMENT); }
static size_t side_bytes(const gpc_side_plan *side) { return side->tile_bytes + side->kept_bytes + side->work_bytes; }
static size_t row_bytes(const draft *d, gpc_shape shape) {
    return d->request->problem.columns * gpc_dtype_size(shape.dtype);
}

/* A sort takes 32-bit counts, which also bound a tile's tags. */
static bool add_filter(gpc_search_plan *plan, gpc_side side) {
    gpc_side_plan *own = side == GPC_OBS ? &plan->obs : &plan->ref;
    gpc_arena kept = gpc_arena_at(NULL), work = kept;
    gpc_filter_space_of(&kept, &work, plan, side);
    own->tile_bytes += kept.used;
    own->work_bytes = gpc_max(own->work_bytes, work.used);
    if (side == GPC_OBS && plan->problem.filter.has_tags)
        own->work_bytes = gpc_max(own->work_bytes, aligned(plan->variants->postings_work_bytes(
                                                       &plan->problem, own->tile_rows, plan->pipeline.threads)));
    return gpc_most_tags(plan->problem.filter.tags[side], own->tile_rows) <= INT32_MAX;
}

static bool lay_out_ref(gpc_search_plan *plan, const draft *d) {
    gpc_side_plan *ref = &plan->ref;
    ref->tile_bytes = aligned(gpc_tile_bytes(&plan->problem, GPC_REF, d->request->ref.dtype, ref->tile_rows));
    ref->kept_bytes = aligned(d->variant->index_bytes(&plan->problem, ref->tile_rows));
    ref->work_bytes = aligned(d->variant->index_work_bytes(&plan->problem, ref->tile_rows, d->threads));
    return add_filter(plan, GPC_REF);
}

static bool lay_out(gpc_search_plan *plan, const draft *d, bool ref_resident) {
    const gpc_search_request *request = d->request;
    const gpc_problem *problem = &request->problem;
    const gpc_variant *variant = d->variant;
    uint32_t obs_rows = (uint32_t)d->obs_tile, ref_rows = (uint32_t)d->ref_tile;
    uint32_t pair_capacity = gpc_pair_capacity(d->method, problem, obs_rows, ref_rows);
    size_t result_bytes = problem->goal == GPC_NEAREST
                              ? (size_t)obs_rows * problem->k * NEIGHBOUR_BYTES
                              : d->budget->variants->pair_buffer_bytes(problem, obs_rows, pair_capacity);
    *plan = (gpc_search_plan){
        .problem = *problem,
        .variant = variant,
        .variants = d->budget->variants,
        .ref_resident = ref_resident,
        .obs = {.tile_rows = obs_rows,
                .tiles = gpc_ceil_div(request->obs.rows, obs_rows),
                .tile_bytes = aligned(gpc_tile_bytes(problem, GPC_OBS, request->obs.dtype, obs_rows)),
                .kept_bytes = aligned(result_bytes),
                .work_bytes = aligned(variant->search_work_bytes(problem, obs_rows, d->threads))},
        .ref = {.tile_rows = ref_rows, .tiles = gpc_ceil_div(request->ref.rows, ref_rows)},
        .pair_capacity = pair_capacity,
    };
    const gpc_side_plan *shared = ref_resident ? &plan->ref : &plan->obs, *own = ref_resident ? &plan->obs : &plan->ref;
    gpc_pipeline_plan *pipeline = &plan->pipeline;
    pipeline->threads = d->threads;
    bool tags_fit = add_filter(plan, GPC_OBS);
    if (!request->ref_is_prepared) tags_fit &= lay_out_ref(plan, d);
    pipeline->spins = d->budget->stays_on_gpu;
    pipeline->workers = (unsigned)gpc_clamp(own->tiles, 1, d->workers);
    /* Once a resident REF is indexed, its work space serves the workers. */
    pipeline->workers_offset = side_bytes(shared) - (ref_resident ? shared->work_bytes : 0);
    pipeline->worker_bytes = side_bytes(own);
    pipeline->device_bytes =
        gpc_max(side_bytes(shared), pipeline->workers_offset + pipeline->workers * pipeline->worker_bytes);
    size_t obs_row = row_bytes(d, request->obs), ref_row = request->ref_is_prepared ? 0 : row_bytes(d, request->ref);
    return tags_fit &&
           gpc_budget_admits(d->budget, pipeline, gpc_max(gpc_max(obs_row, ref_row), sizeof(gpc_pair)),
                             gpc_max(gpc_max(obs_row * obs_rows, ref_row * ref_rows), plan->obs.kept_bytes));
}

static uint64_t starting_tile(uint64_t override, uint64_t preferred, uint64_t rows) {
    return gpc_clamp(gpc_min(override ? override : preferred, rows), 1, GPC_MAX_TILE_ROWS);
}

static gpc_tiling tiling_of(const draft *d) {
    return (gpc_tiling){.method = d->method,
                        .request = d->request,
                        .processor = processor_of(d),
                        .stays_on_gpu = d->budget->stays_on_gpu};
}

static uint64_t preferred_obs_tile(const draft *d) {
    gpc_tiling tiling = tiling_of(d);
    return d->method->preferred_obs_tile(&tiling);
}

static uint64_t preferred_ref_tile(const draft *d) {
    gpc_tiling tiling = tiling_of(d);
    return d->method->preferred_ref_tile(&tiling);
}

static bool fit_resident(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    d.ref_tile = starting_tile(d.budget->ref_tile, request->ref.rows, request->ref.rows);
    d.obs_tile = starting_tile(d.budget->obs_tile, preferred_obs_tile(&d), request->obs.rows);
    if (d.ref_tile < request->ref.rows) return false;
    uint64_t least = request->problem.is_kept ? 1 : gpc_ceil_div(d.obs_tile, MAX_SHRINKING);
    while (!lay_out(plan, &d, true)) {
        if (d.obs_tile <= least) return false;
        d.obs_tile = gpc_ceil_div(d.obs_tile, 2);
    }
    return true;
}

static bool fit_streaming(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    gpc_budget budget = *d.budget;
    size_t spill = request->problem.goal == GPC_PAIRS && !request->joins_pairs
                       ? gpc_clamp(budget.host_bytes / GPC_PAIR_MERGE_DIVISOR, GPC_MIB, GPC_GIB)
                       : 0;
    budget.held_bytes += spill;
    d.budget = &budget;
    d.obs_tile = starting_tile(d.budget->obs_tile, request->obs.rows, request->obs.rows);
    d.ref_tile = starting_tile(
        d.budget->ref_tile,
        gpc_min(preferred_ref_tile(&d), gpc_ceil_div(request->ref.rows, gpc_max(request->min_ref_tiles, 1))),
        request->ref.rows);
    if (d.method->wants_large_ref_tiles && !d.budget->streams) d.workers = (unsigned)gpc_min(d.workers, 2);
    while (!lay_out(plan, &d, false)) {
        if (d.obs_tile == 1 && d.ref_tile == 1) return false;
        /* A scan loses nothing by small REF tiles, but reads all of REF again for each OBS tile. */
        size_t weight = d.method->wants_large_ref_tiles ? 1 : 4;
        size_t obs_bytes = plan->obs.tile_bytes + plan->obs.kept_bytes + (d.budget->gpu ? plan->obs.work_bytes : 0);
        bool obs_is_larger = obs_bytes > weight * plan->pipeline.workers * plan->pipeline.worker_bytes;
        uint64_t *tile = d.ref_tile == 1 || (obs_is_larger && d.obs_tile > 1) ? &d.obs_tile : &d.ref_tile;
        *tile = gpc_ceil_div(*tile, 2);
    }
    plan->spill_bytes = spill;
    return true;
}

static bool fit_schedule(gpc_search_plan *plan, draft d) {
    const gpc_search_request *request = d.request;
    if (request->problem.is_kept) return fit_resident(plan, d);
    if (request->min_ref_tiles) return fit_streaming(plan, d);
    /* A few rows against many: streaming REF overlaps its reading with the search, in little memory. But a GPU gives
     * keys to the best of every tile, and for many rows those cost more than the reading. */
    enum { MANY_ROWS = 1 << 15 };
    bool ref_dominates = !d.method->wants_large_ref_tiles && request->ref.rows > 8 * request->obs.rows &&
                         !(d.budget->gpu && request->obs.rows >= MANY_ROWS);
    if (ref_dominates && fit_streaming(plan, d) && plan->obs.tiles == 1 && plan->ref.tiles > 1) return true;
    return fit_resident(plan, d) || fit_streaming(plan, d);
}

/* Workers and threads each take memory, so their numbers fall if no tiles would fit. */
static bool fit_method(gpc_search_plan *plan, const gpc_search_request *request, const gpc_budget *budget,
                       const gpc_variant *variant) {
    draft d = begin_draft(request, budget, variant);
    uint64_t room = budget->gpu ? budget->device_bytes : budget->host_bytes;
    while (d.threads > 1 && !budget->gpu &&
           variant->search_work_bytes(&request->problem, 1, d.threads) > room / GPC_THREAD_WORK_DIVISOR)
        d.threads /= 2;
    for (; !fit_schedule(plan, d); d.workers /= 2)
        if (d.workers == 1) return false;
    uint64_t passes = plan->ref_resident ? !request->ref_is_prepared : plan->obs.tiles;
    plan->seconds = d.method->seconds(request, processor_of(&d), plan->ref.tiles, passes);
    /* The estimate counts transfers, even where there are none. */
    const double brief_on_cpu = 0.005, brief_on_gpu = budget->stays_on_gpu ? 0.2 : 0.05;
    plan->pipeline.run_inline = plan->seconds < (budget->gpu ? brief_on_gpu : brief_on_cpu);
    return true;
}

typedef struct planning {
    gpc_search_plan *plan;
    gpc_search_request request;
    int method;
} planning;

static bool fit(const void *context, const gpc_budget *budget) {
    const planning *p = context;
    const gpc_search_request request = p->request;
    bool found = false, lacks_tensor_cores = budget->traits.speed.float32 && !budget->traits.speed.tensor;
    for (int m = 0; m < GPC_METHOD_COUNT; m++) {
        gpc_method method = (gpc_method)m;
        if (!gpc_method_is_candidate(method, p->method, &request.problem)) continue;
        if (p->method == GPC_UNSET && gpc_method_info_of(method)->wants_tensor_cores && lacks_tensor_cores) continue;
        const gpc_variant *variant = gpc_choose_variant(budget->variants, method, budget->traits, &request.problem);
        gpc_search_plan candidate;
        if (!variant || !fit_method(&candidate, &request, budget, variant)) continue;
        gpc_search_plan cells;
        bool splits = !candidate.ref_resident && !budget->ref_tile && request.obs.rows;
        bool may_split = !request.min_ref_tiles && !budget->without_cells && gpc_cells_serve(&request);
        if (gpc_method_info_of(method)->serves_cells && may_split && (splits || budget->always_cells) &&
            gpc_plan_cells(&cells, &request, *budget, variant, candidate.pipeline.threads) &&
            (cells.seconds < candidate.seconds || budget->always_cells))
            candidate = cells;
        if (candidate.cell_levels && budget->always_cells) {
            *p->plan = candidate;
            return true;
        }
        if (!found || candidate.seconds < p->plan->seconds) *p->plan = candidate;
        found = true;
    }
    return found;
}

gpc_status gpc_plan_search(gpc_search_plan *plan, gpc_search_request request, int method, gpc_budget budget,
                           gpc_error *err) {
    GPC_TRY(gpc_method_serves(method, &request.problem, err));
    const uint64_t few_rows = budget.gpu ? 2048 : 100;
    request.problem.has_few_obs_rows = !request.problem.is_kept && request.obs.rows < few_rows;
    planning p = {plan, request, method};
    return fit(&p, &budget) ? GPC_OK : gpc_budget_refuse(budget, fit, &p, err);
}
