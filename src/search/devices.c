#include "search/devices.h"

#include "plan/budget.h"
#include "plan/cost.h"
#include "plan/memory_shares.h"
#include "search/distributed.h"
#include "search/distributed_output.h"
#include "search/index.h"
#include "search/tiled.h"
#include "search/tree_trial.h"

#include <inttypes.h>
#include <stdlib.h>

/* A CPU that adds less than this would cost more, by taking cores from the threads that feed the GPUs. */
static const double MIN_CPU_GAIN = 0.25;

/* The side that is not split is read by all; and with REF split, all lists go to each device and back. */
static bool should_split_ref(const gpc_search_request *r) {
    double columns = r->problem.columns, list_bytes = 2.0 * r->problem.k * sizeof(gpc_topk_entry);
    return r->problem.goal == GPC_NEAREST && r->obs.rows &&
           (double)r->obs.rows * (columns * (double)gpc_dtype_size(r->obs.dtype) + list_bytes) <
               (double)r->ref.rows * columns * (double)gpc_dtype_size(r->ref.dtype);
}

/* One device's part of the process's budget. */
static gpc_budget part_of_budget(const gpc_search *s, gpc_budget budget, gpc_side split_side) {
    size_t devices = s->env->devices.count;
    if (split_side == GPC_OBS && !gpc_ranks_alone(s->ranks)) budget.held_bytes += gpc_distributed_held_bytes(s->env);
    budget.host_bytes /= devices;
    budget.held_bytes = gpc_ceil_div(budget.held_bytes, devices);
    return budget;
}

/* Plans for one device's part of the rows. */
static gpc_status plan_part(const gpc_search *s, gpc_budget budget, gpc_search_plan *plan, gpc_error *err) {
    size_t devices = s->env->devices.count;
    gpc_search_request request = s->request;
    gpc_shape *split = s->split_side == GPC_REF ? &request.ref : &request.obs;
    split->rows = gpc_ceil_div(split->rows, s->ranks->comm->count);
    if (s->split_side == GPC_REF) { /* The host holds a block's lists twice, to merge them. */
        size_t row_bytes = 2 * sizeof(gpc_topk_entry) * request.problem.k;
        budget.obs_tile = gpc_clamp(gpc_min(budget.obs_tile ? budget.obs_tile : request.obs.rows, request.obs.rows), 1,
                                    gpc_max(budget.host_bytes / GPC_HOST_LISTS_DIVISOR / row_bytes, 1));
        budget.held_bytes += budget.obs_tile * row_bytes;
        request.min_ref_tiles = devices > 1 ? 4 * devices : 1;
    }
    budget.without_cells = true;
    return gpc_plan_search(plan, request, s->method, part_of_budget(s, budget, s->split_side), err);
}

static bool part_fits(const void *search, const gpc_budget *budget) {
    gpc_search_plan plan;
    gpc_error ignored;
    return plan_part(search, *budget, &plan, &ignored) == GPC_OK;
}

/* Plans for spatial cells that all devices and ranks share, if a device would choose those for the whole search. */
static bool plan_shared_cells(const gpc_search *s, gpc_budget budget, gpc_search_plan *plan) {
    gpc_error ignored;
    budget = part_of_budget(s, budget, GPC_OBS);
    budget.cell_sharers = (unsigned)s->env->devices.count * s->ranks->comm->count;
    budget.always_cells |= s->needs_cells;
    return gpc_plan_search(plan, s->request, s->method, budget, &ignored) == GPC_OK && plan->cell_levels;
}

static bool cells_fit(const void *search, const gpc_budget *budget) {
    gpc_search_plan plan;
    return plan_shared_cells(search, *budget, &plan);
}

/* The first device chooses between tiles and cells. A refusal must name what the whole process needs, not one device's
 * part of it. */
static gpc_status plan_shared(const gpc_search *s, gpc_budget budget, gpc_search_plan *plan, gpc_strbuf *out,
                              gpc_error *err) {
    gpc_search_plan cells;
    if (s->needs_cells) {
        if (!plan_shared_cells(s, budget, plan)) return gpc_budget_refuse(budget, cells_fit, s, err);
    } else if (plan_part(s, budget, plan, err) != GPC_OK) {
        return gpc_budget_refuse(budget, part_fits, s, err);
    } else if (s->device_count == 1 && plan_shared_cells(s, budget, &cells) &&
               (cells.seconds / s->ranks->comm->count < plan->seconds || budget.always_cells)) {
        *plan = cells;
    }
    const char *shared = plan->cell_levels ? "the cells" : (s->split_side == GPC_REF ? "REF" : "OBS");
    if (!gpc_ranks_alone(s->ranks))
        gpc_strbuf_add(out, "ranks    %u, which share out %s; this is the plan of each\n", s->ranks->comm->count,
                       shared);
    return GPC_OK;
}

