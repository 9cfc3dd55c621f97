/* Every line of a text is a row or is accounted for, names decide the columns, and each guess can be overruled. */
#include "support.h"

#include "table/input.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(lines, .init = set_up, .fini = tear_down);

typedef struct table {
    const char *text, *flags;
    const char *pairs; /* each row and its nearest, as "0:1 1:0" */
    const char *note;  /* words that a note must hold, or NULL for silence */
} table;

static void expect_pairs(const char *operands, table t) {
    const outcome *result = finish(new_job("knn %s %s -o o.csv", operands, t.flags));
    cr_assert_eq(result->status, GPC_OK, "%s\n%s", result->message.text, t.text);
    cr_expect(t.note ? strstr(result->notes.text, t.note) != NULL : !*result->notes.text, "%s\nhas the notes: %s",
              t.text, result->notes.text);
    test_text pairs = {""};
    char *output = load("o.csv", NULL);
    for (char *at = strchr(output, '\n'); at[1]; at = strchr(at, '\n')) {
        long obs = strtol(at + 1, &at, 10), ref = strtol(strchr(at + 1, ',') + 1, &at, 10);
        add_text(&pairs, "%s%ld:%ld", *pairs.text ? " " : "", obs, ref);
    }
    free(output);
    cr_expect_str_eq(pairs.text, t.pairs, "%s\ngives %s", t.text, pairs.text);
}

static void expect_all(const table *tables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        save_text("t.txt", tables[i].text);
        expect_pairs("t.txt --self", tables[i]);
    }
}

static void expect_refused(const char *text, const char *flags, const char *words) {
    save_text("t.txt", text);
    refuse(new_job("knn t.txt --self %s -o o.csv", flags), words);
}

#define THREE "0:1 1:0 2:1"

Test(lines, of_only_separators_keep_their_number_or_are_spacers) {
    const table tables[] = {
        {"x,y\n1,1\n,\n2,2\n9,9\n,\n\n,\n", "", "0:2 2:0 3:2", "1 line, line 3, is only separators; such a line keeps"},
        {"x\ty\r\n\t\r\n\t\r\n1\t1\r\n2\t2\r\n", "", "2:3 3:2", "2 lines, from line 2 on"},
        {",\n1,1\n2,2\n", "", "1:2 2:1", "line 1"},
        {"x\n1\n\"\"\n2\n", "", "0:2 2:0", "line 3"},
        {"x,y,\n1,1,\n,,\n2,2,\n", "", "0:2 2:0", "line 3"},
        {"id,x\na,1\n,\nb,2\n", "--columns x", "0:1 1:0", "line 3, is only separators, and passed over"},
        {"id,x\na,1\n,\nb,2\n", "--columns x --skip-invalid", "0:2 2:0", "skipped 1 of 3"},
        {"x,y\n\n1,1\n \n2,2\n,\n,\n", "--skip-invalid", "0:1 1:0"},
    };
    expect_all(tables, GPC_COUNT(tables));
    save_text("t.txt", "1,1\n,\n2,2\n,\n");
    succeed(new_job("convert t.txt o.csv"));
    expect_text("o.csv", "1,1\nnan,nan\n2,2\n");
    refuse(new_job("gen brownian --start t.txt --steps 1 -o o.npy"), "line 2: it has only separators");
}

/* The text spans many blocks and parts, and with little memory it is parsed again as it is read. */
Test(lines, are_accounted_for_across_blocks) {
    enum { ROWS = 120000, FIRST_GAP = 50000, TRAILING = 60000 };
    FILE *input = fopen("a.csv", "w"), *right = fopen("right.csv", "w");
    fputs("x,y\n", input);
    fputs("obs,rank,ref,distance\n0,1,1,1\n", right);
    for (int row = 0, kept = 0, before = 0; row < ROWS + TRAILING; row++) {
        bool gap = row >= ROWS || (row >= FIRST_GAP && row % 1000 == 0);
        if (row == ROWS / 2) fputs("# half way\n", input);
        fprintf(input, gap ? ",\n" : "%d,0\n", kept);
        if (gap) continue;
        if (kept++) fprintf(right, "%d,1,%d,1\n", row, before);
        before = row;
    }
    fclose(input);
    fclose(right);
    for (int memory = 8; memory < 1000; memory *= 100) {
        const char *notes = succeed(new_job("knn a.csv --self --memory %dM -o o.csv", memory))->notes.text;
        cr_expect(strstr(notes, "70 lines, from line 50002 on") && strstr(notes, "1 line, line 60002,"), "%s", notes);
        expect_same_files("right.csv", "o.csv");
    }
}

