/* Options, statistics and progress. The tests that start the program are in tests/program. */
#include "support.h"

#include "cli/progress.h"

#include <stdlib.h>

TestSuite(program, .init = set_up, .fini = tear_down);

Test(program, values_are_read_as_people_write_them) {
    gpc_job *job =
        new_job("knn -k 2^4 --obs-tile=1.5e3 --memory 1.5g --device-memory 512MiB --metric Euclidean --device GPU:2");
    const gpc_settings *s = &job->settings;
    cr_expect(s->k == 16 && s->obs_tile == 1500 && s->memory == 1536 * GPC_MIB && s->device_memory == 512 * GPC_MIB);
    cr_expect(s->metric == GPC_L2 && s->devices.count == 1 && s->devices.each[0] == 2);
    gpc_job_free(job);
    const char *const bad[] = {
        "-k -1",       "-k 1.5",      "-k 1.000",    "-k 2^25",        "-k 3x",       "--threads 99999999999999999999",
        "--memory 5X", "--memory -1", "--metric l3", "--device gpu:x", "--format doc"};
    for (size_t i = 0; i < GPC_COUNT(bad); i++) refuse(new_job("knn %s", bad[i]), "is not");
    refuse(new_job("knn -o --self"), "--output needs a value");
    refuse(new_job("knn --rows 5"), "--rows is no option");
    refuse(new_job("knn a b c"), "'c' is one operand too many");
    refuse(new_job("knn a b --radians"), "only for --metric haversine");
}

Test(program, a_method_that_cannot_serve_is_refused) {
    succeed(new_job("gen normal --rows 9 --dim 33 -o a.npy"));
    refuse(new_job("knn a.npy --self --method tree"), "at most 32 columns, not 33");
    refuse(new_job("knn a.npy --self --method tree --columns 1-3 --metric ip"), "cannot serve ip");
    refuse(new_job("knn a.npy --self --metric haversine"), "haversine takes 2 columns, not 33");
    refuse(new_job("knn a.npy --self --memory 100K"), "the least that works is --memory");
}

Test(program, statistics_tell_what_was_done) {
    succeed(new_job("gen normal --rows 100 -o a.npy"));
    const outcome *result =
        succeed(new_job("knn a.npy a.npy --method scan --obs-tile 50 --ref-tile 25 -o o.npy --stats s.json"));
    cr_expect(stat_of(result, "obs_tiles") == 2 && stat_of(result, "ref_tiles") == 4);
    cr_expect(stat_of(result, "bytes_read") == 3 * 1200 && stat_of(result, "exact_pairs") == 10000);
}

Test(program, a_mistyped_word_gets_the_nearest) {
    refuse(new_job("knn --metirc l2"), "did you mean --metric?");
    refuse(new_job("knn --max_distance 1"), "did you mean --max-distance?");
    refuse(new_job("radius --skip"), "did you mean --skip-invalid?");
    refuse(new_job("knn --colour"), "--help lists them");
}

Test(program, the_histogram_has_round_bins_that_an_outlier_cannot_crush) {
    static double obs[200];
    for (size_t i = 0; i < GPC_COUNT(obs); i++) obs[i] = i == 7 ? 1e9 : (i % 4 ? 0.5 : 4.2);
    save("a.raw", obs, sizeof obs);
    save_text("b.csv", "0\n");
    gpc_job *job = new_job("knn a.raw b.csv --dim 1 --dtype f64 -o o.npy");
    cr_assert_eq(gpc_job_run(job), GPC_OK);
    const char *picture = gpc_job_histogram(job);
    cr_expect(strstr(picture, "from 0.5           74.5% ####") && strstr(picture, "from 4             25.5% #"), "%s",
              picture);
    gpc_job_free(job);
}

static void expect_meter(int width, double at, const char *wanted) {
    char text[256] = "";
    gpc_meter meter = {fmemopen(text, sizeof text, "w"), width};
    gpc_meter_update(&meter, 100, "searching", 0, 4e8, "rows");
    gpc_meter_update(&meter, 100 + at, "searching", 1e8, 4e8, "rows");
    fclose(meter.to);
    cr_expect_str_eq(text, wanted);
}

Test(program, progress_shows_rate_and_time_left) {
    expect_meter(80, 50, "\rsearching [######                  ] 25%, 2.0M rows/s, 2:31 left\033[K");
    expect_meter(0, 50, "");
    expect_meter(0, 2000, "gpucomp: searching 25%, 50.0k rows/s, 1:40:01 left\n");
}
