/* gpucomp knn and gpucomp radius. */
#include "commands/query.h"

#include <inttypes.h>

static gpc_status name_outputs(gpc_query *q, gpc_content content, uint64_t columns, gpc_error *err) {
    const gpc_settings *settings = &q->run.job->settings;
    const gpc_input *obs = q->search.obs, *ref = q->search.ref;
    gpc_table table = {
        obs->rows + obs->skips.count,
        columns,
        content,
        .filled = gpc_min(columns, ref->rows),
        .ref_rows = ref->rows + ref->skips.count,
        .missing = {-1, q->request.problem.keeps_keys ? INFINITY
                                                      : gpc_key_to_distance(q->request.problem.metric, INFINITY)},
        .obs_skips = obs->skips.count ? &obs->skips : NULL,
        .ref_skips = ref->skips.count ? &ref->skips : NULL,
        .labels = {settings->labels[0] ? &obs->labels[0] : NULL, settings->labels[1] ? &ref->labels[1] : NULL}};
    return gpc_run_name_outputs(&q->run, &settings->outputs, table, err);
}

static gpc_status finish(gpc_query *q, gpc_error *err) {
    gpc_job *job = q->run.job;
    const gpc_problem *problem = &q->request.problem;
    gpc_summary summary = q->search.summary;
    GPC_TRY(gpc_query_finish(q, err));
    if (job->settings.dry_run || q->search.direct || problem->keeps_keys) return GPC_OK;
    bool product = problem->metric.id == GPC_IP;
    const char *unit = problem->metric.id != GPC_HAVERSINE ? "" : (problem->metric.radians ? " rad" : " km");
    if (problem->goal == GPC_COUNTS)
        gpc_page_add(&job->summary, "; %.0f pairs, at most %.0f for a row", summary.sum,
                     gpc_greater(summary.largest, 0));
    else if (problem->limit.limited)
        gpc_page_add(&job->summary, "; %" PRIu64 " %s", summary.count,
                     problem->goal == GPC_PAIRS ? "pairs" : "neighbours");
    if (summary.count && problem->goal != GPC_COUNTS)
        gpc_page_add(&job->summary, "; mean %s %.10g%s, largest %.10g%s", product ? "inner product" : "distance",
                     summary.sum / (double)summary.count, unit, summary.largest, unit);
    gpc_histogram_draw(&q->search.histogram, product ? "largest inner products" : "nearest distances", &job->histogram);
    return GPC_OK;
}

static gpc_status find_nearest(gpc_query *q, gpc_error *err) {
    uint64_t k = gpc_max(q->run.job->settings.k, 1);
    GPC_TRY(name_outputs(q, GPC_NEIGHBOUR_LISTS, k, err));
    GPC_TRY(gpc_query_search(q, k, err));
    return finish(q, err);
}

static gpc_status find_in_reach(gpc_query *q, gpc_error *err) {
    GPC_TRY(name_outputs(q, q->request.problem.goal == GPC_PAIRS ? GPC_PAIR_LIST : GPC_ROW_COUNTS, 1, err));
    GPC_TRY(gpc_query_search(q, 1, err));
    return finish(q, err);
}

gpc_status gpc_run_knn(gpc_job *job, gpc_error *err) { return gpc_query_run(job, GPC_NEAREST, find_nearest, err); }

gpc_status gpc_run_radius(gpc_job *job, gpc_error *err) {
    return gpc_query_run(job, job->settings.count ? GPC_COUNTS : GPC_PAIRS, find_in_reach, err);
}
