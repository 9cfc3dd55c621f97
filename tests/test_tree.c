/* The tree: its float32 bound, and each of the GPU's stages. */
#include "samples.h"

#include "core/tree_bound.h"

#include <stdio.h>
#include <stdlib.h>

static const gpc_metric norms[] = {GPC_L2, GPC_L1, GPC_CHEBYSHEV};
static const gpc_periods open_space;

typedef struct bound_breaches {
    int of_square, of_key, of_box;
} bound_breaches;

/* The float32 arithmetic that the bound is proved for. */
static float add_gap(gpc_metric metric, float total, float gap) {
    if (metric == GPC_L2) return fmaf(gap, gap, total);
    return metric == GPC_L1 ? total + fabsf(gap) : fmaxf(total, fabsf(gap));
}

static float square_of(gpc_metric metric, float total) {
    return metric == GPC_L2 ? total : (total * GPC_NORM_FACTOR) * (total * GPC_NORM_FACTOR);
}

/* Counts the random pairs for which the bound fails. The origin is between 2^-30 and 2^30 times as far off as the two
 * points are from each other, and that distance is anywhere from under float32's range to over it. */
static bound_breaches try_bound(gpc_metric metric, gpc_tree_slack slack) {
    bound_breaches breaches = {0};
    rng r = {1};
    for (int trial = 0; trial < 200000; trial++) {
        uint32_t columns = between(&r, 1, GPC_TREE_MAX_COLUMNS);
        double scale = ldexp(1, (int)between(&r, 0, 2 * GPC_MAX_SCALE_EXPONENT) - GPC_MAX_SCALE_EXPONENT);
        double apart = ldexp(1, (int)between(&r, 0, 170) - 100) / scale,
               off = ldexp(apart, (int)between(&r, 0, 60) - 30);
        double obs[GPC_TREE_MAX_COLUMNS], ref[GPC_TREE_MAX_COLUMNS];
        float square = 0, box_square = 0, length = 0;
        for (uint32_t c = 0; c < columns; c++) {
            double origin = off * uniform(&r);
            obs[c] = origin + off * (uniform(&r) - 0.5);
            ref[c] = obs[c] + apart * (uniform(&r) - 0.5);
            float a = gpc_offset(obs[c], scale, origin * scale), b = gpc_offset(ref[c], scale, origin * scale);
            float high = gpc_offset(ref[c] + apart * between(&r, 0, 1), scale, origin * scale);
            float gap = fmaxf(fmaxf(b - a, a - high), 0);
            square = add_gap(metric, square, a - b);
            box_square = add_gap(metric, box_square, gap);
            length = add_gap(metric, length, a);
        }
        square = square_of(metric, square);
        box_square = square_of(metric, box_square);
        length = square_of(metric, length);
        float key = gpc_scaled_key(gpc_metric_key_kind(metric), gpc_key(metric, &open_space, obs, ref, columns), scale);
        float offset_slack = gpc_offset_slack(slack, length), limit = gpc_square_limit(slack, key, offset_slack);
        breaches.of_square += !(square < limit);
        breaches.of_box += !(box_square < limit);
        breaches.of_key += !(key <= gpc_tree_key_limit(slack, square, offset_slack));
    }
    return breaches;
}

Test(tree_bound, holds_at_every_scale) {
    for (size_t n = 0; n < GPC_COUNT(norms); n++) {
        bound_breaches breaches = try_bound(norms[n], gpc_tree_slack_of(gpc_metric_key_kind(norms[n]), false));
        cr_expect(!breaches.of_square && !breaches.of_key && !breaches.of_box, "%s: %d, %d and %d breaches",
                  gpc_metric_names[norms[n]], breaches.of_square, breaches.of_key, breaches.of_box);
    }
}

Test(tree_bound, needs_each_term_of_its_slack) {
    for (size_t n = 0; n < GPC_COUNT(norms); n++) {
        gpc_tree_slack proven = gpc_tree_slack_of(gpc_metric_key_kind(norms[n]), false);
        gpc_tree_slack lacking[] = {proven, proven, proven};
        lacking[0].factor = 1;
        lacking[1].of_offset = 0;
        lacking[2].floor = 0;
        for (size_t i = 0; i < GPC_COUNT(lacking); i++) {
            bound_breaches breaches = try_bound(norms[n], lacking[i]);
            cr_expect(breaches.of_square > 0 && breaches.of_key > 0, "%s, term %zu", gpc_metric_names[norms[n]], i);
        }
    }
}

