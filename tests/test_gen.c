#include "late_backend.h"
#include "support.h"

#include <stdlib.h>

TestSuite(gen, .init = set_up, .fini = tear_down);

static const char *const kinds[] = {"uniform --dtype f32", "uniform --dtype f64", "uniform --dtype f16",
                                    "uniform --dtype u8",  "uniform --dtype i16", "uniform --dtype i32",
                                    "normal --dtype f32",  "normal --dtype f64",  "normal --dtype f16",
                                    "sphere --dtype f32",  "sphere --dtype f64",  "sphere --radians"};

static void expect_same_as_plain_c(const char *flags) {
    gpc_context *tested = context, *plain = gpc_context_new();
    plain->kernels = gpc_cpu_kernels_at(0);
    for (size_t i = 0; i < GPC_COUNT(kinds); i++) {
        context = plain;
        succeed(new_job("gen %s --rows 100003 --seed 12345678901234567890 --device cpu -o a.npy", kinds[i]));
        context = tested;
        succeed(new_job("gen %s --rows 100003 --seed 12345678901234567890 %s -o b.npy", kinds[i], flags));
        expect_same_files("a.npy", "b.npy");
    }
    gpc_context_free(plain);
}

Test(gen, any_tiling_gives_the_same_bytes) { expect_same_as_plain_c("--device cpu --memory 4M --threads 3"); }

Test(gen, a_late_device_gives_the_same_bytes) {
    install_late_backend(context);
    expect_same_as_plain_c("--device gpu --device-memory 100K");
}

Test(gpu, gen_gives_the_same_bytes_as_the_cpu) {
    expect_same_as_plain_c("--device gpu");
    expect_same_as_plain_c("--device gpu --device-memory 100K");
}

/* Philox4x32-10's published answer for a key and a counter of zeros. */
Test(gen, the_words_are_philox) {
    uint32_t words[4];
    const uint32_t wanted[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    gpc_job *job = new_job("gen uniform --rows 1 --dim 4 --dtype i32");
    gpc_job_set_output_array(job, words, sizeof words);
    succeed(job);
    cr_expect_arr_eq(words, wanted, sizeof words);
}

/* A share of a million values has a standard error of at most 0.0005. */
static void expect_distribution(const char *params, gpc_dtype dtype, size_t column, double (*cumulative)(double)) {
    enum { ROWS = 1000000, BINS = 20 };
    void *values = must_allocate(sizeof(double) * 2 * ROWS);
    gpc_job *job = new_job("gen %s --rows %d --dim 2 --dtype %s", params, ROWS, gpc_dtype_names[dtype]);
    gpc_job_set_output_array(job, values, sizeof(double) * 2 * ROWS);
    succeed(job);
    double shares[BINS + 1] = {0};
    for (size_t row = 0; row < ROWS; row++) {
        double place = cumulative(gpc_value(values, dtype, 2 * row + column));
        shares[place >= 0 && place <= 1 ? gpc_min((uint64_t)(place * BINS), BINS - 1) : BINS] += 1.0 / ROWS;
    }
    cr_expect_eq(shares[BINS], 0, "%s leaves its range", params);
    for (size_t bin = 0; bin < BINS; bin++)
        cr_expect_float_eq(shares[bin], 1.0 / BINS, 0.0015, "%s, bin %zu", params, bin);
    free(values);
}

static double of_uniform(double x) { return x < 1 ? x : 2; }
static double of_normal(double x) { return erfc(-x / sqrt(2)) / 2; }
static double of_latitude(double x) { return (sin(x * GPC_PI / 180) + 1) / 2; }
static double of_longitude(double x) { return x / 360 + 0.5; }

Test(gen, values_follow_their_distributions) {
    for (gpc_dtype dtype = GPC_F32; dtype <= GPC_F64; dtype++) {
        expect_distribution("uniform", dtype, 0, of_uniform);
        expect_distribution("normal", dtype, 0, of_normal);
        expect_distribution("normal", dtype, 1, of_normal);
        expect_distribution("sphere", dtype, 0, of_latitude);
        expect_distribution("sphere", dtype, 1, of_longitude);
    }
    expect_distribution("uniform", GPC_F16, 0, of_uniform);
}

Test(gen, every_format_reads_back_the_same) {
    const char *const groups[][8] = {{"f32", "npy", "bin", "fbin", "fvecs", "csv", "tsv", "xyz"},
                                     {"u8", "npy", "u8bin", "bvecs", "csv"},
                                     {"i32", "npy", "ibin", "ivecs", "csv"},
                                     {"f16", "npy", "bin", "f16bin", "raw"}};
    for (size_t g = 0; g < GPC_COUNT(groups); g++) {
        for (size_t i = 1; i < GPC_COUNT(groups[g]) && groups[g][i]; i++) {
            const char *dtype = groups[g][0], *extension = groups[g][i];
            succeed(new_job("gen uniform --rows 3000 --dim 7 --memory 4M --dtype %s -o a.%s", dtype, extension));
            succeed(new_job("knn a.npy a.%s -k 2 --dim 7 --dtype %s -o %s.npy", extension, dtype,
                            i == 1 ? "right" : "found"));
            if (i > 1) expect_same_files("right.npy", "found.npy");
        }
    }
}

Test(gen, bad_requests_are_refused) {
    refuse(new_job("gen --rows 5"), "needs a KIND");
    refuse(new_job("gen cubes --rows 5"), "one of uniform, normal, sphere");
    refuse(new_job("gen uniform"), "needs --rows");
    refuse(new_job("gen sphere --rows 5 --dim 3"), "sphere has 2 columns");
    refuse(new_job("gen normal --rows 5 --dtype u8"), "cannot be made as u8");
    refuse(new_job("gen uniform --rows 5 --dtype u8 -o a.bin"), ".u8bin");
    refuse(new_job("gen uniform --rows 5 --dtype f64 -o a.fbin"), "holds only f32");
    refuse(new_job("gen uniform --rows 2^32 -o a.bin"), "cannot count 4294967296 rows");
    refuse(new_job("gen uniform --rows 2^63 -o a.npy"), "past the limit");
    cr_expect_eq(files_in_folder(), 0);
}
