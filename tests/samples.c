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
    int64_t whole = isnan(value) ? 0 : (int64_t)fmod(value, 0x1p31);
    switch (rows.dtype) {
    case GPC_F32: ((float *)rows.values)[index] = (float)value; break;
    case GPC_F64: ((double *)rows.values)[index] = value; break;
    case GPC_F16: ((uint16_t *)rows.values)[index] = gpc_float_to_half((float)fmod(value, 65000)); break;
    case GPC_BF16: ((uint16_t *)rows.values)[index] = gpc_float_to_bfloat((float)fmod(value, 0x1p126)); break;
    default: memcpy((char *)rows.values + index * gpc_dtype_size(rows.dtype), &whole, gpc_dtype_size(rows.dtype));
    }
}

/* Among bits, the flavours are: half set; few set, so that many rows are empty; a few rows, with copies; each row with
 * fewer than the last; all set. */
static uint8_t draw_bits(rng *r, flavour kind, uint32_t row, uint32_t rows, uint32_t column) {
    double shares[FLAVOUR_COUNT] = {
        [EVEN] = 0.5, [GRID] = 0.01, [WORST_FIRST] = 1 - (double)row / rows, [IDENTICAL] = 1};
    uint8_t bits = kind == CLUSTERS ? (uint8_t)gpc_scramble(row % 5 * 10000 + column) : 0;
    for (int i = 0; i < 8 && (kind != CLUSTERS || row % 3 == 0); i++)
        bits ^= (uniform(r) < (shares[kind] ? shares[kind] : 0.1)) << i;
    return bits;
}

