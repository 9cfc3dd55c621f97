/* gpucomp selftest: each method on each device against the plain reference, and then the devices' rates. */
#include "commands/devices.h"
#include "selftest/test_case.h"

enum { SCAN = 1 << GPC_SCAN, TREE = 1 << GPC_TREE, SCREEN = 1 << GPC_SCREEN, ANY = SCAN | TREE | SCREEN };
enum { OBS_ROWS = 300, REF_ROWS = 6000, TIMED_ROWS_CHECKED = 4 };

static const gpc_case_shape shapes[] = {
    {"places", "sphere", GPC_F64, 2, GPC_HAVERSINE, 3, ANY},
    {"points", "uniform", GPC_F32, 3, GPC_L2, 16, ANY},
    {"points with ties", "uniform", GPC_U8, 2, GPC_L1, 8, SCAN | TREE},
    {"points in a box", "uniform", GPC_F32, 3, GPC_CHEBYSHEV, 10, SCAN | TREE, .in_box = true},
    {"points in groups", "uniform", GPC_F64, 4, GPC_L2, 4, ANY, .in_groups = true},
    {"long lists", "normal", GPC_F32, 12, GPC_SQEUCLIDEAN, 150, ANY},
    {"vectors", "normal", GPC_F32, 100, GPC_L2, 10, SCAN | SCREEN},
    {"embeddings", "normal", GPC_F16, 200, GPC_COSINE, 10, SCAN | SCREEN},
    {"inner products", "uniform", GPC_I8, 64, GPC_IP, 5, SCAN | SCREEN},
    {"bits, hamming", "uniform", GPC_U8, 16, GPC_HAMMING, 10, SCAN | SCREEN},
    {"bits, jaccard", "uniform", GPC_U8, 40, GPC_JACCARD, 10, SCAN | SCREEN},
};

/* Portable kernels differ from the usual ones only on Hopper. */
static const gpc_case_way ways[] = {
    {"scan", GPC_SCAN},
    {"tree", GPC_TREE},
    {"screen", GPC_SCREEN, GPC_INT8_NEVER},
    {"screen int8", GPC_SCREEN, GPC_INT8_ALWAYS},
    {"portable", GPC_SCREEN, GPC_INT8_NEVER, true},
    {"portable int8", GPC_SCREEN, GPC_INT8_ALWAYS, true},
};

/* A search that is large enough to time. */
typedef struct timed_search {
    gpc_case_shape shape;
    gpc_case_way way;
    uint32_t ref_rows, cpu_obs_rows, gpu_obs_rows;
} timed_search;

static const timed_search timed_searches[] = {
    {{"scan", "normal", GPC_F32, 32, GPC_L2, 10}, {"scan", GPC_SCAN}, 1 << 16, 1 << 9, 1 << 13},
    {{"tree", "uniform", GPC_F32, 3, GPC_L2, 10}, {"tree", GPC_TREE}, 1 << 19, 1 << 17, 1 << 21},
    {{"screen", "normal", GPC_F32, 128, GPC_L2, 10}, {"screen", GPC_SCREEN}, 1 << 17, 1 << 10, 1 << 15},
};

typedef struct selftest {
    gpc_job *job;
    gpc_context *context;
    gpc_test_case cases[GPC_COUNT(shapes)];
    gpc_strbuf failures; /* A line for each. */
    unsigned checks, failed;
} selftest;

/* Counts a check, and tells whether it passed. */
static bool record(selftest *s, gpc_status status, const char *device, const char *shape, const char *way,
                   const gpc_error *why) {
    s->checks++;
    s->failed += status != GPC_OK;
    if (status != GPC_OK) gpc_strbuf_add(&s->failures, "%s, %s, by %s: %s\n", device, shape, way, why->message);
    return status == GPC_OK;
}

static const char *verdict(selftest *s, const gpc_test_case *test_case, int device, const char *name,
                           const gpc_case_way *way) {
    if (!(test_case->shape->methods >> way->method & 1)) return "-";
    gpc_error why;
    double seconds;
    gpc_status status = gpc_test_case_knn(test_case, device, way, &seconds, &why);
    if (status == GPC_OK && gpc_metric_is_distance(test_case->shape->metric))
        status = gpc_test_case_radius(test_case, device, way, &why);
    return record(s, status, name, test_case->shape->name, way->name, &why) ? "ok" : "FAILED";
}

