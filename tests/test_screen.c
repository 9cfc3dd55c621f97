/* Attacks on the screen's bound. Each must leave the result exact, and must break it once the slack is gone. */
#include "samples.h"

#include "core/shuffle.h"
#include "cpu/kernels.h"

#include <stdio.h>
#include <stdlib.h>

enum { OBS_ROWS = 40, REF_ROWS = 3000 };

typedef enum attack {
    LARGE_OFFSET,
    NEAR_DUPLICATES,
    EXACT_TIES,
    SCALES_FAR_APART,
    HUGE_LATE_ROW,
    SORTED_WORST_FIRST,
    ATTACK_COUNT
} attack;

/* Rows come in families of 25, whose members differ by less than float32 resolves, or by about a step of int8, so that
 * the k-th neighbour always has rivals within the rounding error. */
static double attack_value(rng *r, attack kind, bool is_ref, uint32_t row, uint32_t column) {
    enum { FAMILY = 25 };
    rng family = {(is_ref ? row % (REF_ROWS / FAMILY) : row) * 100003ULL + column};
    double base = 2 * uniform(&family) - 1,
           value = base + (uniform(r) - 0.5) * (context->int8_use == GPC_INT8_ALWAYS ? 1e-2 : 1e-8);
    switch (kind) {
    case LARGE_OFFSET: return value + 1e4;
    case EXACT_TIES: return is_ref ? base + gpc_scramble(row / 600 * 1000 + column) * 1e-18 : value; /* five of each */
    case SCALES_FAR_APART: return value * pow(10, (int)(column % 13) - 6) * (row % 4 ? 1 : 1e-7);
    case HUGE_LATE_ROW: return row == (is_ref ? REF_ROWS - 7 : 3) ? value * 1e25 : value;
    case SORTED_WORST_FIRST: { /* far rows lie between, or the CPU would give the screen up */
        uint32_t families_left = row % 4 ? (REF_ROWS - 1 - row) / FAMILY / 3 : 50 + row % 50;
        double goal = 1 + column % 3, way = gpc_scramble(column) % 100 / 50.0 - 1.5;
        return is_ref ? goal + way * (families_left + 1) / 7 + (value - base) : goal - way * 3 + value * 3;
    }
    default: return value;
    }
}

static search_case make_attack(attack kind, gpc_metric metric, uint32_t columns) {
    rng r = {kind};
    search_case p = {{NULL, GPC_F64, OBS_ROWS, columns}, {NULL, GPC_F64, REF_ROWS, columns}, {metric}, 10};
    for (array *side = &p.obs; side; side = side == &p.obs ? &p.ref : NULL) {
        double *values = side->values = must_allocate(sizeof(double) * side->rows * columns);
        for (uint32_t i = 0; i < side->rows * columns; i++)
            values[i] = attack_value(&r, kind, side == &p.ref, i / columns, i % columns);
    }
    return p;
}

/* On a GPU, the screen's own check may catch the fault and mend it. */
static bool goes_wrong(const search_case *p, const char *flags, const gpc_neighbour *wanted) {
    gpc_neighbour *found = must_allocate(sizeof *found * p->obs.rows * p->k);
    context->without_slack = true;
    bool caught = strstr(succeed(knn_job(p, flags, found))->notes.text, "tensor cores");
    context->without_slack = false;
    bool differs = first_difference(p, found, wanted) < (size_t)p->obs.rows * p->k;
    free(found);
    return caught || differs;
}

