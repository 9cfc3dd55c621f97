/* Every device, method and tiling against the plain C reference. */
#include "late_backend.h"
#include "samples.h"

#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(cpu, .init = set_up, .fini = tear_down);
TestSuite(gpu, .init = set_up_gpu, .fini = tear_down);

static gpc_dtype random_dtype(rng *r) { return (gpc_dtype)between(r, 0, between(r, 0, 1) ? GPC_F64 : GPC_I32); }

static search_case random_problem(rng *r) {
    search_case p = {.metric = {(gpc_metric)between(r, GPC_L2, GPC_JACCARD)}, .self = between(r, 0, 4) == 0};
    bool places = p.metric.id == GPC_HAVERSINE;
    p.metric.radians = places && between(r, 0, 1);
    uint32_t columns = places ? 2 : between(r, 1, between(r, 0, 2) ? 8 : 70);
    uint32_t rows = between(r, 1, between(r, 0, 2) && !p.self ? 2500 : 200);
    flavour kind = (flavour)between(r, 0, FLAVOUR_COUNT - 1);
    p.k = between(r, 0, 2) ? between(r, 2, between(r, 0, 3) ? 20 : 300) : 1;
    p.obs = make_rows(r, between(r, 0, 3) ? kind : EVEN, p.metric, random_dtype(r), between(r, 1, 140), columns);
    p.ref = make_rows(r, kind, p.metric, random_dtype(r), rows, columns);
    if (between(r, 0, 1)) add_random_rules(r, &p);
    return p;
}

/* Runs each method that serves the problem, and frees the problem and `wanted`. */
static void expect_by_every_method(search_case p, const char *device, const char *tiling, gpc_neighbour *wanted) {
    for (int method = 0; method < GPC_METHOD_COUNT; method++) {
        gpc_problem problem = {.metric = p.metric, .columns = p.ref.columns, .k = p.k};
        problem.periods.count = p.rules.period_count;
        gpc_error why;
        char flags[256];
        snprintf(flags, sizeof flags, "--device %s --method %s %s", device, gpc_method_names[method], tiling);
        if (gpc_method_serves(method, &problem, &why) != GPC_OK) continue;
        expect_result(&p, flags, wanted);
        snprintf(flags, sizeof flags, "--device gpu --method screen --portable-kernels %s", tiling);
        if (method == GPC_SCREEN && strcmp(device, "gpu") == 0) expect_result(&p, flags, wanted);
    }
    free(wanted);
    free_case(&p);
}

static void expect_exact(search_case p, const char *device, const char *tiling) {
    expect_by_every_method(p, device, tiling, solve_by_reference(&p));
}

static void try_random_problems(const char *device, uint64_t seed, int count) {
    rng r = {seed};
    for (int i = 0; i < count; i++) {
        search_case p = random_problem(&r);
        char tiling[128];
        uint32_t obs_rows = (p.self ? p.ref : p.obs).rows;
        uint32_t obs_tile = obs_rows / between(&r, 1, 3) + 1, ref_tile = p.ref.rows / between(&r, 1, 4) + 1;
        snprintf(tiling, sizeof tiling, "--obs-tile %u --ref-tile %u --streams %u --threads %u", obs_tile, ref_tile,
                 1 + i % 4, 1 + i % 5);
        context->int8_use = i % 2 ? GPC_INT8_ALWAYS : GPC_INT8_WHERE_IT_PAYS;
        expect_exact(p, device, i % 3 ? tiling : "");
    }
}

Test(cpu, random_problems_on_every_instruction_set) {
    for (size_t i = 0; use_instruction_set(i); i++) try_random_problems("cpu", 1, 300);
}

Test(cpu, random_problems_on_a_late_device) {
    late_backend *late = install_late_backend(context);
    try_random_problems("gpu", 2, 300);
    cr_expect_eq(late->held, 0);
}

