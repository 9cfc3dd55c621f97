/* A job, as the commands see it. */
#pragma once

#include "base/strbuf.h"
#include "commands/options.h"
#include "formats/encoding.h"
#include "io/array.h"
#include "runtime/context.h"

typedef struct gpc_operand {
    char *text; /* or NULL, for an array */
    const void *values;
    gpc_layout layout;
    int gpu; /* or GPC_HOST */
} gpc_operand;

typedef struct gpc_command {
    gpc_command_info info;
    gpc_command_id id;
    size_t max_operands;
    gpc_status (*check)(const gpc_job *job, gpc_error *err); /* of what needs no file; or NULL */
    gpc_status (*run)(gpc_job *job, gpc_error *err);
} gpc_command;

/* What a job has of the machine. Alone, it has the context's depot, and zeros. */
typedef struct gpc_share {
    gpc_depot *depot;
    uint64_t reading_bytes, threads;
    size_t number;        /* in its file; this picks one device of a list */
    size_t jobs_left;     /* that would gain from a GPU's start */
    int gpu;              /* that is taken if no device is named */
    unsigned gpu_sharers; /* processes */
} gpc_share;

struct gpc_job {
    gpc_context *context;
    const gpc_command *command;
    gpc_settings settings;
    gpc_operand *operands;
    size_t operand_count;
    gpc_array arrays[GPC_FIELD_COUNT + 1]; /* for each of gpc_field_names, and for whole cells */
    bool wants_array[GPC_FIELD_COUNT + 1], keeps_keys;
    gpc_callbacks callbacks;
    gpc_share share;
    bool resumes_if_it_can, checkpoint_refused, starts_again; /* for a job file's --resume */
    gpc_page command_line;                                    /* that would ask for this job */
    char *report, *stats, *long_message;                      /* books */
    gpc_page summary, histogram;
    gpc_error error;
};

extern const char *const gpc_kind_names[]; /* gen's */

/* For one more operand. */
gpc_status gpc_job_make_room(gpc_job *job, const char *what);
/* Or NULL; then `guess` has seen all of the command's options. */
const gpc_option_info *gpc_option_named(const char *command, const char *name, gpc_guess *guess);

gpc_status gpc_check_query(const gpc_job *job, gpc_error *err);
gpc_status gpc_check_info(const gpc_job *job, gpc_error *err);
gpc_status gpc_check_gen(const gpc_job *job, gpc_error *err);
gpc_status gpc_check_filter(const gpc_job *job, gpc_error *err);
gpc_status gpc_check_convert(const gpc_job *job, gpc_error *err);
gpc_status gpc_check_batch(const gpc_job *job, gpc_error *err);

gpc_status gpc_run_batch(gpc_job *job, gpc_error *err);
gpc_status gpc_run_knn(gpc_job *job, gpc_error *err);
gpc_status gpc_run_radius(gpc_job *job, gpc_error *err);
gpc_status gpc_run_recall(gpc_job *job, gpc_error *err);
gpc_status gpc_run_info(gpc_job *job, gpc_error *err);
gpc_status gpc_run_gen(gpc_job *job, gpc_error *err);
gpc_status gpc_run_filter(gpc_job *job, gpc_error *err);
gpc_status gpc_run_convert(gpc_job *job, gpc_error *err);
gpc_status gpc_run_devices(gpc_job *job, gpc_error *err);