Test(lines, comments_and_quotes_swallow_no_rows_in_silence) {
    const table tables[] = {
        {"# 1 0\noak 2 0\n##ing 4 0\n", "--columns 2,3", THREE},
        {"oak\t1\n#\t2\nelm\t4\n", "--columns 2", THREE},
        {"oak 1 0\n# elm 3 0\nfir 2 0\n", "--columns 2,3", "0:1 1:0", "line 2, is passed over as a comment"},
        {"# 7,7\n1,0\n2,0\n", "", "0:1 1:0", "line 1, is passed over as a comment"},
        {"n,x\na,1\n# 9 Wharf,2\nb,4\n", "--columns x", "0:1 1:0", "--comment none"},
        {"n,x\na,1\n# 9 Wharf,2\nb,4\n", "--columns x --comment none", THREE},
        {"# x y\n1 0\n2 0\n", "", "0:1 1:0"},
        {"Survey\nof today\nx,y\n1,0\n2,0\n", "", "0:1 1:0", "2 lines, from line 1 on, are passed over as a title"},
        {"\"a\t1\nb\t2\nc\"\t4\n", "--columns 2", THREE},
        {"a\t1\n\"b\t2\nc\t4", "--columns 2", THREE},
        {"\"a\t1\t5\" nail\nb\t2\tx\nc\t4\tx\n", "--columns 2", THREE},
        {"\" 1 0\n, 2 0\n1,000 4 0\n", "--columns 2,3", THREE},
        {"\"two\nlines\"\t1\nb\t2\n", "--columns 2", "0:1 1:0", "line 2, is inside a quoted field"},
        {"\"a,1\nb,2\nc\",4\nd,5\n", "--columns 2", "0:1 1:0", "2 lines, from line 2 on, are inside a quoted"},
        {"\"a,1\nb,2\nc\",4\n", "--columns 2 --quote none", THREE},
    };
    expect_all(tables, GPC_COUNT(tables));
    save_text("t.txt", "\"a\",1\nb,2\n");
    succeed(new_job("radius t.txt --self -r 0 --count --quote none --obs-label 1 -o o.csv"));
    expect_text("o.csv", "obs,count,obs_label\n0,0,\"\"\"a\"\"\"\n1,0,b\n");
}

Test(lines, ordinary_files_need_no_flags) {
    const table tables[] = {
        {"3\n1 0 0\n2 0 0\n4 0 0\n", "", THREE, "line 1, is taken for the count"},
        {"3\n1 0 0\n2 0 0\n4 0 0\n", "--header yes", THREE, "count"},
        {"//X Y Z\n3\n1 0 0\n2 0 0\n4 0 0\n", "--columns x,y --header yes", THREE, "line 2"},
        {"3 2\n9 1 0 \nelm 2 0 \n# 4 0 \n", "", THREE, "count"},
        {"2024\nx,y\n1,0\n2,0\n4,0\n", "", THREE, "title"},
        {"# x y\n1 0\n2 0\n4 0\n", "--header yes", THREE},
        {"My own two\n1 0\n2 0\n4 0\n", "--header yes", THREE, "line 2 is like the rows below"},
        {"# by hand\n0,1\n1,0\n2,0\n4,0\n", "--header yes", THREE, "comment"},
        {"\"x\" \"y\"\n\"9\" 1 0\n\"30\" 2 0\n\"8\" 4 0\n", "", THREE, "left out as an index"},
        {"x\ty\n1\t1\t9\n2\t2\t0\n3\t4\t9\n", "--columns x", THREE, "row names"},
        {"a 1 0 7 UPPER MILL\nb 2 0 7 100 MILE HOUSE\nc 4 0 7 WEIR\n", "--columns 2,3", THREE,
         "differ in their number"},
        {"id x name\na 1 UPPER MILL\nb 2 OLD FORD\nc 4 WEIR\n", "--columns x", THREE, "first at line 4"},
        {"1,0,5,5\n2,0\n4,0,5\n", "--columns 1,2", THREE, "first at line 2"},
        {"x,y,a,b\n1,0\n2,0,5\n4,0\n", "--columns x,y", THREE, "first at line 3"},
        {"0.1D+01 0d0\n0.2d+01 0D0\n40.0D-1 0.0\n", "", THREE},
    };
    expect_all(tables, GPC_COUNT(tables));
    expect_refused("4\n1 0\n2 0\n4 0\n", "", "line 1: it counts 4 rows, but 3 follow");
    expect_refused("My points\n1 2 3\n4 5 6\n7 8 9\n", "", "line 1: it has 2 fields");
    expect_refused("lat,lon,name\n1,2,a\n59,9,10,7,b\n3,4,c\n", "--metric haversine", "line 3: it has 5 fields");
    expect_refused("a 1 2\nRoute 66 3 4\nb 5 6\n", "--columns 2,3", "line 2: it has 4 fields");
}

