/* Tables as people save and type them: each gives the clean file's values, or a message that names the cause. */
#include "support.h"

#include "table/input.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(text, .init = set_up, .fini = tear_down);

typedef struct form {
    const char *text, *flags;
} form;

static void expect_like_clean(const char *clean, const char *clean_flags, const form *forms, size_t count) {
    save_text("clean.csv", clean);
    succeed(new_job("knn clean.csv clean.csv -k 3 %s -o right.csv", clean_flags));
    char *right = load("right.csv", NULL);
    for (size_t i = 0; i < count; i++) {
        save_text("form.txt", forms[i].text);
        const char *flags = forms[i].flags ? forms[i].flags : "";
        const outcome *result = finish(new_job("knn clean.csv form.txt -k 3 %s %s -o found.csv", clean_flags, flags));
        cr_assert_eq(result->status, GPC_OK, "%s\n%s", result->message.text, forms[i].text);
        char *found = load("found.csv", NULL);
        cr_expect_str_eq(found, right, "misread:\n%s", forms[i].text);
        free(found);
    }
    free(right);
}

Test(text, ordinary_forms_give_the_clean_result) {
    const form forms[] = {
        {"1.5,-2,30\n4,0.25,6"},
        {"x,y,z\r\n1.5,-2,30\r\n4,0.25,6\r\n"},
        {"x,y,z\r1.5,-2,30\r4,0.25,6\r"},
        {"\xEF\xBB\xBF+1.5,-2.0,3e1\n4.,.25,6\n"},
        {"1.5;-2;30\n4;0.25;6\n"},
        {"x;y;z\n1,5;-2;30\n4;0,25;6\n"},
        {"sep=;\nx;y;z\n1,5;-2;30\n4;0,25;6\n"},
        {"1,5\t-2\t30\n4\t0,25\t6\n"},
        {"1,5 -2 30\n4 0,25 6\n"},
        {"\"1,5\",-2,30\n4,\"0,25\",6\n"},
        {"   1.5  -2 \t 30  \n\n\n4 0.25 6\n\n"},
        {" 1.5 , -2 ,\t30\n \"4\" , 0.25 , 6 \n"},
        {"1.5|-2|30\n4|0.25|6\n"},
        {"x,y,z,\n1.5,-2,30,\n4,0.25,6,\n,,,\n"},
        {"Survey of 2024\n\nx,y,z\n1.5,-2,30\n4,0.25,6\n"},
        {"Survey,,\nExported,2024\n,,\nx,y,z\n1.5,-2,30\n4,0.25,6\n"},
        {"The north wall, as scanned\n1.5 -2 30\n4 0.25 6\n"},
        {"# a 5\" pipe,\"open\n1.5,-2,30\n# 7,7,7\n#remark\n4,0.25,6\n"},
        {",x,y,z\n0,1.5,-2,30\n1,4,0.25,6\n"},
        {",0,1,2\n0,1.5,-2,30\n1,4,0.25,6\n"},
        {"0,1,2\n1.5,-2.0,30.0\n4.0,0.25,6.0\n", "--ref-header yes"},
        {"# z y x\n30 -2 1.5\n6 0.25 4\n", "--ref-columns x,y,z"},
        {"//X,Y,Z,R\n1.5,-2,30,7\n4,0.25,6,7\n", "--ref-columns x,y,z"},
        {"id,Z,y,X\n\"a, \"\"b\"\"\nc\",30,-2,1.5\n#2,6,0.25,4\n", "--ref-columns x,Y,z"},
        {"5\" nail,30,-2,1.5\nRoute 66,6,0.25,4\n", "--ref-columns 4-2"},
        {"name,2020,2021,2022\na,1.5,-2,30\nb,4,0.25,6\n", "--ref-columns 2-4 --ref-header yes"},
        {"1.5 -2 30 New York\n4 0.25 6 Rome\n", "--ref-columns 1-3"},
        {"1.5,-2,30,\n4,0.25,6,checked\n", "--ref-columns 1-3"},
    };
    expect_like_clean("1.5,-2,30\n4,0.25,6\n", "", forms, GPC_COUNT(forms));
}

