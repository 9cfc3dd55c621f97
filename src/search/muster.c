/* Plans a query for each device of --device, or for this rank's, and makes a crew of those that are worth it. */
#include "commands/query.h"
#include "plan/budget.h"
#include "search/ranks.h"

#include <stdlib.h>

/* A CPU that adds less than this would cost more, by taking cores from the threads that feed the GPUs. */
static const double MIN_CPU_GAIN = 0.25;

/* The side that is not shared out is read by all; and with REF shared out, all lists go there and back. */
static bool should_share_ref(const gpc_search_request *r) {
    double columns = r->problem.columns, list_bytes = 2.0 * r->problem.k * sizeof(gpc_topk_entry);
    return r->problem.goal == GPC_NEAREST && r->obs.rows &&
           (double)r->obs.rows * (columns * (double)gpc_dtype_size(r->obs.dtype) + list_bytes) <
               (double)r->ref.rows * columns * (double)gpc_dtype_size(r->ref.dtype);
}

/* Plans for one device's part of the process's budget. */
static gpc_status plan_part(const gpc_query *q, gpc_budget budget, gpc_search_plan *plan, gpc_error *err) {
    const gpc_crew *crew = q->search.member->crew;
    unsigned ranks = q->search.ranks ? q->search.ranks->comm->count : 1;
    gpc_search_request request = q->request;
    gpc_shape *shared = crew->shares_ref ? &request.ref : &request.obs;
    gpc_budget part = budget;
    shared->rows = gpc_ceil_div(shared->rows, ranks);
    if (crew->shares_ref) { /* the merge holds a block's lists twice */
        size_t row_bytes = 2 * sizeof(gpc_topk_entry) * request.problem.k;
        part.obs_tile = gpc_clamp(gpc_min(budget.obs_tile ? budget.obs_tile : request.obs.rows, request.obs.rows), 1,
                                  gpc_max(budget.host_bytes / 4 / row_bytes, 1));
        part.held_bytes += part.obs_tile * row_bytes;
        request.min_ref_tiles = crew->planned > 1 ? 4 * crew->planned : 1;
    } else if (q->search.ranks) {
        part.held_bytes += gpc_ranks_held_bytes(&q->run);
    }
    part.host_bytes /= crew->planned;
    part.held_bytes = gpc_ceil_div(part.held_bytes, crew->planned);
    part.without_cells = true;
    return gpc_plan_search(plan, request, q->run.job->settings.method, part, err);
}

static bool part_fits(const void *query, const gpc_budget *budget) {
    gpc_search_plan plan;
    gpc_error ignored;
    return plan_part(query, *budget, &plan, &ignored) == GPC_OK;
}

gpc_status gpc_query_plan_member(gpc_query *q, gpc_budget budget, gpc_page *page, gpc_error *err) {
    const gpc_crew *crew = q->search.member->crew;
    unsigned ranks = q->search.ranks ? q->search.ranks->comm->count : 1;
    gpc_search_plan *plan = &q->search.plan, alone;
    int method = q->run.job->settings.method;
    /* The message must name what the whole process needs, not one device's part of it. */
    if (plan_part(q, budget, plan, err) != GPC_OK) return gpc_budget_refuse(budget, part_fits, q, err);
    gpc_error ignored;
    if (!q->run.is_secondary && gpc_plan_search(&alone, q->request, method, budget, &ignored) == GPC_OK &&
        alone.cell_levels && (alone.seconds * (double)crew->planned < plan->seconds || budget.always_cells))
        *plan = alone;
    else if (ranks > 1)
        gpc_page_add(page, "ranks    %u, which share out %s; this is the plan of each\n", ranks,
                     crew->shares_ref ? "REF" : "OBS");
    return GPC_OK;
}

static double seconds_on(const gpc_query *q, int device) {
    gpc_processor processor = {device != GPC_DEVICE_CPU, q->run.budget.threads};
    return gpc_best_search_seconds(q->request, q->run.job->settings.method, processor) /
               (processor.gpu ? GPC_USUAL_CARD : 1) +
           1e-9;
}

