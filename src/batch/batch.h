/* gpucomp run: the jobs of a file, side by side. man/gpucomp.5 gives the format. */
#pragma once

#include "batch/yaml.h"
#include "commands/job.h"

enum { GPC_MAX_JOBS = 10000 };

extern const gpc_command gpc_cmd_run;

typedef enum gpc_task_state {
    GPC_WAITING,
    GPC_RUNNING,
    GPC_DONE,
    GPC_UNCHANGED,
    GPC_FAILED,
    GPC_BLOCKED,
    GPC_STOPPED
} gpc_task_state;

/* A file that a job reads or writes. */
typedef struct gpc_task_file {
    char *path; /* with links resolved */
    const gpc_node *node;
    bool written;
    struct gpc_task *maker; /* of one that it reads, or NULL */
} gpc_task_file;

/* A job of the file. Its gpc_job is made only when it is needed, since there may be thousands. */
typedef struct gpc_task {
    const gpc_node *node;
    char *name;
    const char *command; /* NULL if it names none */
    gpc_task_file *files;
    size_t file_count;
    uint64_t options_hash;

    gpc_task_state state;
    double share_done;
    char *outcome, *report, *stats; /* books */
} gpc_task;

typedef struct gpc_batch {
    gpc_job *job;          /* the run itself */
    gpc_job *own;          /* takes the file's own keys */
    gpc_settings settings; /* the flags, and else those keys; it owns nothing */
    const char *path;
    gpc_node *root;
    const gpc_node *defaults;
    gpc_task *tasks;
    size_t count;
    gpc_task **order; /* each after those whose outputs it reads */
    char *complaints; /* a book */
    size_t complaint_count;
    uint64_t peak_device_bytes;
} gpc_batch;

/* file.c. What is wrong with the file is listed as complaints, and is no failure of these. */
void gpc_batch_complain(gpc_batch *batch, const gpc_node *at, const char *format, ...) GPC_PRINTF(3);
gpc_status gpc_batch_read(gpc_batch *batch, gpc_error *err);
void gpc_batch_free(gpc_batch *batch);

/* task.c. The first checks a job and lists its files. The second is for one that has passed, on any thread. */
gpc_status gpc_task_check(gpc_batch *batch, gpc_task *task, gpc_error *err);
gpc_status gpc_task_make_job(const gpc_batch *batch, gpc_task *task, gpc_job **job, gpc_error *err);
/* Sets a key's option, or each of a list. Failures go to `complaints`, if that is not NULL. */
gpc_status gpc_batch_set_option(const gpc_batch *batch, gpc_batch *complaints, gpc_job *job, const gpc_node *key);

/* graph.c: finds who makes each input, and the order. */
gpc_status gpc_batch_link(gpc_batch *batch, gpc_error *err);
/* The first job that this one reads from and that is in one of `states`, a bit for each; or NULL. */
const gpc_task *gpc_task_maker_in(const gpc_task *task, unsigned states);

/* ledger.c: which jobs are done, for --resume. */
typedef struct gpc_ledger {
    char *path;
    int fd; /* or -1 */
    uint64_t *entries;
    size_t count;
} gpc_ledger;

/* It must be closed. One that cannot be written only costs a note. */
gpc_status gpc_ledger_open(gpc_ledger *ledger, const gpc_batch *batch, gpc_error *err);
void gpc_ledger_close(gpc_ledger *ledger);
/* Of the job's options and its inputs as they are now. */
uint64_t gpc_ledger_inputs_hash(const gpc_task *task);
bool gpc_ledger_has(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash);
void gpc_ledger_add(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash);

/* schedule.c. The first runs all jobs, and fails only by a cancel or for want of threads. */
gpc_status gpc_batch_run_all(gpc_batch *batch, const gpc_ledger *ledger, gpc_error *err);
gpc_status gpc_batch_plan_all(gpc_batch *batch, const gpc_ledger *ledger, gpc_error *err);
