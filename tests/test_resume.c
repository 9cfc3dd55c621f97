/* Checkpoints: whatever stops a run, resuming gives the bytes of an unbroken one, or names what stands in the way. */
#include "late_backend.h"
#include "support.h"

#include "base/system.h"
#include "spill/checkpoint_file.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(resume, .init = set_up, .fini = tear_down);

#define OUTPUTS "-o o.npy -o o.gt -o o.csv -o o.csv.zst"
static const char *const outputs[] = {"o.npy", "o.gt", "o.csv", "o.csv.zst"};

static void make_inputs(int obs, int ref) {
    succeed(new_job("gen uniform --rows %d --dtype u8 -o a.npy", obs));
    succeed(new_job("gen uniform --rows %d --dtype u8 --seed 1 -o b.npy", ref));
}

static test_text make_right_outputs(void) {
    return succeed(new_job("knn a.npy b.npy -k 5 -o ro.npy -o ro.gt -o ro.csv -o ro.csv.zst"))->summary;
}

static void expect_right_outputs(void) {
    for (size_t i = 0; i < GPC_COUNT(outputs); i++) {
        char right[32];
        snprintf(right, sizeof right, "r%s", outputs[i]);
        expect_same_files(outputs[i], right);
        unlink(outputs[i]);
    }
    cr_assert_eq(files_in_folder(), 2 + GPC_COUNT(outputs), "something was left behind");
}

static const char *const tilings[] = {"--obs-tile 17", "--ref-tile 90", "--obs-tile 25 --ref-tile 130",
                                      "--obs-tile 9 --ref-tile 200 --method scan"};

static bool fails_at(late_backend *late, uint64_t call, const char *tiling) {
    late->calls = 0;
    late->fail_at = call;
    gpc_status status =
        finish(new_job("knn a.npy b.npy -k 5 --resume --checkpoint 0 --device gpu %s " OUTPUTS, tiling))->status;
    cr_assert(status == GPC_OK || status == GPC_EDEVICE);
    return status != GPC_OK;
}

Test(resume, after_failures_with_other_tiles_and_devices) {
    late_backend *late = install_late_backend(context);
    rng r = {1};
    int resumed = 0;
    make_inputs(60, 500);
    test_text summary = make_right_outputs();
    for (int trial = 0; trial < 40; trial++) {
        bool stopped = true;
        for (int stops = 0; stopped && stops < 1 + trial % 3; stops++)
            stopped = fails_at(late, between(&r, 10, 70), tilings[between(&r, 0, GPC_COUNT(tilings) - 1)]);
        context->always_cells = trial % 5 == 4;
        if (stopped) {
            const outcome *result =
                succeed(new_job("knn a.npy b.npy -k 5 --resume --device cpu %s %s " OUTPUTS,
                                tilings[trial % GPC_COUNT(tilings)], context->always_cells ? "--method tree" : ""));
            resumed += stat_of(result, "resumed_fraction") > 0;
            cr_expect_str_eq(strstr(result->summary.text, "mean"), strstr(summary.text, "mean"));
        }
        context->always_cells = false;
        expect_right_outputs();
    }
    cr_expect_gt(resumed, 15);
}

Test(resume, filters_boxes_and_components) {
    const char *const questions[] = {"knn a.npy --self -k 3 --group-file g.npy --box 100",
                                     "radius a.npy --self -r 40 --once --group-file g.npy --match different",
                                     "radius a.npy --self -r 16 --components", "knn a.npy --self --obs-where 1<99"};
    late_backend *late = install_late_backend(context);
    rng r = {3};
    make_inputs(900, 1);
    succeed(new_job("gen normal --rows 900 --dim 1 -o normal.npy"));
    succeed(new_job("convert normal.npy g.npy --dtype i32"));
    for (size_t i = 0; i < GPC_COUNT(questions); i++) {
        int resumed = 0;
        context->always_cells = false;
        succeed(new_job("%s --device cpu -o right.csv", questions[i]));
        for (int trial = 0; trial < 12; trial++) {
            context->always_cells = trial % 3 == 2;
            late->calls = 0;
            late->fail_at = between(&r, 30, 200);
            finish(new_job("%s --device gpu --method tree --checkpoint 0 --obs-tile 60 --ref-tile %d -o o.csv",
                           questions[i], trial % 3 ? 300 : 900));
            const outcome *result = succeed(new_job("%s --device cpu --method tree --resume -o o.csv", questions[i]));
            resumed += stat_of(result, "resumed_fraction") > 0;
            expect_same_files("right.csv", "o.csv");
        }
        cr_expect_gt(resumed, 3, "%s", questions[i]);
    }
    context->always_cells = false;
    late->calls = 0;
    late->fail_at = 200;
    cr_assert_eq(finish(new_job("%s --device gpu --checkpoint 0 --obs-tile 20 -o o.csv", questions[0]))->status,
                 GPC_EDEVICE);
    refuse(new_job("%s --match different --resume -o o.csv", questions[0]), "the filter changed");
    refuse(new_job("%s --box 99 --resume -o o.csv", questions[0]), "box");
    succeed(new_job("convert normal.npy g.npy --dtype i16"));
    refuse(new_job("%s --resume -o o.csv", questions[0]), "file of groups changed");
}

