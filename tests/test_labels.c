/* Labels, and rows that are skipped. */
#include "samples.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(labels, .init = set_up, .fini = tear_down);

static void expect_label(const char *written, const char *wanted) {
    char text[256];
    snprintf(text, sizeof text, "name,x\n%s,1\nother,2\n", written);
    save_text("a.csv", text);
    save_text("b.csv", "1\n");
    succeed(new_job("radius a.csv b.csv -r 0 --obs-label name -o o.csv"));
    snprintf(text, sizeof text, "obs,ref,distance,obs_label\n0,0,0,%s\n", wanted);
    expect_text("o.csv", text);
}

Test(labels, pass_as_bytes_and_never_as_formulas) {
    const char *const cases[][2] = {{"Zo\xC3\xAB", "Zo\xC3\xAB"},
                                    {"Zo\xEB", "Zo\xEB"},
                                    {"", ""},
                                    {"  two words ", "two words"},
                                    {"\"plain\"", "plain"},
                                    {"\" padded \"", "\" padded \""},
                                    {"\"a, \"\"b\"\"\"", "\"a, \"\"b\"\"\""},
                                    {"5\" nail", "\"5\"\" nail\""},
                                    {"\"two\r\nlines\"", "\"two\r\nlines\""},
                                    {"=1+2", "'=1+2"},
                                    {"+A1", "'+A1"},
                                    {"-2+3", "'-2+3"},
                                    {"@SUM(A1)", "'@SUM(A1)"},
                                    {"\"=a,b\"", "\"'=a,b\""},
                                    {"\" =1\"", "\"' =1\""},
                                    {"\"\t=1\"", "\"'\t=1\""},
                                    {"-inf", "'-inf"},
                                    {"-1D2", "'-1D2"},
                                    {"-5.5", "-5.5"},
                                    {"007", "007"}};
    for (size_t i = 0; i < GPC_COUNT(cases); i++) expect_label(cases[i][0], cases[i][1]);
}

Test(labels, are_no_values_and_may_both_come_from_one_file) {
    save_text("a.txt", "Oslo 1 NO\nBern 4 CH\n");
    succeed(new_job("knn a.txt --self --obs-label 1 --ref-label 3 -o o.csv -o o.npy"));
    expect_text("o.csv", "obs,rank,ref,distance,obs_label,ref_label\n0,1,1,3,Oslo,CH\n1,1,0,3,Bern,NO\n");
    succeed(new_job("radius a.txt --self --columns 2 --obs-label 3 -r 3 --count -o o.csv"));
    expect_text("o.csv", "obs,count,obs_label\n0,1,NO\n1,1,CH\n");
    refuse(new_job("knn a.txt --self --columns 2 --obs-label 1 -o o.npy"), "only CSV and Parquet have room");
    refuse(new_job("knn a.txt --self --obs-label name"), "no column is named 'name'");
    refuse(new_job("knn a.txt --self --obs-label 1,3"), "a label is one column");
    succeed(new_job("gen uniform --rows 3 -o b.npy"));
    refuse(new_job("knn b.npy --self --ref-label 1"), "only a text has labels");
    FILE *file = fopen("long.csv", "w");
    fprintf(file, "x,name\n1,a\n2,%09000d\n", 0);
    fclose(file);
    refuse(new_job("knn long.csv --self --obs-label name"), "line 3: the label is past the limit");
}

/* Rows lie one apart, so each one's nearest is the kept row before it. Little memory sends all lists to scratch. */
Test(labels, follow_their_rows_through_scratch_and_past_skipped_ones) {
    enum { ROWS = 150000 };
    FILE *input = fopen("a.csv", "w"), *right = fopen("right.csv", "w");
    fputs("name,x\n", input);
    fputs("obs,rank,ref,distance,obs_label,ref_label\n1,1,2,1,\"p\n1\",\"p\n2\"\n", right);
    for (int row = 0, kept = 0; row < ROWS; row++) {
        bool skipped =
            row == 0 || row >= ROWS - 3 || (row > 2 && gpc_scramble((uint32_t)row) % 3 == 0) || row / 2000 == 9;
        fprintf(input, skipped ? "\"p\n%d\",\n" : "\"p\n%d\",%d\n", row, kept);
        static int before;
        if (skipped) continue;
        if (kept++) fprintf(right, "%d,1,%d,1,\"p\n%d\",\"p\n%d\"\n", row, before, row, before);
        before = row;
    }
    fclose(input);
    fclose(right);
    for (int memory = 8; memory < 1000; memory *= 100) {
        succeed(
            new_job("knn a.csv --self --obs-label name --ref-label name --skip-invalid --memory %dM -o o.csv", memory));
        expect_same_files("right.csv", "o.csv");
    }
}