Test(gpu, random_problems) { try_random_problems("gpu", 3, 600); }

static void try_cells(const char *device, int count) {
    rng r = {10};
    context->always_cells = true;
    for (int done = 0; done < count;) {
        search_case p = random_problem(&r);
        char flags[128];
        snprintf(flags, sizeof flags, "--device %s --method tree --ref-tile %u --obs-tile %u --threads %d", device,
                 p.ref.rows / between(&r, 1, 30) + 1, between(&r, 10, 100), 1 + done % 3);
        if (p.metric.id != GPC_IP && !gpc_metric_takes_bits(p.metric.id) && p.ref.columns <= GPC_NARROW_COLUMNS) {
            gpc_neighbour *wanted = solve_by_reference(&p);
            expect_result(&p, flags, wanted);
            free(wanted);
            done++;
        }
        free_case(&p);
    }
}

Test(cpu, random_problems_in_cells) {
    try_cells("cpu", 300);
    install_late_backend(context);
    try_cells("gpu", 40);
}

Test(gpu, random_problems_in_cells) { try_cells("gpu", 120); }

/* Large enough for trees built from samples, for many stages, and for overflowing lists of survivors. */
static void deep_trees_and_long_scans(const char *device) {
    rng r = {4};
    for (flavour kind = 0; kind < FLAVOUR_COUNT; kind++)
        expect_exact(
            make_case(&r, kind, kind % 3 ? GPC_L2 : GPC_HAVERSINE, 24, 40000, kind % 3 ? 3 : 2, 1 + kind % 2 * 9),
            device, "--threads 3");
}
ON_BOTH_DEVICES(deep_trees_and_long_scans)

/* Enough REF rows for a tree from samples and for the screen's stages, with few groups and with many. */
static void filters_and_boxes_on_many_rows(const char *device) {
    const gpc_metric metrics[] = {GPC_L2, GPC_L1, GPC_CHEBYSHEV};
    rng r = {14};
    for (uint32_t trial = 0; trial < 24; trial++) {
        bool is_wide = trial % 4 == 3;
        search_case p = make_case(&r, trial % FLAVOUR_COUNT, metrics[is_wide ? 0 : trial % 3], 70, 30000,
                                  is_wide ? 48 : 2 + trial % 3, 1 + trial % 5 * 4);
        if (trial % 4 == 0) add_box(&r, &p);
        if (trial % 8) add_groups(&r, &p, trial % 3 ? GPC_SAME_GROUP : GPC_DIFFERENT_GROUP, 3 << trial / 2);
        if (trial % 6 == 5) add_tags(&r, &p);
        expect_exact(p, device, "--threads 3");
    }
}
ON_BOTH_DEVICES(filters_and_boxes_on_many_rows)

static void any_k(const char *device) {
    rng r = {5};
    const uint32_t ks[] = {31, 32, 33, 64, 65, 1025, 6000};
    for (size_t i = 0; i < GPC_COUNT(ks); i++)
        expect_exact(make_case(&r, i % 2 ? GRID : EVEN, GPC_L2, 35, 5000, 4, ks[i]), device,
                     i % 3 ? "" : "--ref-tile 1500");
}
ON_BOTH_DEVICES(any_k)

static void many_columns(const char *device) {
    rng r = {6};
    for (gpc_metric metric = GPC_L2; metric <= GPC_IP; metric++)
        expect_exact(make_case(&r, metric % 2 ? OFFSET : CLUSTERS, metric, 9, 300, 1000 + metric, 5), device, "");
}
ON_BOTH_DEVICES(many_columns)

static void tiles_of_one_row(const char *device) {
    rng r = {7};
    expect_exact(make_case(&r, GRID, GPC_L2, 4, 17, 2, 6), device, "--obs-tile 1 --ref-tile 1");
}
ON_BOTH_DEVICES(tiles_of_one_row)