/* Opposite points, and others near them, in every number of columns. */
Test(tree_bound, the_bound_by_the_antipode_holds_and_needs_its_slack) {
    rng r = {2};
    int breaches = 0, breaches_without_slack = 0;
    for (int trial = 0; trial < 50000; trial++) {
        gpc_metric_params metric = {trial % 2 ? GPC_HAVERSINE : GPC_COSINE};
        uint32_t columns = trial % 2 ? 2 : between(&r, 1, GPC_TREE_MAX_COLUMNS), width = trial % 2 ? 3 : columns;
        double rows[2][GPC_TREE_MAX_COLUMNS], points[2][GPC_TREE_MAX_COLUMNS],
            apart = ldexp(1, -(int)between(&r, 0, 50));
        for (uint32_t c = 0; c < columns; c++) {
            rows[0][c] = 170 * (uniform(&r) - 0.5);
            rows[1][c] = (trial % 2 && c ? rows[0][c] + 180 : -rows[0][c]) + apart * uniform(&r);
        }
        for (int side = 0; side < 2; side++) gpc_row_to_point(metric, rows[side], GPC_F64, columns, points[side]);
        double key = gpc_key(metric.id, &open_space, points[0], points[1], width);
        for (uint32_t c = 0; c < width; c++) points[1][c] = -points[1][c];
        double square_of_sum = gpc_key(GPC_L2, &open_space, points[0], points[1], width);
        breaches += gpc_key_by_antipode(square_of_sum) > key;
        breaches_without_slack += 4 - square_of_sum > key;
    }
    cr_expect(breaches == 0 && breaches_without_slack > 0, "%d and %d", breaches, breaches_without_slack);
}

static void expect_reference(search_case p, const char *device, const char *more_flags) {
    char flags[128];
    gpc_neighbour *wanted = solve_by_reference(&p);
    for (int tiles = 1; tiles <= 3; tiles += 2) {
        snprintf(flags, sizeof flags, "--device %s --method tree --ref-tile %u %s", device, p.ref.rows / tiles + 1,
                 more_flags);
        expect_result(&p, flags, wanted);
    }
    free(wanted);
    free_case(&p);
}

/* Each width, since the key's eight sums and the offsets' groups of four end differently for each. */
static void trees_of_wide_points(const char *device) {
    rng r = {12};
    for (uint32_t columns = GPC_NARROW_COLUMNS + 1; columns <= GPC_TREE_MAX_COLUMNS; columns++)
        expect_reference(make_case(&r, columns % FLAVOUR_COUNT, columns % 3 ? GPC_L2 : GPC_COSINE, 20, 1500, columns,
                                   1 + columns % 2 * 6),
                         device, "");
}
ON_BOTH_DEVICES(trees_of_wide_points)

/* The lengths on both sides of each shortlist's, on every kind of data, with enough rows for packets. */
Test(gpu, packets_of_every_length) {
    const uint32_t ks[] = {1, 2, 4, 5, 10, 11, 16, 17, 32, 33, 64};
    rng r = {13};
    for (uint32_t i = 0; i < 8 * GPC_COUNT(ks); i++) {
        search_case p = make_case(&r, i % FLAVOUR_COUNT, GPC_L2, 1100, 2500, 1 + i % 8, ks[i % GPC_COUNT(ks)]);
        p.self = i % 7 == 0;
        expect_reference(p, "gpu", "");
    }
}

/* Groups of rows that are about as far apart as float32's steps at their distance from any origin. */
static array tight_groups(uint64_t seed, uint32_t rows, uint32_t columns) {
    enum { GROUPS = 150 };
    rng r = {seed};
    double *values = must_allocate(sizeof *values * rows * columns);
    for (uint32_t row = 0; row < rows; row++) {
        rng centre = {1 + row % GROUPS};
        for (uint32_t c = 0; c < columns; c++) values[row * columns + c] = uniform(&centre) + 1e-7 * uniform(&r);
    }
    return (array){values, GPC_F64, rows, columns};
}

/* In turn: shortlists of one and of more, exact packets, and single rows. */
Test(gpu, each_stage_of_the_tree_needs_the_slack) {
    const struct {
        uint32_t columns, k;
        const char *flags;
    } stages[] = {{3, 1, ""}, {3, 4, ""}, {3, 4, "--ref-tile 4"}, {9, 1, ""}};
    for (size_t i = 0; i < GPC_COUNT(stages); i++) {
        search_case p = {tight_groups(1001, 600, stages[i].columns),
                         tight_groups(1002, 1200, stages[i].columns),
                         {GPC_L2},
                         stages[i].k};
        size_t cells = (size_t)p.obs.rows * p.k;
        char flags[64];
        snprintf(flags, sizeof flags, "--device gpu --method tree %s", stages[i].flags);
        gpc_neighbour *wanted = solve_by_reference(&p);
        expect_result(&p, flags, wanted);
        context->without_slack = true;
        gpc_neighbour *found = solve(&p, flags);
        context->without_slack = false;
        cr_expect_lt(first_difference(&p, found, wanted), cells, "stage %zu", i);
        free(found);
        free(wanted);
        free_case(&p);
    }
}

