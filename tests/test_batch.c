/* gpucomp run. */
#include "late_backend.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(batch, .init = set_up, .fini = tear_down);

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

static void expect_states(const char *flags, const char *wanted) {
    const outcome *result = finish(new_job("run j.yaml %s", flags));
    cr_expect_not_null(strstr(result->summary.text, wanted), "no '%s' in '%s': %s", wanted, result->summary.text,
                       result->message.text);
}

static void each_job_gives_the_bytes_of_its_command(const char *device) {
    const char *const jobs[][2] = {
        {"knn sub/a.npy sub/b.csv -k 3 --metric cosine", "command: knn, k: 3, metric: cosine"},
        {"knn sub/a.npy sub/b.csv -k 9", "command: knn, k: '9', method: tree"},
        {"knn sub/a.npy sub/b.csv -k 2", "command: knn, method: tree, obs-tile: 99"},
        {"knn sub/a.npy sub/b.csv -k 1", "command: knn, k: 1, method: tree"},
        {"knn sub/a.npy sub/b.csv -k 2 --columns 3,1", "command: knn, columns: [3, 1], method: tree"},
        {"knn sub/a.npy sub/b.csv -k 2 --metric ip", "command: knn, metric: ip, method: screen"},
        {"knn sub/b.csv --self -k 2", "command: knn, inputs: b.csv, self: on, method: tree"},
        {"radius sub/a.npy sub/b.csv -r 0.1", "command: radius, radius: 1e-1, method: tree"},
        {"gen normal --rows 50", "command: gen, kind: normal, rows: 50"},
    };
    cr_assert_eq(mkdir("sub", 0700), 0);
    FILE *file = fopen("sub/j.yaml", "w");
    fputs("\xEF\xBB\xBF"
          "concurrency: 5\r\ndefaults: {k: 2, inputs: [a.npy, ./b.csv]}\r\njobs:\r\n",
          file);
    for (size_t i = 0; i < GPC_COUNT(jobs); i++) fprintf(file, "- {%s, output: o%zu.npy}\r\n", jobs[i][1], i);
    fputs("- {command: recall, inputs: [a.npy, b.csv, o1.npy], name: score}\r\n- {command: convert, inputs: b.bin, "
          "output: b.csv}\r\n"
          "- {command: gen, kind: uniform, rows: 700, output: a.npy}\r\n- {command: gen, kind: uniform, rows: 900, "
          "seed: 1, output: b.bin}\r\n",
          file);
    fclose(file);
    cr_expect_str_eq(succeed(new_job("run sub/j.yaml --device %s", device))->report.text, "== score\nrecall@2 1\n");
    for (size_t i = 0; i < GPC_COUNT(jobs); i++) {
        char name[32];
        snprintf(name, sizeof name, "sub/o%zu.npy", i);
        succeed(new_job("%s --device cpu -o right.npy", jobs[i][0]));
        expect_same_files("right.npy", name);
    }
}
ON_BOTH_DEVICES(each_job_gives_the_bytes_of_its_command)

static void save_searches(const char *top, int count) {
    FILE *file = fopen("j.yaml", "w");
    fprintf(file, "%s\ndefaults: {command: knn, method: tree, k: 2}\njobs:\n", top);
    for (int i = 0; i < count; i++) fprintf(file, "- {inputs: [a.npy, b%d.npy], output: o%d.npy}\n", i % 2, i);
    fclose(file);
}

static void make_points(int obs, int ref) {
    succeed(new_job("gen uniform --rows %d -o a.npy", obs));
    for (int i = 0; i < 2; i++) {
        succeed(new_job("gen uniform --rows %d --seed %d -o b%d.npy", ref, i + 1, i));
        succeed(new_job("knn a.npy b%d.npy -k 2 --device cpu -o right%d.npy", i, i));
    }
}

static void expect_right_searches(int count) {
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "o%d.npy", i);
        expect_same_files(i % 2 ? "right1.npy" : "right0.npy", name);
        unlink(name);
    }
}

Test(batch, jobs_with_one_ref_read_it_once) {
    make_points(100, 1000);
    for (int concurrency = 1; concurrency < 9; concurrency += 7) {
        save_searches("", 12);
        const char *stats = succeed(new_job("run j.yaml --device cpu --concurrency %d", concurrency))->stats.text;
        cr_expect(count_of(stats, "\"bytes_read\": 13200") == 2 && count_of(stats, "\"bytes_read\": 1200,") == 10, "%s",
                  stats);
        expect_right_searches(12);
    }
}

