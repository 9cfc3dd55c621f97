/* One search on several devices. */
#include "late_backend.h"
#include "samples.h"

#include "cpu/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(devices, .init = set_up, .fini = tear_down);

static const char *const lists[] = {"gpu:0,gpu:0,cpu", "cpu,gpu", "cpu,cpu", "gpu,gpu,gpu,gpu,gpu", "all"};

/* Every other trial has few enough OBS rows for REF to be shared out. */
static void any_devices_give_the_bytes_of_one_device(const char *device) {
    rng r = {11};
    if (strcmp(device, "cpu") == 0) install_late_backend(context);
    for (uint32_t trial = 0; trial < 60; trial++) {
        search_case p =
            make_case(&r, trial % FLAVOUR_COUNT, trial % 7 ? GPC_L2 : GPC_COSINE, between(&r, 1, trial % 2 ? 30 : 400),
                      between(&r, 300, 900), between(&r, 1, 8), between(&r, 1, 20));
        char flags[160];
        p.self = trial % 12 == 0;
        int length = snprintf(flags, sizeof flags, "--device %s --method %s", lists[trial % GPC_COUNT(lists)],
                              gpc_method_names[trial % 3]);
        if (trial % 8 > 1)
            snprintf(flags + length, sizeof flags - (size_t)length, " --obs-tile %u --ref-tile %u", between(&r, 9, 50),
                     between(&r, 40, 1400));
        gpc_neighbour *wanted = solve_by_reference(&p);
        expect_result(&p, flags, wanted);
        free(wanted);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(any_devices_give_the_bytes_of_one_device)

static double key_off_by_a_bit(const gpc_problem *problem, const double *point, const gpc_points *ref, uint32_t row) {
    return nextafter(gpc_cpu_best_kernels()->key(problem, point, ref, row), INFINITY);
}

Test(devices, the_selftest_finds_a_wrong_last_bit_and_a_missing_card) {
    static gpc_kernels faulty;
    faulty = *context->kernels;
    faulty.key = key_off_by_a_bit;
    context->kernels = &faulty;
    gpc_job *job = new_job("selftest --device cpu,gpu:63");
    cr_assert_eq(gpc_job_run(job), GPC_EDEVICE);
    cr_assert(strstr(gpc_job_report(job), "cpu, vectors, by screen: knn differs from the reference\n"));
    cr_assert(strstr(gpc_job_report(job), "a device cannot be used"));
    gpc_job_free(job);
}

static void make_inputs(void) {
    succeed(new_job("gen uniform --rows 200 -o a.csv.zst"));
    succeed(new_job("gen uniform --rows 20 --seed 2 -o few.npy"));
    succeed(new_job("gen uniform --rows 900 --seed 1 -o b.npy"));
}

static const char *const commands[] = {"knn a.csv.zst b.npy -k 3", "knn few.npy b.npy -k 3 --max-distance 0.1",
                                       "radius a.csv.zst b.npy -r 0.4", "radius a.csv.zst b.npy -r 0.1 --count"};

static void radius_and_recall_share_too(const char *device) {
    if (strcmp(device, "cpu") == 0) install_late_backend(context);
    make_inputs();
    for (size_t i = 0; i < 2 * GPC_COUNT(commands); i++) {
        succeed(new_job("%s --device cpu -o right.csv", commands[i / 2]));
        const outcome *result = succeed(new_job("%s --device gpu,gpu,cpu --obs-tile 13 --ref-tile %d -o o.csv",
                                                commands[i / 2], i % 2 ? 200 : 900));
        cr_expect_not_null(strstr(result->stats.text, "\"gpu:0,gpu:0,cpu\""));
        expect_same_files("right.csv", "o.csv");
    }
    succeed(new_job("knn few.npy b.npy -k 3 -o o.ivecs"));
    cr_expect_str_eq(succeed(new_job("recall few.npy b.npy o.ivecs --device gpu,gpu"))->report.text, "recall@3 1\n");
}
ON_BOTH_DEVICES(radius_and_recall_share_too)

Test(devices, the_big_side_is_read_once_and_no_pair_is_compared_twice) {
    make_inputs();
    const outcome *result = succeed(new_job("knn few.npy b.npy --device cpu,cpu,cpu --method scan -o o.npy"));
    cr_expect(stat_of(result, "bytes_read") == (900 + 3 * 20) * 12 && stat_of(result, "exact_pairs") == 900 * 20, "%s",
              result->stats.text);
    result = succeed(new_job("knn b.npy few.npy --device cpu,cpu,cpu --method scan --obs-tile 50 -o o.npy"));
    cr_expect(stat_of(result, "bytes_read") <= (900 + 3 * 20) * 12 && stat_of(result, "exact_pairs") == 900 * 20, "%s",
              result->stats.text);
}

Test(devices, a_failed_device_ends_the_run_and_any_devices_resume_it) {
    late_backend *late = install_late_backend(context);
    rng r = {12};
    make_inputs();
    for (size_t trial = 0; trial < 4 * GPC_COUNT(commands); trial++) {
        const char *command = commands[trial % GPC_COUNT(commands)], *const device_lists[] = {"gpu,gpu", "gpu",
                                                                                              "gpu,gpu,gpu"};
        succeed(new_job("%s --device cpu -o right.csv", command));
        uint32_t stops = 0;
        for (gpc_status status = GPC_EDEVICE; status == GPC_EDEVICE; stops++) {
            late->calls = 0;
            late->fail_at = between(&r, 1, 40 + 15 * stops);
            status =
                finish(new_job("%s --device %s --resume --checkpoint 0 --obs-tile %u --ref-tile %u -o o.csv", command,
                               device_lists[between(&r, 0, 2)], between(&r, 10, 30), between(&r, 100, 1200)))
                    ->status;
            cr_assert((status == GPC_OK || status == GPC_EDEVICE) && late->held == 0);
        }
        expect_same_files("right.csv", "o.csv");
        unlink("o.csv");
    }
}

/* Where REF is split, a cancel waits only a second for the tiles under way, so they are small enough for a slow
 * machine. */
Test(devices, a_cancel_saves_what_all_have_done) {
    succeed(new_job("gen uniform --rows 1e5 -o a.npy"));
    succeed(new_job("gen uniform --rows 6000 --seed 1 -o b.npy"));
    for (int swapped = 0; swapped < 2; swapped++) {
        const char *inputs = swapped ? "b.npy a.npy --ref-tile 12" : "a.npy b.npy --obs-tile 99";
        succeed(new_job("knn %.11s --device cpu -o right.npy", inputs));
        gpc_job *job = new_job("knn %s --device cpu,cpu --method scan -o o.npy", inputs);
        gpc_job_on_progress(job, cancel_once_begun, NULL);
        cr_assert_eq(finish(job)->status, GPC_ECANCELLED);
        double fraction =
            stat_of(succeed(new_job("knn %.11s --device cpu --resume -o o.npy", inputs)), "resumed_fraction");
        cr_expect(fraction > 0 && fraction < 1, "%g", fraction);
        expect_same_files("right.npy", "o.npy");
    }
}

Test(devices, bad_lists_bad_rows_and_job_files) {
    install_late_backend(context);
    make_inputs();
    refuse(new_job("knn b.npy --self --device cpu,"), "is not");
    refuse(new_job("knn b.npy --self --device auto,cpu"), "is not");
    cr_expect_eq(finish(new_job("knn b.npy --self --device gpu:0,gpu:63"))->status, GPC_EDEVICE);
    save("bad.raw", (const float[]){1, 2, 3, 4, NAN, 6}, 6 * sizeof(float));
    refuse(new_job("knn bad.raw b.npy --dim 3 --device cpu,cpu -o o.npy"), "bad.raw: row 1");
    cr_expect_not_null(
        strstr(succeed(new_job("knn b.npy --self --device gpu,cpu -o o.npy"))->notes.text, "only feeds the GPU"));
    save_text("j.yaml", "device: [gpu, cpu]\ndefaults: {command: knn, inputs: [few.npy, b.npy]}\njobs: [{output: "
                        "1.npy}, {output: 2.npy}]");
    const char *table = succeed(new_job("run j.yaml"))->notes.text;
    cr_expect(strstr(table, "on gpu:0") && strstr(table, "on cpu"), "%s", table);
    expect_same_files("1.npy", "2.npy");
}