Test(lines, each_guess_can_be_overruled) {
    const table tables[] = {
        {"\"open\n7 8 9\n1:0\n2:0\n4:0\n", "--skip-lines 2 --delimiter :", THREE},
        {"4\n1 0\n2 0\n4 0\n", "--skip-lines 9 --obs-skip-lines 1", THREE},
        {"1 0\n2 0\n4 0\n", "--skip-lines 1 --obs-skip-lines 0 --delimiter space", THREE},
        {"depth\n1,5\n2,25\n4,5\n", "--delimiter ;", THREE},
        {"1\t0\n-999.0\t0\n2\t0\n", "--missing -999 --skip-invalid --delimiter tab", "0:2 2:0", "skipped 1 of 3"},
        {"n.d.\n1\n2\n", "--missing N.D. --skip-invalid", "1:2 2:1", "skipped 1 of 3"},
        {"a,b,1\nc,d,2\n", "--columns 3 --obs-label 1 --obs-label 2", "0:1 1:0", "'2' replaces '1'"},
        {"a,b,1\nc,d,2\n", "--columns 3 --obs-label 1 --obs-label 1", "0:1 1:0"},
    };
    expect_all(tables, GPC_COUNT(tables));
    expect_refused("1\n-999\n2\n", "--missing -999", "line 2: column 1 has the value of --missing");
    succeed(new_job("convert t.txt o.csv --missing -999"));
    expect_text("o.csv", "1\nnan\n2\n");
    succeed(new_job("convert t.txt t.npy --dtype i16"));
    expect_pairs("t.npy --self", (table){"", "--missing -999 --skip-invalid", "0:2 2:0", "skipped 1 of 3"});
    refuse(new_job("knn t.npy --self --missing -999"), "row 1: it has the value of --missing");
    refuse(new_job("knn t.txt --self --delimiter ."), "is not tab, space, or one character");
}

Test(lines, names_decide_the_order_of_columns) {
    save_text("a.csv", "x,Y,z\n1,2,3\n");
    save_text("b.csv", "y,z,x\n1,2,3\n2,3,1\n");
    expect_pairs("a.csv b.csv", (table){"", "", "0:1", "matched to those of OBS by name"});
    expect_pairs("a.csv b.csv", (table){"", "--columns 1-3", "0:0", "warning"});
    save_text("a.csv", "z,y,x\n1,-1,4918348\n");
    save_las("b.las", 2, (const int32_t[]){-8, 0, 0, 0, 0, 4}, 2);
    expect_pairs("a.csv b.las", (table){"", "", "0:1", "by name"});
    const table tables[] = {
        {"ra,dec\n20,75\n20,76\n23,75\n", "--metric haversine", "0:2 1:0 2:0"},
        {"FID,POINT_X,POINT_Y\n0,20,75\n1,20,76\n2,23,75\n", "--metric haversine", "0:2 1:0 2:0",
         "'POINT_Y', 'POINT_X'"},
        {"x,y,lat,lon\n0,0,75,20\n0,1,76,20\n0,9,75,23\n", "--metric haversine", "0:2 1:0 2:0", "'lat', 'lon'"},
        {"x,y\n20,75\n20,76\n23,75\n", "--metric haversine --columns x,y", "0:1 1:0 2:0", "warning"},
        {"x,y\n20,75\n20,76\n23,75\n", "--metric haversine --columns y,x", "0:2 1:0 2:0"},
        {"id,x\n1,0\n2,0\n", "", "0:1 1:0", "the 2 columns 'id', 'x' are used"},
        {"v1,v2,v3,v4\n1,0,0,0\n2,0,0,0\n", "", "0:1 1:0"},
    };
    expect_all(tables, GPC_COUNT(tables));
}

