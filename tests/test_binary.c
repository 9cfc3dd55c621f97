/* Binary inputs that are not what they seem: ground truth named .bin, LAS headers, and formats that are not read. */
#include "support.h"

#include "formats/las/header.h"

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

Test(binary, withheld_las_points_are_searched_and_counted) {
    for (int minor = 2; minor <= 4; minor += 2) {
        las_file file = new_las(minor);
        cr_expect_str_empty(succeed(new_job("knn a.las --self -o all.csv --device cpu"))->notes.text);
        const uint8_t flag = minor == 4 ? 0x04 : 0x80;
        for (size_t i = 0; i < POINTS; i++)
            file.bytes[file.header.points_offset + i * POINT_BYTES + 15] = (char)(i % 4 == 1 ? flag : ~flag);
        save("a.las", file.bytes, file.size);
        expect_words(succeed(new_job("knn a.las --self -o o.csv"))->notes.text,
                     "3 of 10 points are marked as withheld");
        expect_same_files("o.csv", "all.csv");
    }
}

/* A LAS 1.2 file with GeoTIFF keys in a VLR. */
static void save_with_keys(const char *name, uint16_t code) {
    const uint16_t keys[] = {1, 1, 0, 2, 2048, 0, 1, 4326, 3072, 0, 1, code}, id_and_size[] = {34735, sizeof keys};
    las_file file = new_las(2);
    char *record = file.bytes + file.header.header_bytes;
    memmove(file.bytes + 512, file.bytes + file.header.points_offset, (size_t)POINTS * POINT_BYTES);
    file.header.points_offset = 512;
    file.header.vlr_count = 1;
    memcpy(record + 2, "LASF_Projection", 16);
    memcpy(record + 18, id_and_size, sizeof id_and_size);
    memcpy(record + 54, keys, sizeof keys);
    save(name, file.bytes, 512 + POINTS * POINT_BYTES);
}

/* A LAS 1.4 file with WKT in an EVLR. */
static void save_with_wkt(const char *name, const char *wkt) {
    const uint16_t id_and_size[] = {2112, (uint16_t)(strlen(wkt) + 1)};
    las_file file = new_las(4);
    char *record = file.bytes + file.size;
    file.header.evlr_count = 1;
    file.header.evlr_offset = file.size;
    memcpy(record + 2, "LASF_Projection", 16);
    memcpy(record + 18, id_and_size, sizeof id_and_size);
    memcpy(record + 60, wkt, id_and_size[1]);
    save(name, file.bytes, file.size + 60 + id_and_size[1]);
}

#define UTM_10 "PROJCS[\"UTM [10N]\",GEOGCS[\"WGS 84\",AUTHORITY[\"EPSG\",\"4326\"]],AUTHORITY[\"EPSG\",\"32610\"]]"

Test(binary, las_files_in_different_coordinate_systems_get_a_warning) {
    save_with_keys("10.las", 32610);
    save_with_keys("11.las", 32611);
    save_with_wkt("wkt.las", UTM_10);
    save_with_wkt("wkt2.las", "PROJCRS[\"UTM 11N\",BASEGEOGCRS[\"WGS 84\",ID[\"EPSG\",4326]],ID[\"EPSG\",32611]]");
    save_with_wkt("metres.las", "COMPD_CS[\"m\"," UTM_10 ",VERT_CS[\"m\",AUTHORITY[\"EPSG\",\"5703\"]]]");
    save_with_wkt("feet.las", "COMPD_CS[\"ft\"," UTM_10 ",VERT_CS[\"ft\",AUTHORITY[\"EPSG\",\"6360\"]]]");
    save_with_wkt("own.las", "PROJCS[\"site grid\",GEOGCS[\"WGS 84\",AUTHORITY[\"EPSG\",\"4326\"]]]");
    const char *const same[] = {"10.las wkt.las", "wkt2.las 11.las", "10.las feet.las", "own.las own.las",
                                "a.las 10.las"};
    for (size_t i = 0; i < GPC_COUNT(same); i++)
        cr_expect_str_empty(succeed(new_job("knn %s -o o.csv --device cpu", same[i]))->notes.text, "%s", same[i]);
    const char *const different[][2] = {{"10.las 11.las", "10.las is in EPSG:32610, and 11.las in EPSG:32611"},
                                        {"wkt.las wkt2.las", "systems differ"},
                                        {"metres.las feet.las", "EPSG:32610+6360"},
                                        {"own.las 10.las", "may differ"}};
    for (size_t i = 0; i < GPC_COUNT(different); i++)
        expect_words(succeed(new_job("knn %s -o o.csv", different[i][0]))->notes.text, different[i][1]);
}

Test(binary, a_foreign_format_is_named_under_any_extension) {
    static const struct {
        char start[64];
        const char *name;
    } files[] = {{"\xFD\x37zXZ", "xz"},
                 {"BZh91AY&SY", "bzip2"},
                 {"# .PCD v0.7\n1 2 3\n", "PCD"},
                 {"SIMPLE  =    T", "FITS"},
                 {"ASTM-E57", "E57"},
                 {"SQLite format 3", "GeoPackage"},
                 {"\0\0\x27\x0A", "Shapefile"},
                 {"MATLAB 5.0 MAT-file", "MATLAB"},
                 {"\x80\x04\x95", "pickle"},
                 {"\x80\x02\x63numpy", "pickle"}};
    const char *const names[] = {"a",       "a.csv", "a.npy", "a.bin", "a.fbin",
                                 "a.fvecs", "a.raw", "a.las", "a.pgm", "a.gt"};
    for (size_t i = 0; i < GPC_COUNT(files); i++) {
        for (size_t j = 0; j < GPC_COUNT(names); j++) {
            save(names[j], files[i].start, sizeof files[i].start);
            refuse(new_job("knn %s --self --dim 2", names[j]), files[i].name);
            refuse(new_job("info %s", names[j]), files[i].name);
        }
        succeed(new_job("info a.raw --format raw --dim 2"));
    }
}

Test(binary, a_row_count_that_equals_a_signature_is_a_row_count) {
    succeed(new_job("gen uniform --rows %d --dim 1 --dtype u8 -o a.u8bin", 0x088B1F)); /* gzip's */
    expect_words(succeed(new_job("info a.u8bin"))->report.text, "rows     559903");
}