static void large_jobs_take_turns_within_the_cap(const char *device) {
    late_backend *late = strcmp(device, "cpu") == 0 ? install_late_backend(context) : NULL;
    make_points(30000, 40000);
    save_searches("device: gpu\ndevice-memory: 6M\nconcurrency: 8", 14);
    double peak = stat_of(succeed(new_job("run j.yaml")), "peak_device_bytes");
    cr_expect(peak > 2e6 && peak <= 6 * GPC_MIB, "%g", peak);
    cr_expect(!late || (late->held == 0 && late->peak_device_bytes <= 6 * GPC_MIB));
    expect_right_searches(14);
}
ON_BOTH_DEVICES(large_jobs_take_turns_within_the_cap)

Test(batch, a_fault_of_the_device_costs_one_job) {
    late_backend *late = install_late_backend(context);
    make_points(20, 50);
    save_searches("device: gpu\nconcurrency: 3", 5);
    for (late->fail_at = 1; late->fail_at < 60; late->fail_at++) {
        late->calls = 0;
        const outcome *result = finish(new_job("run j.yaml"));
        cr_assert(result->status == GPC_OK || strstr(result->message.text, "1 of 5 jobs failed"), "%s",
                  result->message.text);
        cr_assert_eq(late->held, 0);
        succeed(new_job("run j.yaml --resume --device cpu"));
        expect_right_searches(5);
    }
}

static const char chain[] = "jobs:\n- {name: last, command: knn, inputs: [b.csv, c.npy], output: d.npy}\n"
                            "- {name: \"mid \\\"1\\\"\", command: convert, inputs: [a.csv, c.npy]}\n"
                            "- {name: aside, command: knn, inputs: b.csv, self: true, output: e.npy}\n";

Test(batch, a_failure_blocks_only_what_needs_it_and_resume_does_the_rest) {
    save_text("j.yaml", chain);
    save_text("a.csv", "1\nx\n");
    save_text("b.csv", "1\n2\n");
    const outcome *result = finish(new_job("run j.yaml --stats s.json"));
    cr_expect(result->status == GPC_EJOBS && strstr(result->message.text, "mid \"1\": a.csv: line 2"), "%s",
              result->message.text);
    cr_expect(strstr(result->notes.text, "last     blocked    it needs the output of mid") && exists("e.npy") &&
              !exists("d.npy"));
    cr_expect_eq(system("python3 -c 'import json; j = json.load(open(\"s.json\"))[\"jobs\"]; "
                        "assert j[1][\"name\"] == \"mid \\\"1\\\"\" and j[0][\"stats\"] is None and "
                        "j[2][\"stats\"][\"obs_tiles\"] == 1'"),
                 0);
    save_text("a.csv", "1\n5\n");
    expect_states("--resume", "2 done, 1 unchanged");
    expect_states("--resume --threads 1 --device cpu", ": 3 unchanged");
    unlink("d.npy");
    expect_states("--resume", "1 done, 2 unchanged");
    save_text("a.csv", "1\n55\n");
    cr_expect_not_null(strstr(succeed(new_job("run j.yaml --resume --dry-run"))->report.text,
                              "2. last (knn)\n    waits for 'mid \"1\"'; its plan depends on what that writes\n3. "
                              "aside (knn)\n    unchanged"));
    expect_states("--resume", "2 done, 1 unchanged");
    cr_assert_eq(system("sed -i 's/self: true/self: true, k: 2/; s/name: last/name: end, streams: 1/' j.yaml"), 0);
    expect_states("--resume", "1 done, 2 unchanged");
    expect_states("", ": 3 done");
}

/* Written here from man/gpucomp.5's version 1, whose hash must not change. */
Test(batch, a_ledger_of_version_1_still_opens) {
    const char *const keys[][2] = {{"command", "gen"}, {"kind", "normal"}, {"rows", "5"}, {"output", "o.npy"}};
    struct stat file;
    uint64_t hash = 0;
    char ledger[64];
    save_text("j.yaml", "jobs: [{command: gen, kind: normal, rows: 5, output: o.npy}]");
    save_text("o.npy", "kept");
    cr_assert_eq(stat("o.npy", &file), 0);
    for (size_t i = 0; i < GPC_COUNT(keys); i++)
        hash += XXH3_64bits_withSeed(keys[i][1], strlen(keys[i][1]), XXH3_64bits(keys[i][0], strlen(keys[i][0])));
    const int64_t facts[] = {4, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    snprintf(ledger, sizeof ledger, "gpucomp done 1\n%016lx\n12",
             hash + XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits("o.npy", 5)));
    save_text("j.yaml.gpucomp-done", ledger);
    expect_states("--resume", ": 1 unchanged");
}

