/* The command line: options, help, exit statuses and manners. */
#include "support.h"

#include "cli/progress.h"

#include <stdlib.h>

TestSuite(program, .init = set_up, .fini = tear_down);

Test(program, results_go_to_stdout_and_the_rest_to_stderr) {
    save_text("a.csv", "0\n0.1\n");
    expect_shell(
        "$G knn a.csv --self 2>e; grep -c 'cpu.*mean distance 0.1, largest 0.1' e; $G knn -qk1 --self -- a.csv 2>&1",
        "obs,rank,ref,distance\n0,1,1,0.1\n1,1,0,0.1\n1\nobs,rank,ref,distance\n0,1,1,0.1\n1,1,0,0.1\n");
}

Test(program, exit_statuses) {
    save_text("a.csv", "0\n1\n");
    expect_shell("for w in --version 'knn -h' devices '' knm 'knn a.csv' 'knn a.csv b.csv' 'knn a.csv --self -k 0'"
                 " 'knn a.csv --self --device gpu:63' 'knn a.csv --self -o /dev/full'; do $G $w >out; printf $?; done",
                 "0002222211");
}

Test(program, a_closed_pipe_ends_the_run_quietly) {
    expect_shell("$G gen uniform --rows 1e12 --device cpu 2>e | head -n 1 | wc -l; cat e", "1\n");
}

Test(program, an_interrupt_gives_130_and_keeps_the_older_output, .timeout = 120) {
    expect_shell("$G gen uniform --rows 3e6 -o a.bin; echo older >o.csv\n"
                 "timeout --preserve-status -s INT 0.5 $G knn a.bin --self --method scan --device cpu -o o.csv\n"
                 "echo $?; cat o.csv; ls -A | grep -cv gpucomp-",
                 "130\nolder\n5\n");
}

Test(program, a_full_disk_is_an_error_that_keeps_the_older_output) {
    expect_shell("echo older | tee o.csv >o.npy; ulimit -f 64\n"
                 "for o in o.csv o.npy; do $G gen uniform --rows 1e5 -o $o; echo $?; cat $o; done",
                 "1\nolder\n1\nolder\n");
}

Test(program, values_are_read_as_people_write_them) {
    gpc_job *job =
        new_job("knn -k 2^4 --obs-tile=1.5e3 --memory 1.5g --device-memory 512MiB --metric Euclidean --device GPU:2");
    const gpc_settings *s = &job->settings;
    cr_expect(s->k == 16 && s->obs_tile == 1500 && s->memory == 1536 * GPC_MIB && s->device_memory == 512 * GPC_MIB);
    cr_expect(s->metric == GPC_L2 && s->devices.count == 1 && s->devices.each[0] == 2);
    gpc_job_free(job);
    const char *const bad[] = {
        "-k -1",       "-k 1.5",      "-k 1.000",    "-k 2^25",        "-k 3x",       "--threads 99999999999999999999",
        "--memory 5X", "--memory -1", "--metric l1", "--device gpu:x", "--format doc"};
    for (size_t i = 0; i < GPC_COUNT(bad); i++) refuse(new_job("knn %s", bad[i]), "is not");
    refuse(new_job("knn -o --self"), "--output needs a value");
    refuse(new_job("knn --rows 5"), "--rows is no option");
    refuse(new_job("knn a b c"), "'c' is one operand too many");
    refuse(new_job("knn a b --radians"), "only for --metric haversine");
}

Test(program, a_method_that_cannot_serve_is_refused) {
    succeed(new_job("gen normal --rows 9 --dim 9 -o a.npy"));
    refuse(new_job("knn a.npy --self --method tree"), "at most 8 columns, not 9");
    refuse(new_job("knn a.npy --self --method tree --columns 1-3 --metric ip"), "cannot serve ip");
    refuse(new_job("knn a.npy --self --metric haversine"), "haversine takes 2 columns, not 9");
    refuse(new_job("knn a.npy --self --memory 100K"), "the least that works is --memory");
}