/* No box can be pruned at the centre of a shell, so these walks last for several time slices. */
Test(gpu, long_walks_are_suspended_and_lose_nothing) {
    const char *const questions[] = {"knn centre.bin shell.bin -k 3", "knn centre.bin shell.bin -k 600",
                                     "radius centre.bin shell.bin -r 0.9999995 --count",
                                     "radius centre.bin shell.bin -r 0.9999995"};
    enum { ROWS = 12 << 20, CENTRES = 3 };
    rng r = {14};
    float(*shell)[3] = must_allocate(ROWS * sizeof *shell), centres[CENTRES][3] = {{0}, {6e-7F}, {0, 0, -7e-7F}};
    for (size_t row = 0; row < ROWS; row++) {
        double z = 2 * uniform(&r) - 1, angle = 2 * GPC_PI * uniform(&r), ring = sqrt(1 - z * z);
        memcpy(shell[row], (float[]){(float)(ring * cos(angle)), (float)(ring * sin(angle)), (float)z}, sizeof *shell);
    }
    save("shell.bin", shell, ROWS * sizeof *shell);
    save("centre.bin", centres, sizeof centres);
    free(shell);
    for (size_t i = 0; i < GPC_COUNT(questions); i++) {
        succeed(new_job("%s --dim 3 --dtype f32 --device cpu --method scan -o right.npy", questions[i]));
        succeed(new_job("%s --dim 3 --dtype f32 --device gpu --method tree -o o.npy", questions[i]));
        expect_same_files("right.npy", "o.npy");
    }
}

/* So many rows outside REF get an order of their own. Some lie at the town's antipode. */
Test(gpu, the_globe_against_one_town) {
    enum { ROWS = 1100000, TOWN_ROWS = 60000 };
    rng r = {16};
    for (uint32_t k = 1; k <= 5; k += 4) {
        search_case p = make_case(&r, EVEN, GPC_HAVERSINE, ROWS, TOWN_ROWS, 2, k);
        float(*obs)[2] = p.obs.values, (*town)[2] = p.ref.values;
        for (size_t i = 0; i < 2 * (size_t)TOWN_ROWS; i++) town[i / 2][i % 2] = (float)(48 + 0.2 * uniform(&r));
        for (size_t row = 0; row < 100; row++)
            memcpy(obs[row], (float[]){-town[row][0], town[row][1] - 180}, sizeof *obs);
        gpc_neighbour *wanted = solve(&p, "--device gpu --method scan");
        expect_result(&p, "--device gpu --method tree", wanted);
        free(wanted);
        free_case(&p);
    }
}

/* Enough rows and levels for packed planes. On a grid, their rounded values tie with many points'. */
Test(gpu, the_deepest_trees_match_the_cpu) {
    const flavour kinds[] = {EVEN, GRID, OFFSET};
    rng r = {17};
    for (size_t i = 0; i < GPC_COUNT(kinds); i++) {
        search_case p = make_case(&r, kinds[i], GPC_L2, 1 << 20, 7 << 19, 3, 1 + 2 * (uint32_t)i);
        gpc_neighbour *wanted = solve(&p, "--device cpu --method tree");
        expect_result(&p, "--device gpu --method tree", wanted);
        free(wanted);
        free_case(&p);
    }
}

static void copies_in_ref_cost_few_keys(const char *device) {
    char flags[64];
    snprintf(flags, sizeof flags, "--device %s --method tree -o o.npy", device);
    rng r = {15};
    for (uint32_t k = 1; k < 100; k *= 9) {
        search_case p = make_case(&r, EVEN, GPC_L2, 4000, 30000, 3, k);
        float(*rows)[3] = p.ref.values;
        for (size_t row = 7; row < p.ref.rows; row++) memcpy(rows[row], rows[between(&r, 0, 6)], sizeof *rows);
        cr_expect_lt(stat_of(succeed(knn_job(&p, flags, NULL)), "\"exact_pairs"), p.obs.rows * (200.0 + 10 * k));
        free_case(&p);
    }
}
ON_BOTH_DEVICES(copies_in_ref_cost_few_keys)