Test(text, places_are_found_by_name) {
    const form forms[] = {
        {"LON,LAT\n20,10\n-40,30\n"},
        {"name;Longitude (deg);Latitude (deg)\nA;20;10\nB;-40;30\n"},
        {"decimalLongitude,plate,decimalLatitude\n20,1,10\n-40,2,30\n"},
        {"lng,2020,latitude,lat_error\n20,5,10,0\n-40,5,30,0\n"},
        {"# long,lat\n20,10\n-40,30\n"},
        {"longitude,y\n20,10\n-40,30\n"},
    };
    expect_like_clean("10,20\n30,-40\n", "--metric haversine", forms, GPC_COUNT(forms));
}

Test(text, doubt_and_damage_are_named) {
    const struct {
        form form;
        const char *words;
    } cases[] = {
        {{"x,y\n\n1,2\n3,four\n"}, "t.csv: line 4: 'four' in column 2 is not a number"},
        {{"1,2\n3,\n"}, "line 2: column 2 is empty"},
        {{"1,2\n3\n4,5\n"}, "line 2: it has 1 field, but other rows have 2"},
        {{"1,2\n3,4,5\n6,7\n"}, "line 2: it has 3 fields"},
        {{"a,1,2\nb,c,3,4\nd,5,6\n", "--columns 2,3"}, "line 2: it has 4 fields"},
        {{"1,2\n#N/A,3\n"}, "line 2: '#N/A'"},
        {{"x,y\nNA,NA\n1,2\n"}, "line 2: 'NA'"},
        {{"1,2\n1e999,3\n"}, "line 2: a value is infinite"},
        {{"1,2\n1e101,3\n"}, "line 2: the value 1e+101 is past the limit"},
        {{"n,x\n\"a\nb\",1\nc,nan\n", "--columns x"}, "line 4: a value is NaN"},
        {{"x y\n4 5 6\n2 7 8\n"}, "line 1: it has 2 fields, but other rows have 3"},
        {{"1,a\n2,\"b\n3,c\n", "--columns 1"}, "line 2: a quote opens here"},
        {{"1,a\n2,\"b\n3,\"c\n4,d\n", "--columns 1"}, "line 2: a quote opens here"},
        {{"1,234\t5\n6\t7\n"}, "line 1: the comma in '1,234' could mark decimals or thousands"},
        {{"1,5;2\n3.5;4\n"}, "line 2: '3.5' in column 1 has a point"},
        {{"depth\n1,5\n2,25\n"}, "one column with decimal commas"},
        {{"0,1\n0.5,1.5\n2.0,3.0\n"}, "--header yes or --header no"},
        {{"x,y\n1,2\n", "--header no"}, "line 1: 'x'"},
        {{"x,y\n1,2\n", "--columns z"}, "no column is named 'z'; its header has 'x', 'y'"},
        {{"x,X\n1,2\n", "--columns x"}, "2 columns are named 'x'"},
        {{"1,2\n3,4\n", "--columns 0,1"}, "count from 1 to 2"},
        {{"lat1,lon1,lat2,lon2\n1,2,3,4\n", "--metric haversine"}, "several columns could be the latitude"},
        {{"\xFF\xFE\x31"}, "UTF-16"},
        {{"\x1F\x8B\x08"}, "gzip"},
        {{"x,y\n"}, "no rows"},
        {{""}, "no rows"},
    };
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_text("t.csv", cases[i].form.text);
        refuse(new_job("knn t.csv --self %s -o out.csv", cases[i].form.flags ? cases[i].form.flags : ""),
               cases[i].words);
    }
    save("t.csv", "1,2\n3\0,4\n", 9);
    refuse(new_job("knn t.csv --self"), "line 2: a zero byte");
}

