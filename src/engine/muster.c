/* Plans a query for each device of --device, and makes a crew of those that are worth it. */
#include "engine/crew.h"
#include "engine/query.h"

#include <stdlib.h>

/* A CPU that adds less than this would cost more, by taking cores from the threads that feed the GPUs. */
static const double LEAST_CPU_GAIN = 0.25;

/* Then REF is read once in all, and not once for each device. The merge holds all lists twice. */
static bool should_share_ref(const gpc_query *q, size_t *merge_bytes) {
    const gpc_search_request *r = &q->request;
    double lists = (2 * (double)r->obs.rows + 1) * r->question.k * sizeof(gpc_entry);
    bool shares = r->question.goal == GPC_NEAREST && r->obs.rows && r->ref.rows / 8 > r->obs.rows &&
                  lists <= (double)q->run.budget.host_bytes / 4;
    *merge_bytes = shares ? (size_t)lists : 0;
    return shares;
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
    if (gain >= LEAST_CPU_GAIN) return;
    gpc_note(&job->listener, "the CPU only feeds the GPU%s, since searching too would add about %.1f%%",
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
    crew->members[number].row_seconds = seconds_on(q, own->run.device) / (double)rows;
    return GPC_OK;
}

gpc_status gpc_query_muster(gpc_query *q, gpc_error *err) {
    gpc_run *run = &q->run;
    gpc_devices devices = run->devices;
    leave_out_cpu(q, &devices);
    run->device = devices.each[0];
    if (devices.count == 1) return gpc_query_place(q, err);
    size_t merge_bytes;
    gpc_crew *crew = q->search.crew = malloc(sizeof *crew);
    q->helpers = calloc(devices.count - 1, sizeof *q->helpers);
    if (crew)
        *crew = (gpc_crew){&q->search, should_share_ref(q, &merge_bytes), .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    if (!crew || !q->helpers) return GPC_NO_MEMORY(err);
    if (crew->shares_ref) q->request.least_ref_tiles = 4 * devices.count;
    gpc_budget budget = run->budget;
    budget.host_bytes /= devices.count;
    budget.held_bytes = gpc_ceil_div(budget.held_bytes + merge_bytes, devices.count);
    run->budget = budget;
    GPC_TRY(enlist(q, q, &devices, 0, err));
    if (q->search.plan.cell_levels) {
        gpc_note(&run->job->listener,
                 "a search in spatial cells is bound by the host and its disk, so it uses only the first device");
        return GPC_OK;
    }
    budget.without_cells = true;
    for (size_t number = 1; number < devices.count; number++) {
        gpc_query *helper = &q->helpers[number - 1];
        *helper = (gpc_query){{run->job, .budget = budget, .stats_sink = GPC_NO_SINK, .helps = true},
                              q->request,
                              {&helper->run, q->search.question, .obs = q->search.obs, .ref = q->search.ref}};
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
        if (helper->run.pipeline) gpc_tally_add(&run->tally, gpc_pipeline_tally(helper->run.pipeline));
        gpc_search_close(&helper->search);
        gpc_run_end(&helper->run);
    }
    free(q->helpers);
    free(q->search.crew);
    q->helpers = NULL;
    q->search.crew = NULL;
}
