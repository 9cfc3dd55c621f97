/* gpucomp knn: checks the question, and tells of its plan and its result. search.h does the work. */

#include "engine/search.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct knn {
    gpc_run run;
    gpc_search_request request;
    gpc_search search;
} knn;

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    if (settings->self && job->operand_count != 1)
        return GPC_FAIL(err, GPC_EINPUT, "--self takes one file: gpucomp knn FILE --self");
    if (!settings->self && job->operand_count != 2)
        return GPC_FAIL(err, GPC_EINPUT, "knn takes two files, OBS and REF, or one with --self");
    if (settings->radians && settings->metric != GPC_HAVERSINE)
        return GPC_FAIL(err, GPC_EINPUT, "--radians is only for --metric haversine");
    return GPC_OK;
}

static gpc_status check_shapes(const gpc_reader *obs, const gpc_reader *ref, gpc_metric metric, gpc_error *err) {
    if (ref->rows == 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has no rows to search; name a file with at least one", ref->name);
    const gpc_reader *odd = ref->columns == 2 ? obs : ref;
    if (metric == GPC_HAVERSINE && odd->columns && odd->columns != 2)
        return GPC_FAIL(
            err, GPC_EINPUT,
            "%s: haversine takes 2 columns, not %u; choose latitude and longitude with --%s-columns LAT,LON", odd->name,
            odd->columns, odd == obs ? "obs" : "ref");
    if (obs->columns && obs->columns != ref->columns)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s has %u columns, but %s has %u; choose as many with --obs-columns or --ref-columns",
                        obs->name, obs->columns, ref->name, ref->columns);
    return GPC_OK;
}

static gpc_status open_inputs(knn *n, gpc_error *err) {
    const gpc_settings *settings = &n->run.job->settings;
    gpc_question *question = &n->request.question;
    question->measure = (gpc_measure){(gpc_metric)settings->metric, settings->radians};
    question->self = settings->self;
    question->portable_kernels = settings->portable_kernels;
    question->without_slack = n->run.job->context->without_slack;
    GPC_TRY(gpc_run_open_input(&n->run, 0,
                               settings->self ? gpc_input_overlay(settings->obs, settings->ref) : settings->obs,
                               &question->measure, err));
    if (!settings->self) GPC_TRY(gpc_run_open_input(&n->run, 1, settings->ref, &question->measure, err));
    gpc_reader *obs = n->search.obs = n->run.inputs[0], *ref = n->search.ref = n->run.inputs[!settings->self];
    GPC_TRY(check_shapes(obs, ref, question->measure.metric, err));
    question->columns = ref->columns;
    question->k = (uint32_t)gpc_min(settings->k, ref->rows);
    question->method = settings->method == GPC_UNSET ? GPC_SCAN : (gpc_method)settings->method;
    n->request.obs = (gpc_shape){obs->rows, obs->dtype};
    n->request.ref = (gpc_shape){ref->rows, ref->dtype};
    return gpc_method_serves(question, err);
}

static void describe_side(gpc_page *page, const char *role, const gpc_reader *reader, const gpc_side_plan *side) {
    gpc_page_add(page, "%s      %s, %" PRIu64 " x %u %s; tiles: %" PRIu64 " of %u rows\n", role, reader->name,
                 reader->rows, reader->columns, gpc_dtype_names[reader->dtype], side->tiles, side->tile_rows);
}