static void describe_side(gpc_strbuf *out, const char *role, const gpc_input *input, const gpc_side_plan *side) {
    gpc_strbuf_add(out, "%s      %s, %" PRIu64 " x %u %s; tiles: %" PRIu64 " of %u rows\n", role, input->name,
                   input->rows, input->columns, gpc_dtype_names[input->dtype], side->tiles, side->tile_rows);
}

static void describe_plan(const gpc_search *s, const gpc_search_plan *plan, gpc_strbuf *out) {
    const gpc_problem *problem = &plan->problem;
    gpc_strbuf_add(out, "method   %s, for %s", gpc_method_names[plan->variant->method],
                   gpc_metric_names[problem->metric.id]);
    if (problem->goal == GPC_NEAREST) gpc_strbuf_add(out, " with k = %u", s->request.problem.k);
    if (problem->limit.limited) gpc_strbuf_add(out, " within %g", problem->limit.distance);
    gpc_strbuf_add(out, "\n");
    gpc_tree_trial trial = s->request.tree_trial;
    if (trial.rows)
        gpc_strbuf_add(out, "trial    a tree's walk meets %.0f of %u sampled REF rows\n", trial.met, trial.rows);
    describe_side(out, "OBS", s->obs, &plan->obs);
    describe_side(out, "REF", s->ref, &plan->ref);
    if (plan->cell_levels)
        gpc_strbuf_add(out, "passes   1 over each, into %u spatial cells on scratch disk\n", 1U << plan->cell_levels);
    else
        gpc_strbuf_add(out, "passes   1 over OBS and %" PRIu64 " over REF, which %s\n",
                       plan->ref_resident ? 1 : plan->obs.tiles,
                       plan->ref_resident ? "stays on the device" : "streams");
}

/* The size of the copy on scratch that lets an input be read in any order. */
static uint64_t spool_bytes(gpc_input *input) {
    const gpc_rows *rows = gpc_input_rows(input);
    return rows->sequential ? rows->count * gpc_rows_row_bytes(rows) : 0;
}

static gpc_status plan_search(const gpc_search *s, gpc_budget budget, gpc_search_plan *plan, gpc_strbuf *out,
                              gpc_error *err) {
    return gpc_search_is_shared(s) ? plan_shared(s, budget, plan, out, err)
                                   : gpc_plan_search(plan, s->request, s->method, budget, err);
}

/* Just above the least memory that works, tiles have a few rows, and a search can seem to hang. */
static void warn_if_cramped(const gpc_search *s, gpc_budget budget, const gpc_search_plan *plan) {
    const double long_seconds = 5, worthwhile_gain = 5;
    if (plan->seconds < long_seconds) return;
    gpc_search_plan roomy;
    gpc_error ignored;
    GPC_LOCAL_STRBUF(unused);
    budget.host_bytes *= 2;
    budget.device_bytes *= 2;
    if (plan_search(s, budget, &roomy, &unused, &ignored) != GPC_OK || plan->seconds < worthwhile_gain * roomy.seconds)
        return;
    gpc_note(s->env->callbacks,
             "warning: memory is tight; with twice the --memory%s, the search would be about %.0f times as fast",
             budget.gpu ? " and --device-memory" : "", plan->seconds / roomy.seconds);
}

/* Plans for the device that was added last. */
static gpc_status plan_device(void *search, gpc_budget budget, gpc_device_plan *device_plan, gpc_strbuf *out,
                              gpc_error *err) {
    gpc_search *s = search;
    gpc_search_plan *plan = &s->devices[s->device_count - 1].plan;
    gpc_status status = plan_search(s, budget, plan, out, err);
    /* The planner's figure would leave out the index. */
    if (status == GPC_EINPUT && s->kept_ref)
        return GPC_FAIL(err, GPC_ENOMEM,
                        "this query does not fit beside its index; raise --memory or --device-memory where the index "
                        "is made, or ask for fewer neighbours");
    GPC_TRY(status);
    if (s->device_count == 1 && !gpc_ranks_is_secondary(s->ranks)) warn_if_cramped(s, budget, plan);
    bool rereads_obs = s->obs != s->ref && (s->scorer || gpc_search_is_shared(s));
    *device_plan = (gpc_device_plan){.pipeline = plan->pipeline,
                                     .scratch_bytes = plan->scratch_bytes + (rereads_obs ? spool_bytes(s->obs) : 0) +
                                                      (gpc_search_rereads_ref(s, plan) ? spool_bytes(s->ref) : 0),
                                     .spills_pairs = plan->problem.goal == GPC_PAIRS && !plan->ref_resident &&
                                                     !s->request.joins_pairs,
                                     .stores_pairs = plan->problem.goal == GPC_PAIRS && plan->cell_levels};
    gpc_plan_index_cache(s, plan, device_plan);
    if (s->env->dry_run || s->env->verbose) describe_plan(s, plan, out);
    return GPC_OK;
}

/* The cost model's time for the whole search on one device, where a GPU is taken to be a usual card. */
static double usual_seconds(const gpc_search *s, bool gpu) {
    return gpc_best_search_seconds(s->request, s->method, (gpc_processor){gpu, s->env->threads.count});
}

