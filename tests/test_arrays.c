/* Binary inputs, and every output. */
#include "support.h"

#include "formats/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(arrays, .init = set_up, .fini = tear_down);

static void save_parts(const char *name, const void *head, size_t head_bytes, const void *body, size_t body_bytes) {
    FILE *file = fopen(name, "wb");
    fwrite(head, 1, head_bytes, file);
    fwrite(body, 1, body_bytes, file);
    fclose(file);
}

static void save_npy(const char *descr, const char *order, const char *shape, const void *values, size_t bytes) {
    char header[256] = "\x93NUMPY\x01";
    int length = snprintf(header + 10, 200, "{'shape': %s, 'fortran_order': %s, 'descr': %s}\n", shape, order, descr);
    header[8] = (char)length;
    save_parts("a.npy", header, 10 + (size_t)length, values, bytes);
}

static void expect_file(const char *name, const void *wanted, size_t bytes) {
    size_t size;
    char *found = load(name, &size);
    cr_expect(size == bytes && memcmp(found, wanted, bytes) == 0, "%s holds %zu bytes: %s", name, size, found);
    free(found);
}

/* Each holds the rows (3, 4) and (5, 12). */
static void expect_two_rows(const char *name, const char *flags) {
    save_text("origin.csv", "0,0\n");
    succeed(new_job("knn origin.csv %s -k 2 %s -o out.csv", name, flags));
    expect_text("out.csv", "obs,rank,ref,distance\n0,1,0,5\n0,2,1,13\n");
}

Test(arrays, npy_types_and_orders) {
    const int64_t wide[] = {-3, 4, 5, -12};
    const uint32_t by_column[] = {3, 5, 4, 12};
    const uint8_t big_endian[] = {0, 3, 0, 4, 0, 5, 0, 12}, extra[] = {4, 9, 3, 12, 9, 5};
    save_npy("'<i8'", "False", "(2L, 2L)", wide, sizeof wide);
    expect_two_rows("a.npy", "");
    save_npy("'<u4'", "True", "(2, 2)", by_column, sizeof by_column);
    expect_two_rows("a.npy", "");
    save_npy("\">i2\"", "False", "(2,2,)", big_endian, sizeof big_endian);
    expect_two_rows("a.npy", "--dim 9 --dtype f64");
    save_npy("'|u1'", "False", "(2, 3)", extra, sizeof extra);
    expect_two_rows("a.npy", "--ref-columns 3,1");
}

Test(arrays, bad_npy_files_are_refused) {
    const int64_t values[] = {1, 2, ((int64_t)1 << 53) + 1, 4};
    const char *const cases[][3] = {
        {"'<i8'", "(2, 2)", "a.npy: row 1: an integer past 2^53"},
        {"'<c8'", "(2, 2)", "the type '<c8' is no plain real number"},
        {"[('x', '<f8')", "(4,)", "header is damaged"},
        {"'<f8'", "(2, 2, 1)", "3 dimensions"},
        {"'<f8'", "()", "0 dimensions"},
        {"'<f8'", "(3, 2)", "but the file has"},
        {"'<f8'", "(99999999999999, 99999999999)", "more than 2^64"},
        {"'<f8'", "(2, -2)", "damaged"},
    };
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_npy(cases[i][0], "False", cases[i][1], values, sizeof values);
        refuse(new_job("knn a.npy --self"), cases[i][2]);
    }
    save_text("a.npy", "1,2\n");
    refuse(new_job("knn a.npy --self"), "no .npy file");
}

