/* radius and --max-distance, on every device and by every method, against the plain C reference. */
#include "late_backend.h"
#include "samples.h"

#include "plan/plan.h"
#include "spill/sorted_runs.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(radius, .init = set_up, .fini = tear_down);

static uint32_t rows_of(const search_case *p) { return (p->self ? p->ref : p->obs).rows; }

typedef struct answer {
    gpc_pair *pairs;
    size_t count;
    int64_t *counts;
} answer;

/* `all` has every row's whole list. */
static answer within(const search_case *p, const gpc_neighbour *all, double reach) {
    size_t refs = p->ref.rows;
    answer a = {must_allocate(rows_of(p) * refs * sizeof *a.pairs), 0, must_allocate(rows_of(p) * sizeof *a.counts)};
    double *distances = must_allocate(refs * sizeof *distances);
    for (size_t row = 0; row < rows_of(p); row++) {
        for (size_t i = 0; i < refs; i++) distances[i] = NAN;
        for (const gpc_neighbour *n = all + row * refs; n < all + (row + 1) * refs; n++)
            if (n->ref >= 0) distances[n->ref] = n->distance;
        for (size_t i = 0; i < refs; i++) {
            if (!(distances[i] <= reach)) continue;
            a.pairs[a.count++] = (gpc_pair){(int64_t)row, (int64_t)i, distances[i]};
            a.counts[row]++;
        }
    }
    free(distances);
    return a;
}

/* For a result whose statistics do not count pairs. */
#define NO_PAIRS SIZE_MAX

static void expect_bytes(const search_case *p, double reach, const char *flags, const void *wanted, size_t bytes,
                         size_t pairs) {
    char all_flags[256];
    snprintf(all_flags, sizeof all_flags, "-r %.17g %s", reach, flags);
    gpc_job *job = search_job(p, "radius", all_flags);
    void *found = must_allocate(bytes);
    cr_assert_eq(gpc_job_set_output_array(job, found, bytes), GPC_OK);
    const outcome *result = succeed(job);
    double counted = pairs == NO_PAIRS ? (double)pairs : stat_of(result, "\"pairs");
    cr_expect(counted == (double)pairs && memcmp(found, wanted, bytes) == 0 && !strstr(result->notes.text, "tensor"),
              "%u x %u x %u, %s, self %d, %s: %g pairs for %zu", rows_of(p), p->ref.rows, p->ref.columns,
              gpc_metric_names[p->metric.id], p->self, all_flags, counted, pairs);
    free(found);
}

static void expect_nearest_within(search_case p, const gpc_neighbour *all, double reach, uint32_t k,
                                  const char *flags) {
    char all_flags[256];
    gpc_neighbour *wanted = must_allocate((size_t)rows_of(&p) * k * sizeof *wanted);
    for (size_t i = 0; i < (size_t)rows_of(&p) * k; i++) {
        wanted[i] = all[i / k * p.ref.rows + i % k];
        if (wanted[i].distance > reach) wanted[i] = (gpc_neighbour){-1, INFINITY};
    }
    p.k = k;
    snprintf(all_flags, sizeof all_flags, "--max-distance %.17g %s", reach, flags);
    expect_result(&p, all_flags, wanted);
    free(wanted);
}

/* A row's component comes from lowering it along the pairs until none changes. */
static void expect_once_and_components(const search_case *p, answer a, double reach, const char *flags) {
    size_t rows = rows_of(p), count = 0;
    gpc_pair *once = must_allocate(a.count * sizeof *once);
    int64_t *counts = must_allocate(rows * sizeof *counts), *components = must_allocate(rows * sizeof *components);
    for (size_t row = 0; row < rows; row++) components[row] = (int64_t)row;
    for (const gpc_pair *pair = a.pairs; pair < a.pairs + a.count; pair++) {
        if (pair->obs < pair->ref) once[count++] = *pair;
        counts[pair->obs] += pair->obs < pair->ref;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (const gpc_pair *pair = a.pairs; pair < a.pairs + a.count; pair++) {
            int64_t *own = &components[pair->obs], *other = &components[pair->ref];
            changed |= *own != *other;
            *own = *other = *own < *other ? *own : *other;
        }
    }
    char more[200];
    snprintf(more, sizeof more, "%s --once", flags);
    expect_bytes(p, reach, more, once, count * sizeof *once, count);
    snprintf(more, sizeof more, "%s --once --count", flags);
    expect_bytes(p, reach, more, counts, rows * sizeof *counts, count);
    snprintf(more, sizeof more, "%s --components", flags);
    expect_bytes(p, reach, more, components, rows * sizeof *components, NO_PAIRS);
    free(once);
    free(counts);
    free(components);
}

