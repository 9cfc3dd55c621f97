/* Fails each of the file layer's calls in turn. The linker sends them through here: see meson.build. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

TestSuite(faults, .init = set_up, .fini = tear_down);

static _Atomic long calls, fail_at;

static bool fails_now(int cause) {
    if (++calls != fail_at) return false;
    errno = cause;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker sets these names
#define WRAP(type, name, cause, parameters, arguments)                                                                 \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters { return fails_now(cause) ? -1 : __real_##name arguments; }

WRAP(ssize_t, pread64, EIO, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
WRAP(ssize_t, pwrite64, ENOSPC, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
WRAP(int, fallocate64, ENOSPC, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size))
WRAP(int, fsync, EIO, (int fd), (fd))
WRAP(int, mkostemp64, EMFILE, (char *name, int flags), (name, flags))
WRAP(int, linkat, EDQUOT, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags))

/* Like NFS seen from several machines: no file can be without a name, and a folder's lock reaches no other run. */
static bool like_nfs;
static const char *unreplaceable; /* a rename to this name fails */

int __real_open64(const char *path, int flags, mode_t mode);
int __wrap_open64(const char *path, int flags, mode_t mode) {
    errno = EOPNOTSUPP;
    return like_nfs && flags & O_DIRECTORY ? -1 : __real_open64(path, flags, mode);
}

int __real_rename(const char *from, const char *to);
int __wrap_rename(const char *from, const char *to) {
    errno = EPERM;
    if (fails_now(EIO) || (unreplaceable && strcmp(basename(to), unreplaceable) == 0)) return -1;
    return __real_rename(from, to);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static void fail_each_call(const char *command, const char *output, const char *again) {
    succeed(new_job("%s", command));
    cr_assert_eq(rename(output, "right"), 0);
    save_text("older", "older");
    size_t files = files_in_folder() + 1, failures = 0;
    for (long call = 1, made = 1; made >= call - 1; call++) {
        save_text(output, "older");
        calls = 0;
        fail_at = call;
        const outcome *result = finish(new_job("%s", command));
        made = calls;
        fail_at = 0;
        if (result->status != GPC_OK) {
            failures++;
            cr_assert(result->status == GPC_EIO && strstr(result->message.text, ": cannot "), "%s",
                      result->message.text);
            expect_same_files(output, "older");
            succeed(new_job("%s %s", command, again));
        }
        expect_same_files(output, "right");
        cr_assert_eq(files_in_folder(), files, "call %ld of '%s' left a file", call, command);
    }
    cr_expect_gt(failures, 5);
    unlink(output);
}

Test(faults, any_failed_call_keeps_the_older_output) {
    succeed(new_job("gen uniform --rows 30 -o a.csv"));
    succeed(new_job("gen uniform --rows 100 --seed 1 -o b.npy.zst"));
    fail_each_call("knn a.csv b.npy.zst -k 2 --obs-tile 20 --ref-tile 50 --checkpoint 0 -o o.gt", "o.gt", "--resume");
    fail_each_call("knn b.npy.zst a.csv --obs-tile 50 --checkpoint 0 -o o.csv.zst", "o.csv.zst", "--resume");
    fail_each_call("convert b.npy.zst o.fvecs", "o.fvecs", "");
    context->always_cells = true;
    succeed(new_job("gen uniform --rows 40 --seed 1 -o b.npy"));
    fail_each_call("knn a.csv b.npy --method tree --ref-tile 30 --scratch . -o o.npy", "o.npy", "--resume");
}

Test(faults, a_result_that_cannot_take_its_name_is_kept) {
    succeed(new_job("gen uniform --rows 300 -o a.npy"));
    succeed(new_job("knn a.npy --self -o right.csv"));
    unreplaceable = "o.csv";
    for (int checkpoints = 0; checkpoints < 2; checkpoints++) {
        const char *kept = checkpoints ? "o.csv.gpucomp-partial" : "o.csv.gpucomp-new";
        const outcome *result =
            finish(new_job("knn a.npy --self --obs-tile 50 --checkpoint %d -o o.csv -o p.csv", checkpoints ? 0 : 99));
        cr_assert(result->status == GPC_EIO && strstr(result->message.text, kept), "%s", result->message.text);
        expect_same_files(kept, "right.csv");
        expect_same_files("p.csv", "right.csv");
    }
    unreplaceable = NULL;
    succeed(new_job("knn a.npy --self -o o.csv"));
    cr_expect_eq(files_in_folder(), 4);
}

static int start_on_another_machine(void *user, const char *stage, double done, double total, const char *unit) {
    if (!exists("o.npy.gpucomp-partial") && !exists("o.npy.gpucomp-new")) return 0;
    gpc_job *job = new_job("knn a.npy --self -k 2 --obs-tile 50 --checkpoint 0 -o o.npy");
    cr_expect(gpc_job_run(job) == GPC_EINPUT && strstr(gpc_job_message(job), "another run is writing"));
    gpc_job_free(job);
    *(bool *)user |= exists("o.npy.gpucomp-partial");
    return 0;
}

Test(faults, a_run_on_another_machine_cannot_take_the_partial_output) {
    bool met_partial = false;
    succeed(new_job("gen uniform --rows 3000 -o a.npy"));
    succeed(new_job("knn a.npy --self -o right.npy"));
    like_nfs = context->always_cells = true;
    gpc_job *job = new_job("knn a.npy --self --method tree --ref-tile 500 --checkpoint 0 -o o.npy");
    gpc_job_on_progress(job, start_on_another_machine, &met_partial);
    succeed(job);
    cr_expect(met_partial && files_in_folder() == 3);
    expect_same_files("o.npy", "right.npy");
}

static int replace_the_new_file(void *user, const char *stage, double done, double total, const char *unit) {
    if (unlink("o.npy.gpucomp-new") == 0) save_text("o.npy.gpucomp-new", "another run's");
    return 0;
}

Test(faults, where_no_lock_works_another_runs_file_is_not_published) {
    succeed(new_job("gen uniform --rows 30 -o a.npy"));
    like_nfs = true;
    gpc_job *job = new_job("knn a.npy --self -o o.npy");
    gpc_job_on_progress(job, replace_the_new_file, NULL);
    cr_expect(finish(job)->status == GPC_EIO && !exists("o.npy"));
    expect_text("o.npy.gpucomp-new", "another run's");
}