Test(resume, in_the_middle_of_inputs_that_stream) {
    const char *const commands[] = {"long.csv few.npy --obs-tile 9000", "few.npy long.csv --ref-tile 9000"};
    late_backend *late = install_late_backend(context);
    succeed(new_job("gen normal --rows 1e5 -o long.csv"));
    succeed(new_job("gen normal --rows 20 -o few.npy"));
    for (size_t i = 0; i < GPC_COUNT(commands); i++) {
        succeed(new_job("knn %s --device cpu -o right.npy", commands[i]));
        late->calls = 0;
        late->fail_at = 70;
        cr_assert_eq(finish(new_job("knn %s --device gpu --memory 8M --checkpoint 0 -o o.npy", commands[i]))->status,
                     GPC_EDEVICE);
        const outcome *result =
            succeed(new_job("knn %s --device cpu --memory 8M --scratch absent --resume -o o.npy", commands[i]));
        cr_expect_gt(stat_of(result, "resumed_fraction"), 0);
        expect_same_files("right.npy", "o.npy");
    }
}

static int cancel_once_searching(void *user, const char *stage, double done, double total, const char *unit) {
    return strncmp(stage, "searching", strlen("searching")) == 0 && done > 0;
}

static void a_cancel_saves_what_was_done(const char *device) {
    const char *const ways[] = {"--obs-tile 7", "--ref-tile 3"};
    make_inputs(40000, 30000);
    make_right_outputs();
    for (size_t i = 0; i < GPC_COUNT(ways); i++) {
        gpc_job *job =
            new_job("knn a.npy b.npy -k 5 --method scan --threads 2 --device %s %s " OUTPUTS, device, ways[i]);
        gpc_job_on_progress(job, cancel_once_searching, NULL);
        const outcome *result = finish(job);
        cr_assert(result->status == GPC_ECANCELLED && strstr(result->notes.text, "--resume") && !exists("o.npy"));
        /* Neither a forgotten --resume that is stopped, nor a mistyped folder, may cost that checkpoint. */
        job = new_job("knn a.npy b.npy -k 4 --method scan --threads 2 --device %s %s " OUTPUTS, device, ways[i]);
        gpc_job_on_progress(job, cancel_once_searching, NULL);
        cr_assert_eq(finish(job)->status, GPC_ECANCELLED);
        context->always_cells = true;
        refuse(new_job("knn a.npy b.npy -k 5 --resume --device cpu --method tree --scratch absent " OUTPUTS), "absent");
        context->always_cells = false;
        result = succeed(new_job("knn a.npy b.npy -k 5 --resume --device %s " OUTPUTS, device));
        cr_expect(stat_of(result, "resumed_fraction") > 0 && stat_of(result, "resumed_fraction") < 1);
        expect_right_outputs();
    }
}
ON_BOTH_DEVICES(a_cancel_saves_what_was_done)

/* Gives false if the run ended first. */
static bool kill_after(double seconds, const char *tiling) {
    char command[512];
    snprintf(command, sizeof command,
             "exec '%s' knn a.npy b.npy -k 5 -q --device cpu --resume --checkpoint 0 %s " OUTPUTS, GPC_PROGRAM, tiling);
    pid_t child = fork();
    if (child == 0) _exit(execl("/bin/sh", "sh", "-c", command, (char *)NULL));
    int status = 0;
    for (double end = gpc_now() + seconds; gpc_now() < end; usleep(200))
        if (waitpid(child, &status, WNOHANG) == child) break;
    if (waitpid(child, &status, WNOHANG) == 0 && kill(child, SIGKILL) == 0) waitpid(child, &status, 0);
    cr_assert(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL), "the run failed");
    return status != 0;
}