Test(program, statistics_tell_what_was_done) {
    succeed(new_job("gen normal --rows 100 -o a.npy"));
    const outcome *result =
        succeed(new_job("knn a.npy a.npy --method scan --obs-tile 50 --ref-tile 25 -o o.npy --stats s.json"));
    cr_expect(stat_of(result, "obs_tiles") == 2 && stat_of(result, "ref_tiles") == 4);
    cr_expect(stat_of(result, "bytes_read") == 3 * 1200 && stat_of(result, "exact_pairs") == 10000);
    expect_shell("python3 -c 'import json; s = json.load(open(\"s.json\")); print(s[\"device\"], s[\"method\"], "
                 "s[\"seconds\"] > 0)'",
                 "cpu scan True\n");
}

/* The man page gives each option a tag line: .It Fl k, or .It Fl o , Fl -output. */
Test(program, the_man_page_lists_exactly_the_options_of_help) {
    expect_shell(
        "for c in $($G --help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'); do $G $c --help; done |\n"
        "  cut -c1-27 | grep '^  *-' | grep -o -- ' -[a-z-]*' | cut -c3- | sort -u >help\n"
        "grep '^\\.It Fl' '" GPC_SOURCE_ROOT "/man/gpucomp.1' | grep -o 'Fl [a-z-]*' | cut -c4- | sort -u >man\n"
        "diff help man; grep -cx -e -metric -e k help",
        "2\n");
}

Test(program, the_examples_of_the_man_page_run) {
    const int32_t steps[] = {0, 0, 0, 4, 0, 0, 0, 0, 8, 4, 0, 8};
    save_text("cities.csv", "name,lat,lon\nOslo,59.91,10.75\nAtlantis,,\nNuuk,64.18,-51.72\n");
    save_text("airports.csv",
              "iata,name,latitude,longitude\nOSL,\"Oslo, Gardermoen\",60.19,11.1\nZRH,Zurich,47.46,8.55\n");
    save_las("before.las", 2, steps, 2);
    save_las("after.las", 4, steps + 3, 3);
    succeed(new_job("gen normal --rows 200 --dim 16 -o base.fbin"));
    succeed(new_job("gen normal --rows 10 --dim 16 --seed 1 -o queries.fbin"));
    succeed(new_job("knn queries.fbin base.fbin -k 10 -o found.ivecs"));
    save_text("vectors.csv", "1,0\n0,1\n2,0.001\n");
    succeed(new_job("convert vectors.csv embeddings.npy"));
    save("mystery.bin", (const float[]){1, 2, 3}, 3 * sizeof(float));
    expect_shell("gpucomp() { $G \"$@\" || echo failed; }\n"
                 "sed -n '/^\\.Sh EXAMPLES/,$p' '" GPC_SOURCE_ROOT
                 "/man/gpucomp.1' | sed -n '/^\\.Bd/,/^\\.Ed/{/^\\./!p}' |\n"
                 "  sed 's/\\\\e$/\\\\/' >examples; . ./examples >out\n"
                 "grep -e failed -e Oslo -e Nuuk -e recall -e 'f32 starts' out | sed 's/\\.[0-9]*//'\n"
                 "tail -qn +2 change.csv twins.csv | cut -c1-5; wc -c <truth.gt",
                 "0,1,0,36,Oslo,\"Oslo, Gardermoen\"\nrecall@10 1\n  --dtype f32 starts 1 2 "
                 "3\n0,1,1\n1,1,0\n2,1,1\n0,2,1\n2,0,1\n8008\n");
}

Test(program, pipes_and_standard_input_read_like_files) {
    expect_shell(
        "$G gen uniform --rows 2e5 -q -o a.npy -o a.csv; $G gen uniform --rows 9 -q -o b.npy; $G knn a.npy b.npy -q "
        ">right\n"
        "cat a.npy | $G knn - b.npy --obs-format npy -q | cmp - right; $G knn - b.npy -q <a.csv | cmp - right\n"
        "$G knn <(sleep 0.3; cat a.csv) b.npy -q -o o.csv; cmp o.csv right\n"
        "cat a.npy | $G info - 2>&1; $G knn - - 2>&1 | grep -c 'only one'\n"
        "cat a.csv | $G knn - b.npy --resume -o o.csv; echo $?\n"
        "mkfifo never; timeout --preserve-status -s INT 0.3 $G knn never b.npy; echo $?",
        "gpucomp: standard input: this is a NumPy file; give --format npy\n1\n2\n130\n");
}