static void bad_rows_are_found_in_any_tile(const char *device) {
    const struct {
        gpc_metric metric;
        float value;
        const char *words;
    } faults[] = {{GPC_L2, NAN, "REF: row 777: a value is NaN"},
                  {GPC_IP, -INFINITY, "REF: row 777: a value is infinite"},
                  {GPC_COSINE, 0, "REF: row 777: a zero row"},
                  {GPC_COSINE, NAN, "REF: row 777: a value is NaN"},
                  {GPC_HAVERSINE, 90.5F, "REF: row 777: latitude 90.5 is past 90"}};
    rng r = {8};
    char flags[128];
    snprintf(flags, sizeof flags, "--device %s --ref-tile 50 --streams 4 -o out.npy", device);
    for (size_t i = 0; i < GPC_COUNT(faults); i++) {
        search_case p = make_case(&r, EVEN, faults[i].metric, 5, 1000, 2, 1);
        float(*rows)[2] = p.ref.values;
        for (size_t row = 777; row < 1000; row += 20) rows[row][0] = rows[row][1] = faults[i].value;
        refuse(knn_job(&p, flags, NULL), faults[i].words);
        free_case(&p);
    }
    cr_expect_eq(files_in_folder(), 0);
}
ON_BOTH_DEVICES(bad_rows_are_found_in_any_tile)

static void radians_are_noticed(const char *device) {
    float small[] = {0.5F, 3, -1, -6}, large[] = {0.5F, 3, 40, 6};
    search_case p = {{small, GPC_F32, 2, 2}, {small, GPC_F32, 2, 2}, {GPC_HAVERSINE}, 1};
    char flags[64];
    snprintf(flags, sizeof flags, "--device %s -o out.npy", device);
    cr_expect_not_null(strstr(succeed(knn_job(&p, flags, NULL))->notes.text, "--radians"));
    p.ref.values = large;
    cr_expect_str_empty(succeed(knn_job(&p, flags, NULL))->notes.text);
}
ON_BOTH_DEVICES(radians_are_noticed)

/* Too large for the reference; the CPU, which the tests above hold to it, stands in. */
Test(gpu, large_searches_match_the_cpu) {
    rng r = {9};
    for (flavour kind = EVEN; kind <= IDENTICAL; kind++) {
        bool places = kind % 2 == 0;
        search_case p =
            make_case(&r, kind, places ? GPC_HAVERSINE : GPC_L2, 70000, 300000, places ? 2 : 3, 1 + kind % 3 * 8);
        gpc_neighbour *wanted = solve(&p, "--device cpu --method tree");
        expect_result(&p, "--device gpu --method tree", wanted);
        expect_result(&p, "--device gpu --method tree --device-memory 24M --memory 32M", wanted);
        p.obs.rows = 3000;
        expect_by_every_method(p, "gpu", "", wanted);
    }
}

/* Enough rows for many stages, with ties by the thousand, and each width of the kernels' ring. */
static void bits_in_many_rows(const char *device) {
    const uint32_t widths[] = {1, 3, 32, 111, 128, 300, 800, GPC_MAX_BIT_BYTES};
    const flavour kinds[] = {EVEN, GRID, CLUSTERS, WORST_FIRST, IDENTICAL};
    rng r = {16};
    for (uint32_t trial = 0; trial < 20; trial++) {
        uint32_t columns = widths[trial % GPC_COUNT(widths)];
        search_case p = make_case(&r, kinds[trial % GPC_COUNT(kinds)], trial / 3 % 2 ? GPC_HAMMING : GPC_JACCARD, 24,
                                  (uint32_t)gpc_min(20000, 1000000 / columns), columns, trial % 7 ? 10 : 700);
        if (trial >= 12) add_random_rules(&r, &p);
        gpc_neighbour *wanted = solve_by_reference(&p), *found = must_allocate(sizeof *found * p.obs.rows * p.k);
        char flags[64];
        snprintf(flags, sizeof flags, "--device %s --threads 1", device);
        double keys = stat_of(succeed(knn_job(&p, flags, found)), "exact_pairs");
        if (trial < 12 && kinds[trial % GPC_COUNT(kinds)] != WORST_FIRST)
            cr_expect_lt(keys, p.obs.rows * (20 * p.k + 1000), "trial %u: %g keys", trial, keys);
        free(found);
        expect_by_every_method(p, device, trial % 4 ? "" : "--ref-tile 7000", wanted);
    }
}
Test(gpu, bits_in_many_rows) { bits_in_many_rows("gpu"); }

