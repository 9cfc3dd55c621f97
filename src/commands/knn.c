/* gpucomp knn and gpucomp radius. */
#include "commands/search_command.h"

#include <inttypes.h>

static gpc_status name_outputs(gpc_search_command *c, gpc_content content, uint64_t columns, gpc_error *err) {
    const gpc_settings *settings = &c->run.job->settings;
    const gpc_input *obs = c->search.obs, *ref = c->search.ref;
    gpc_table table = {gpc_input_all_rows(obs),
                       columns,
                       content,
                       .filled = gpc_min(columns, ref->rows),
                       .ref_rows = ref->first_row + gpc_input_all_rows(ref),
                       .obs_first = obs->first_row,
                       .ref_first = ref->first_row,
                       .missing = {-1, c->search.request.problem.keeps_keys
                                           ? INFINITY
                                           : gpc_key_to_distance(c->search.request.problem.metric, INFINITY)},
                       .holds_components = settings->components,
                       .obs_skipped = obs->skipped.count && !settings->components ? &obs->skipped : NULL,
                       .ref_skipped = ref->skipped.count ? &ref->skipped : NULL,
                       .labels = {settings->labels[0] ? &obs->metadata.labels[0] : NULL,
                                  settings->labels[1] ? &ref->metadata.labels[1] : NULL}};
    c->run.io.writer.keeping = (gpc_keeping){{c->search.obs, c->search.ref},
                                             {settings->keep[0], settings->keep[1]},
                                             settings->keep_unmatched,
                                             c->search.request.problem.metric};
    c->run.io.writer.is_secondary = gpc_ranks_is_secondary(&c->ranks);
    return gpc_run_name_outputs(&c->run, &settings->outputs, table, err);
}

static void summarise(gpc_search_command *c) {
    gpc_job *job = c->run.job;
    const gpc_problem *problem = &c->search.request.problem;
    gpc_summary summary = c->search.results.summary;
    if (job->settings.dry_run || c->search.results.sink.put_device || problem->keeps_keys ||
        !gpc_job_describes_run(job))
        return;
    bool product = !gpc_metric_is_distance(problem->metric.id);
    const char *unit = gpc_metric_unit(problem->metric), *space = *unit ? " " : "";
    if (job->settings.components)
        gpc_strbuf_add(&job->summary, "; %" PRIu64 " components", c->run.stats.components);
    else if (problem->goal == GPC_COUNTS)
        gpc_strbuf_add(&job->summary, "; %.0f pairs, at most %.0f for a row", summary.sum,
                       gpc_greater(summary.largest, 0));
    else if (problem->limit.limited)
        gpc_strbuf_add(&job->summary, "; %" PRIu64 " %s", summary.count,
                       problem->goal == GPC_PAIRS ? "pairs" : "neighbours");
    if (summary.count && problem->goal != GPC_COUNTS)
        gpc_strbuf_add(&job->summary, "; mean %s %.10g%s%s, largest %.10g%s%s", product ? "inner product" : "distance",
                       summary.sum / (double)summary.count, space, unit, summary.largest, space, unit);
    gpc_histogram_draw(&c->search.results.histogram, product ? "largest inner products" : "nearest distances",
                       &job->histogram);
}

/* Without a filter each pair comes from both of its rows, and one is enough. */
static gpc_status ask_for_components(gpc_search_command *c, gpc_error *err) {
    gpc_search_request *request = &c->search.request;
    gpc_budget *budget = &c->run.env.budget;
    uint64_t bytes = gpc_forest_bytes(request->obs.rows);
    request->joins_pairs = true;
    request->problem.once = !gpc_filter_is_set(&request->problem.filter);
    budget->held_bytes += bytes;
    if (bytes < budget->host_bytes) return GPC_OK;
    return GPC_FAIL(
        err, GPC_EINPUT,
        "--components needs one number for each row in memory, which is %s, but there is only %s; raise --memory",
        gpc_bytes_text((double)bytes).text, gpc_bytes_text((double)budget->host_bytes).text);
}

static gpc_status search(gpc_search_command *c, gpc_error *err) {
    static const gpc_content contents[] = {
        [GPC_NEAREST] = GPC_NEIGHBOUR_LISTS, [GPC_PAIRS] = GPC_PAIR_LIST, [GPC_COUNTS] = GPC_ROW_COUNTS};
    uint64_t k = gpc_max(c->run.job->settings.k, 1);
    bool has_components = c->run.job->settings.components;
    if (has_components) GPC_TRY(ask_for_components(c, err));
    GPC_TRY(name_outputs(c, has_components ? GPC_ROW_COUNTS : contents[c->search.request.problem.goal], k, err));
    GPC_TRY(gpc_search_command_run(c, k, err));
    GPC_TRY(gpc_search_command_finish(c, err));
    summarise(c);
    return GPC_OK;
}

static gpc_status run_knn(gpc_job *job, gpc_error *err) {
    return gpc_with_search_command(job, GPC_NEAREST, search, err);
}

static gpc_status run_radius(gpc_job *job, gpc_error *err) {
    return gpc_with_search_command(job, job->settings.count ? GPC_COUNTS : GPC_PAIRS, search, err);
}

const gpc_command gpc_cmd_knn = {.info = {"knn", "OBS REF", "find the k nearest REF rows of each OBS row"},
                                 .id = GPC_KNN,
                                 .max_operands = 2,
                                 .check = gpc_check_search,
                                 .run = run_knn};

const gpc_command gpc_cmd_radius = {.info = {"radius", "OBS REF", "find every pair of rows within a distance"},
                                    .id = GPC_RADIUS,
                                    .max_operands = 2,
                                    .check = gpc_check_search,
                                    .run = run_radius};
