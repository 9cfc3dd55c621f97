/* Spatial cells at sizes where they have many runs, rounds and waves. They must give the bytes of a search in one tile,
 * which test_search.c and test_radius.c compare with the reference. */
#include "cpu/sort_keys.h"
#include "late_backend.h"
#include "plan/cell_spaces.h"
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

TestSuite(cells, .init = set_up, .fini = tear_down);

Test(cells, the_cpu_sorts_keys_stably) {
    enum { COUNT = 70001, THREADS = 3 };
    static uint64_t keys[3][COUNT];
    static uint32_t places[2][COUNT];
    void *work = must_allocate(gpc_cpu_sort_work_bytes(COUNT, THREADS));
    rng r = {1};
    for (uint32_t bits = 1; bits <= 64; bits += 7) {
        for (uint32_t i = 0; i < COUNT; i++) keys[2][i] = keys[0][places[0][i] = i] = next_word(&r) >> (64 - bits);
        gpc_cpu_sort_keys((gpc_threads){context->pool, THREADS},
                          &(gpc_key_sort){{keys[0], places[0]}, {keys[1], places[1]}, COUNT, bits, work});
        size_t wrong = 0;
        for (uint32_t i = 0; i < COUNT; i++)
            wrong += keys[1][i] != keys[2][places[1][i]] ||
                     (i && (keys[1][i - 1] > keys[1][i] ||
                            (keys[1][i - 1] == keys[1][i] && places[1][i - 1] >= places[1][i])));
        cr_expect_eq(wrong, 0, "%u bits", bits);
    }
    free(work);
}

typedef enum spread { EVERYWHERE, ONE_CITY, ONE_SPOT, BESIDE, SHELL, IN_ORDER } spread;

/* Rows of 3 float32, about the unit cube. */
static void save_points(const char *name, spread kind, uint32_t rows, uint64_t seed) {
    rng r = {seed};
    float *values = must_allocate((2 + 3 * (size_t)rows) * sizeof *values);
    memcpy(values, (uint32_t[]){rows, 3}, 2 * sizeof(uint32_t));
    for (uint32_t row = 0; row < rows; row++) {
        double p[3] = {uniform(&r) - 0.5, uniform(&r) - 0.5, uniform(&r) - 0.5};
        double scale = kind == SHELL ? 0.5 / sqrt(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) : 1;
        if (kind == ONE_CITY && row % 50) scale = 0.03;
        if (kind == ONE_SPOT && row % 10) scale = 0;
        if (kind == BESIDE) p[0] += 0.98;
        if (kind == IN_ORDER) p[0] = (double)row / rows - 0.5;
        for (int c = 0; c < 3; c++) values[2 + 3 * row + (size_t)c] = (float)(p[c] * scale);
    }
    save(name, values, (2 + 3 * (size_t)rows) * sizeof *values);
    free(values);
}

static const outcome *expect_as_in_one_tile(const char *search, const char *flags) {
    context->always_cells = false;
    succeed(new_job("%s --device cpu -o right.npy", search));
    context->always_cells = true;
    const outcome *result = succeed(new_job("%s %s -v -o o.npy", search, flags));
    cr_expect_not_null(strstr(result->notes.text, "spatial cells"), "%s %s", search, flags);
    expect_same_files("right.npy", "o.npy");
    return result;
}

static void try_skewed_data(const char *device) {
    const struct {
        spread obs, ref;
        const char *radius;
    } cases[] = {{EVERYWHERE, ONE_CITY, "0.03"}, {ONE_CITY, EVERYWHERE, "0.06"}, {ONE_SPOT, EVERYWHERE, "0.06"},
                 {EVERYWHERE, ONE_SPOT, "0.03"}, {BESIDE, EVERYWHERE, "0.1"},    {ONE_CITY, SHELL, "0.48"},
                 {IN_ORDER, IN_ORDER, "0.1"}};
    char search[128], flags[128];
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_points("a.fbin", cases[i].obs, i % 2 ? 3000 : 21000, 1);
        save_points("b.fbin", cases[i].ref, 8000, 2);
        snprintf(flags, sizeof flags, "--device %s%s --ref-tile 500 --threads 3", device, i % 3 ? "" : ",cpu");
        expect_as_in_one_tile("knn a.fbin b.fbin -k 3", flags);
        expect_as_in_one_tile("knn b.fbin --self -k 2 --obs-rows 100:5000 --ref-rows 2000:", flags);
        for (int counts = 0; counts < 2; counts++) {
            snprintf(search, sizeof search, "radius a.fbin b.fbin -r %s %s", cases[i].radius, counts ? "--count" : "");
            expect_as_in_one_tile(search, flags);
        }
    }
}

Test(cells, take_skewed_data) { try_skewed_data("cpu"); }

Test(cells, take_skewed_data_on_a_late_device) {
    install_late_backend(context);
    try_skewed_data("gpu");
}

Test(gpu, cells_take_skewed_data) { try_skewed_data("gpu"); }