Test(cpu, bits_in_many_rows_on_every_instruction_set) {
    for (size_t i = 0; use_instruction_set(i); i++) bits_in_many_rows("cpu");
}

Test(gpu, large_filtered_searches_match_the_cpu) {
    const gpc_metric metrics[] = {GPC_L2, GPC_L1, GPC_CHEBYSHEV};
    rng r = {15};
    for (uint32_t trial = 0; trial < 18; trial++) {
        bool is_wide = trial >= 12;
        search_case p = make_case(&r, trial % 5 ? EVEN : GRID, metrics[is_wide ? 0 : trial % 3], is_wide ? 2000 : 70000,
                                  200000, is_wide ? 64 : 2 + trial % 2, 1 + trial % 4 * 9);
        if (!is_wide && trial % 4 == 0) add_box(&r, &p);
        if (trial > 2 && trial < 17)
            add_groups(&r, &p, trial % 4 == 1 ? GPC_DIFFERENT_GROUP : GPC_SAME_GROUP, trial % 2 ? 50 : 20000);
        if (trial >= 16) add_tags(&r, &p);
        gpc_neighbour *wanted = solve(&p, "--device cpu");
        const char *method = is_wide ? "screen" : "tree";
        char flags[128];
        for (int small = 0; small < 2; small++) {
            snprintf(flags, sizeof flags, "--device gpu --method %s --device-memory %s", method, small ? "48M" : "2G");
            expect_result(&p, flags, wanted);
        }
        free(wanted);
        free_case(&p);
    }
}

/* With k = 1, so many rows are sorted in segments, of which the last is short. */
Test(gpu, many_rows_against_few_match_the_cpu) {
    rng r = {11};
    const uint32_t ref_rows[] = {7, 150, 2000, 30000};
    for (size_t i = 0; i < GPC_COUNT(ref_rows); i++) {
        search_case p = make_case(&r, i % 2 ? GRID : EVEN, GPC_L2, (1 << 21) + 12345, ref_rows[i], 2 + i % 2, 1);
        gpc_neighbour *wanted = solve(&p, "--device cpu --method tree");
        expect_result(&p, "--device gpu --method tree", wanted);
        free(wanted);
        free_case(&p);
    }
}

Test(cpu, known_distances) {
    double obs[] = {3, 4}, ref[] = {0, 1, 6, 8, 3, 4};
    const struct {
        gpc_metric metric;
        gpc_neighbour wanted[4];
    } cases[] = {{GPC_L2, {{2, 0}, {0, sqrt(18)}, {1, 5}, {-1, INFINITY}}},
                 {GPC_SQEUCLIDEAN, {{2, 0}, {0, 18}, {1, 25}, {-1, INFINITY}}},
                 {GPC_IP, {{1, 50}, {2, 25}, {0, 4}, {-1, -INFINITY}}}};
    search_case p = {{obs, GPC_F64, 1, 2}, {ref, GPC_F64, 3, 2}, .k = 4};
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        p.metric.id = cases[i].metric;
        expect_result(&p, "", cases[i].wanted);
    }
    p.metric.id = GPC_COSINE;
    gpc_neighbour *found = solve(&p, "");
    cr_expect(found[0].ref == 1 && found[0].distance == 0 && found[1].ref == 2 && found[1].distance == 0);
    cr_expect_float_eq(found[2].distance, 0.2, 4e-16);
    free(found);
}

