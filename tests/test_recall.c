/* gpucomp recall. */
#include "support.h"

#include "formats/npy.h"

#include <stdio.h>

TestSuite(recall, .init = set_up, .fini = tear_down);

static void expect_report(gpc_job *job, const char *wanted) {
    const char *report = succeed(job)->report.text;
    cr_expect_str_eq(report, wanted, "the report is: %s", report);
}

static void our_own_results_score_1_in_every_format(const char *device) {
    const char *const formats[] = {"ivecs", "ibin", "npy", "gt", "bin", "csv", "csv.zst"};
    succeed(new_job("gen normal --rows 3000 --dim 2 -o a.npy.zst"));
    succeed(new_job("gen normal --rows 500 --dim 2 --seed 1 -o b.csv"));
    for (size_t i = 0; i < GPC_COUNT(formats); i++) {
        const char *metric = gpc_metric_names[i % 5];
        succeed(new_job("knn a.npy.zst b.csv -k 20 --metric %s -o o.%s", metric, formats[i]));
        expect_report(
            new_job("recall a.npy.zst b.csv o.%s --metric %s --device %s --obs-tile 700", formats[i], metric, device),
            "recall@20 1\n");
        expect_report(new_job("recall a.npy.zst b.csv o.%s --metric %s -k 3", formats[i], metric), "recall@3 1\n");
    }
}
ON_BOTH_DEVICES(our_own_results_score_1_in_every_format)

Test(recall, a_tie_counts_and_a_repeat_does_not) {
    save_text("obs.csv", "0\n0\n0\n0\n");
    save_text("ref.csv", "0.5\n1\n-1\n1\n9\n");
    save_text("found.txt", "2 3\n3 3\n4 -1\n1 0\n");
    expect_report(new_job("recall obs.csv ref.csv found.txt"),
                  "recall@2 0.625\nrows that miss a neighbour: 2 of 4; the worst are\nrow 2: 0 of 2 right\nrow 1: 1 of "
                  "2 right\n");
    save_text("obs.csv", "1\n");
    save_text("found.txt", "3 4\n");
    expect_report(new_job("recall obs.csv ref.csv found.txt --metric ip"), "recall@2 1\n");
}

Test(recall, minus_one_means_none_in_unsigned_types_too) {
    const char *wanted = "recall@1 0.5\nrows that miss a neighbour: 1 of 2; the worst are\nrow 1: 0 of 1 right\n";
    save_text("a.csv", "0\n1\n");
    const uint64_t nones[] = {UINT64_MAX, UINT32_MAX};
    for (size_t i = 0; i < GPC_COUNT(nones); i++) {
        const uint64_t ids[] = {0, nones[i]};
        char file[GPC_MAX_HEADER_BYTES + sizeof ids];
        size_t header_bytes = gpc_npy_header(file, "'<u8'", 2, 1);
        memcpy(file + header_bytes, ids, sizeof ids);
        save("found.npy", file, header_bytes + sizeof ids);
        expect_report(new_job("recall a.csv a.csv found.npy"), wanted);
    }
    save_text("found.csv", "0\n18446744073709551615\n");
    expect_report(new_job("recall a.csv a.csv found.csv"), wanted);
}

Test(recall, an_own_row_is_right_and_skipped_rows_and_missing_lines_count_for_nothing) {
    save_text("a.csv", "x\n0\nNA\n0\n5\n");
    save_text("found.csv", "obs,rank,ref,distance,obs_label\n0,1,0,0,a\n1,1,2,0,b\n2,1,0,0,c\n");
    expect_report(
        new_job("recall a.csv found.csv --self --skip-invalid"),
        "recall@1 0.6666666666666666\nrows that miss a neighbour: 1 of 3; the worst are\nrow 3: 0 of 1 right\n");
}

Test(recall, ids_that_cannot_be_right_are_named) {
    save_text("a.csv", "0\n1\n");
    const char *const cases[][2] = {{"1\n7\n", "row 1: 7 is no row of REF"},
                                    {"0.5\n1\n", "and not distances"},
                                    {"1\n", "it has 1 rows, but OBS has 2"},
                                    {"obs,rank,ref\n1,1,0\n0,1,0\n", "row 1: obs must rise"}};
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_text("found.csv", cases[i][0]);
        refuse(new_job("recall a.csv a.csv found.csv"), cases[i][1]);
    }
    save_text("found.csv", "1\n0\n");
    refuse(new_job("recall a.csv a.csv found.csv -k 2"), "give a lower -k");
    refuse(new_job("recall a.csv a.csv"), "OBS REF FOUND");
}
