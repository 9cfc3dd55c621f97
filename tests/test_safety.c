/* A run gives the right result or says that it has none, and it can always be stopped. */
#include "late_backend.h"
#include "support.h"

#include "search/comm.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(safety, .init = set_up, .fini = tear_down);

static bool same_change_time(const char *a, const char *b) {
    struct stat one, other;
    cr_assert(stat(a, &one) == 0 && stat(b, &other) == 0);
    return one.st_ctim.tv_sec == other.st_ctim.tv_sec && one.st_ctim.tv_nsec == other.st_ctim.tv_nsec;
}

static void set_times(const char *name) {
    cr_assert_eq(utimensat(AT_FDCWD, name, (struct timespec[]){{1000000000}, {1000000000}}, 0), 0);
}

Test(safety, a_checkpoint_knows_its_input_from_a_twin) {
    const char *const twins[] = {"one/a.npy", "two/a.npy", "one/b.npy"};
    late_backend *late = install_late_backend(context);
    cr_assert(mkdir("one", 0777) == 0 && mkdir("two", 0777) == 0);
    for (size_t i = 0; i < GPC_COUNT(twins); i++)
        succeed(new_job("gen uniform --rows 9e4 --seed %zu -o %s", i % 2, twins[i]));
    succeed(new_job("gen uniform --rows 9 -o ref.npy"));
    for (int tries = 0; tries == 0 || !same_change_time(twins[0], twins[1]) || !same_change_time(twins[0], twins[2]);
         tries++) {
        if (tries == 99) cr_skip_test("this file system's clock tells any two files apart");
        for (size_t i = 0; i < GPC_COUNT(twins); i++) set_times(twins[i]);
    }
    late->fail_at = 70;
    const char *flags = "ref.npy --device gpu --obs-tile 900 --checkpoint 0 --resume -o o.npy";
    cr_assert_eq(finish(new_job("knn one/a.npy %s", flags))->status, GPC_EDEVICE);
    refuse(new_job("knn two/a.npy %s", flags), "two/a.npy changed");
    refuse(new_job("knn one/b.npy %s", flags), "one/b.npy changed");
    cr_assert_eq(symlink("one/a.npy", "link.npy"), 0);
    late->fail_at = 0;
    cr_expect_gt(stat_of(succeed(new_job("knn link.npy %s", flags)), "resumed_fraction"), 0);
}

typedef enum handling { EDIT, MOVE, PROTECT, LINK, REPLACE, HANDLING_COUNT } handling;

/* The edit lies between the samples of the content, and keeps the size and the modification time. */
static void edit_input(void) {
    usleep(20000); /* past the file system's tick */
    int file = open("a.npy", O_WRONLY);
    cr_assert(pwrite(file, "x", 1, 9000) == 1 && close(file) == 0);
    set_times("a.npy");
}

static int handle_input_once(void *user, const char *stage, double done, double total, const char *unit) {
    handling *how = user;
    if (*how == EDIT) edit_input();
    if (*how == MOVE) cr_assert_eq(rename("a.npy", "b.npy"), 0);
    if (*how == PROTECT) cr_assert_eq(chmod("a.npy", 0400), 0);
    if (*how == LINK) cr_assert_eq(link("a.npy", "c.npy"), 0);
    if (*how == REPLACE) cr_assert_eq(rename("b.npy", "a.npy"), 0);
    *how = HANDLING_COUNT;
    return 0;
}

Test(safety, an_input_may_be_moved_during_a_run_but_not_rewritten) {
    for (size_t i = 0; i < HANDLING_COUNT; i++) {
        handling how = (handling)i;
        unlink("a.npy");
        succeed(new_job("gen uniform --rows 3e4 -o a.npy"));
        set_times("a.npy");
        gpc_job *job = new_job("knn a.npy --self -o o.npy");
        gpc_job_on_progress(job, handle_input_once, &how);
        const outcome *result = finish(job);
        cr_expect_eq(result->status, i ? GPC_OK : GPC_EIO, "%zu: %s", i, result->message.text);
        cr_expect_eq(exists("o.npy"), i > 0);
        cr_expect_eq(how, HANDLING_COUNT);
    }
}