array make_rows(rng *r, flavour kind, gpc_metric_params metric, gpc_dtype dtype, uint32_t rows, uint32_t columns) {
    bool has_bits = gpc_metric_takes_bits(metric.id);
    if (has_bits) dtype = GPC_U8;
    size_t row_bytes = columns * gpc_dtype_size(dtype);
    array result = {must_allocate(rows * row_bytes), dtype, rows, columns};
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t c = 0; c < columns; c++) {
            double value = has_bits ? draw_bits(r, kind, row, rows, c) : draw(r, kind, dtype, row, rows, c);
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

/* A side may be far shorter than the data are wide, so that they wrap many times, or far longer. */
void add_box(rng *r, search_case *p) {
    const double lengths[] = {0, 4, 3, 200, 200, 0.1, 2, 1e-139, 1e5, 1e38};
    p->rules.period_count = p->ref.columns > GPC_MAX_PERIODS || between(r, 0, 1) ? 1 : p->ref.columns;
    for (uint32_t c = 0; c < p->rules.period_count; c++)
        p->rules.periods[c] = lengths[between(r, c == 0, GPC_COUNT(lengths) - 1)];
}

/* Low groups are the more common. As float32, some rows have none. They are in order in a quarter of the cases. */
void add_groups(rng *r, search_case *p, gpc_match match, uint32_t groups) {
    gpc_dtype dtype = between(r, 0, 2) ? GPC_I32 : GPC_F32;
    bool in_order = between(r, 0, 3) == 0;
    p->rules.match = match;
    for (gpc_side side = p->self ? GPC_REF : GPC_OBS; side <= GPC_REF; side++) {
        uint32_t rows = (side == GPC_OBS ? p->obs : p->ref).rows;
        array values = {must_allocate(rows * sizeof(float)), dtype, rows, 1};
        for (uint32_t row = 0; row < rows; row++) {
            double group = floor(groups * pow(in_order ? (double)row / rows : uniform(r), 2)) - 1;
            store(values, row, dtype == GPC_F32 && row % 11 == 5 ? NAN : group);
        }
        p->rules.sides[side].groups = values;
    }
    if (p->self) p->rules.sides[GPC_OBS].groups = p->rules.sides[GPC_REF].groups;
}

/* A row asks for up to three tags. Low ones are held by most rows, and high ones by few. */
void add_tags(rng *r, search_case *p) {
    for (gpc_side side = GPC_OBS; side <= GPC_REF; side++) {
        uint32_t rows = (side == GPC_OBS && !p->self ? p->obs : p->ref).rows;
        uint32_t *tags = p->rules.sides[side].tags = must_allocate(rows * sizeof *tags);
        for (uint32_t row = 0; row < rows; row++)
            for (uint32_t left = between(r, 0, side == GPC_OBS ? 3 : 12); left; left--)
                tags[row] |= 1U << (int)(32 * pow(uniform(r), 4));
    }
}

void add_random_rules(rng *r, search_case *p) {
    bool takes_box = gpc_metric_can_wrap(p->metric.id);
    if (takes_box && between(r, 0, 1)) add_box(r, p);
    if (between(r, 0, 2)) add_groups(r, p, between(r, GPC_SAME_GROUP, GPC_DIFFERENT_GROUP), 1 << between(r, 0, 9));
    if (between(r, 0, 3) == 0) add_tags(r, p);
}

/* A row's tags are written from the highest down, since files need not have them in order. */
static void save_tags(const char *name, const uint32_t *tags, uint32_t rows) {
    int64_t head[] = {rows, INT32_MAX, 0}, start = 0;
    for (uint32_t row = 0; row < rows; row++) head[2] += __builtin_popcount(tags[row]);
    FILE *file = fopen(name, "wb");
    cr_assert_not_null(file);
    fwrite(head, sizeof head, 1, file);
    for (uint32_t row = 0; row <= rows; row++) {
        fwrite(&start, sizeof start, 1, file);
        if (row < rows) start += __builtin_popcount(tags[row]);
    }
    for (uint32_t row = 0; row < rows; row++)
        for (int32_t bit = 31; bit >= 0; bit--)
            if (tags[row] >> bit & 1) fwrite(&(int32_t){bit * bit * bit * 70001}, sizeof bit, 1, file);
    for (int64_t i = 0; i < head[2]; i++) fwrite(&(float){1}, sizeof(float), 1, file);
    cr_assert_eq(fclose(file), 0);
}

static test_text flags_of(const pair_rules *rules) {
    test_text flags = {""};
    for (uint32_t c = 0; c < rules->period_count; c++)
        add_text(&flags, "%s%.17g", c ? "," : "--box ", rules->periods[c]);
    if (rules->match) add_text(&flags, " --match %s", rules->match == GPC_SAME_GROUP ? "same" : "different");
    if (rules->sides[GPC_OBS].tags) add_text(&flags, " --obs-tags obs.spmat --ref-tags ref.spmat");
    return flags;
}

static void add_attributes(gpc_job *job, const search_case *p, gpc_side side) {
    const side_attributes *own = &p->rules.sides[side];
    uint32_t rows = (side == GPC_OBS && !p->self ? p->obs : p->ref).rows;
    if (own->tags) save_tags(side == GPC_OBS ? "obs.spmat" : "ref.spmat", own->tags, rows);
    if (!p->rules.match) return;
    cr_assert_eq(gpc_job_set_groups(job, side == GPC_OBS ? "obs" : "ref", own->groups.values,
                                    own->groups.dtype == GPC_I32 ? "<i4" : "<f4", rows, sizeof(float), GPC_HOST),
                 GPC_OK);
}

static size_t cells_of(const search_case *p) { return (size_t)(p->self ? p->ref : p->obs).rows * p->k; }

static void add_array(gpc_job *job, array rows) {
    cr_assert_eq(gpc_job_add_array(job, rows.values, gpc_dtype_names[rows.dtype], rows.rows, rows.columns), GPC_OK);
}

gpc_job *search_job(const search_case *p, const char *command, const char *flags) {
    gpc_job *job =
        new_job("%s --metric %s %s %s %s %s", command, gpc_metric_names[p->metric.id],
                p->metric.radians ? "--radians" : "", p->self ? "--self" : "", flags_of(&p->rules).text, flags);
    add_attributes(job, p, GPC_OBS);
    add_attributes(job, p, GPC_REF);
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
    return gpc_reference_knn(p->self ? p->ref : p->obs, p->ref, p->metric, p->k, p->self, &p->rules);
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
        cr_expect_fail("%u %s x %u %s x %u, %s, k %u, self %d, %s %s: row %zu, rank %zu is (%ld, %a), not (%ld, %a)",
                       p->obs.rows, gpc_dtype_names[p->obs.dtype], p->ref.rows, gpc_dtype_names[p->ref.dtype],
                       p->ref.columns, gpc_metric_names[p->metric.id], p->k, p->self, flags_of(&p->rules).text, flags,
                       i / p->k, i % p->k, (long)found[i].ref, found[i].distance, (long)wanted[i].ref,
                       wanted[i].distance);
    free(found);
}

void free_case(search_case *p) {
    free(p->obs.values);
    free(p->ref.values);
    if (!p->self) free(p->rules.sides[GPC_OBS].groups.values);
    free(p->rules.sides[GPC_REF].groups.values);
    for (gpc_side side = GPC_OBS; side <= GPC_REF; side++) free(p->rules.sides[side].tags);
}
