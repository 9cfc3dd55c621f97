/* gpucomp gen brownian: its physics, and the same bytes everywhere. */
#include "late_backend.h"
#include "support.h"

#include <stdlib.h>

TestSuite(brownian, .init = set_up, .fini = tear_down);

static double *paths_of(size_t values, const char *flags) {
    double *paths = must_allocate(values * sizeof *paths);
    gpc_job *job = new_job("gen brownian %s", flags);
    gpc_job_set_output_array(job, paths, values * sizeof *paths);
    succeed(job);
    if (!strstr(flags, "f64")) gpc_widen(paths, GPC_F32, GPC_F64, values);
    return paths;
}

/* The bounds in these tests are about five standard errors. */
Test(brownian, the_mean_squared_displacement_grows_with_the_steps) {
    enum { PARTICLES = 20000, KEPT = 5, COLUMNS = 3 };
    double *paths = paths_of((size_t)PARTICLES * KEPT * COLUMNS, "--rows 20000 --steps 103 --every 20 --sigma 0.5");
    for (size_t kept = 0; kept < KEPT; kept++) {
        double mean = 0;
        for (size_t i = 0; i < (size_t)PARTICLES * COLUMNS; i++)
            mean += pow(paths[(i / COLUMNS * KEPT + kept) * COLUMNS + i % COLUMNS], 2) / PARTICLES;
        cr_expect_lt(fabs(mean / (COLUMNS * 0.25 * 20 * (double)(kept + 1)) - 1), 0.03);
    }
    free(paths);
}

Test(brownian, steps_are_normal_and_unrelated) {
    enum { PARTICLES = 1000, STEPS = 1000, ALONG = 2 * STEPS, VALUES = PARTICLES * ALONG };
    for (int wide = 0; wide < 2; wide++) {
        double *x = paths_of(VALUES, wide ? "--rows 1000 --steps 1000 --dim 2 --dtype f64"
                                          : "--rows 1000 --steps 1000 --dim 2");
        for (size_t i = VALUES; i--;) x[i] -= i % ALONG >= 2 ? x[i - 2] : 0;
        double moments[5] = {0}, past_3 = 0, past_4 = 0, related[3] = {0}, error = 5 / sqrt(VALUES);
        const size_t lags[] = {1, 2, ALONG}; /* the next column, step and particle */
        for (size_t i = 0; i < VALUES; i++) {
            for (int power = 1; power < 5; power++) moments[power] += pow(x[i], power) / VALUES;
            for (size_t lag = 0; lag < 3; lag++) related[lag] += x[i] * x[(i + lags[lag]) % VALUES] / VALUES;
            past_3 += fabs(x[i]) > 3;
            past_4 += fabs(x[i]) > 4;
        }
        cr_expect(fabs(moments[1]) < error && fabs(moments[2] - 1) < error * sqrt(2) &&
                  fabs(moments[3]) < error * sqrt(15) && fabs(moments[4] - 3) < error * sqrt(96));
        cr_expect(fabs(past_3 - 5400) < 370 && fabs(past_4 - 126.7) < 57, "%g, %g", past_3, past_4);
        for (size_t lag = 0; lag < 3; lag++) cr_expect_lt(fabs(related[lag]), error);
        free(x);
    }
}

Test(brownian, a_closed_box_fills_evenly_whatever_the_step) {
    const char *const boxes[] = {"--boundary reflect", "--boundary periodic", "--boundary reflect --sigma 1e4",
                                 "--boundary periodic --sigma 37"};
    for (size_t i = 0; i < GPC_COUNT(boxes); i++) {
        test_text flags = {"--rows 20000 --dim 2 --steps 100 --every 100 --box 8 --dtype f64 "};
        add_text(&flags, "%s", boxes[i]);
        double *x = paths_of(40000, flags.text), counts[9] = {0};
        for (size_t j = 0; j < 40000; j++) counts[fabs(x[j]) <= 4 ? gpc_min((uint64_t)(x[j] + 4), 7) : 8]++;
        for (size_t bin = 0; bin < 9; bin++)
            cr_expect(bin < 8 ? fabs(counts[bin] - 5000) < 330 : counts[bin] == 0, "%s", boxes[i]);
        free(x);
    }
}