/* Whoever sets the tiles overrides this too. */
static void leave_out_cpu(const gpc_query *q, gpc_devices *devices) {
    const gpc_job *job = q->run.job;
    gpc_devices gpus = {0};
    for (size_t i = 0; i < devices->count; i++)
        if (devices->each[i] != GPC_DEVICE_CPU) gpus.each[gpus.count++] = devices->each[i];
    if (!gpus.count || gpus.count == devices->count || job->settings.obs_tile || job->settings.ref_tile) return;
    double gain = seconds_on(q, 0) / (double)gpus.count / seconds_on(q, GPC_DEVICE_CPU);
    if (gain >= MIN_CPU_GAIN) return;
    gpc_note(&job->callbacks, "the CPU only feeds the GPU%s, since searching too would add about %.1f%%",
             gpus.count > 1 ? "s" : "", 100 * gain);
    *devices = gpus;
}

static gpc_status enlist(gpc_query *q, gpc_query *own, const gpc_devices *devices, size_t number, gpc_error *err) {
    gpc_crew *crew = q->search.crew;
    own->run.device = devices->each[number];
    own->run.device_sharers = 0;
    for (size_t i = 0; i < devices->count; i++) own->run.device_sharers += devices->each[i] == own->run.device;
    own->search.lead = &q->search;
    own->search.member = &crew->members[number];
    crew->members[crew->count++] = (gpc_member){crew, &own->search};
    GPC_TRY(gpc_query_place(own, err));
    uint64_t rows = crew->shares_ref ? q->request.ref.rows : gpc_max(q->request.obs.rows, 1);
    crew->members[number].row_seconds =
        seconds_on(q, own->run.backend->ops->upload ? 0 : GPC_DEVICE_CPU) / (double)rows;
    return GPC_OK;
}

gpc_status gpc_query_muster(gpc_query *q, gpc_error *err) {
    gpc_run *run = &q->run;
    gpc_devices devices = run->devices.count ? run->devices : (gpc_devices){{GPC_UNSET}, 1};
    leave_out_cpu(q, &devices);
    run->device = devices.each[0];
    if (devices.count == 1 && !q->search.ranks) return gpc_query_place(q, err);
    gpc_crew *crew = q->search.crew = malloc(sizeof *crew);
    q->helpers = calloc(devices.count, sizeof *q->helpers);
    if (crew)
        *crew = (gpc_crew){&q->search,     should_share_ref(&q->request),     devices.count,
                           .row_worth = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (!crew || !q->helpers) return GPC_NO_MEMORY(err);
    GPC_TRY(enlist(q, q, &devices, 0, err));
    bool alone = q->search.plan.cell_levels;
    if (q->search.ranks) GPC_TRY(gpc_ranks_agree(&q->search, &alone, err));
    if (alone) {
        gpc_note(&run->job->callbacks,
                 "one device searches alone, since spatial cells make it faster than all together");
        q->search.ranks = NULL;
        if (run->is_secondary) gpc_run_release(run);
        return GPC_OK;
    }
    for (size_t number = 1; number < devices.count; number++) {
        gpc_query *helper = &q->helpers[number - 1];
        *helper = (gpc_query){{run->job, .budget = run->budget, .stats_sink = GPC_NO_OUTPUT_FILE, .is_secondary = true},
                              q->request,
                              {&helper->run, q->search.problem, .obs = q->search.obs, .ref = q->search.ref}};
        GPC_TRY(enlist(q, helper, &devices, number, err));
    }
    return GPC_OK;
}

void gpc_query_dismiss(gpc_query *q) {
    gpc_run *run = &q->run;
    for (size_t i = 1; q->search.crew && i < q->search.crew->count; i++) {
        gpc_query *helper = &q->helpers[i - 1];
        if (helper->run.backend) gpc_page_add(&run->more_devices, ",%s", helper->run.backend->name);
        if (helper->run.backend && helper->run.backend->ops->upload)
            run->more_device_bytes += helper->run.plan.device_bytes;
        if (helper->run.pipeline) gpc_counters_add(&run->counters, gpc_pipeline_counters(helper->run.pipeline));
        gpc_search_close(&helper->search);
        gpc_run_end(&helper->run);
    }
    free(q->helpers);
    free(q->search.crew);
    q->helpers = NULL;
    q->search.crew = NULL;
}
