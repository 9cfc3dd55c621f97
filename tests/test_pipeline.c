/* The pipeline under failures, cancels and tight memory. */
#include "late_backend.h"
#include "samples.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(pipeline, .init = set_up, .fini = tear_down);

static search_case points(uint32_t obs, uint32_t ref, uint32_t k) {
    rng r = {1};
    search_case p = {.k = k};
    p.obs = make_rows(&r, EVEN, p.metric, GPC_F32, obs, 3);
    p.ref = make_rows(&r, EVEN, p.metric, GPC_F64, ref, 3);
    return p;
}

Test(pipeline, any_failed_call_gives_an_error_or_the_right_result) {
    late_backend *late = install_late_backend(context);
    search_case p = points(30, 200, 3);
    const char *const schedules[] = {"--device gpu --obs-tile 8 -o out.npy",
                                     "--device gpu --obs-tile 16 --ref-tile 70 -o out.npy"};
    succeed(knn_job(&p, "--device cpu -o right.npy", NULL));
    save_text("older.npy", "older");
    for (size_t i = 0; i < GPC_COUNT(schedules); i++) {
        size_t failures = 0;
        late->fail_at = 0;
        do {
            late->fail_at++;
            late->calls = 0;
            save_text("out.npy", "older");
            const outcome *result = finish(knn_job(&p, schedules[i], NULL));
            failures += result->status != GPC_OK;
            cr_assert(result->status == GPC_OK || strstr(result->message.text, "injected"), "%s", result->message.text);
            expect_same_files("out.npy", result->status == GPC_OK ? "right.npy" : "older.npy");
            cr_assert(late->held == 0 && files_in_folder() == 3);
        } while (late->calls >= late->fail_at);
        cr_expect_gt(failures, 30);
    }
    free_case(&p);
}

Test(pipeline, a_refused_allocation_leads_to_a_smaller_plan) {
    late_backend *late = install_late_backend(context);
    search_case p = points(3000, 20000, 4);
    gpc_neighbour *wanted = solve(&p, "--device cpu");
    late->grantable = 400 * GPC_KIB;
    expect_result(&p, "--device gpu", wanted);
    late->grantable = 0;
    cr_expect_eq(finish(knn_job(&p, "--device gpu -o out.npy", NULL))->status, GPC_ENOMEM);
    free(wanted);
    free_case(&p);
}

Test(pipeline, tiles_pass_through_many_small_slots) {
    install_late_backend(context);
    search_case p = points(30000, 50000, 5);
    gpc_neighbour *wanted = solve(&p, "--device cpu");
    expect_result(&p, "--device gpu --memory 5M", wanted);
    free(wanted);
    free_case(&p);
}

Test(pipeline, auto_takes_the_gpu_only_for_long_jobs) {
    late_backend *late = install_late_backend(context);
    const char *const long_job = "knn big.raw big.raw --dim 100 --threads 2 --dry-run";
    save("big.raw", "", 0);
    cr_assert_eq(truncate("big.raw", 400000000), 0);
    cr_expect_not_null(strstr(succeed(new_job("%s", long_job))->report.text, "device   gpu:0"));
    search_case p = points(100, 100, 1);
    cr_expect_not_null(strstr(succeed(knn_job(&p, "-o out.npy", NULL))->summary.text, "on cpu"));
    late->base.free_bytes = 0;
    const outcome *result = succeed(new_job("%s", long_job));
    cr_expect(strstr(result->report.text, "device   cpu") && strstr(result->notes.text, "a GPU would be faster"));
    free_case(&p);
}

typedef struct watcher {
    pthread_t thread;
    int calls, cancel_at;
} watcher;

static int watch(void *user, const char *stage, double done, double total, const char *unit) {
    watcher *w = user;
    cr_expect(pthread_equal(w->thread, pthread_self()) && done <= total);
    return ++w->calls >= w->cancel_at;
}

/* Uncancelled, this search would take hours. */
Test(pipeline, a_cancel_ends_the_job_and_leaves_nothing, .timeout = 120) {
    succeed(new_job("gen uniform --rows 3e6 --dim 3 -o a.bin"));
    for (int cancel_at = 1; cancel_at < 5; cancel_at += 3) {
        watcher w = {pthread_self(), 0, cancel_at};
        gpc_job *job = new_job("knn a.bin --self --method scan --device cpu --obs-tile 3e6 -o out.npy --stats s.json");
        gpc_job_on_progress(job, watch, &w);
        cr_expect_eq(finish(job)->status, GPC_ECANCELLED);
        cr_expect_eq(files_in_folder(), 1);
    }
}

static int touch_input(void *user, const char *stage, double done, double total, const char *unit) {
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    return *(bool *)user ? truncate("a.bin", 100) : utimensat(AT_FDCWD, "a.bin", long_ago, 0);
}

Test(pipeline, an_input_that_changes_gives_no_result) {
    for (int shrinks = 0; shrinks < 2; shrinks++) {
        bool how = shrinks;
        succeed(new_job("gen uniform --rows 1000 -o a.bin"));
        gpc_job *job = new_job("knn a.bin --self -o out.npy");
        gpc_job_on_progress(job, touch_input, &how);
        const outcome *result = finish(job);
        cr_expect(result->status == GPC_EIO && strstr(result->message.text, shrinks ? "shrank" : "changed"));
        cr_expect_not(exists("out.npy"));
    }
}

static void *run_job(void *job) { return gpc_job_run(job) == GPC_OK ? job : NULL; }

Test(pipeline, jobs_share_a_context) {
    enum { JOBS = 4, ROWS = 5000 };
    static gpc_neighbour results[JOBS][ROWS];
    search_case p = points(ROWS, 30000, 1);
    pthread_t threads[JOBS];
    for (size_t i = 0; i < JOBS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, run_job, knn_job(&p, "--threads 3 --obs-tile 2000", results[i])),
                     0);
    for (size_t i = 0; i < JOBS; i++) {
        void *job;
        pthread_join(threads[i], &job);
        cr_assert_not_null(job);
        gpc_job_free(job);
    }
    for (size_t i = 0; i < JOBS; i++) expect_result(&p, "", results[i]);
    free_case(&p);
}