Test(batch, a_cancel_saves_checkpoints_that_resume_uses_or_drops) {
    make_points(30000, 20000);
    for (int k = 2; k < 4; k++) {
        save_text("j.yaml",
                  "defaults: {command: knn, k: 2, method: scan, obs-tile: 50, device: cpu}\nconcurrency: 1\njobs:\n"
                  "- {inputs: [a.npy, b0.npy], output: o0.npy}\n- {inputs: [a.npy, b1.npy], output: o1.npy}\n");
        cr_assert_eq(system(k == 2 ? "true" : "sed -i 's/k: 2/k: 3/' j.yaml"), 0);
        gpc_job *job = new_job("run j.yaml");
        gpc_job_on_progress(job, cancel_once_begun, NULL);
        cr_assert(finish(job)->status == GPC_ECANCELLED && exists("o0.npy.gpucomp-checkpoint"));
        save_searches("", 2);
        cr_expect_not_null(strstr(succeed(new_job("run j.yaml --resume"))->notes.text,
                                  k == 2 ? "job 1: resuming at" : "starts again"));
        expect_right_searches(2);
    }
}

Test(batch, all_errors_are_listed_with_their_places_before_anything_runs) {
    const char *const wanted[] = {"line 1, column 1: 'concurency' is no key",
                                  "did you mean 'concurrency'?",
                                  "line 2, column 20: --metric: 'l3'",
                                  "line 2, column 24: 'colour' is no key of any job",
                                  "line 5, column 32: 'input' is no key of a knn job; did you mean 'inputs'?",
                                  "line 5, column 22: -k: '0'",
                                  "line 6, column 13: 'kmm' is no command",
                                  "line 7, column 27: ",
                                  "nowhere.csv: cannot open",
                                  "first.npy is also the output at line 4",
                                  "in a cycle",
                                  "line 10, column 3: gen needs --rows",
                                  "line 11, column 3: a job needs a command",
                                  "x is also the name at line 8",
                                  "o.doc: the extension",
                                  "line 13, column 19: 'k' needs one plain value",
                                  "cannot run another"};
    save_text(
        "j.yaml",
        "concurency: 2\ndefaults: {metric: l3, colour: red}\njobs:\n- {command: gen, kind: normal, rows: 1, output: "
        "first.npy}\n"
        "- {command: knn,  k: 0,        input: a}\n- {command: kmm}\n- {command: knn, inputs: [nowhere.csv, "
        "first.npy], output: ./first.npy}\n"
        "- {name: x, command: convert, inputs: [p.npy, q.npy]}\n- {name: x, command: convert, inputs: [q.npy, p.npy]}\n"
        "- {command: gen, kind: normal, output: g.npy}\n- knn\n- {command: convert, inputs: [q.npy, o.doc]}\n"
        "- {command: knn,  k: [1, 2]}\n- {command: run}\n");
    const outcome *result = finish(new_job("run j.yaml"));
    for (size_t i = 0; i < GPC_COUNT(wanted); i++)
        cr_expect_not_null(strstr(result->message.text, wanted[i]), "no '%s' in:\n%s", wanted[i], result->message.text);
    cr_expect(result->status == GPC_EINPUT && files_in_folder() == 1 && count_of(result->message.text, "'l3'") == 1);
}

Test(batch, what_is_no_plain_yaml_is_refused_at_once) {
    const char *const cases[][2] = {
        {"jobs: [&a {command: devices}, *a]", "line 1, column 31: aliases"},
        {"jobs:\n- k: 1\n  k: 2", "line 3, column 3: 'k' already stands at line 2"},
        {"jobs: [[[[[[[[[[", "more than 8 deep"},
        {"jobs: [{command: devices}]\n---\njobs: []", "second document"},
        {"jobs:\n\t- command: knn", "not tabs"},
        {"jobs:\n- name: caf\xE9\n", "line 2, column"},
        {"jobs: [{name: \"a\\0b\"}]", "zero byte"},
        {"version: 2\njobs: []", "only version 1"},
        {"# nothing\n", "no job file"},
        {"jobs:", "a list under it"},
        {"jobs: [{command: gen, kind: normal, rows: 1, stats: j.yaml}]", "also the job file"},
        {"defaults: {command: gen, kind: normal, rows: 1}\njobs: [{}, {}]", "standard output is also"}};
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        save_text("j.yaml", cases[i][0]);
        refuse(new_job("run j.yaml"), cases[i][1]);
    }
    save_searches("", 10001);
    refuse(new_job("run j.yaml"), "more than 10000 jobs");
    cr_assert_eq(truncate("j.yaml", 5 << 20), 0);
    refuse(new_job("run j.yaml"), "past the limit of 4.0 MiB");
}

Test(batch, the_examples_run_as_they_are) {
    const char *const examples[][2] = {
        {"geographic-join", ": 5 done"}, {"ground-truth", ": 6 done"}, {"sweep-k", ": 6 done"}};
    for (size_t i = 0; i < GPC_COUNT(examples); i++) {
        test_text path = {""};
        add_text(&path, "%s/configs/%s.yaml", GPC_SOURCE_ROOT, examples[i][0]);
        char *text = load(path.text, NULL);
        save_text("j.yaml", text);
        free(text);
        expect_states("", examples[i][1]);
    }
}
