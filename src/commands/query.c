#include "commands/query.h"

#include "formats/las.h"
#include "search/ranks.h"

#include <inttypes.h>
#include <stdio.h>

gpc_status gpc_check_query(const gpc_job *job, gpc_error *err) {
    size_t more = job->command->id == GPC_RECALL;
    const gpc_settings *settings = &job->settings;
    const gpc_command_info *command = &job->command->info;
    if (settings->self && job->operand_count != 1 + more)
        return GPC_FAIL(err, GPC_EINPUT, "--self takes one file for both OBS and REF: gpucomp %s FILE%s --self",
                        command->name, more ? " FOUND" : "");
    if (!settings->self && job->operand_count != 2 + more)
        return GPC_FAIL(err, GPC_EINPUT, "%s takes the files %s, or one for both OBS and REF with --self",
                        command->name, command->operands);
    size_t piped = 0;
    for (size_t i = 0; i < job->operand_count; i++)
        piped += job->operands[i].text && strcmp(job->operands[i].text, "-") == 0;
    if (piped > 1)
        return GPC_FAIL(err, GPC_EINPUT, "standard input can be only one of the inputs; save the other to a file");
    if (settings->radians && settings->metric != GPC_HAVERSINE)
        return GPC_FAIL(err, GPC_EINPUT, "--radians is only for --metric haversine");
    if (job->command->id == GPC_RADIUS && settings->reach < 0)
        return GPC_FAIL(err, GPC_EINPUT, "radius needs a distance, such as -r 0.5");
    if (settings->count && settings->labels[1])
        return GPC_FAIL(err, GPC_EINPUT, "--count names no REF rows; leave out --ref-label");
    if (settings->reach >= 0 && settings->metric == GPC_IP)
        return GPC_FAIL(err, GPC_EINPUT, "ip is no distance, so it cannot be limited; use --metric cosine or l2");
    return GPC_OK;
}