/* The same for comparing devices, where a GPU is taken to be the card that was measured. */
static double best_seconds(const gpc_search *s, bool gpu) {
    return usual_seconds(s, gpu) / (gpu ? GPC_USUAL_CARD : 1) + 1e-9;
}

/* A user who sets the tiles gets every device that they name. */
static void leave_out_cpu(const gpc_search *s, gpc_device_list *devices) {
    gpc_device_list gpus = {0};
    for (size_t i = 0; i < devices->count; i++)
        if (devices->each[i] != GPC_DEVICE_CPU) gpus.each[gpus.count++] = devices->each[i];
    if (!gpus.count || gpus.count == devices->count || s->env->budget.obs_tile || s->env->budget.ref_tile) return;
    double gain = best_seconds(s, true) / (double)gpus.count / best_seconds(s, false);
    if (gain >= MIN_CPU_GAIN) return;
    gpc_note(s->env->callbacks, "the CPU only feeds the GPU%s, since searching too would add about %.1f%%",
             gpus.count > 1 ? "s" : "", 100 * gain);
    *devices = gpus;
}

/* The CPU searches mapped rows where they lie. That stays within --memory only if the tile's own buffer is never
 * touched. Spatial cells and the jobs of a file use that buffer for other work, so they copy. Those jobs also keep a
 * prepared REF after its file is closed. */
static bool searches_in_place(const gpc_search *s, const gpc_search_device *device) {
    return !device->run.backend->is_gpu && !device->plan.cell_levels && !s->env->share.memory_pool->host_limit;
}

static gpc_status add_device(gpc_search *s, gpc_error *err) {
    size_t number = s->device_count++;
    gpc_search_device *device = &s->devices[number];
    unsigned ranks = s->ranks->comm->count;
    gpc_planner planner = {.cpu_seconds = usual_seconds(s, false) / ranks,
                           .gpu_seconds = usual_seconds(s, true) / ranks,
                           .plan = plan_device,
                           .context = s};
    GPC_TRY(gpc_device_open(&device->run, s->env, number, planner, s->io, s->stats, err));
    if (device->plan.cell_levels) s->split_side = GPC_OBS;
    if (searches_in_place(s, device)) {
        device->mappings[GPC_OBS] = gpc_rows_mapped(gpc_input_rows(s->obs), 0).mapping;
        device->mappings[GPC_REF] = gpc_rows_mapped(gpc_input_rows(s->ref), 0).mapping;
    }
    bool splits_ref = s->split_side == GPC_REF;
    double rows = (double)gpc_max(splits_ref ? s->request.ref.rows : s->request.obs.rows, 1);
    uint64_t claim = device->plan.cell_levels ? 1 : (splits_ref ? device->plan.ref : device->plan.obs).tile_rows;
    gpc_work_queue_add_device(&s->queue, claim, best_seconds(s, device->run.backend->is_gpu) / rows);
    if (!device->run.plan.spills_pairs || s->env->dry_run) return GPC_OK;
    device->pair_runs = gpc_sorted_runs_new(device->plan.spill_bytes, s->env->scratch);
    return device->pair_runs ? GPC_OK : GPC_NO_MEMORY(err);
}

static gpc_status add_first_device(gpc_search *s, gpc_error *err) {
    s->devices = calloc(s->env->devices.count, sizeof *s->devices);
    if (!s->devices) return GPC_NO_MEMORY(err);
    gpc_work_queue_init(&s->queue);
    return add_device(s, err);
}

gpc_status gpc_open_devices(gpc_search *s, gpc_error *err) {
    GPC_TRY(gpc_try_tree(s, err));
    leave_out_cpu(s, &s->env->devices);
    s->split_side = gpc_search_is_shared(s) && should_split_ref(&s->request) ? GPC_REF : GPC_OBS;
    gpc_stats without_devices = *s->stats;
    GPC_TRY(add_first_device(s, err));
    GPC_TRY(gpc_distributed_compare_inputs(s, err));
    s->needs_cells = gpc_ranks_any(s->ranks, s->devices[0].plan.cell_levels);
    if (s->needs_cells && !s->devices[0].plan.cell_levels) {
        gpc_close_devices(s);
        *s->stats = without_devices;
        GPC_TRY(add_first_device(s, err));
    }
    const gpc_search_plan *plan = &s->devices[0].plan;
    s->stats->method = gpc_method_names[plan->variant->method];
    s->stats->obs_tiles = plan->obs.tiles;
    s->stats->ref_tiles = plan->ref.tiles;
    while (s->device_count < s->env->devices.count) GPC_TRY(add_device(s, err));
    return GPC_OK;
}

void gpc_close_devices(gpc_search *s) {
    for (size_t i = 0; i < s->device_count; i++) {
        gpc_device_close(&s->devices[i].run, s->stats);
        gpc_sorted_runs_free(s->devices[i].pair_runs);
    }
    free(s->devices);
    s->devices = NULL;
    s->device_count = 0;
}