/* GPUCOMP_TEST_KILLS asks for more than the usual few. */
Test(resume, after_kills_at_random_moments) {
    const char *const ways[] = {"--obs-tile 2500", "--ref-tile 2500", "--obs-tile 7000 --ref-tile 6000"};
    const char *asked = getenv("GPUCOMP_TEST_KILLS");
    long wanted = asked ? strtol(asked, NULL, 10) : 6;
    rng r = {2};
    make_inputs(20000, 20000);
    make_right_outputs();
    double began = gpc_now();
    cr_assert_not(kill_after(600, ways[2]));
    double whole = gpc_now() - began;
    expect_right_outputs();
    for (long kills = 0; kills < wanted;) {
        kills += kill_after(uniform(&r) * whole, ways[between(&r, 0, 2)]);
        if (between(&r, 0, 2) == 0) kills += kill_after(uniform(&r) * whole / 2, ways[between(&r, 0, 2)]);
        cr_assert_not(kill_after(600, ways[between(&r, 0, 2)]));
        expect_right_outputs();
    }
}

static void flip(const char *name, size_t place) {
    size_t size;
    char *bytes = load(name, &size);
    bytes[place % size] ^= 1;
    save(name, bytes, size);
    free(bytes);
}

Test(resume, what_has_changed_is_named) {
    late_backend *late = install_late_backend(context);
    make_inputs(60, 500);
    make_right_outputs();
    cr_assert(fails_at(late, 70, tilings[2]));
    refuse(new_job("knn a.npy b.npy -k 6 --resume " OUTPUTS), "-k changed");
    refuse(new_job("knn a.npy b.npy -k 5 --metric ip --resume " OUTPUTS), "--metric changed");
    refuse(new_job("knn a.npy b.npy -k 5 --ref-columns 2,1,3 --resume " OUTPUTS), "how REF is read changed");
    refuse(new_job("knn a.npy b.npy -k 5 --resume -o o.npy"), "the list of outputs changed");
    refuse(new_job("knn a.npy b.npy -k 5 --resume"), "--resume needs every input and output to be a file");
    const char *const parts[] = {"o.npy.gpucomp-checkpoint", "o.npy.gpucomp-partial", "o.gt.gpucomp-partial",
                                 "o.csv.gpucomp-partial"};
    for (size_t i = 0; i < 3 * GPC_COUNT(parts); i++) {
        flip(parts[i / 3], i % 3 * 111);
        refuse(new_job("knn a.npy b.npy -k 5 --resume " OUTPUTS), parts[i / 3]);
        flip(parts[i / 3], i % 3 * 111);
    }
    cr_assert_eq(rename(parts[2], "aside"), 0);
    refuse(new_job("knn a.npy b.npy -k 5 --resume " OUTPUTS), "damaged or missing");
    cr_assert_eq(rename("aside", parts[2]), 0);

    struct stat before;
    cr_assert_eq(stat("b.npy", &before), 0);
    usleep(20000); /* past the file system's tick */
    flip("b.npy", 200);
    flip("b.npy", 200);
    cr_assert_eq(utimensat(AT_FDCWD, "b.npy", (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
    refuse(new_job("knn a.npy b.npy -k 5 --resume " OUTPUTS), "b.npy changed");
    cr_expect_not_null(strstr(succeed(new_job("knn a.npy b.npy -k 5 " OUTPUTS))->notes.text, "will be replaced"));
    expect_right_outputs();
}

static int start_another_run(void *user, const char *stage, double done, double total, const char *unit) {
    gpc_job *job = new_job("knn b.npy a.npy -o other.csv -o ./o.npy");
    *(bool *)user = gpc_job_run(job) == GPC_EINPUT && strstr(gpc_job_message(job), "another run is writing");
    gpc_job_free(job);
    return 0;
}

Test(resume, two_runs_cannot_share_an_output) {
    bool refused = false;
    make_inputs(5, 5);
    gpc_job *job = new_job("knn a.npy b.npy -o o.npy");
    gpc_job_on_progress(job, start_another_run, &refused);
    succeed(job);
    cr_expect(refused && files_in_folder() == 3);
}

#define IN_CELLS "knn a.npy b.npy -k 5 --method tree --resume --scratch . " OUTPUTS

static int cancel_in_stage(void *user, const char *stage, double done, double total, const char *unit) {
    return strcmp(stage, user) == 0 && done > 0;
}

/* With a checkpoint after each task, progress is reported after each too. */
static void cancel_cells_in(const char *device, const char *stage) {
    gpc_job *job = new_job(IN_CELLS " --device %s --threads 2 --ref-tile 3000 --checkpoint 0", device);
    gpc_job_on_progress(job, cancel_in_stage, (void *)stage);
    const outcome *result = finish(job);
    cr_assert(result->status == GPC_ECANCELLED && !strstr(result->notes.text, "made again"), "%s: %s%s", stage,
              result->message.text, result->notes.text);
}

static double finish_cells(const char *device) {
    const outcome *result = succeed(new_job(IN_CELLS " --device %s --ref-tile 9000", device));
    double fraction = stat_of(result, "resumed_fraction");
    cr_expect_null(strstr(result->notes.text, "made again"), "%s", result->notes.text);
    expect_right_outputs();
    return fraction;
}

/* OBS takes two rounds. */
static void cells_go_on_from_every_step(const char *device) {
    const char *const stages[] = {"splitting REF", "splitting OBS", "searching cells", "finding borders",
                                  "searching borders"};
    double before = 0;
    make_inputs(150000, 40000);
    make_right_outputs();
    context->always_cells = true;
    for (size_t i = 0; i < GPC_COUNT(stages); i++) {
        cancel_cells_in(device, stages[i]);
        double fraction = finish_cells("cpu");
        cr_expect(fraction > before && fraction < 0.5, "%s: %g", stages[i], fraction);
        before = fraction;
    }
    for (size_t i = 0; i < GPC_COUNT(stages) + 2; i++)
        cancel_cells_in("cpu", stages[i < GPC_COUNT(stages) ? i : i - 4]);
    cr_expect_gt(finish_cells(device), 0.6);
}
ON_BOTH_DEVICES(cells_go_on_from_every_step)

Test(resume, cells_that_cannot_be_used_are_made_again_or_removed) {
    make_inputs(20000, 30000);
    make_right_outputs();
    for (int harm = 0; harm < 5; harm++) {
        glob_t kept;
        context->always_cells = true;
        cancel_cells_in("cpu", "searching borders");
        cr_assert_eq(glob("gpucomp-*-0.gpucomp-partial", 0, NULL, &kept), 0);
        if (harm == 0) flip(kept.gl_pathv[0], 4096 + 9);
        if (harm == 1) cr_assert_eq(truncate(kept.gl_pathv[0], 9000), 0);
        if (harm == 2) unlink(kept.gl_pathv[0]);
        globfree(&kept);
        context->always_cells = harm < 3;
        const outcome *result =
            succeed(new_job("knn a.npy b.npy -k 5 --method tree --device cpu %s " OUTPUTS, harm < 4 ? "--resume" : ""));
        cr_expect(harm >= 3 || strstr(result->notes.text,
                                      harm < 2 ? ".gpucomp-partial is damaged" : "-0.gpucomp-partial is missing"));
        expect_right_outputs();
    }
}

static void put(FILE *file, XXH3_state_t *hash, const void *bytes, size_t size) {
    fwrite(bytes, 1, size, file);
    XXH3_64bits_update(hash, bytes, size);
}

/* Written here from docs/checkpoints.md. Its false neighbours show that they came from the checkpoint. */
Test(resume, version_1_still_opens) {
    const char partial[] = "obs,rank,ref,distance\n0,1,7,8\n";
    struct stat file;
    char identity[512];
    save_text("a.csv", "0\n10\n30\n");
    save_text("o.csv.gpucomp-partial", "obs,rank,ref,distance\n0,1,7,8\nnot yet checkpointed");
    cr_assert_eq(stat("a.csv", &file), 0);
    int length = snprintf(
        identity, sizeof identity,
        "-k: 1\n--metric: l2\n--radians: 0\n--self: 1\nthe command: knn\nthe distance: -1\n--count: 0\n--skip-invalid: "
        "0\na label: 0000000000000000 0000000000000000\nOBS: 8 %ld.%09ld %ld.%09ld\nhow OBS is read: "
        "3 x 1 f64, %016lx\nthe list of outputs: %016lx\n",
        file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec,
        XXH3_64bits_withSeed("", 0, XXH3_64bits_withSeed("", 0, XXH3_64bits("csv", 3))), XXH3_64bits("o.csv", 5));
    const uint64_t eight = 0x4020000000000000, four = 0x4010000000000000;
    const uint64_t header[] = {1, 0, (uint64_t)length, 1, 1, eight, eight, 0, 1, 1, 1};
    const uint64_t record[] = {strlen(partial), 0, XXH3_64bits(partial + 5, strlen(partial) - 5), 0, 0, 0, 1, 0};
    const uint64_t segment_and_list[] = {5, XXH3_64bits(partial, 5), 0, four};
    FILE *checkpoint = fopen("o.csv.gpucomp-checkpoint", "wb");
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    put(checkpoint, hash, "gpucomp resume\n", 16);
    put(checkpoint, hash, header, sizeof header);
    put(checkpoint, hash, identity, (size_t)length);
    put(checkpoint, hash, record, sizeof record);
    put(checkpoint, hash, segment_and_list, sizeof segment_and_list);
    put(checkpoint, hash, (uint64_t[]){XXH3_64bits_digest(hash)}, 8);
    fclose(checkpoint);
    XXH3_freeState(hash);
    succeed(new_job("knn a.csv --self --resume -o o.csv"));
    expect_text("o.csv", "obs,rank,ref,distance\n0,1,7,8\n1,1,0,2\n2,1,1,20\n");
}
