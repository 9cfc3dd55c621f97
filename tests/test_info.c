/* gpucomp info, and LAS files. */
#include "support.h"

#include <stdlib.h>

TestSuite(info, .init = set_up, .fini = tear_down);

static void expect_told(const char *operands, const char *wanted) {
    const char *report = succeed(new_job("info %s", operands))->report.text;
    cr_expect_not_null(strstr(report, wanted), "no '%s' in: %s", wanted, report);
}

Test(info, a_text_may_have_words_and_gaps) {
    save_text("a.csv", "town;height\r\nOslo;23,5\r\nBern;\r\nLima;154\r\nRome;21\r\n");
    expect_told(
        "a.csv",
        "a.csv\n  format   text, separated by semicolons, with decimal commas; 50 bytes\n  rows     4\n  columns  2\n"
        "  type     f64\n  ranges\n     1 town   no numbers\n     2 height 21 to 154, and 1 missing or no finite "
        "number\n"
        "  first rows\n    Oslo | 23,5\n    Bern | \n    Lima | 154\n");
}

Test(info, arrays_results_and_many_files) {
    save_text("a.csv", "0.1,2\n-3,4\n");
    save_text("empty.csv", "");
    succeed(new_job("convert a.csv a.fvecs.zst --dtype f32"));
    succeed(new_job("knn a.csv --self -o o.npy -o o.gt"));
    succeed(new_job("gen uniform --rows 2 --dim 900 --dtype u8 -o wide.u8bin"));
    expect_told("a.fvecs.zst", "fvecs, in seekable zstd");
    expect_told("a.fvecs.zst", "type     f32\n  ranges\n     1  -3 to 0.1\n");
    expect_told("o.npy", "first rows\n    1\n    0\n");
    expect_told("o.gt", "these are their ids");
    expect_told("wide.u8bin", "the rest: 0 to 255");
    expect_told("empty.csv", "rows     0");
    expect_told("a.csv o.gt o.npy empty.csv wide.u8bin", "wide.u8bin\n  format   u8bin");
    refuse(new_job("knn o.npy a.csv"), "holds neighbours");
    refuse(new_job("info"), "takes files");
}

Test(info, a_headerless_file_shows_the_layouts_that_fit) {
    const float values[] = {1.5F, 2, 3, 4, 5, 6, 7, 8, 9};
    save("a.bin", values, sizeof values);
    expect_told("a.bin", "--dtype f32 starts 1.5 2 3 4 5 6\n              --dim 1 3 9\n  --dtype f16");
    save("a.dat", values, sizeof values);
    expect_told("a.dat", "headerless, 36 bytes");
    expect_told("a.bin --dim 3", "rows     3");
}

Test(info, las_points_are_scaled_and_shifted_in_float64) {
    const int32_t steps[] = {1, -2, 3, 2000000001, 5, 6};
    for (int minor = 0; minor <= 4; minor++) {
        save_las("a.las", minor, steps, 2);
        succeed(new_job("convert a.las o.csv --columns z,X,2"));
        expect_text("o.csv", "0.75,4918348.25,-1.5\n1.5,504918348.25,0.25\n");
    }
    expect_told("a.las", "1 x 4918348.25 to 504918348.25");
    refuse(new_job("convert o.csv o.las"), "the extension picks");
}

Test(info, a_las_file_that_cannot_be_read_says_why) {
    const struct {
        size_t place;
        char byte;
        const char *words;
    } harms[] = {{0, 'X', "no LAS file"}, {104, (char)0x83, "LAZ"}, {25, 9, "LAS 1.9"},
                 {105, 4, "damaged"},     {107, 3, "cut short"},    {107, 0, "correct the header"}};
    for (size_t i = 0, size; i < GPC_COUNT(harms); i++) {
        save_las("a.las", 2, (const int32_t[6]){0}, 2);
        char *bytes = load("a.las", &size);
        bytes[harms[i].place] = harms[i].byte;
        save("a.las", bytes, size);
        free(bytes);
        refuse(new_job("knn a.las --self"), harms[i].words);
    }
}