Test(arrays, a_bin_header_counts_only_if_the_size_agrees) {
    const uint32_t header[] = {2, 2};
    const float floats[] = {3, 4, 5, 12};
    const double doubles[] = {3, 4, 5, 12};
    const int32_t integers[] = {3, 4, 5, 12};
    const uint8_t bytes[] = {3, 4, 5, 12};
    save_parts("a.bin", header, sizeof header, doubles, sizeof doubles);
    expect_two_rows("a.bin", "");
    expect_two_rows("a.bin", "--dtype f32 --dim 5");
    save_parts("a.bin", header, sizeof header, integers, sizeof integers);
    expect_two_rows("a.bin", "--ref-dtype i32");
    save_parts("a.bin", header, sizeof header, bytes, sizeof bytes);
    expect_two_rows("a.bin", "--dtype i8");
    refuse(new_job("knn a.bin --self"), "--dtype u8");
    save("it's.BIN", floats, sizeof floats);
    expect_two_rows("it's.BIN", "--dim 2");
    refuse(new_job("knn it's.BIN --self"), "As f32 it starts 3 4 5 12");
    refuse(new_job("knn it's.BIN --self"), "gpucomp knn 'it'\\''s.BIN' --self --dim COLUMNS");
    refuse(new_job("knn it's.BIN --self --dim 3"), "row 1: the file ends mid-row");
    save("data", floats, sizeof floats);
    expect_two_rows("data", "--ref-format raw --dim 2");
    save_parts("a.bin", header, sizeof header, floats, sizeof floats - 4);
    refuse(new_job("knn a.bin --self --dim 2"), "take 24 bytes, but the file has 20");
}

Test(arrays, a_vecs_row_of_another_length_is_refused) {
    const int32_t rows[] = {2, 3, 4, 1, 5, 12};
    save("a.ivecs", rows, sizeof rows);
    refuse(new_job("knn a.ivecs --self"), "a.ivecs: row 1: it claims 1 columns");
    save("a.ivecs", rows, sizeof rows - 4);
    refuse(new_job("knn a.ivecs --self"), "row 1: the file ends mid-row");
}

Test(arrays, every_output_marks_missing_neighbours) {
    enum { NONE = -1, INF = 0x7F800000, ONE = 0x3F800000, THREE = 0x40400000 };
    save_text("a.csv", "1\n3\n");
    save_text("b.csv", "0\n");
    const outcome *result = succeed(
        new_job("knn a.csv b.csv -k 2 -o o.csv -o o.npy -o o.ivecs -o o.ibin -o o.fvecs -o o.fbin -o o.gt -o o.bin"));
    cr_expect_not_null(strstr(result->notes.text, "k is 2, but b.csv has only 1 rows"));
    cr_expect_not_null(strstr(result->summary.text, "mean distance 2, largest 3"));
    expect_text("o.csv", "obs,rank,ref,distance\n0,1,0,1\n1,1,0,3\n");
    expect_file("o.ivecs", (int32_t[]){2, 0, NONE, 2, 0, NONE}, 24);
    expect_file("o.ibin", (int32_t[]){2, 2, 0, NONE, 0, NONE}, 24);
    expect_file("o.fvecs", (int32_t[]){2, ONE, INF, 2, THREE, INF}, 24);
    expect_file("o.fbin", (int32_t[]){2, 2, ONE, INF, THREE, INF}, 24);
    expect_file("o.gt", (int32_t[]){2, 2, 0, NONE, 0, NONE, ONE, INF, THREE, INF}, 40);
    expect_same_files("o.gt", "o.bin");
    char header[129];
    snprintf(header, sizeof header, "\x93NUMPY\x01%cv%c%-117s\n", 0, 0,
             "{'descr': [('ref', '<i8'), ('distance', '<f8')], 'fortran_order': False, 'shape': (2, 2), }");
    save_parts("right.npy", header, 128, (gpc_neighbour[]){{0, 1}, {NONE, INFINITY}, {0, 3}, {NONE, INFINITY}}, 64);
    expect_same_files("o.npy", "right.npy");
}