static void spoil(rng *r, array rows, bool *spoilt, uint32_t one_in) {
    for (size_t row = 0; row < rows.rows; row++) {
        spoilt[row] = between(r, 1, one_in) == 1 && row != 1;
        if (spoilt[row])
            ((float *)rows.values)[row * rows.columns + between(r, 0, rows.columns - 1)] = row % 2 ? NAN : -INFINITY;
    }
}

static void skipped_rows_take_no_part(const char *device) {
    rng r = {4};
    for (uint32_t trial = 0; trial < 30; trial++) {
        bool bad_obs[60] = {0}, bad_ref[60] = {0};
        search_case p =
            make_case(&r, GRID, trial % 4 ? GPC_L2 : GPC_COSINE, between(&r, 1, 60), between(&r, 2, 60), 3, 0);
        p.self = trial % 3 == 0;
        p.k = p.ref.rows;
        gpc_neighbour *all = solve_by_reference(&p);
        spoil(&r, p.obs, bad_obs, between(&r, 1, 9));
        spoil(&r, p.ref, bad_ref, between(&r, 1, 9));
        p.k = between(&r, 1, 12);
        size_t rows = (p.self ? p.ref : p.obs).rows;
        gpc_neighbour *wanted = must_allocate(rows * p.k * sizeof *wanted);
        for (size_t row = 0, rank = 0; row < rows; row++, rank = 0) {
            for (const gpc_neighbour *n = all + row * p.ref.rows; n < all + (row + 1) * p.ref.rows && rank < p.k; n++)
                if (!(p.self ? bad_ref : bad_obs)[row] && n->ref >= 0 && !bad_ref[n->ref])
                    wanted[row * p.k + rank++] = *n;
            while (rank < p.k) wanted[row * p.k + rank++] = (gpc_neighbour){-1, INFINITY};
        }
        char flags[128];
        context->always_cells = trial % 5 == 0;
        snprintf(flags, sizeof flags, "--skip-invalid --method tree --device %s --obs-tile %u --ref-tile %u", device,
                 between(&r, 1, 70), between(&r, 5, 70));
        expect_result(&p, flags, wanted);
        free(all);
        free(wanted);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(skipped_rows_take_no_part)

Test(labels, only_missing_values_are_skipped) {
    save_text("a.csv", "NA,NA\n0,0\n,\n\n1,\\N\nnan,2\n#N/A,1\n3,4\n");
    cr_expect_not_null(strstr(succeed(new_job("radius a.csv --self -r 9 --skip-invalid -o o.csv"))->notes.text,
                              "skipped 5 of 7 rows"));
    expect_text("o.csv", "obs,ref,distance\n1,6,5\n6,1,5\n");
    succeed(new_job("radius a.csv --self -r 9 --count --skip-invalid -o o.csv"));
    expect_text("o.csv", "obs,count\n0,0\n1,1\n2,0\n3,0\n4,0\n5,0\n6,1\n");
    refuse(new_job("knn a.csv --self"),
           "line 1: 'NA' in column 1 is not a number; fill it in or remove this row, or give --skip-invalid");
    save_text("b.csv", "0,0\n1,1\n2,two\n");
    refuse(new_job("knn b.csv --self --skip-invalid"), "line 3: 'two'");
    save_text("b.csv", "x,y\n1,\n");
    refuse(new_job("knn a.csv b.csv --skip-invalid"), "no valid rows");
    const float values[] = {NAN, 1, 1, 1, 0, 0};
    save("c.raw", values, sizeof values);
    refuse(new_job("knn c.raw --self --dim 2 --metric cosine --columns 2"), "row 2: a zero row");
}