static gpc_status plan_knn(void *context, gpc_budget budget, gpc_page *page, gpc_error *err) {
    knn *n = context;
    gpc_run *run = &n->run;
    const gpc_search_plan *plan = &n->search.plan;
    GPC_TRY(gpc_plan_search(&n->search.plan, n->request, run->job->settings.method, budget, err));
    run->plan = plan->pipeline;
    run->method = gpc_method_names[plan->question.method];
    run->obs_tiles = plan->obs.tiles;
    run->ref_tiles = plan->ref.tiles;
    gpc_page_add(page, "method   %s, for %s with k = %" PRIu64 "\n", run->method,
                 gpc_metric_names[plan->question.measure.metric], run->job->settings.k);
    describe_side(page, "OBS", n->search.obs, &plan->obs);
    describe_side(page, "REF", n->search.ref, &plan->ref);
    uint64_t passes = plan->ref_resident ? 1 : plan->obs.tiles;
    bool spools = gpc_reader_streams(n->search.ref) && gpc_search_rereads_ref(&n->search);
    run->scratch_bytes = plan->scratch_bytes + (spools ? n->search.ref->rows * gpc_reader_row_bytes(n->search.ref) : 0);
    if (plan->cell_levels)
        gpc_page_add(page, "passes   1 over each, into %u spatial cells on scratch disk\n", 1U << plan->cell_levels);
    else
        gpc_page_add(page, "passes   1 over OBS and %" PRIu64 " over REF, which %s\n", passes,
                     plan->ref_resident ? "stays on the device" : "streams");
    return GPC_OK;
}

static gpc_status conclude(knn *n, gpc_error *err) {
    gpc_job *job = n->run.job;
    gpc_measure measure = n->request.question.measure;
    gpc_summary summary = n->search.summary;
    bool places = measure.metric == GPC_HAVERSINE;
    gpc_tally tally = n->run.pipeline ? gpc_pipeline_tally(n->run.pipeline) : GPC_EMPTY_TALLY;
    if (tally.bound_breached)
        gpc_note(&job->listener,
                 "warning: this GPU's tensor cores erred by more than the screen allows, so scan took over "
                 "from there; give --method scan to do without them from the start");
    if (places && !measure.radians && summary.count && !n->search.beyond_radians)
        gpc_note(&job->listener, "warning: every value would fit radians, but is read as degrees; give --radians if "
                                 "that is what they are");
    char what[160];
    snprintf(what, sizeof what, "searched %" PRIu64 " x %" PRIu64 " rows by %s", n->request.obs.rows,
             n->request.ref.rows, n->run.method);
    GPC_TRY(gpc_run_finish(&n->run, what, err));
    const char *unit = !places ? "" : (measure.radians ? " rad" : " km");
    if (summary.count)
        gpc_page_add(&job->summary, "; mean %s %.10g%s, largest %.10g%s",
                     measure.metric == GPC_IP ? "inner product" : "distance", summary.sum / (double)summary.count, unit,
                     summary.largest, unit);
    return GPC_OK;
}

static gpc_status answer(knn *n, gpc_error *err) {
    gpc_run *run = &n->run;
    const gpc_settings *settings = &run->job->settings;
    const gpc_search_request *request = &n->request;
    GPC_TRY(open_inputs(n, err));
    n->search.run = run;
    n->search.question = request->question;
    gpc_table table = {request->obs.rows,
                       settings->k,
                       .neighbours = true,
                       .filled = request->question.k,
                       .ref_rows = request->ref.rows,
                       .missing = {-1, gpc_key_to_distance(request->question.measure, INFINITY)}};
    GPC_TRY(gpc_run_name_outputs(run, &settings->outputs, table, err));
    gpc_planner planner = {
        gpc_best_search_seconds(*request, settings->method, (gpc_processor){false, run->budget.threads}),
        gpc_best_search_seconds(*request, settings->method, (gpc_processor){true}), plan_knn, n};
    GPC_TRY(gpc_run_place(run, planner, err));
    uint64_t candidates = request->ref.rows - settings->self;
    if (candidates < settings->k)
        gpc_note(&run->job->listener,
                 "k is %" PRIu64 ", but %s has only %" PRIu64 " %srows; each list holds all of them", settings->k,
                 n->search.ref->name, candidates, settings->self ? "other " : "");
    if (run->pipeline) GPC_TRY(gpc_search_run(&n->search, err));
    return conclude(n, err);
}

gpc_status gpc_run_knn(gpc_job *job, gpc_error *err) {
    GPC_TRY(check_operands(job, err));
    knn n = {0};
    gpc_run_begin(&n.run, job);
    gpc_status status = answer(&n, err);
    gpc_keeper_close(&n.search.keeper);
    gpc_run_end(&n.run);
    return status;
}