static gpc_status check_shapes(const gpc_input *obs, const gpc_input *ref, gpc_metric metric, gpc_error *err) {
    if (ref->rows == 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has no %srows to search; name a file with at least one", ref->name,
                        ref->skips.count ? "valid " : "");
    const gpc_input *odd = ref->columns == 2 ? obs : ref;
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

static gpc_status open_input(gpc_query *q, size_t index, gpc_input_settings own, gpc_error *err) {
    const gpc_job *job = q->run.job;
    const gpc_settings *settings = &job->settings;
    gpc_read_options wanted = {.metric = q->request.problem.metric,
                               .skip_invalid = settings->skip_invalid,
                               .may_skip = true,
                               .order = index ? &q->run.inputs[0]->names : NULL};
    for (size_t role = 0; role < GPC_LABEL_ROLES; role++)
        if (role == index || settings->self) wanted.labels[role] = settings->labels[role];
    GPC_TRY(gpc_run_open_input(&q->run, index, gpc_input_overlay(own, settings->both), wanted, err));
    const gpc_input *reader = q->run.inputs[index];
    gpc_metric metric = wanted.metric.id;
    if (reader->skips.count && settings->skip_invalid)
        gpc_note(&job->callbacks, "%s: skipped %" PRIu64 " of %" PRIu64 " rows, for a missing or non-finite value%s",
                 reader->name, reader->skips.count, reader->rows + reader->skips.count,
                 metric == GPC_COSINE ? ", or only zeros"
                                      : (metric == GPC_HAVERSINE ? ", or a latitude past 360" : ""));
    return GPC_OK;
}

static gpc_status open_inputs(gpc_query *q, gpc_goal goal, gpc_error *err) {
    const gpc_settings *settings = &q->run.job->settings;
    gpc_problem *problem = &q->request.problem;
    *problem = (gpc_problem){{(gpc_metric)settings->metric, settings->radians},
                             settings->method == GPC_UNSET ? GPC_SCAN : (gpc_method)settings->method,
                             .self = settings->self,
                             .portable_kernels = settings->portable_kernels,
                             .without_slack = q->run.job->context->without_slack,
                             .keeps_keys = q->run.job->keeps_keys,
                             .goal = goal};
    if (settings->reach >= 0) problem->limit = gpc_distance_limit_of(problem->metric, settings->reach);
    GPC_TRY(open_input(q, 0, settings->self ? gpc_input_overlay(settings->obs, settings->ref) : settings->obs, err));
    if (!settings->self) GPC_TRY(open_input(q, 1, settings->ref, err));
    gpc_input *obs = q->search.obs = q->run.inputs[0], *ref = q->search.ref = q->run.inputs[!settings->self];
    GPC_TRY(check_shapes(obs, ref, problem->metric.id, err));
    if (obs != ref && obs->layout.type == GPC_SCALED && ref->layout.type == GPC_SCALED)
        GPC_TRY(gpc_las_compare_crs(obs->values, ref->values, &q->run.job->callbacks, err));
    problem->columns = ref->columns;
    q->request.obs = (gpc_shape){obs->rows, obs->dtype};
    q->request.ref = (gpc_shape){ref->rows, ref->dtype};
    return gpc_method_serves(problem, err);
}

static void describe_side(gpc_page *page, const char *role, const gpc_input *reader, const gpc_side_plan *side) {
    gpc_page_add(page, "%s      %s, %" PRIu64 " x %u %s; tiles: %" PRIu64 " of %u rows\n", role, reader->name,
                 reader->rows, reader->columns, gpc_dtype_names[reader->dtype], side->tiles, side->tile_rows);
}

/* All that decides the bytes of REF's tile and index. Only a file can be known again, and only within a job file: a
 * program may rewrite one within a tick of its clock. */
static void identify_ref(gpc_query *q) {
    const gpc_search_plan *plan = &q->search.plan;
    const gpc_problem *problem = &plan->problem;
    const gpc_input *ref = q->search.ref;
    const struct stat *file = &ref->file.opened;
    const uint64_t facts[] = {file->st_dev,
                              file->st_ino,
                              ref->file.bytes,
                              (uint64_t)file->st_ctim.tv_sec,
                              (uint64_t)file->st_ctim.tv_nsec,
                              ref->reading_hash,
                              ref->rows,
                              ref->columns,
                              ref->dtype,
                              problem->metric.id,
                              problem->metric.radians,
                              problem->method,
                              plan->ref.kept_bytes,
                              problem->method == GPC_TREE && problem->k == 1};
    q->run.ref_key = XXH3_128bits(facts, sizeof facts);
    q->run.shares_ref =
        plan->ref_resident && !plan->cell_levels && file->st_mode && q->run.job->share.depot->host_limit;
}

static void describe_plan(const gpc_query *q, gpc_page *page) {
    const gpc_search_plan *plan = &q->search.plan;
    gpc_page_add(page, "method   %s, for %s", q->run.method, gpc_metric_names[plan->problem.metric.id]);
    if (plan->problem.goal == GPC_NEAREST) gpc_page_add(page, " with k = %u", q->request.problem.k);
    if (plan->problem.limit.limited) gpc_page_add(page, " within %g", plan->problem.limit.distance);
    gpc_page_add(page, "\n");
    describe_side(page, "OBS", q->search.obs, &plan->obs);
    describe_side(page, "REF", q->search.ref, &plan->ref);
    uint64_t passes = plan->ref_resident ? 1 : plan->obs.tiles;
    if (plan->cell_levels)
        gpc_page_add(page, "passes   1 over each, into %u spatial cells on scratch disk\n", 1U << plan->cell_levels);
    else
        gpc_page_add(page, "passes   1 over OBS and %" PRIu64 " over REF, which %s\n", passes,
                     plan->ref_resident ? "stays on the device" : "streams");
}

static gpc_status plan_query(void *context, gpc_budget budget, gpc_page *page, gpc_error *err) {
    gpc_query *q = context;
    gpc_run *run = &q->run;
    const gpc_search_plan *plan = &q->search.plan;
    GPC_TRY(q->search.member ? gpc_query_plan_member(q, budget, page, err)
                             : gpc_plan_search(&q->search.plan, q->request, run->job->settings.method, budget, err));
    run->plan = plan->pipeline;
    identify_ref(q);
    run->method = gpc_method_names[plan->problem.method];
    run->obs_tiles = plan->obs.tiles;
    run->ref_tiles = plan->ref.tiles;
    run->scratch_bytes = gpc_search_scratch_bytes(&q->search);
    run->spills_pairs = plan->problem.goal == GPC_PAIRS && !plan->ref_resident;
    if (run->job->settings.dry_run || run->job->settings.verbose) describe_plan(q, page);
    return GPC_OK;
}

gpc_status gpc_query_place(gpc_query *q, gpc_error *err) {
    int method = q->run.job->settings.method;
    gpc_planner planner = {gpc_best_search_seconds(q->request, method, (gpc_processor){false, q->run.budget.threads}),
                           gpc_best_search_seconds(q->request, method, (gpc_processor){true}), plan_query, q};
    if (q->search.ranks) {
        planner.cpu_seconds /= q->search.ranks->comm->count;
        planner.gpu_seconds /= q->search.ranks->comm->count;
    }
    return gpc_run_place(&q->run, planner, err);
}

gpc_status gpc_query_search(gpc_query *q, uint64_t k, gpc_error *err) {
    gpc_run *run = &q->run;
    const gpc_settings *settings = &run->job->settings;
    gpc_search_request *request = &q->request;
    request->problem.k = (uint32_t)gpc_min(k, request->ref.rows);
    q->search.run = run;
    q->search.problem = request->problem;
    q->search.lead = &q->search;
    GPC_TRY(run->devices.count > 1 || q->search.ranks ? gpc_query_muster(q, err) : gpc_query_place(q, err));
    uint64_t candidates = request->ref.rows - settings->self;
    if (candidates < k && request->problem.goal == GPC_NEAREST)
        gpc_note(&run->job->callbacks,
                 "k is %" PRIu64 ", but %s has only %" PRIu64 " %srows; each list holds all of them", k,
                 q->search.ref->name, candidates, settings->self ? "other " : "");
    return run->pipeline ? gpc_search_run(&q->search, err) : GPC_OK;
}

gpc_status gpc_query_finish(gpc_query *q, gpc_error *err) {
    const gpc_callbacks *callbacks = &q->run.job->callbacks;
    gpc_metric_params metric = q->request.problem.metric;
    gpc_summary summary = q->search.summary;
    if (q->search.ranks && q->run.pipeline) GPC_TRY(gpc_ranks_add_up(&q->search, err));
    gpc_query_dismiss(q);
    if (q->run.is_secondary) return GPC_OK;
    if (q->run.pipeline && (gpc_pipeline_counters(q->run.pipeline).bound_breached || q->run.counters.bound_breached))
        gpc_note(callbacks, "warning: this GPU's tensor cores erred by more than the screen allows, so scan took over "
                            "from there; give --method scan to do without them from the start");
    if (metric.id == GPC_HAVERSINE && !metric.radians && q->run.pipeline && q->request.obs.rows &&
        !q->search.beyond_radians)
        gpc_note(callbacks, "warning: every value would fit radians, but is read as degrees; give --radians if "
                            "that is what they are");
    if (q->search.direct) summary.count = q->run.writer.items_done;
    q->run.omits_pairs = q->search.direct && q->request.problem.goal == GPC_COUNTS;
    q->run.pairs = q->request.problem.goal == GPC_COUNTS ? (uint64_t)summary.sum : summary.count;
    char what[160];
    snprintf(what, sizeof what, "searched %" PRIu64 " x %" PRIu64 " rows by %s", q->request.obs.rows,
             q->request.ref.rows, q->run.method);
    return gpc_run_finish(&q->run, what, err);
}

static gpc_status run_query(gpc_job *job, gpc_ranks *ranks, gpc_goal goal, gpc_answer *answer, gpc_error *err) {
    gpc_query q = {.search.ranks = ranks};
    gpc_run_begin(&q.run, job);
    q.run.is_secondary = ranks && !gpc_ranks_lead(ranks);
    gpc_status status = open_inputs(&q, goal, err);
    if (status == GPC_OK) status = answer(&q, err);
    gpc_query_dismiss(&q);
    gpc_search_close(&q.search);
    gpc_run_end(&q.run);
    return status;
}

gpc_status gpc_query_run(gpc_job *job, gpc_goal goal, gpc_answer *answer, gpc_error *err) {
    if (!job->context->comm) return run_query(job, NULL, goal, answer, err);
    gpc_ranks ranks;
    gpc_status status = gpc_ranks_join(&ranks, job, err);
    if (status == GPC_OK) status = run_query(job, &ranks, goal, answer, err);
    return gpc_ranks_leave(&ranks, status, err);
}