Test(safety, an_output_that_cannot_be_replaced_is_refused_before_the_search) {
    if (geteuid() != 0) cr_skip_test("only root can act as two users");
    save_text("a.csv", "0\n5\n");
    save_text("o.csv", "someone else's");
    cr_assert(chmod(".", 01777) == 0 && chmod("a.csv", 0644) == 0 && chmod("o.csv", 0666) == 0);
    cr_assert_eq(setresuid(65534, 65534, 0), 0);
    refuse(new_job("knn a.csv --self -o o.csv"), "only its owner may replace it");
    cr_assert_eq(setresuid(0, 0, 0), 0);
    expect_text("o.csv", "someone else's");
}

Test(safety, pairs_of_a_job_on_the_callers_thread_show_progress_and_stop) {
    succeed(new_job("gen normal --rows 6000 -o a.npy"));
    gpc_job *job = new_job("radius a.npy --self -r 99 --device cpu --method tree -o /dev/null");
    gpc_job_on_progress(job, cancel_once_begun, NULL);
    cr_expect_eq(finish(job)->status, GPC_ECANCELLED);
}

static int cancel_once_full(void *pipe_ends, const char *stage, double done, double total, const char *unit) {
    return poll(&(struct pollfd){((int *)pipe_ends)[1], POLLOUT}, 1, 0) == 0;
}

Test(safety, a_stalled_reader_does_not_hold_up_a_cancel, .timeout = 60) {
    const char *const commands[] = {"gen uniform --rows 1e5", "knn a.npy --self -k 9",
                                    "knn a.npy --self -k 9 --device cpu,cpu", "knn a.npy --self -k 9 --method tree"};
    succeed(new_job("gen normal --rows 2000 -o a.npy"));
    for (size_t i = 0; i < GPC_COUNT(commands); i++) {
        int ends[2];
        cr_assert_eq(pipe(ends), 0);
        context->always_cells = i == 3;
        gpc_job *job = new_job("%s -o /dev/fd/%d", commands[i], ends[1]);
        gpc_job_on_progress(job, cancel_once_full, ends);
        cr_expect_eq(finish(job)->status, GPC_ECANCELLED, "%s", commands[i]);
        close(ends[0]);
        close(ends[1]);
    }
}

/* Two ranks as threads of this process. An exchange lends the other rank a pointer between two barriers. */
static pthread_barrier_t meeting;
static const void *offered[2];
static _Thread_local unsigned own_rank;

static void gather_both(const void *own, void *all, size_t bytes) {
    offered[own_rank] = own;
    pthread_barrier_wait(&meeting);
    for (size_t rank = 0; rank < 2; rank++) memcpy((char *)all + rank * bytes, offered[rank], bytes);
    pthread_barrier_wait(&meeting);
    offered[own_rank] = NULL;
}

static uint64_t lower_of_both(uint64_t value) {
    uint64_t both[2];
    gather_both(&value, both, sizeof value);
    return gpc_min(both[0], both[1]);
}

static void copy_from_rank(void *bytes, size_t size, unsigned from) {
    char *both = must_allocate(2 * size);
    gather_both(bytes, both, size);
    memcpy(bytes, both + from * size, size);
    free(both);
}

static void merge_both(gpc_topk_entry *lists, uint64_t rows, uint32_t k) {
    gpc_topk_entry *both = must_allocate(2 * rows * k * sizeof *lists);
    gather_both(lists, both, rows * k * sizeof *lists);
    for (size_t at = 0; at < rows * k; at += k) gpc_topk_merge(lists + at, both + rows * k + at, k);
    free(both);
}

static unsigned count_both(uint64_t key) { return 2; }
static void abort_nobody(void) {}