static void run_attacks_in(const char *device, gpc_int8_use use) {
    context->int8_use = use;
    const gpc_metric metrics[] = {GPC_L2, GPC_COSINE, GPC_IP};
    char flags[128];
    for (attack kind = 0; kind < ATTACK_COUNT; kind++) {
        int broken = 0;
        for (size_t m = 0; m < GPC_COUNT(metrics); m++) {
            search_case p = make_attack(kind, metrics[m], 24 + 50 * ((kind + m) % 3));
            gpc_neighbour *wanted = solve_by_reference(&p);
            snprintf(flags, sizeof flags, "--method screen --ref-tile %d --device %s", kind % 2 ? REF_ROWS : 1100,
                     device);
            expect_result(&p, flags, wanted);
            broken += goes_wrong(&p, flags, wanted);
            free(wanted);
            free_case(&p);
        }
        cr_expect_gt(broken, 0, "attack %d does not need the slack on %s, with int8 use %d", kind, device, use);
    }
}

static void run_attacks(const char *device) {
    run_attacks_in(device, GPC_INT8_NEVER);
    run_attacks_in(device, GPC_INT8_ALWAYS);
}

Test(cpu, the_bound_holds_and_is_needed) {
    for (size_t i = 0; use_instruction_set(i); i++) run_attacks("cpu");
}

Test(gpu, the_bound_holds_and_is_needed) {
    run_attacks("gpu");
    run_attacks("gpu --portable-kernels");
}

Test(gpu, a_breach_of_the_bound_is_reported_and_mended) {
    search_case p = make_attack(NEAR_DUPLICATES, GPC_L2, 64);
    gpc_neighbour *wanted = solve_by_reference(&p), found[OBS_ROWS * 10];
    context->without_slack = true;
    cr_expect_not_null(
        strstr(succeed(knn_job(&p, "--device gpu --method screen", found))->notes.text, "scan took over"));
    cr_expect_eq(first_difference(&p, found, wanted), GPC_COUNT(found));
    free(wanted);
    free_case(&p);
}

