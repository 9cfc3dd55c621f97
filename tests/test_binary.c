/* Binary inputs that are not what they seem: ground truth named .bin, LAS headers, and formats that are not read. */
#include "support.h"

#include "formats/las.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(binary, .init = set_up, .fini = tear_down);

static void expect_words(const char *text, const char *words) {
    cr_expect_not_null(strstr(text, words), "no '%s' in: %s", words, text);
}

Test(binary, ground_truth_is_not_taken_for_float64_points) {
    const char *const searches[] = {"-k 1", "-k 4", "-k 3 --metric ip", "-k 5 --max-distance 0.7", "-k 49"};
    succeed(new_job("gen normal --rows 51 --dim 4 -o a.npy"));
    for (size_t i = 0; i < GPC_COUNT(searches); i++) {
        succeed(new_job("knn a.npy --self %s -o truth.bin", searches[i]));
        expect_words(succeed(new_job("info truth.bin"))->report.text, "of neighbours");
        refuse(new_job("knn truth.bin --self"), "ground truth");
        refuse(new_job("convert truth.bin o.npy"), "--dtype f64");
        expect_words(succeed(new_job("info truth.bin --dtype f64"))->report.text, "type     f64");
    }
}

Test(binary, float64_points_are_not_taken_for_ground_truth) {
    enum { VALUES = 60 };
    const double scales[] = {0, 1, 1e-200, 1e200, 1e-300};
    rng r = {1};
    for (size_t trial = 0; trial < 6 * GPC_COUNT(scales); trial++) {
        uint32_t columns = trial % 3 + 1;
        struct {
            uint32_t rows, columns;
            double values[VALUES];
        } file = {VALUES / columns, columns};
        for (size_t i = 0; i < VALUES; i++)
            file.values[i] = scales[trial / 6] * (trial % 2 ? uniform(&r) : between(&r, 0, 3));
        save("a.bin", &file, sizeof file);
        succeed(new_job("convert a.bin b.bin"));
        expect_same_files("a.bin", "b.bin");
    }
}

enum { POINTS = 10, POINT_BYTES = 37 };

/* A LAS file being put together. */
typedef struct las_file {
    union {
        gpc_las_header header;
        char bytes[4096];
    };
    size_t size;
} las_file;

static las_file new_las(int minor_version) {
    int32_t steps[3 * POINTS];
    for (int32_t i = 0; i < 3 * POINTS; i++) steps[i] = i + 1;
    save_las("a.las", minor_version, steps, POINTS);
    las_file file = {0};
    char *bytes = load("a.las", &file.size);
    memcpy(file.bytes, bytes, file.size);
    free(bytes);
    return file;
}

/* Saves the file with its own count and with wrong ones. Only its own may be read. */
static void expect_only_the_right_count(las_file file) {
    const uint32_t counts[] = {POINTS, 0, POINTS - 1, POINTS + 1};
    for (size_t i = 0; i < GPC_COUNT(counts); i++) {
        if (file.header.minor == 4)
            file.header.points = counts[i];
        else
            file.header.legacy_points = counts[i];
        save("a.las", file.bytes, file.size);
        if (counts[i] == POINTS)
            expect_words(succeed(new_job("info a.las"))->report.text, "rows     10\n");
        else
            refuse(new_job("info a.las"), "a.las: the header");
    }
}

Test(binary, a_las_count_must_agree_with_the_size_in_every_version) {
    for (int minor = 0; minor <= 4; minor++) {
        las_file file = new_las(minor);
        expect_only_the_right_count(file);
        file.size += POINT_BYTES - 1;
        expect_only_the_right_count(file);
        save("a.las", file.bytes, 2048);
        expect_words(succeed(new_job("info a.las"))->report.text, "rows     10\n");
    }
}

Test(binary, waveforms_and_extended_records_are_not_points) {
    for (int minor = 3; minor <= 4; minor++) {
        las_file file = new_las(minor);
        if (minor == 3) {
            file.header.encoding = 2;
            file.header.waveform_offset = file.size;
        } else {
            file.header.evlr_count = 1;
            file.header.evlr_offset = file.size;
        }
        memset(file.bytes + file.size, 7, 500);
        file.size += 500;
        expect_only_the_right_count(file);
    }
}