Test(arrays, outputs_do_not_depend_on_how_they_are_cut) {
    const char *const extensions[] = {"csv", "npy", "ivecs", "gt"};
    succeed(new_job("gen uniform --rows 3000 -o a.npy"));
    succeed(new_job("gen uniform --rows 37 -o b.npy"));
    for (size_t i = 0; i < 2 * GPC_COUNT(extensions); i++) {
        char whole[32], cut[32];
        snprintf(whole, sizeof whole, "whole.%s", extensions[i / 2]);
        snprintf(cut, sizeof cut, "cut.%s", extensions[i / 2]);
        succeed(new_job("knn a.npy b.npy -k %d --threads 1 -o %s", i % 2 ? 41 : 31, whole));
        succeed(new_job("knn a.npy b.npy -k %d --threads 3 --memory 6M --obs-tile 701 -o %s", i % 2 ? 41 : 31, cut));
        expect_same_files(whole, cut);
    }
}

Test(arrays, an_empty_obs_gives_an_empty_result) {
    save_text("a.csv", "");
    save_text("b.csv", "1,2\n");
    succeed(new_job("knn a.csv b.csv -k 3 --metric haversine -o o.csv -o o.gt"));
    expect_text("o.csv", "obs,rank,ref,distance\n");
    expect_file("o.gt", (int32_t[]){0, 3}, 8);
}

Test(arrays, nothing_is_overwritten_by_mistake) {
    save_text("a.csv", "1\n2\n");
    cr_assert(symlink("a.csv", "link.csv") == 0 && link("a.csv", "twin.csv") == 0);
    refuse(new_job("knn a.csv --self -o link.csv"), "also the input a.csv");
    refuse(new_job("knn a.csv --self -o twin.csv"), "also the input a.csv");
    refuse(new_job("knn a.csv --self -o o.csv --stats a.csv"), "also the input a.csv");
    refuse(new_job("knn a.csv --self -o o.csv -o ./o.csv"), "two outputs");
    refuse(new_job("knn a.csv --self -o o.csv --stats o.csv"), "two outputs");
    refuse(new_job("knn a.csv --self -o o.csv -o o.json"), "o.json: the extension picks the format");
    refuse(new_job("knn a.csv --self -o o.csv -o no/o.csv"), "no/o.csv: cannot create");
    refuse(new_job("knn a.csv --self -o ."), "folder");
    expect_text("a.csv", "1\n2\n");
    cr_expect_eq(files_in_folder(), 3);
}

Test(arrays, a_replaced_output_keeps_its_link_and_mode) {
    struct stat status;
    save_text("a.csv", "1\n");
    save_text("real.csv", "older");
    cr_assert(chmod("real.csv", 0640) == 0 && symlink("real.csv", "link.csv") == 0);
    succeed(new_job("knn a.csv a.csv -o link.csv"));
    expect_text("real.csv", "obs,rank,ref,distance\n0,1,0,0\n");
    cr_expect(stat("real.csv", &status) == 0 && (status.st_mode & 0777) == 0640);
}

Test(arrays, ids_that_cannot_fit_are_refused_before_the_search) {
    save_text("a.csv", "1\n");
    save_text("huge.raw", "");
    cr_assert_eq(truncate("huge.raw", ((off_t)1 << 31) + 1), 0);
    refuse(new_job("knn a.csv huge.raw --dim 1 --dtype u8 -o o.ivecs"), "cannot number 2147483649 rows");
    succeed(new_job("knn a.csv huge.raw --dim 1 --dtype u8 -o o.gt --dry-run"));
    cr_expect_not(exists("o.gt"));
}

Test(arrays, rows_past_32_bits_keep_their_numbers) {
    const gpc_table table = {(uint64_t)1 << 40, 2, GPC_NEIGHBOUR_LISTS, .filled = 2};
    const gpc_neighbour found[] = {{5000000000, 1}, {6000000000, 2}};
    gpc_encoder encoder;
    gpc_error err;
    char text[256];
    cr_assert_eq(gpc_format_encoder(gpc_format_named("csv"), "o.csv", &table, &encoder, &err), GPC_OK);
    *encoder.sections[0].encode(text, (gpc_items){found, 2 * 7000000000 + 1, 2, 2, &table}) = 0;
    cr_expect_str_eq(text, "7000000000,2,5000000000,1\n7000000001,1,6000000000,2\n");
}