/* Blocks of the least size cut rows, quotes and CRLF pairs everywhere, and the values are parsed as they are read. */
Test(text, long_files_cross_blocks_exactly) {
    enum { ROWS = 40000 };
    static double wanted[ROWS][2], found[ROWS][2];
    rng r = {1};
    FILE *file = fopen("t.csv", "w");
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t c = 0; c < 2; c++) wanted[row][c] = ldexp(uniform(&r) - 0.5, (int)between(&r, 0, 200) - 100);
        fprintf(file, "%.17g,\"%.*s\",%.17g\r\n", wanted[row][1], 2 * (int)between(&r, 0, 4), "a,\r\n\"\"bc",
                wanted[row][0]);
    }
    fclose(file);
    const gpc_callbacks nobody = {0};
    gpc_read_options options = {.columns = "3,1",
                                .header = GPC_UNSET,
                                .check_values = true,
                                .scratch = ".",
                                .memory = GPC_MIB / 2,
                                .threads = {context->pool, 3},
                                .callbacks = &nobody};
    gpc_input *reader;
    gpc_error err;
    cr_assert_eq(gpc_input_open(&reader, "t.csv", &options, &err), GPC_OK, "%s", err.message);
    cr_assert(reader->rows == ROWS && reader->columns == 2 && gpc_input_rows(reader)->sequential);
    cr_assert_eq(gpc_input_read(reader, options.threads, 0, ROWS, found, &err), GPC_OK);
    cr_expect_arr_eq(found, wanted, sizeof found);
    cr_expect_eq(files_in_folder(), 1);
    gpc_input_close(&reader);
}

Test(text, rows_longer_than_a_block) {
    succeed(new_job("gen normal --rows 5 --dim 40000 -o a.csv -o a.npy"));
    succeed(new_job("knn a.npy --self -o right.csv"));
    succeed(new_job("knn a.csv --self -o found.csv"));
    expect_same_files("right.csv", "found.csv");
    refuse(new_job("knn a.csv --self --memory 1M"), "line 1: the row is longer than");
}

Test(text, random_bytes_never_crash) {
    static const char alphabet[] = "0123456789,,;;\t  \n\n\n\r\"\"#.-ex/|";
    rng r = {2};
    int accepted = 0;
    for (int i = 0; i < 3000; i++) {
        char text[40];
        size_t length = between(&r, 0, sizeof text);
        for (size_t j = 0; j < length; j++) text[j] = alphabet[between(&r, 0, sizeof alphabet - 2)];
        save("t.csv", text, length);
        const outcome *result =
            finish(new_job("knn t.csv --self --dry-run --threads 1 --memory 9M %s", i % 3 ? "" : "--columns 1"));
        cr_assert(result->status == GPC_OK || (result->status == GPC_EINPUT && strstr(result->message.text, "t.csv")));
        accepted += result->status == GPC_OK;
    }
    cr_expect_gt(accepted, 50);
}

Test(text, a_last_row_of_totals_gets_a_warning) {
    save_text("a.csv", "id,x\r\na,1\r\nb,2\r\nTotal,3\r\n,\r\n\r\n");
    cr_expect_not_null(strstr(succeed(new_job("knn a.csv --self --columns x -o o.csv"))->notes.text, "says 'Total'"));
    save_text("a.csv", "id,x\nTotal,1\nb,2");
    cr_expect_str_eq(succeed(new_job("knn a.csv --self --columns x -o o.csv"))->notes.text, "");
}

Test(text, the_short_way_to_a_number_gives_the_bits_of_the_long_one) {
    rng r = {9};
    bool long_ones = false;
    for (int trial = 0; trial < 300000; trial++) {
        char text[32] = "";
        size_t length = between(&r, 1, 20);
        for (size_t i = 0; i < length; i++) text[i] = (char)('0' + between(&r, 0, 9));
        for (uint32_t odd = between(&r, 0, 3); odd; odd--)
            text[between(&r, 0, (uint32_t)length - 1) * (odd != 2)] = "..-e"[between(&r, 0, 3)];
        double fast = 0, slow = 0;
        const char *end = gpc_parse_leading_double(text, text + length, &long_ones, &fast);
        bool whole = gpc_parse_double(text, text + length, &slow);
        if (end == text + length ? whole && fast == slow && signbit(fast) == signbit(slow)
                                 : !whole || strchr(text, 'e'))
            continue;
        cr_assert_fail("%s gives %a, not %a", text, fast, slow);
    }
}