/* Each row visits every cell, so the visits take many waves. */
static void try_any_k_and_radius(const char *device) {
    char flags[128];
    save_points("a.fbin", EVERYWHERE, 150, 1);
    save_points("b.fbin", EVERYWHERE, 6000, 2);
    snprintf(flags, sizeof flags, "--device %s --ref-tile 900", device);
    expect_as_in_one_tile("knn a.fbin b.fbin -k 5000", flags);
    expect_as_in_one_tile("knn b.fbin --self --obs-rows 17:60 -k 5999 --max-distance 0.7", flags);
    expect_as_in_one_tile("radius b.fbin --self --obs-rows 17:200 -r 2", flags);
    expect_as_in_one_tile("radius b.fbin --self -r 0.5 --count", flags);
}

Test(cells, take_any_k_and_radius) { try_any_k_and_radius("cpu"); }

Test(gpu, cells_take_any_k_and_radius) { try_any_k_and_radius("gpu"); }

static int measure_scratch(void *user, const char *stage, double done, double total, const char *unit) {
    glob_t kept;
    uint64_t bytes = 0, *most = user;
    if (glob("gpucomp-*.gpucomp-partial", 0, NULL, &kept) != 0) return 0;
    struct stat file;
    for (size_t i = 0; i < kept.gl_pathc; i++)
        bytes += stat(kept.gl_pathv[i], &file) == 0 ? 512 * (uint64_t)file.st_blocks : 0;
    globfree(&kept);
    *most = gpc_max(*most, bytes);
    return 0;
}

/* At the centre of a shell, every cell is about as near as the home. */
Test(cells, keep_within_the_scratch_of_the_plan) {
    const char *search = "knn a.fbin b.fbin -k 4 --device cpu --ref-tile 4000 --checkpoint 0 --scratch . -o o.npy";
    uint64_t most = 0;
    save_points("a.fbin", ONE_SPOT, 9000, 1);
    save_points("b.fbin", SHELL, 20000, 2);
    context->always_cells = true;
    const char *line = strstr(succeed(new_job("%s --dry-run", search))->report.text, "scratch  ");
    cr_assert(line && strstr(line, " MiB in"), "%s", line);
    double planned = strtod(line + strlen("scratch  "), NULL) * GPC_MIB;
    gpc_job *job = new_job("%s", search);
    gpc_job_on_progress(job, measure_scratch, &most);
    succeed(job);
    cr_expect((double)most > planned / 2 && (double)most <= planned + 0.05 * GPC_MIB, "%g of %g", (double)most,
              planned);
}

static int expect_no_sampling(void *user, const char *stage, double done, double total, const char *unit) {
    cr_expect(strcmp(stage, "sampling") != 0);
    return 0;
}

Test(cells, are_refused_at_once_without_room) {
    struct statvfs system;
    cr_assert_eq(statvfs(".", &system), 0);
    save("huge.raw", "", 0);
    save_points("a.fbin", EVERYWHERE, 10, 1);
    cr_assert_eq(truncate("huge.raw", (off_t)gpc_round_up(system.f_bavail * system.f_frsize + GPC_GIB, 12)), 0);
    context->always_cells = true;
    gpc_job *job = new_job("knn a.fbin huge.raw --dim 3 --device cpu --scratch . -o o.npy");
    gpc_job_on_progress(job, expect_no_sampling, NULL);
    const outcome *result = finish(job);
    cr_expect(result->status == GPC_EIO && strstr(result->message.text, "of scratch, but there is room for"), "%s",
              result->message.text);
    cr_expect_eq(files_in_folder(), 2);
}

/* The device fails at random, also within a wave, a fold or a run's pairs. */
Test(cells, go_on_after_any_failure) {
    const char *const searches[] = {"knn a.fbin b.fbin -k 40", "knn b.fbin --self", "radius a.fbin b.fbin -r 0.4",
                                    "radius a.fbin b.fbin -r 0.4 --count"};
    late_backend *late = install_late_backend(context);
    rng r = {3};
    save_points("a.fbin", EVERYWHERE, 900, 1);
    save_points("b.fbin", EVERYWHERE, 400, 2);
    for (size_t i = 0; i < GPC_COUNT(searches); i++) {
        context->always_cells = false;
        succeed(new_job("%s --device cpu -o right.csv", searches[i]));
        context->always_cells = true;
        uint32_t stops = 0;
        for (gpc_status status = GPC_EDEVICE; status == GPC_EDEVICE; stops++) {
            late->calls = 0;
            late->fail_at = between(&r, 20, 100 + 20 * stops);
            const outcome *result = finish(
                new_job("%s --device gpu --ref-tile 120 --obs-tile %u --checkpoint 0 --scratch . --resume -o o.csv",
                        searches[i], between(&r, 50, 60)));
            status = result->status;
            cr_assert_null(strstr(result->notes.text, "damaged"), "%s", result->notes.text);
        }
        cr_expect_gt(stops, 3);
        expect_same_files("right.csv", "o.csv");
        cr_expect_eq(files_in_folder(), 4);
    }
}