static uint64_t hash_of(const char *path, gpc_read_options options) {
    const gpc_callbacks nobody = {0};
    options.header = GPC_UNSET;
    options.check_values = true;
    options.memory = 64 * GPC_MIB;
    options.threads = (gpc_threads){NULL, 1};
    options.callbacks = &nobody;
    gpc_input *reader;
    gpc_error err;
    cr_assert_eq(gpc_input_open(&reader, path, &options, &err), GPC_OK, "%s", err.message);
    uint64_t hash = reader->metadata.reading_hash;
    gpc_input_close(&reader);
    return hash;
}

Test(lines, what_changes_the_values_changes_the_reading_hash) {
    save_text("a.csv", "x,y\n1,2\n");
    static const char letters[] = "yx";
    const gpc_span other[] = {{letters, letters + 1}, {letters + 1, letters + 2}};
    gpc_names order = {0};
    gpc_error err;
    cr_assert_eq(
        gpc_names_of(&order, &(gpc_column_selection){(uint32_t[]){0, 1}, 2}, (gpc_heading){"", other, 2}, &err),
        GPC_OK);
    const gpc_read_options changes[] = {{.text.delimiter = ','},         {.text.quote = GPC_MARK_NONE},
                                        {.text.comment = GPC_MARK_NONE}, {.text.first_line = 2},
                                        {.text.missing = (char[]){"9"}}, {.order = &order},
                                        {.metric.id = GPC_HAVERSINE}};
    uint64_t plain = hash_of("a.csv", (gpc_read_options){0});
    for (size_t i = 0; i < GPC_COUNT(changes); i++) cr_expect_neq(hash_of("a.csv", changes[i]), plain, "change %zu", i);
    cr_expect_eq(hash_of("a.csv", (gpc_read_options){.text = {.quote = GPC_MARK_AUTO, .first_line = 1}}), plain);
    gpc_names_free(&order);
}

Test(lines, fill_values_and_zero_rows_are_skipped) {
    const table tables[] = {
        {"10,10\n-999,-999\n11,11\n9.97e36,0\n", "--metric haversine --skip-invalid", "0:2 2:0", "skipped 2 of 4"},
        {"1,0\n0,0\n1,1\n", "--metric cosine --skip-invalid", "0:2 2:0", "skipped 1 of 3"},
    };
    expect_all(tables, GPC_COUNT(tables));
    succeed(new_job("convert t.txt t.npy --dtype u8"));
    expect_pairs("t.npy --self", tables[1]);
    expect_refused("120,10\n10,10\n", "--metric haversine --skip-invalid", "line 1: latitude 120 is past 90");
    expect_refused("90.000000002,10\n10,10\n", "--metric haversine", "line 1: latitude 90.000000002 is past 90");
}

static void a_rounded_pole_is_the_pole(const char *device) {
    save_text("a.csv", "90,0\n-90,0\n");
    save_text("b.csv", "90.0000000009,70\n89.9999999991,-5\n-90.0000000000031,1\n89.999999998,0\n");
    succeed(new_job("radius a.csv b.csv --metric haversine -r 0 --device %s -o o.csv", device));
    expect_text("o.csv", "obs,ref,distance\n0,0,0\n0,1,0\n1,2,0\n");
}
ON_BOTH_DEVICES(a_rounded_pole_is_the_pole)

Test(lines, an_overlong_one_is_named_by_its_number) {
    FILE *file = fopen("a.csv", "w");
    fprintf(file, "x,name\n1,a\n2,%0900000d\n", 0);
    fclose(file);
    refuse(new_job("knn a.csv --self --columns x --memory 1M"), "line 3: the row is longer than");
}

Test(lines, info_tells_the_same) {
    save_text("a.csv", "Survey\nx:y\n1:1\n:\n# later\n2:2\n");
    const char *report = succeed(new_job("info a.csv --delimiter :"))->report.text;
    const char *const wanted[] = {"separated by ':'", "rows     3", "line 1, is passed over as a title",
                                  "line 4, is only separators", "line 5, is passed over as a comment"};
    for (size_t i = 0; i < GPC_COUNT(wanted); i++) cr_expect_not_null(strstr(report, wanted[i]), "%s", report);
}