/* Each count takes another path through the kernels. A screen that let everything through would be exact too. */
static void any_column_count_is_screened(const char *device) {
    const uint32_t counts[] = {5, 16, 17, 48, 64, 100, 128, 129, 256, 257, 768, 16384};
    rng r = {1};
    for (size_t i = 0; i < GPC_COUNT(counts); i++) {
        bool wide = counts[i] > 1000;
        search_case p =
            make_case(&r, EVEN, (gpc_metric)(i % GPC_HAVERSINE), wide ? 3 : 200, wide ? 700 : 5000, counts[i], 3);
        gpc_neighbour *wanted = solve(&p, "--device cpu --method scan");
        char flags[128];
        for (int portable = 0; portable <= (strcmp(device, "gpu") == 0); portable++) {
            snprintf(flags, sizeof flags, "--method screen --device %s --portable-kernels=%s", device,
                     portable ? "yes" : "no");
            context->int8_use = GPC_INT8_NEVER;
            expect_result(&p, flags, wanted);
            double pairs = stat_of(succeed(knn_job(&p, flags, wanted)), "exact_pairs");
            cr_expect_lt(pairs, p.obs.rows * (wide ? 200 : 120), "%u columns, %s: %g keys", counts[i], flags, pairs);
            context->int8_use = GPC_INT8_ALWAYS;
            expect_result(&p, flags, wanted);
            pairs = stat_of(succeed(knn_job(&p, flags, wanted)), "exact_pairs");
            /* Among random rows, the gaps between keys shrink with more columns, and int8's error does not. */
            if (!wide)
                cr_expect_lt(pairs, p.obs.rows * 400, "%u columns in int8, %s: %g keys", counts[i], flags, pairs);
        }
        free(wanted);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(any_column_count_is_screened)

/* Some rows of each block lie in a cluster that overflows their candidates, and go to scan. */
Test(gpu, hard_rows_among_easy_ones) {
    enum { COLUMNS = 40 };
    rng r = {2};
    for (int self = 0; self < 2; self++) {
        search_case p = make_case(&r, EVEN, self ? GPC_L2 : GPC_COSINE, 90, 30000, COLUMNS, 20);
        float(*obs)[COLUMNS] = p.obs.values, (*ref)[COLUMNS] = p.ref.values;
        p.self = self;
        for (size_t row = 1; row < p.ref.rows; row += 5)
            for (size_t c = 0; c < COLUMNS; c++) ref[row][c] = ref[0][c] + (float)(uniform(&r) * 1e-3);
        for (size_t row = 0; row < p.obs.rows; row += 7) memcpy(obs[row], ref[1 + 5 * row], sizeof *obs);
        gpc_neighbour *wanted = solve(&p, "--device gpu --method scan");
        expect_result(&p, "--device gpu --method screen", wanted);
        expect_result(&p, "--device gpu --method screen --obs-tile 20000 --ref-tile 17000", wanted);
        free(wanted);
        free_case(&p);
    }
}

/* Enough rows for int8 to be tried: on data that suits it, with heavy columns, and with many copies of one row. Lists
 * are short and long, and the last trials search REF for itself. */
static void int8_is_exact_where_it_is_chosen(const char *device) {
    enum { COLUMNS = 40 };
    bool on_gpu = strcmp(device, "gpu") == 0;
    rng r = {4};
    for (uint32_t trial = 0; trial < 12; trial++) {
        search_case p =
            make_case(&r, EVEN, (gpc_metric[]){GPC_L2, GPC_COSINE, GPC_L2, GPC_IP}[trial % 4], on_gpu ? 2100 : 200,
                      on_gpu ? 33000 + 257 * trial : 4500, COLUMNS, trial % 5 == 4 ? 200 : 10);
        float(*obs)[COLUMNS] = p.obs.values, (*ref)[COLUMNS] = p.ref.values;
        p.self = trial >= 7;
        for (size_t row = 0; row < p.ref.rows && trial % 3 == 1; row++) ref[row][0] *= 300;
        for (size_t row = 0; row < p.obs.rows && trial % 3 == 1; row++) obs[row][0] *= 300;
        for (size_t row = 3; row < p.ref.rows && trial % 3 == 2; row += 7) memcpy(ref[row], obs[0], sizeof *obs);
        if (trial == 3 || trial == 6) add_groups(&r, &p, GPC_DIFFERENT_GROUP, 4);
        if (trial == 6) add_tags(&r, &p);
        char flags[128];
        snprintf(flags, sizeof flags, "--device %s --method scan", device);
        gpc_neighbour *wanted = solve(&p, flags);
        for (int way = 0; way < 2 + on_gpu; way++) {
            context->int8_use = way ? GPC_INT8_ALWAYS : GPC_INT8_WHERE_IT_PAYS;
            snprintf(flags, sizeof flags, "--device %s --method screen %s", device,
                     way == 2 ? "--portable-kernels" : "");
            expect_result(&p, flags, wanted);
        }
        free(wanted);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(int8_is_exact_where_it_is_chosen)

/* A large first column makes int8 coarse, so a row has from tens to hundreds of candidates. The keys of its best ones
 * then rule out others, even where a filter refuses some of the best, or an earlier tile has filled the list. */
Test(gpu, keys_of_the_best_rule_out_no_neighbour) {
    enum { COLUMNS = 200 };
    rng r = {8};
    context->int8_use = GPC_INT8_ALWAYS;
    for (uint32_t trial = 0; trial < 12; trial++) {
        search_case p = make_case(&r, EVEN, (gpc_metric[]){GPC_L2, GPC_COSINE, GPC_IP}[trial % 3], 600, 3000, COLUMNS,
                                  trial % 2 ? 3 : 12);
        float(*obs)[COLUMNS] = p.obs.values, (*ref)[COLUMNS] = p.ref.values, factor = (float)(4 + trial);
        for (size_t row = 0; row < p.ref.rows; row++) ref[row][0] *= factor;
        for (size_t row = 0; row < p.obs.rows; row++) obs[row][0] *= factor;
        p.self = trial % 4 == 1;
        if (trial % 4 == 2) add_groups(&r, &p, GPC_DIFFERENT_GROUP, 2);
        if (trial % 4 == 3) add_tags(&r, &p);
        gpc_neighbour *wanted = solve_by_reference(&p);
        expect_result(&p, "--device gpu --method screen", wanted);
        expect_result(&p, "--device gpu --method screen --ref-tile 1700", wanted);
        free(wanted);
        free_case(&p);
    }
}

/* The nearest rows of all queries are the first that the shuffled order meets, so the guesses from those are
 * too bold. */
Test(gpu, a_wrong_guess_is_noticed) {
    enum { COLUMNS = 40, NEAR = 60 };
    rng r = {5};
    search_case p = make_case(&r, EVEN, GPC_L2, 50, 20000, COLUMNS, 100);
    float(*obs)[COLUMNS] = p.obs.values, (*ref)[COLUMNS] = p.ref.values;
    for (size_t c = 0; c < COLUMNS; c++) {
        for (size_t row = 0; row < p.obs.rows; row++) obs[row][c] /= 10;
        for (uint32_t place = 0; place < NEAR; place++)
            ref[gpc_shuffled_row(place, gpc_shuffle_step(p.ref.rows), p.ref.rows)][c] /= 10;
    }
    gpc_neighbour *wanted = solve_by_reference(&p);
    context->int8_use = GPC_INT8_ALWAYS;
    expect_result(&p, "--device gpu --method screen", wanted);
    free(wanted);
    free_case(&p);
}

Test(gpu, thousands_of_copies_need_few_keys) {
    rng r = {6};
    search_case p = make_case(&r, IDENTICAL, GPC_COSINE, 50, 20000, 40, 10);
    context->int8_use = GPC_INT8_ALWAYS;
    gpc_neighbour *wanted = solve_by_reference(&p);
    expect_result(&p, "--device gpu --method screen", wanted);
    cr_expect_leq(stat_of(succeed(knn_job(&p, "--device gpu --method screen", wanted)), "exact_pairs"), 50 * 32);
    free(wanted);
    free_case(&p);
}

/* Every threshold that rows of 24 bits can have, and those just beside it, against every pair of counts. */
Test(cpu, the_test_of_bits_is_exact) {
    enum { BITS = 24 };
    for (uint32_t i = 0; i < 2 * 3 * (BITS + 2) * BITS; i++) {
        gpc_problem problem = {.metric = {i % 2 ? GPC_JACCARD : GPC_HAMMING}, .columns = BITS / 8};
        uint32_t over = i / 6 % (BITS + 2), under = 1 + i / 6 / (BITS + 2);
        double exact = over > BITS ? INFINITY : (double)over / under;
        double threshold = nextafter(exact, (double[]){0, exact, INFINITY}[i / 2 % 3]);
        for (uint32_t a = 0; a <= BITS; a++) {
            gpc_bit_test test = gpc_bit_test_for(&problem, a, threshold);
            for (uint32_t b = 0; b <= BITS; b++) {
                for (uint32_t both = a + b > BITS ? a + b - BITS : 0; both <= gpc_min(a, b); both++) {
                    double key = gpc_key_of_counts(problem.metric.id, gpc_bit_counts_of(a, b, both));
                    int32_t score = gpc_bit_score(test, both, b);
                    if ((score >= test.with_ties) != (key <= threshold) ||
                        (score >= test.without_ties) != (key < threshold) || gpc_bits_in_both(test, score, b) != both)
                        cr_assert_fail("threshold %a: %u and %u bits, %u in both", threshold, a, b, both);
                }
            }
        }
    }
}

/* The largest values are among them, which would saturate a sum of 16 bits if one side had an offset. */
Test(cpu, every_int8_kernel_matches_plain_sums) {
    enum { LENGTH = 9, VALUES = 4 * LENGTH };
    _Alignas(64) uint32_t strip[LENGTH + 1][GPC_STRIP_ROWS] = {0}, panel[LENGTH + 1][GPC_PANEL_ROWS];
    int32_t scores[GPC_STRIP_ROWS][GPC_PANEL_ROWS], limits[GPC_STRIP_ROWS];
    const int8_t values[] = {-127, 127, 127, -127, 0, 1, -1, 50, -99};
    rng r = {7};
    for (size_t i = 0; i < sizeof panel; i++) ((int8_t *)panel)[i] = values[between(&r, 0, GPC_COUNT(values) - 1)];
    for (size_t ref = 0; ref < GPC_PANEL_ROWS; ref++) panel[0][ref] = between(&r, 0, 20000) - 10000;
    for (size_t row = 0; row < GPC_STRIP_ROWS; row++) {
        memcpy(scores[row], panel[0], sizeof *scores);
        for (size_t c = 0; c < VALUES; c++) {
            int8_t own = ((int8_t *)&strip[1 + c / 4][row])[c % 4] = values[between(&r, 0, GPC_COUNT(values) - 1)];
            strip[0][row] += (uint32_t)own;
            for (size_t ref = 0; ref < GPC_PANEL_ROWS; ref++)
                scores[row][ref] += own * ((int8_t *)&panel[1 + c / 4][ref])[c % 4];
        }
    }
    for (size_t isa = 0; gpc_cpu_kernels_at(isa); isa++) {
        for (int32_t trial = 0; trial < 2 * GPC_PANEL_ROWS; trial++) {
            uint32_t marks[GPC_STRIP_ROWS];
            for (size_t row = 0; row < GPC_STRIP_ROWS; row++) limits[row] = scores[row][trial / 2] + trial % 2;
            gpc_cpu_kernels_at(isa)->integers->screen(*strip, GPC_STRIP_ROWS, *panel, LENGTH, limits, marks);
            for (size_t row = 0; row < GPC_STRIP_ROWS; row++)
                for (size_t ref = 0; ref < GPC_PANEL_ROWS; ref++)
                    if ((marks[row] >> ref & 1) != (scores[row][ref] >= limits[row]))
                        cr_assert_fail("set %zu, row %zu", isa, row);
        }
    }
}

/* Small integers add exactly in any order. */
Test(cpu, every_screen_kernel_matches_plain_sums) {
    enum { ROWS = 2 * GPC_STRIP_ROWS, MOST = 21 };
    _Alignas(64) float strips[ROWS * MOST], panel[(MOST + 1) * GPC_PANEL_ROWS], limits[ROWS];
    rng r = {3};
    for (size_t i = 0; i < GPC_COUNT(strips); i++) strips[i] = (float)between(&r, 0, 4) - 2;
    for (size_t i = 0; i < GPC_COUNT(panel); i++) panel[i] = (float)between(&r, 0, 4) - 2;
    for (size_t i = 0; i < ROWS; i++) limits[i] = (float)between(&r, 0, 6) - 3;
    for (size_t isa = 0; gpc_cpu_kernels_at(isa); isa++) {
        for (uint32_t columns = 1; columns <= MOST; columns++) {
            uint32_t marks[ROWS], rows = ROWS - columns;
            gpc_cpu_kernels_at(isa)->screen(strips, rows, panel, columns, limits, marks);
            for (size_t i = 0; i < (size_t)rows * GPC_PANEL_ROWS; i++) {
                size_t row = i / GPC_PANEL_ROWS, ref = i % GPC_PANEL_ROWS, inner = row % GPC_STRIP_ROWS;
                float score = panel[ref];
                for (size_t c = 0; c < columns; c++)
                    score += strips[(row - inner) * columns + c * GPC_STRIP_ROWS + inner] *
                             panel[(c + 1) * GPC_PANEL_ROWS + ref];
                if ((marks[row] >> ref & 1) != (score >= limits[row]))
                    cr_assert_fail("set %zu, %u columns, row %zu", isa, columns, row);
            }
        }
    }
}