/* The free path has the same steps, so plain loops can make the walled ones from it. */
Test(brownian, walls_act_on_each_step_as_stated) {
    enum { PARTICLES = 200, STEPS = 30, VALUES = PARTICLES * STEPS * 2 };
    const char *const walls[] = {"reflect", "periodic", "absorb"};
    double *open = paths_of(VALUES, "--rows 200 --steps 30 --dim 2 --dtype f64 --sigma 3");
    for (size_t wall = 0; wall < 3; wall++) {
        test_text flags = {"--rows 200 --steps 30 --dim 2 --dtype f64 --sigma 3 "};
        double half = wall == 2 ? 12 : 1, x[2] = {0}, worst = 0;
        add_text(&flags, "--boundary %s --box %g", walls[wall], 2 * half);
        double *walled = paths_of(VALUES, flags.text);
        for (size_t row = 0; row < VALUES / 2; row++) {
            if (row % STEPS == 0) x[0] = x[1] = 0;
            bool absorbed = wall == 2 && (fabs(x[0]) == half || fabs(x[1]) == half);
            for (size_t c = 0; c < 2; c++) {
                if (!absorbed) x[c] += open[2 * row + c] - (row % STEPS ? open[2 * row + c - 2] : 0);
                while (fabs(x[c]) > half)
                    x[c] = wall == 0 ? copysign(2 * half, x[c]) - x[c]
                                     : (wall == 1 ? x[c] - copysign(2 * half, x[c]) : copysign(half, x[c]));
                worst = gpc_greater(fabs(x[c] - walled[2 * row + c]), worst);
            }
        }
        cr_expect_lt(worst, 1e-11, "%s", walls[wall]);
        free(walled);
    }
    free(open);
}

Test(brownian, particles_start_from_a_file) {
    save_text("s.csv", "name,x,y\na,1,-2\nb,5,0.5\n");
    succeed(new_job("gen brownian --start s.csv --columns x,y --steps 2 --sigma 0 -o o.csv"));
    expect_text("o.csv", "1,-2\n1,-2\n5,0.5\n5,0.5\n");
    succeed(new_job(
        "gen brownian --start s.csv --columns x,y --steps 999 --every 999 --boundary absorb --box 10 -o o.csv"));
    char *text = load("o.csv", NULL);
    cr_expect_not_null(strstr(text, "\n5,0.5\n"), "one that starts at the wall stays there");
    free(text);
    refuse(new_job("gen brownian --start s.csv --columns x,y --steps 2 --boundary reflect --box 9"),
           "row 1: 5 is outside the box");
    refuse(new_job("gen brownian --start s.csv --columns x,y --steps 2 --rows 3"), "a row for each particle");
    refuse(new_job("gen brownian --rows 1"), "needs --steps");
    refuse(new_job("gen brownian --rows 1 --steps 2 --every 3"), "nothing would be kept");
    refuse(new_job("gen brownian --rows 1 --steps 2 --boundary absorb"), "needs the box's side");
    refuse(new_job("gen brownian --rows 1 --steps 2 --box 3"), "--box needs --boundary");
    refuse(new_job("gen brownian --rows 2^40 --steps 2^40 -o o.npy"), "past the limit");
    refuse(new_job("gen normal --rows 1 --steps 2"), "only for brownian");
}

/* With little memory, the long paths are cut in time as well. */
static void every_device_and_tiling_gives_the_same_paths(const char *device) {
    const char *const kinds[] = {
        "--rows 3001 --steps 37 --every 3", "--rows 5 --steps 40001 --dim 2 --boundary reflect --box 3",
        "--rows 4 --steps 90000 --every 7 --dtype f64 --boundary absorb --box 500",
        "--start s.npy --steps 50 --every 2 --boundary absorb --box 12",
        "--rows 2 --dim 1 --steps 3e6 --every 1100001 --boundary periodic --box 0.1 --seed 2^63"};
    gpc_context *tested = context, *plain = gpc_context_new();
    plain->kernels = gpc_cpu_kernels_at(0);
    if (strcmp(device, "cpu") == 0) install_late_backend(context);
    succeed(new_job("gen uniform --rows 999 --dim 5 --dtype f16 -o s.npy"));
    for (size_t i = 0; i < GPC_COUNT(kinds); i++) {
        context = plain;
        succeed(new_job("gen brownian %s --device cpu -o a.npy", kinds[i]));
        context = tested;
        for (int small = 0; small < 2; small++) {
            succeed(new_job("gen brownian %s --device gpu %s -o b.npy", kinds[i], small ? "--device-memory 200K" : ""));
            expect_same_files("a.npy", "b.npy");
        }
    }
    gpc_context_free(plain);
}
ON_BOTH_DEVICES(every_device_and_tiling_gives_the_same_paths)