static void *run_second_rank(void *job) {
    own_rank = 1;
    gpc_job_run(job);
    return NULL;
}

/* The pause lets the round end before the answer comes. */
static int cancel_late(void *user, const char *stage, double done, double total, const char *unit) {
    int *calls_left = user;
    if (strncmp(stage, "searching", strlen("searching")) != 0 || --*calls_left != 0) return *calls_left < 0;
    usleep(30000);
    return 1;
}

Test(safety, a_cancel_at_the_end_of_a_round_publishes_nothing) {
    gpc_comm first = {.count = 2,
                      .count_local = count_both,
                      .allreduce_min = lower_of_both,
                      .allgather = gather_both,
                      .broadcast = copy_from_rank,
                      .send_to_root = copy_from_rank,
                      .reduce_topk = merge_both,
                      .abort_others = abort_nobody};
    gpc_comm second = first;
    gpc_context *other = gpc_context_new();
    second.rank = second.local_rank = 1;
    other->comm = &second;
    pthread_barrier_init(&meeting, NULL, 2);
    const char *const searches[] = {"knn a.npy few.npy --obs-tile 100", "knn few.npy a.npy --ref-tile 100"};
    succeed(new_job("gen uniform --rows 3000 -o a.npy"));
    succeed(new_job("gen uniform --rows 20 -o few.npy"));
    context->comm = &first;
    for (int trial = 0; trial < 8; trial++) {
        int calls_left = 1 + trial / 2;
        pthread_t thread;
        gpc_job *jobs[2];
        for (size_t rank = 0; rank < 2; rank++)
            jobs[rank] = new_job("%s --device cpu --checkpoint 0 -o o.npy", searches[trial % 2]);
        jobs[1]->context = other;
        gpc_job_on_progress(jobs[0], cancel_late, &calls_left);
        cr_assert_eq(pthread_create(&thread, NULL, run_second_rank, jobs[1]), 0);
        gpc_status status = finish(jobs[0])->status;
        pthread_join(thread, NULL);
        gpc_job_free(jobs[1]);
        cr_assert(status == GPC_ECANCELLED && !exists("o.npy"));
    }
    gpc_context_free(other);
}

/* More memory allows more threads, which take some of it. */
Test(safety, the_least_memory_is_that_of_all_devices_and_threads_together) {
    const char *const limits[][2] = {
        {"cpu,cpu,cpu", "--memory"}, {"gpu,gpu,gpu", "--device-memory"}, {"cpu --threads 64", "--memory"}};
    install_late_backend(context);
    succeed(new_job("gen uniform --rows 20 --dim 60000 -o a.npy"));
    for (size_t i = 0; i < GPC_COUNT(limits); i++) {
        const char *format = "knn a.npy --self --dry-run --obs-tile 20 --device %s %s %ldM";
        const char *advice =
            strstr(finish(new_job(format, limits[i][0], limits[i][1], 1L))->message.text, limits[i][1]);
        cr_assert_not_null(advice);
        long least = strtol(advice + strlen(limits[i][1]), NULL, 10);
        succeed(new_job(format, limits[i][0], limits[i][1], least));
        refuse(new_job(format, limits[i][0], limits[i][1], least - 1), "the least that works");
    }
}

/* A context that is not the device's primary one stands for another device. */
Test(gpu, the_callers_thread_keeps_its_cuda_context) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *own, *found;
    int (*create)(void **, unsigned, int) = dlsym(driver, "cuCtxCreate_v2");
    int (*current)(void **) = dlsym(driver, "cuCtxGetCurrent");
    succeed(new_job("gen uniform --rows 100 --device gpu -o a.npy"));
    cr_expect(current(&found) == 0 && found == NULL);
    cr_assert_eq(create(&own, 0, 0), 0);
    succeed(new_job("knn a.npy --self --device gpu -o o.npy"));
    cr_expect(current(&found) == 0 && found == own);
}