Test(cpu, known_places) {
    double obs[] = {0, 180}, ref[] = {90, 17, 0, -180, 0, 0, 0, -179};
    search_case p = {{obs, GPC_F64, 1, 2}, {ref, GPC_F64, 4, 2}, {GPC_HAVERSINE}, 4};
    const gpc_neighbour wanted[] = {{1, 0}, {3, 1}, {0, 90}, {2, 180}}; /* in degrees of arc */
    gpc_neighbour *found = solve(&p, "");
    for (size_t i = 0; i < GPC_COUNT(wanted); i++) {
        double km = wanted[i].distance * GPC_PI / 180 * 6371.0088;
        cr_expect(found[i].ref == wanted[i].ref && fabs(found[i].distance - km) <= km * 1e-15, "rank %zu", i);
    }
    free(found);
}

/* Many transfers for a tile, lists that some neighbours are missing from, and spatial cells. */
static void narrowed_results_are_those_of_the_cpu(const char *device) {
    const char *const outputs[] = {"-o o.ibin", "-o o.gt -o o.fbin", "-o o.fbin --max-distance 4",
                                   "-o o.ibin -o o.npy"};
    late_backend *late = strcmp(device, "cpu") == 0 ? install_late_backend(context) : NULL;
    rng r = {5};
    search_case p = make_case(&r, EVEN, GPC_L2, 20011, 30000, 3, 7);
    for (size_t i = 0; i < 2 * GPC_COUNT(outputs); i++) {
        const char *asked = outputs[i / 2];
        test_text names[2] = {0}, flags = {0};
        add_text(&names[0], "%.*s", (int)strcspn(asked + 3, " "), asked + 3);
        add_text(&names[1], "right.%s", names[0].text);
        add_text(&flags, "%s --device cpu", asked);
        context->always_cells = false;
        gpc_job *job = knn_job(&p, flags.text, NULL);
        cr_assert_eq(gpc_job_run(job), GPC_OK);
        test_text histogram = {0};
        add_text(&histogram, "%s", gpc_job_histogram(job));
        gpc_job_free(job);
        double mean = stat_of(succeed(knn_job(&p, flags.text, NULL)), "mean_distance");
        cr_assert_eq(rename(names[0].text, names[1].text), 0);

        context->always_cells = i % 2;
        add_text(&flags, " --device gpu --memory 7M --streams 2");
        if (late) late->narrowed = 0;
        double own_mean = stat_of(succeed(knn_job(&p, flags.text, NULL)), "mean_distance");
        cr_expect_float_eq(own_mean, mean, 1e-9);
        expect_same_files(names[0].text, names[1].text);
        if (late) cr_expect_eq(late->narrowed, strstr(asked, "npy") ? 0 : p.obs.rows * p.k, "%s", flags.text);
        job = knn_job(&p, flags.text, NULL);
        cr_assert_eq(gpc_job_run(job), GPC_OK);
        cr_expect_str_eq(gpc_job_histogram(job), histogram.text);
        gpc_job_free(job);
    }
    free_case(&p);
}
ON_BOTH_DEVICES(narrowed_results_are_those_of_the_cpu)

/* A kernel that stored into pageable memory would fault on a real card. */
Test(cpu, nothing_is_narrowed_into_memory_that_is_not_pinned) {
    late_backend *late = install_late_backend(context);
    late->cannot_pin = true;
    rng r = {6};
    search_case p = make_case(&r, EVEN, GPC_L2, 20011, 3000, 3, 7);
    succeed(knn_job(&p, "-o right.ibin --device cpu", NULL));
    succeed(knn_job(&p, "-o o.ibin --device gpu --memory 7M --streams 2", NULL));
    expect_same_files("o.ibin", "right.ibin");
    cr_expect_eq(late->narrowed, 0);
    free_case(&p);
}