static void expect_reach(const search_case *p, const gpc_neighbour *all, double reach, const char *device,
                         const char *tiling) {
    answer a = within(p, all, reach);
    for (int method = 0; method < GPC_METHOD_COUNT; method++) {
        char flags[128], counting[160];
        gpc_problem problem = {.metric = p->metric, .columns = p->ref.columns, .periods = {p->rules.period_count}};
        if (gpc_method_serves(method, &problem, &(gpc_error){0}) != GPC_OK) continue;
        snprintf(flags, sizeof flags, "--device %s --method %s %s", device, gpc_method_names[method], tiling);
        snprintf(counting, sizeof counting, "%s --count", flags);
        expect_bytes(p, reach, flags, a.pairs, a.count * sizeof *a.pairs, a.count);
        expect_bytes(p, reach, counting, a.counts, rows_of(p) * sizeof *a.counts, a.count);
        expect_nearest_within(*p, all, reach, (uint32_t)gpc_min(p->ref.rows, 1 + a.count % 9), flags);
        if (p->self && p->ref.rows < 1000) expect_once_and_components(p, a, reach, flags);
    }
    free(a.pairs);
    free(a.counts);
}

/* The limit is some pair's own distance, or just under it. */
static void random_limits_match_the_reference(const char *device) {
    const gpc_metric metrics[] = {GPC_L2, GPC_SQEUCLIDEAN, GPC_COSINE,  GPC_HAVERSINE,
                                  GPC_L1, GPC_CHEBYSHEV,   GPC_HAMMING, GPC_JACCARD};
    rng r = {5};
    for (uint32_t trial = 0; trial < 240; trial++) {
        search_case p = {.metric = {metrics[trial / FLAVOUR_COUNT % GPC_COUNT(metrics)]}, .self = trial % 3 == 0};
        uint32_t columns = p.metric.id == GPC_HAVERSINE ? 2 : between(&r, 1, trial % 2 ? 8 : 40);
        p.obs =
            make_rows(&r, trial % FLAVOUR_COUNT, p.metric, between(&r, GPC_F32, GPC_F64), between(&r, 1, 90), columns);
        p.ref = make_rows(&r, trial % FLAVOUR_COUNT, p.metric, between(&r, 0, trial % 7 ? GPC_F64 : GPC_I32),
                          between(&r, 2, 300), columns);
        p.k = p.ref.rows;
        if (trial >= 80) add_random_rules(&r, &p);
        gpc_neighbour *all = solve_by_reference(&p);
        size_t rank = between(&r, 0, (p.ref.rows - 2) >> between(&r, 0, 5));
        while (rank && all[rank].ref < 0) rank--;
        double reach = all[rank].ref < 0 ? 1 : all[rank].distance;
        char tiling[96] = "";
        if (trial % 4)
            snprintf(tiling, sizeof tiling, "--obs-tile %u --ref-tile %u", between(&r, 20, 120), between(&r, 30, 500));
        context->int8_use = trial % 3 == 1 ? GPC_INT8_WHERE_IT_PAYS : GPC_INT8_ALWAYS;
        context->always_cells = trial % 4 == 1 || trial % 8 == 3;
        expect_reach(&p, all, trial % 5 ? reach : nextafter(reach, 0), device, tiling);
        free(all);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(random_limits_match_the_reference)

/* More than a row's survivors, a tile's room for pairs, or the runs that one merge takes. */
static void crowds_of_pairs_lose_none(const char *device) {
    const char *const tilings[] = {"", "--obs-tile 1", "--ref-tile 150 --memory 8M", "--portable-kernels"};
    rng r = {6};
    for (uint32_t columns = 3; columns < 30; columns += 17) {
        search_case p = make_case(&r, columns == 3 ? EVEN : CLUSTERS, GPC_L2, 12, columns == 3 ? 70000 : 20000, columns,
                                  columns == 3 ? 70000 : 20000);
        for (uint32_t c = 0; c < 4 * columns; c++) ((float *)p.obs.values)[c] += 300;
        gpc_neighbour *all = solve_by_reference(&p);
        for (size_t i = 0; i < GPC_COUNT(tilings); i++)
            expect_reach(&p, all, all[5 * p.k + (i % 2 ? 19000 : 2500)].distance, device, tilings[i]);
        free(all);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(crowds_of_pairs_lose_none)

/* Some rows have more pairs than a stage of the screen holds, and others few. The last of these is mirrored. */
static void crowded_and_lonely_rows_share_a_tile(const char *device) {
    rng r = {7};
    context->int8_use = GPC_INT8_ALWAYS;
    for (int trial = 0; trial < 3; trial++) {
        search_case p = make_case(&r, EVEN, trial ? GPC_L2 : GPC_HAMMING, 12, trial < 2 ? 20000 : 1700, 20, 1);
        size_t row_bytes = p.ref.columns * gpc_dtype_size(p.ref.dtype);
        p.self = trial == 2;
        p.k = p.ref.rows;
        for (size_t row = 1; row < p.ref.rows && !p.self; row++)
            if (row % 4) memcpy((char *)p.ref.values + row * row_bytes, p.obs.values, row_bytes);
        gpc_neighbour *all = solve_by_reference(&p);
        expect_reach(&p, all, all[p.k + 20].distance, device, "");
        free(all);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(crowded_and_lonely_rows_share_a_tile)

/* Enough rows for packets. */
Test(gpu, many_rows_give_the_pairs_of_the_cpu) {
    succeed(new_job("gen uniform --rows 3e5 -o a.npy"));
    succeed(new_job("radius a.npy --self -r 0.02 --device cpu -o right.npy"));
    for (int method = 0; method < GPC_METHOD_COUNT; method++) {
        succeed(new_job("radius a.npy --self -r 0.02 --device gpu --method %s -o o.npy", gpc_method_names[method]));
        expect_same_files("right.npy", "o.npy");
    }
}

Test(radius, every_instruction_set_agrees) {
    rng r = {7};
    search_case p = make_case(&r, GRID, GPC_L2, 50, 400, 5, 400);
    gpc_neighbour *all = solve_by_reference(&p);
    for (size_t i = 0; use_instruction_set(i); i++) expect_reach(&p, all, sqrt(5), "cpu", "");
    free(all);
    free_case(&p);
}

static gpc_status count_in_order(void *context_, const gpc_pair *pairs, size_t count, gpc_error *err) {
    int64_t *next = context_;
    for (size_t i = 0; next && i < count; i++) *next += pairs[i].obs * 100 + pairs[i].ref == *next;
    return GPC_OK;
}

Test(radius, runs_of_any_length_merge_through_several_levels) {
    enum { PAIRS = 60000, STEP = 37409 };
    gpc_sorted_runs *runs = gpc_sorted_runs_new(GPC_MIB, ".");
    gpc_pair_taker unwatched = {count_in_order};
    gpc_error err;
    int64_t next = 0;
    for (int64_t i = 0; i < PAIRS; i++)
        cr_assert_eq(gpc_sorted_runs_add(runs, &(gpc_pair){i * STEP % PAIRS / 100, i * STEP % 100}, 1, unwatched, &err),
                     GPC_OK);
    cr_assert_eq(gpc_sorted_runs_drain(runs, (gpc_pair_taker){count_in_order, &next}, unwatched, &err), GPC_OK);
    cr_expect_eq(next, PAIRS);
    gpc_sorted_runs_free(runs);
}

Test(radius, formats_and_refusals) {
    save_text("a.csv", "0\n3\n10\n");
    succeed(new_job("radius a.csv --self -r 3 -o o.csv -o o.npy"));
    expect_text("o.csv", "obs,ref,distance\n0,1,3\n1,0,3\n");
    size_t size;
    char *npy = load("o.npy", &size);
    cr_expect(size == 192 + 2 * sizeof(gpc_pair) && strstr(npy + 10, " 2,), }") && npy[191] == '\n');
    free(npy);
    succeed(new_job("radius a.csv --self -r 0.5 -o o.csv"));
    expect_text("o.csv", "obs,ref,distance\n");
    succeed(new_job("radius a.csv --self -r inf --count -o o.csv"));
    expect_text("o.csv", "obs,count\n0,2\n1,2\n2,2\n");
    refuse(new_job("radius a.csv --self"), "needs a distance");
    refuse(new_job("radius a.csv --self -r -1"), "is not a distance");
    refuse(new_job("radius a.csv --self -r 5km"), "a unit is only for --metric haversine");
    refuse(new_job("radius a.csv --self -r 1 --metric ip"), "ip is no distance");
    refuse(new_job("radius a.csv --self -r 1 -o o.ivecs"), "use .csv or .npy");
    refuse(new_job("radius a.csv --self -r 1 -o o.npy.zst"), "cannot be compressed");
    gpc_pair one;
    gpc_job *job = new_job("radius a.csv --self -r 3");
    gpc_job_set_output_array(job, &one, sizeof one);
    refuse(job, "has 24 bytes, but the result takes at least 48");
}

Test(radius, resumes_within_a_row) {
    const char *const searches[] = {"-r 0.9 -o o.csv.zst", "-r 0.3 --count", "-r 0.9 --skip-invalid"};
    late_backend *late = install_late_backend(context);
    rng r = {8};
    succeed(new_job("gen uniform --rows 12 -o a.npy"));
    succeed(new_job("gen uniform --rows 900 --seed 1 -o b.csv"));
    for (size_t i = 0; i < 3 * GPC_COUNT(searches); i++) {
        const char *problem = searches[i % GPC_COUNT(searches)];
        if (i == 2) cr_assert_eq(system("sed -i '3s/^[^,]*//;700s/^[^,]*/NA/' b.csv"), 0);
        const char *skipping = i >= 2 ? "--skip-invalid" : "";
        succeed(new_job("radius a.npy b.csv %s %s --device cpu -o right.npy -o right.csv", problem, skipping));
        int stops = 0;
        for (gpc_status status = GPC_EDEVICE; status == GPC_EDEVICE; stops++) {
            late->calls = 0;
            late->fail_at = between(&r, 15, 25 + 10 * (uint32_t)stops);
            status = finish(new_job("radius a.npy b.csv %s %s --device gpu --resume --checkpoint 0 --obs-tile %u "
                                    "--ref-tile %u -o o.npy -o o.csv",
                                    problem, skipping, between(&r, 1, 3), between(&r, 300, 1800)))
                         ->status;
            cr_assert(status == GPC_OK || status == GPC_EDEVICE);
        }
        cr_expect_gt(stops, 1);
        expect_same_files("right.npy", "o.npy");
        expect_same_files("right.csv", "o.csv");
    }
}
