/* Compiled once for each instruction set, as the tables GPC_KERNELS. The operations and their order are the same in
 * each, so the bits are too; only the width of the vectors differs. */
#include "cpu/kernels.h"

enum { BATCH = 256 };

static void load_lat_lons(const gpc_tile *tile, bool radians, uint32_t begin, uint32_t end, gpc_counters *counters) {
    gpc_points stored = {.values = tile->stored, .dtype = tile->dtype, .rows = tile->rows, .columns = 2};
    for (; begin < end; begin += BATCH) {
        uint32_t count = (uint32_t)gpc_min(end - begin, BATCH);
        double lat_lons[BATCH][2], (*units)[3] = (double(*)[3])tile->derived + begin;
        for (uint32_t i = 0; i < count; i++) {
            gpc_point_load(&stored, begin + i, 2, lat_lons[i]);
            counters->beyond_radians |= !gpc_lat_lon_is_valid(lat_lons[i][0], lat_lons[i][1], true);
            if (gpc_lat_lon_is_valid(lat_lons[i][0], lat_lons[i][1], radians)) continue;
            counters->bad_row = tile->first_row + begin + i;
            return;
        }
        if (radians)
            for (size_t i = 0; i < count; i++) gpc_lat_lon_to_unit(lat_lons[i][0], lat_lons[i][1], true, units[i]);
        else
            for (size_t i = 0; i < count; i++) gpc_lat_lon_to_unit(lat_lons[i][0], lat_lons[i][1], false, units[i]);
    }
}

GPC_INLINE uint32_t first_bad_row(const gpc_problem *problem, const gpc_tile *tile, gpc_dtype dtype, uint32_t begin,
                                  uint32_t end) {
    size_t columns = problem->columns, invalid = 0;
    for (size_t i = begin * columns; gpc_dtype_is_float(dtype) && i < end * columns; i++)
        invalid += !gpc_value_is_valid(gpc_value(tile->stored, dtype, i));
    uint32_t bad = end;
    for (size_t i = begin * columns; invalid && bad == end; i++)
        if (!gpc_value_is_valid(gpc_value(tile->stored, dtype, i))) bad = (uint32_t)(i / columns);
    for (uint32_t row = begin; gpc_metric_transform(problem->metric.id) == GPC_UNIT_LENGTH && row < bad; row++) {
        double squared_norm = gpc_squared_norm(tile->stored, dtype, row * columns, problem->columns);
        if (squared_norm < GPC_MIN_SQUARED_NORM) return row;
        tile->derived[row] = gpc_unit_scale(squared_norm);
    }
    return bad;
}

static void wrap_rows(const gpc_periods *periods, const gpc_tile *tile, uint32_t columns, uint32_t begin,
                      uint32_t end) {
    gpc_points stored = {.values = tile->stored, .dtype = tile->dtype, .rows = tile->rows, .columns = columns};
    for (uint32_t row = begin; row < end; row++) {
        double *point = tile->derived + (size_t)row * columns;
        gpc_point_load(&stored, row, columns, point);
        for (uint32_t c = 0; c < columns; c++) point[c] = gpc_wrap(point[c], gpc_period_of(periods, c));
    }
}

static gpc_counters load(const gpc_problem *problem, const gpc_tile *tile, uint32_t begin, uint32_t end) {
    gpc_counters counters = {.bad_row = GPC_NO_ROW};
    if (gpc_metric_takes_lat_lon(problem->metric.id)) {
        load_lat_lons(tile, problem->metric.radians, begin, end, &counters);
        return counters;
    }
    uint32_t bad;
#define CHECK(dtype) bad = first_bad_row(problem, tile, dtype, begin, end)
    GPC_WITH_DTYPE(tile->dtype, CHECK)
    if (bad < end) counters.bad_row = tile->first_row + bad;
    if (problem->periods.count) wrap_rows(&problem->periods, tile, problem->columns, begin, bad);
    return counters;
}

