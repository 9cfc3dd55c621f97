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
    char *path; /* With links resolved. */
    const gpc_node *node;
    bool written;
    bool is_set;     /* It is a folder or a pattern, whose files are known only once the job is about to run. */
    bool holds_rows; /* It is an output that another job could read, unlike statistics and pictures. */
    struct gpc_task *producer; /* The job that writes a file which this one reads, or NULL. */
} gpc_task_file;

/* A job of the file. Its gpc_job is made only when it is needed, since there may be thousands. */
typedef struct gpc_task {
    const gpc_node *node;
    char *name;
    const gpc_command *command; /* NULL if it names none. */
    gpc_task_file *files;
    size_t file_count;
    uint64_t options_hash;

    gpc_task_state state;
    double share_done;
    gpc_strbuf outcome, report, stats;
} gpc_task;

typedef struct gpc_batch {
    gpc_job *job;          /* The `run` job itself. */
    gpc_job *own;          /* Takes the keys at the file's top level. */
    gpc_settings settings; /* The flags, and else those keys. It owns nothing. */
    const char *path;
    gpc_node *root;
    const gpc_node *defaults;
    gpc_task *tasks;
    size_t count;
    gpc_task **order;  /* Each job comes after those whose outputs it reads. */
    gpc_strbuf errors; /* What is wrong with the file, a line for each. */
    size_t error_count;
    uint64_t peak_device_bytes;
} gpc_batch;

/* Adds a line to `errors`. All of a file's errors are listed at once, so they are no failure of the functions below. */
void gpc_batch_add_error(gpc_batch *batch, const gpc_node *at, const char *format, ...) GPC_PRINTF(3);

/* Makes an empty job in the batch's context. */
gpc_status gpc_batch_new_job(const gpc_batch *batch, const gpc_command *command, gpc_job **job, gpc_error *err);

/* Reads and checks the file. */
gpc_status gpc_batch_read(gpc_batch *batch, gpc_error *err);

/* Frees what the batch holds, at any stage. */
void gpc_batch_free(gpc_batch *batch);

/* Checks one job's keys, and lists its files. */
gpc_status gpc_task_check(gpc_batch *batch, gpc_task *task, gpc_error *err);

/* Makes the gpc_job of a task that has passed that check. Any thread may call it. */
gpc_status gpc_task_make_job(const gpc_batch *batch, gpc_task *task, gpc_job **job, gpc_error *err);

/* Sets a key's option, or each of a list. Failures are added to the errors of `checked`, if that is not NULL. */
gpc_status gpc_batch_set_option(const gpc_batch *batch, gpc_batch *checked, gpc_job *job, const gpc_node *key);

/* Finds the job that writes each input, and from that the order. */
gpc_status gpc_batch_link(gpc_batch *batch, gpc_error *err);

/* The first job that this one reads from and that is in one of `states`, which has a bit for each; or NULL. */
const gpc_task *gpc_task_producer_in(const gpc_task *task, unsigned states);

/* The file that tells --resume which jobs are done. */
typedef struct gpc_ledger {
    char *path;
    int fd; /* Or -1. */
    uint64_t *entries;
    size_t count;
} gpc_ledger;

/* Reads the ledger and opens it for more. One that cannot be written only costs a note. It must be closed. */
gpc_status gpc_ledger_open(gpc_ledger *ledger, const gpc_batch *batch, gpc_error *err);

/* Closes it, at any stage. */
void gpc_ledger_close(gpc_ledger *ledger);

/* A hash of the job's options and of its inputs as they are now; 0 if one of those is no plain file. */
uint64_t gpc_ledger_inputs_hash(const gpc_task *task);

/* Whether the job was done with these inputs, and its outputs are as it left them. */
bool gpc_ledger_has(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash);

/* Records a job as done. */
void gpc_ledger_add(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash);

/* Runs all jobs. It fails only by a cancel or for want of threads; each job's own outcome is in its task. */
gpc_status gpc_batch_run_all(gpc_batch *batch, const gpc_ledger *ledger, gpc_error *err);

/* Reports each job's plan, for --dry-run. */
gpc_status gpc_batch_plan_all(gpc_batch *batch, const gpc_ledger *ledger, gpc_error *err);
