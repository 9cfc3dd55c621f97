#include "samples.h"

#include <stdio.h>
#include <stdlib.h>

static double draw(rng *r, flavour kind, gpc_dtype dtype, uint32_t row, uint32_t rows, uint32_t column) {
    double unit = 2 * uniform(r) - 1;
    bool wide = dtype == GPC_F64;
    switch (kind) {
    case GRID: return between(r, 1, 4);
    case OFFSET: return (wide ? 4.9e6 : 3e4) + unit;
    case CLUSTERS: return gpc_scramble(gpc_scramble(row) % 5 * 1000 + column) % 50 + 1 + (row % 3 ? unit * 1e-5 : 0);
    case OUTLIER: return row == rows * 2 / 3 ? 1e30 * unit : unit;
    case WORST_FIRST: return rows - row + unit / 4;
    case IDENTICAL: return 7;
    case MIXED_SCALES: return unit * pow(10, (int)((row % 2 ? column : row) % 25) - 12);
    case HUGE_VALUES: return unit * (wide ? 1e100 : 3e38);
    case TINY_VALUES: return unit * (wide ? 1e-140 : 1e-40);
    default: return 100 * unit;
    }
}

static void store(array rows, size_t index, double value) {
    int64_t whole = (int64_t)fmod(value, 0x1p31);
    switch (rows.dtype) {
    case GPC_F32: ((float *)rows.values)[index] = (float)value; break;
    case GPC_F64: ((double *)rows.values)[index] = value; break;
    case GPC_F16: ((uint16_t *)rows.values)[index] = gpc_float_to_half((float)fmod(value, 65000)); break;
    case GPC_BF16: ((uint16_t *)rows.values)[index] = gpc_float_to_bfloat((float)fmod(value, 0x1p126)); break;
    default: memcpy((char *)rows.values + index * gpc_dtype_size(rows.dtype), &whole, gpc_dtype_size(rows.dtype));
    }
}

array make_rows(rng *r, flavour kind, gpc_metric_params metric, gpc_dtype dtype, uint32_t rows, uint32_t columns) {
    size_t row_bytes = columns * gpc_dtype_size(dtype);
    array result = {must_allocate(rows * row_bytes), dtype, rows, columns};
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t c = 0; c < columns; c++) {
            double value = draw(r, kind, dtype, row, rows, c);
            if (metric.id == GPC_HAVERSINE) { /* a grid's points include a pole and the date line */
                double limit = (metric.radians ? GPC_PI / 2 : 90) * (c ? 4 : 1);
                value = kind == GRID ? (value - 2) * limit / 2 : fmod(value * (c ? 4 : 1), limit);
            }
            store(result, (size_t)row * columns + c, value);
        }
        gpc_error why;
        if (gpc_row_check(metric, (char *)result.values + row * row_bytes, dtype, columns, &why) == GPC_OK) continue;
        for (uint32_t c = 0; c < columns; c++) store(result, (size_t)row * columns + c, 1);
    }
    return result;
}

search_case make_case(rng *r, flavour kind, gpc_metric metric, uint32_t obs, uint32_t ref, uint32_t columns,
                      uint32_t k) {
    search_case p = {.metric = {metric}, .k = k};
    p.obs = make_rows(r, kind, p.metric, GPC_F32, obs, columns);
    p.ref = make_rows(r, kind, p.metric, GPC_F32, ref, columns);
    return p;
}

static size_t cells_of(const search_case *p) { return (size_t)(p->self ? p->ref : p->obs).rows * p->k; }

static void add_array(gpc_job *job, array rows) {
    cr_assert_eq(gpc_job_add_array(job, rows.values, gpc_dtype_names[rows.dtype], rows.rows, rows.columns), GPC_OK);
}

gpc_job *search_job(const search_case *p, const char *command, const char *flags) {
    gpc_job *job = new_job("%s --metric %s %s %s %s", command, gpc_metric_names[p->metric.id],
                           p->metric.radians ? "--radians" : "", p->self ? "--self" : "", flags);
    if (!p->self) add_array(job, p->obs);
    add_array(job, p->ref);
    return job;
}

gpc_job *knn_job(const search_case *p, const char *flags, gpc_neighbour *result) {
    char command[32];
    snprintf(command, sizeof command, "knn -k %u", p->k);
    gpc_job *job = search_job(p, command, flags);
    if (result) cr_assert_eq(gpc_job_set_output_array(job, result, cells_of(p) * sizeof *result), GPC_OK);
    return job;
}

gpc_neighbour *solve(const search_case *p, const char *flags) {
    gpc_neighbour *result = must_allocate(cells_of(p) * sizeof *result);
    const char *notes = succeed(knn_job(p, flags, result))->notes.text;
    cr_expect_null(strstr(notes, "tensor cores"), "%u columns, %s, %s: %s", p->ref.columns,
                   gpc_metric_names[p->metric.id], flags, notes);
    return result;
}

gpc_neighbour *solve_by_reference(const search_case *p) {
    return reference_knn(p->self ? p->ref : p->obs, p->ref, p->metric, p->k, p->self);
}

static bool same_bits(gpc_neighbour a, gpc_neighbour b) {
    return a.ref == b.ref && a.distance == b.distance && signbit(a.distance) == signbit(b.distance);
}

size_t first_difference(const search_case *p, const gpc_neighbour *a, const gpc_neighbour *b) {
    size_t i = 0;
    while (i < cells_of(p) && same_bits(a[i], b[i])) i++;
    return i;
}

void expect_result(const search_case *p, const char *flags, const gpc_neighbour *wanted) {
    gpc_neighbour *found = solve(p, flags);
    size_t i = first_difference(p, found, wanted);
    if (i < cells_of(p))
        cr_expect_fail("%u %s x %u %s x %u, %s, k %u, self %d, %s: row %zu, rank %zu is (%ld, %a), not (%ld, %a)",
                       p->obs.rows, gpc_dtype_names[p->obs.dtype], p->ref.rows, gpc_dtype_names[p->ref.dtype],
                       p->ref.columns, gpc_metric_names[p->metric.id], p->k, p->self, flags, i / p->k, i % p->k,
                       (long)found[i].ref, found[i].distance, (long)wanted[i].ref, wanted[i].distance);
    free(found);
}

void free_case(search_case *p) {
    free(p->obs.values);
    free(p->ref.values);
}