Test(program, a_full_device_is_named_by_every_command_that_prints) {
    save_text("a.csv", "0\n1\n");
    expect_shell(
        "for words in 'info a.csv' \"info $(yes a.csv | head -99)\" 'recall a.csv a.csv a.csv --device cpu' \\\n"
        "    'knn a.csv --self --dry-run --device cpu' 'knn --help' --help --version; do\n"
        "  $G $words 2>&1 >/dev/full | grep -c 'standard output: No space left'; echo ${PIPESTATUS[0]}\n"
        "done | tr -d '\\n'",
        "11111111111111");
}

Test(program, a_mistyped_word_gets_the_nearest) {
    refuse(new_job("knn --metirc l2"), "did you mean --metric?");
    refuse(new_job("knn --max_distance 1"), "did you mean --max-distance?");
    refuse(new_job("radius --skip"), "did you mean --skip-invalid?");
    refuse(new_job("knn --colour"), "--help lists them");
    expect_shell(
        "$G raduis 2>&1; $G KNN 2>&1",
        "gpucomp: 'raduis' is no command; did you mean 'radius'?\ngpucomp: 'KNN' is no command; did you mean 'knn'?\n");
}

Test(program, bash_completes_commands_options_and_values) {
    expect_shell(
        ". '" GPC_COMPLETION "'\n"
        "try() { COMP_WORDS=(gpucomp \"$@\"); COMP_CWORD=$#; _gpucomp; echo \"${COMPREPLY[*]}\"; }\n"
        "try r; try knn --max; try radius --max; try knn --metric h; try knn --method = sc; try gen sp; try knn -o ''",
        "radius recall run\n--max-distance\n\nhaversine\nscan screen\nsphere\n\n");
}

Test(program, the_histogram_has_round_bins_that_an_outlier_cannot_crush) {
    static double obs[200];
    for (size_t i = 0; i < GPC_COUNT(obs); i++) obs[i] = i == 7 ? 1e9 : (i % 4 ? 0.5 : 4.2);
    save("a.raw", obs, sizeof obs);
    save_text("b.csv", "0\n");
    gpc_job *job = new_job("knn a.raw b.csv --dim 1 --dtype f64 -o o.npy");
    cr_assert_eq(gpc_job_run(job), GPC_OK);
    const char *picture = gpc_job_histogram(job);
    cr_expect(strstr(picture, "from 0.5           74.5% ####") && strstr(picture, "from 4             25.5% #"), "%s",
              picture);
    gpc_job_free(job);
    expect_shell("$G knn a.raw b.csv --dim 1 --dtype f64 -o o.npy 2>&1 | grep -c '#'\n"
                 "python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' $G knn a.raw b.csv --dim 1 --dtype f64 -o "
                 "o.npy | grep -c '% #'",
                 "0\n2\n");
}

static void expect_meter(int width, double at, const char *wanted) {
    char text[256] = "";
    gpc_meter meter = {fmemopen(text, sizeof text, "w"), width};
    gpc_meter_update(&meter, 100, "searching", 0, 4e8, "rows");
    gpc_meter_update(&meter, 100 + at, "searching", 1e8, 4e8, "rows");
    fclose(meter.to);
    cr_expect_str_eq(text, wanted);
}

Test(program, progress_shows_rate_and_time_left) {
    expect_meter(80, 50, "\rsearching [######                  ] 25%, 2.0M rows/s, 2:31 left\033[K");
    expect_meter(0, 50, "");
    expect_meter(0, 2000, "gpucomp: searching 25%, 50.0k rows/s, 1:40:01 left\n");
}