/* `periods` is NULL for open space. */
GPC_INLINE void panel_totals(gpc_key_kind kind, const gpc_periods *periods, const double *point, const double *panel,
                             size_t columns, double *totals) {
    double sums[GPC_KEY_SUMS][GPC_PANEL_ROWS];
    for (size_t s = 0; s < GPC_KEY_SUMS; s++) {
        double sum[GPC_PANEL_ROWS];
        GPC_UNROLL
        for (size_t r = 0; r < GPC_PANEL_ROWS; r++) sum[r] = 0;
        for (size_t c = s; c < columns; c += GPC_KEY_SUMS) {
            const double *others = panel + c * GPC_PANEL_ROWS,
                         period = periods ? gpc_period_of(periods, (uint32_t)c) : 0;
            GPC_UNROLL
            for (size_t r = 0; r < GPC_PANEL_ROWS; r++)
                sum[r] = periods ? gpc_key_step(kind, sum[r], gpc_periodic_gap(point[c], others[r], period), 0)
                                 : gpc_key_step(kind, sum[r], point[c], others[r]);
        }
        GPC_UNROLL
        for (size_t r = 0; r < GPC_PANEL_ROWS; r++) sums[s][r] = sum[r];
    }
    for (size_t r = 0; r < GPC_PANEL_ROWS; r++) {
        double own[GPC_KEY_SUMS];
        GPC_UNROLL
        for (size_t s = 0; s < GPC_KEY_SUMS; s++) own[s] = sums[s][r];
        totals[r] = gpc_key_total(kind, own);
    }
}

GPC_INLINE uint32_t panel_keys_of_kind(gpc_key_kind kind, const gpc_problem *problem, const double *point,
                                       const double *panel, uint32_t columns, double threshold, double *keys) {
    double ceiling = gpc_key_ceiling(problem->metric.id);
    if (kind != GPC_KEY_DOT && problem->periods.count)
        panel_totals(kind, &problem->periods, point, panel, columns, keys);
    else
        panel_totals(kind, NULL, point, panel, columns, keys);
    size_t passed = 0;
#pragma omp simd reduction(+ : passed)
    for (size_t r = 0; r < GPC_PANEL_ROWS; r++) {
        keys[r] = gpc_key_finish(kind, keys[r], ceiling);
        passed += keys[r] <= threshold;
    }
    uint32_t marks = 0;
    for (uint32_t r = 0; passed && r < GPC_PANEL_ROWS; r++) marks |= (uint32_t)(keys[r] <= threshold) << r;
    return marks;
}

/* The point, the panel and the keys are the calling thread's own, so ThreadSanitizer need not slow this loop down. */
__attribute__((no_sanitize("thread"))) static uint32_t panel_keys(const gpc_problem *problem, const double *point,
                                                                  const double *panel, uint32_t columns,
                                                                  double threshold, double *keys) {
    uint32_t marks;
#define PANEL_KEYS(kind) marks = panel_keys_of_kind(kind, problem, point, panel, columns, threshold, keys)
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(problem->metric.id), PANEL_KEYS)
    return marks;
}

GPC_INLINE double row_total(gpc_key_kind kind, gpc_dtype dtype, const double *point, const gpc_points *ref,
                            uint32_t row) {
    size_t columns = ref->columns, first = row * columns, c = 0;
    double sums[GPC_KEY_SUMS] = {0}, scale = gpc_point_scale(ref, row);
    for (; c + GPC_KEY_SUMS <= columns; c += GPC_KEY_SUMS) {
#pragma omp simd
        for (size_t s = 0; s < GPC_KEY_SUMS; s++)
            sums[s] = gpc_key_step(kind, sums[s], point[c + s], gpc_value(ref->values, dtype, first + c + s) * scale);
    }
    for (size_t s = 0; c + s < columns; s++)
        sums[s] = gpc_key_step(kind, sums[s], point[c + s], gpc_value(ref->values, dtype, first + c + s) * scale);
    return gpc_key_total(kind, sums);
}

GPC_INLINE double key_of_kind(gpc_key_kind kind, double ceiling, const double *point, const gpc_points *ref,
                              uint32_t row) {
    double total;
#define TOTAL(dtype) total = row_total(kind, dtype, point, ref, row)
    GPC_WITH_DTYPE(ref->dtype, TOTAL)
    return gpc_key_finish(kind, total, ceiling);
}

static double key(const gpc_problem *problem, const double *point, const gpc_points *ref, uint32_t row) {
    gpc_metric metric = problem->metric.id;
    if (gpc_metric_takes_bits(metric)) {
        const uint8_t *bytes = (const uint8_t *)ref->values + (size_t)row * ref->columns;
        gpc_bit_counts counts = {0, 0};
        for (uint32_t c = 0; c < ref->columns; c++) gpc_bit_counts_add(&counts, (uint32_t)point[c], bytes[c]);
        return gpc_key_of_counts(metric, counts);
    }
    if (problem->periods.count)
        return gpc_key(metric, &problem->periods, point, (const double *)ref->values + (size_t)row * ref->columns,
                       ref->columns);
    double result;
#define KEY(kind) result = key_of_kind(kind, gpc_key_ceiling(metric), point, ref, row)
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(metric), KEY)
    return result;
}

