#include "selftest/test_case.h"

#include "base/system.h"

#include <stdlib.h>

static gpc_status new_job(const gpc_test_case *t, const gpc_command *command, int device, gpc_job **job,
                          gpc_error *err) {
    if (gpc_job_create(t->context, t->parent->commands, command, job) != GPC_OK) return GPC_NO_MEMORY(err);
    (*job)->settings.devices = (gpc_device_list){{device}, 1};
    (*job)->settings.has_device = true;
    return GPC_OK;
}

/* Runs a job unless `status` is a failure of setting it up, and frees it. */
static gpc_status run_into(gpc_job *job, gpc_status status, void *to, size_t bytes, gpc_error *err) {
    if (status == GPC_OK) status = gpc_job_set_output_array(job, to, bytes);
    if (status == GPC_OK) status = gpc_job_run(job);
    if (status != GPC_OK) *err = job->error;
    gpc_job_free(job);
    return status;
}

/* Fills in an array that has only its shape. */
static gpc_status generate(const gpc_test_case *t, const char *kind, uint64_t seed, gpc_plain_array *array,
                           gpc_error *err) {
    size_t bytes = (size_t)array->rows * array->columns * gpc_dtype_size(array->dtype);
    array->values = malloc(bytes);
    if (!array->values) return GPC_NO_MEMORY(err);
    gpc_job *job;
    GPC_TRY(new_job(t, &gpc_cmd_gen, GPC_DEVICE_CPU, &job, err));
    job->settings.rows = array->rows;
    job->settings.has_rows = true;
    job->settings.dim = array->columns;
    job->settings.both.dtype = (int)array->dtype;
    job->settings.seed = seed;
    return run_into(job, gpc_job_add_operand(job, kind), array->values, bytes, err);
}

gpc_status gpc_test_case_prepare(gpc_test_case *t, uint32_t obs_rows, uint32_t ref_rows, uint32_t checked_rows,
                                 gpc_error *err) {
    const gpc_case_shape *shape = t->shape;
    for (size_t side = GPC_OBS; side <= GPC_REF; side++) {
        gpc_plain_array *rows = &t->rows[side], *groups = &t->rules.sides[side].groups;
        *rows = (gpc_plain_array){NULL, shape->dtype, side == GPC_OBS ? obs_rows : ref_rows, shape->columns};
        GPC_TRY(generate(t, shape->kind, side, rows, err));
        *groups = (gpc_plain_array){NULL, GPC_U8, rows->rows, 1};
        if (shape->in_groups) GPC_TRY(generate(t, "uniform", 2 + side, groups, err));
    }
    if (shape->in_groups) t->rules.match = GPC_SAME_GROUP;
    t->rules.period_count = shape->in_box;
    t->rules.periods[0] = 1;
    gpc_plain_array checked = t->rows[GPC_OBS];
    checked.rows = t->checked_rows = checked_rows;
    t->expected =
        gpc_reference_knn(checked, t->rows[GPC_REF], (gpc_metric_params){shape->metric}, shape->k, false, &t->rules);
    return t->expected ? GPC_OK : GPC_NO_MEMORY(err);
}

static gpc_status describe_search(const gpc_test_case *t, const gpc_case_way *way, gpc_job *job) {
    t->context->int8_use = way->int8_use;
    job->settings.metric = (int)t->shape->metric;
    job->settings.method = way->method;
    job->settings.portable_kernels = way->portable_kernels;
    if (t->shape->in_box) GPC_TRY(gpc_job_set(job, "box", "1"));
    for (size_t side = GPC_OBS; side <= GPC_REF; side++) {
        gpc_plain_array rows = t->rows[side];
        const void *groups = t->rules.sides[side].groups.values;
        GPC_TRY(gpc_job_add_array(job, rows.values, gpc_dtype_names[rows.dtype], rows.rows, rows.columns));
        if (groups)
            GPC_TRY(gpc_job_set_groups(job, side == GPC_OBS ? "obs" : "ref", groups, "|u1", rows.rows, 1, GPC_HOST));
    }
    return GPC_OK;
}

/* Runs a search into `bytes` of zeros, and compares the first `checked` of them. */
static gpc_status compare(const gpc_test_case *t, const gpc_case_way *way, gpc_job *job, size_t bytes,
                          const void *expected, size_t checked, gpc_error *err) {
    const char *command = job->command->info.name;
    void *found = calloc(bytes, 1);
    gpc_status status =
        run_into(job, found ? describe_search(t, way, job) : GPC_NO_MEMORY(&job->error), found, bytes, err);
    if (status == GPC_OK && memcmp(found, expected, checked) != 0)
        status = GPC_FAIL(err, GPC_EDEVICE, "%s differs from the reference", command);
    free(found);
    return status;
}

gpc_status gpc_test_case_knn(const gpc_test_case *t, int device, const gpc_case_way *way, double *seconds,
                             gpc_error *err) {
    size_t list_bytes = t->shape->k * sizeof *t->expected;
    gpc_job *job;
    GPC_TRY(new_job(t, &gpc_cmd_knn, device, &job, err));
    job->settings.k = t->shape->k;
    double began = gpc_now(), kernels_before = gpc_context_kernel_seconds(t->context);
    GPC_TRY(compare(t, way, job, t->rows[GPC_OBS].rows * list_bytes, t->expected, t->checked_rows * list_bytes, err));
    *seconds = device == GPC_DEVICE_CPU ? gpc_now() - began : gpc_context_kernel_seconds(t->context) - kernels_before;
    return GPC_OK;
}

static int by_rows(const void *a, const void *b) {
    const gpc_pair *x = a, *y = b;
    return x->obs != y->obs ? (x->obs > y->obs) - (x->obs < y->obs) : (x->ref > y->ref) - (x->ref < y->ref);
}

gpc_status gpc_test_case_radius(const gpc_test_case *t, int device, const gpc_case_way *way, gpc_error *err) {
    size_t k = t->shape->k, most = t->checked_rows * k, count = 0;
    double first_unlisted = INFINITY, radius = 0;
    for (size_t last = k - 1; last < most; last += k)
        first_unlisted = gpc_lesser(first_unlisted, t->expected[last].distance);
    gpc_pair *pairs = calloc(most, sizeof *pairs);
    if (!pairs) return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < most; i++) {
        gpc_neighbour item = t->expected[i];
        if (item.distance >= first_unlisted) continue;
        pairs[count++] = (gpc_pair){(int64_t)(i / k), item.ref, item.distance};
        radius = gpc_greater(radius, item.distance);
    }
    qsort(pairs, count, sizeof *pairs, by_rows);
    gpc_job *job;
    gpc_status status = new_job(t, &gpc_cmd_radius, device, &job, err);
    if (status == GPC_OK) job->settings.reach.distance = radius;
    if (status == GPC_OK) status = compare(t, way, job, most * sizeof *pairs, pairs, most * sizeof *pairs, err);
    free(pairs);
    return status;
}

void gpc_test_case_free(gpc_test_case *t) {
    for (size_t side = GPC_OBS; side <= GPC_REF; side++) {
        free(t->rows[side].values);
        free(t->rules.sides[side].groups.values);
    }
    free(t->expected);
}