static gpc_status check_ways(selftest *s, int device, const gpc_backend *backend, gpc_error *err) {
    gpc_strbuf *out = &s->job->report;
    gpc_case_way own[GPC_COUNT(ways)], *end = own;
    for (size_t i = 0; i < GPC_COUNT(ways); i++)
        if (!ways[i].portable_kernels || backend->capability == 90) *end++ = ways[i];
    size_t count = GPC_COUNT(shapes);
    gpc_strbuf_add(out, "\n%-18s", backend->name);
    for (const gpc_case_way *way = own; way < end; way++) gpc_strbuf_add(out, "  %6s", way->name);
    for (size_t i = 0; i < count; i++) {
        GPC_TRY(gpc_report_progress(&s->job->callbacks, "checking", (double)i, (double)count, "jobs", err));
        gpc_strbuf_add(out, "\n  %-16s", shapes[i].name);
        for (const gpc_case_way *way = own; way < end; way++)
            gpc_strbuf_add(out, "  %*s", (int)gpc_max(strlen(way->name), 6),
                           verdict(s, &s->cases[i], device, backend->name, way));
    }
    gpc_strbuf_add(out, "\n");
    return GPC_OK;
}

static gpc_status time_search(selftest *s, const timed_search *timed, int device, const gpc_backend *backend,
                              gpc_error *err) {
    gpc_test_case test_case = {s->job, s->context, &timed->shape};
    uint32_t obs_rows = backend->is_gpu ? timed->gpu_obs_rows : timed->cpu_obs_rows;
    gpc_error why;
    double seconds = 0;
    gpc_status status = gpc_test_case_prepare(&test_case, obs_rows, timed->ref_rows, TIMED_ROWS_CHECKED, err);
    if (status == GPC_OK && record(s, gpc_test_case_knn(&test_case, device, &timed->way, &seconds, &why), backend->name,
                                   "the timed search", timed->way.name, &why))
        gpc_strbuf_add(&s->job->report, "  %-7s %7u x %6u x %3u, k = %u: %6.1f ms, %.0f rows a second\n",
                       timed->way.name, obs_rows, timed->ref_rows, timed->shape.columns, timed->shape.k, seconds * 1e3,
                       obs_rows / seconds);
    gpc_test_case_free(&test_case);
    return status;
}

static gpc_status test_device(selftest *s, int device, gpc_error *err) {
    gpc_backend *backend;
    gpc_error why;
    if (gpc_context_backend(s->context, device, &backend, &why) != GPC_OK) {
        s->failed++;
        s->checks++;
        gpc_strbuf_add(&s->failures, "a device cannot be used: %s\n", why.message);
        return GPC_OK;
    }
    GPC_TRY(check_ways(s, device, backend, err));
    for (size_t i = 0; i < GPC_COUNT(timed_searches); i++)
        GPC_TRY(time_search(s, &timed_searches[i], device, backend, err));
    if (backend->is_gpu)
        gpc_strbuf_add(&s->job->report,
                       "  work in a clock cycle, where an H100's is 1: float32 %.2f, float64 %.2f, tensor cores %.2f\n",
                       backend->speed.float32, backend->speed.float64, backend->speed.tensor);
    return GPC_OK;
}

static gpc_status test_devices(selftest *s, gpc_error *err) {
    gpc_strbuf *out = &s->job->report;
    const gpc_device_list *asked = &s->job->settings.devices;
    gpc_device_list devices = asked->count && !asked->all ? *asked : gpc_all_devices();
    gpc_strbuf_add(out, "gpucomp %s\n", GPC_VERSION);
    gpc_list_devices(s->context, out);
    for (size_t i = 0; i < GPC_COUNT(shapes); i++) {
        s->cases[i] = (gpc_test_case){s->job, s->context, &shapes[i]};
        GPC_TRY(gpc_test_case_prepare(&s->cases[i], OBS_ROWS, REF_ROWS, OBS_ROWS, err));
    }
    for (size_t i = 0; i < devices.count; i++) GPC_TRY(test_device(s, devices.each[i], err));
    gpc_strbuf_add(out, "\n%s%u of %u checks gave the reference's bytes.\n", gpc_strbuf_text(&s->failures),
                   s->checks - s->failed, s->checks);
    if (!s->failed) return gpc_strbuf_check(out, err);
    return GPC_FAIL(err, GPC_EDEVICE, "the selftest failed; put all that it printed in a bug report");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    selftest s = {job, gpc_context_new()};
    if (!s.context) return GPC_NO_MEMORY(err);
    s.context->kernels = job->context->kernels;
    gpc_status status = test_devices(&s, err);
    for (size_t i = 0; i < GPC_COUNT(shapes); i++) gpc_test_case_free(&s.cases[i]);
    gpc_strbuf_free(&s.failures);
    gpc_context_free(s.context);
    return status;
}

const gpc_command gpc_cmd_selftest = {.info = {"selftest", "", "check each method on each device, and time them"},
                                      .id = GPC_SELFTEST,
                                      .max_operands = 0,
                                      .run = run_job};