/* Rounds a batch of values to float32. */
GPC_INLINE void round_to_floats(const gpc_rounding *rounding, const float *values, size_t count, float *to,
                                size_t stride, gpc_rounded *row) {
    const float least = rounding->least;
    float narrow[BATCH], squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t c = 0; c < count; c++) {
        narrow[c] = fabsf(values[c]) < least ? 0 : values[c];
        squares += narrow[c] * narrow[c];
    }
    for (size_t c = 0; c < count; c++) to[c * stride] = narrow[c];
    row->squares += squares;
}

/* Rounds a batch of values to int8. Adding 1.5 * 2^23 leaves a float32 no bits for a fraction. */
GPC_INLINE void round_to_bytes(const float *values, size_t count, uint32_t *to, size_t stride, gpc_rounded *row) {
    int8_t narrow[BATCH] = {0};
    float squares = 0, removed = 0;
#pragma omp simd reduction(+ : squares, removed)
    for (size_t c = 0; c < count; c++) {
        float whole = values[c] + 0x1.8p23F - 0x1.8p23F;
        narrow[c] = (int8_t)whole;
        squares += whole * whole;
        removed += (values[c] - whole) * (values[c] - whole);
    }
    for (size_t c = 0; c < count; c += sizeof *to) memcpy(to + c / sizeof *to * stride, narrow + c, sizeof *to);
    row->squares += squares;
    row->removed += removed;
}

static gpc_rounded round_row(const gpc_rounding *rounding, const gpc_points *points, uint32_t row, const double *centre,
                             double scale, void *to, size_t stride) {
    const float most = rounding->most;
    double unit = gpc_point_scale(points, row);
    gpc_rounded total = {0};
    for (size_t base = 0; base < points->columns; base += BATCH) {
        size_t count = gpc_min(BATCH, points->columns - base), first = (size_t)row * points->columns + base;
        double wide[BATCH];
        float clamped[BATCH], cut = 0;
#define WIDEN(dtype)                                                                                                   \
    for (size_t c = 0; c < count; c++) wide[c] = gpc_value(points->values, dtype, first + c)
        GPC_WITH_DTYPE(points->dtype, WIDEN)
        for (size_t c = 0; c < count; c++) wide[c] = wide[c] * unit - (centre ? centre[base + c] : 0);
#pragma omp simd reduction(+ : cut)
        for (size_t c = 0; c < count; c++) {
            float value = (float)(wide[c] * scale);
            clamped[c] = gpc_clamp_magnitude(value, most);
            cut += (value - clamped[c]) * (value - clamped[c]);
        }
        total.cut += cut;
        if (rounding->type == GPC_NARROW_I8)
            round_to_bytes(clamped, count, (uint32_t *)to + base / sizeof(uint32_t) * stride, stride, &total);
        else
            round_to_floats(rounding, clamped, count, (float *)to + base * stride, stride, &total);
    }
    return total;
}

extern const gpc_tree_kernels GPC_TREE_KERNELS;
extern const gpc_op_kernels GPC_OP_KERNELS;
gpc_screen_kernel GPC_SCREEN_KERNEL;

extern const gpc_integer_kernels gpc_integer_kernels_c, gpc_integer_kernels_avx2, gpc_integer_kernels_avx_vnni,
    gpc_integer_kernels_avx512, gpc_integer_kernels_avx512_vnni, gpc_integer_kernels_avx512_popcount;

#define TABLE(more_name, integer_set, amx)                                                                             \
    {                                                                                                                  \
        .name = GPC_KERNELS_NAME more_name, .load = load, .panel_keys = panel_keys, .key = key,                        \
        .round_row = round_row, .screen = GPC_SCREEN_KERNEL, .tree = &GPC_TREE_KERNELS, .ops = &GPC_OP_KERNELS,        \
        .integers = &gpc_integer_kernels_##integer_set, .amx_screen = (amx)                                            \
    }

/* A table for each set of integer instructions that a processor with these may have too. */
#if defined(__AVX512F__)
const gpc_kernels GPC_KERNELS[] = {TABLE("", avx512, NULL), TABLE(" VNNI", avx512_vnni, NULL),
                                   TABLE(" VNNI VPOPCNTDQ", avx512_popcount, NULL),
                                   TABLE(" VPOPCNTDQ AMX", avx512_popcount, gpc_amx_screen)};
#elif defined(__AVX2__)
const gpc_kernels GPC_KERNELS[] = {TABLE("", avx2, NULL), TABLE(" VNNI", avx_vnni, NULL)};
#else
const gpc_kernels GPC_KERNELS[] = {TABLE("", c, NULL)};
#endif
