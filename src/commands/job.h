/* A job, as the commands see it. */
#pragma once

#include "base/strbuf.h"
#include "commands/command.h"
#include "io/array.h"
#include "runtime/env.h"
#include "table/array_input.h"
#include "table/array_output.h"

typedef struct gpc_operand {
    char *text;           /* or NULL, for an array, a reader or a table */
    gpc_texts paths;      /* The files that the text stands for, if the caller has listed them. */
    gpc_source *supplied; /* A reader or a table, with its format; or NULL. */
    const gpc_format *format;
    gpc_view view;
    int gpu; /* or GPC_HOST */
} gpc_operand;

struct gpc_job {
    gpc_context *context;
    gpc_command_table commands;
    const gpc_command *command;
    const gpc_index *index; /* The REF of a query, which is then no operand; or NULL. */
    gpc_settings settings;
    gpc_operand *operands;
    size_t operand_count;
    gpc_operand groups[2];                 /* By side: an array of one column, or zeros. */
    gpc_array arrays[GPC_FIELD_COUNT + 1]; /* for each of gpc_field_names, and for whole cells */
    bool wants_array[GPC_FIELD_COUNT + 1], keeps_keys;
    gpc_callbacks callbacks;
    gpc_share share;
    bool resumes_if_it_can, checkpoint_refused, starts_again; /* for a job file's --resume */
    gpc_strbuf command_line;                                  /* What a user would type to run this job. */
    gpc_strbuf report, stats;
    gpc_strbuf long_message; /* Stands in for `error` where a message is too long for that. */
    gpc_strbuf summary, histogram;
    gpc_error error;
};

/* Makes a job of one of the table's commands, with no operands and the default options. */
gpc_status gpc_job_create(gpc_context *context, gpc_command_table commands, const gpc_command *command, gpc_job **job);

/* Makes room for one more operand, or refuses it by the name `what`. */
gpc_status gpc_job_make_room(gpc_job *job, const char *what);

/* Whether the job's summary, histogram and statistics are wanted. They would take longer than a small query. */
static inline bool gpc_job_describes_run(const gpc_job *job) {
    return !job->index || job->settings.verbose || job->settings.stats;
}
