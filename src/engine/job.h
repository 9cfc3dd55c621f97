/* A job, as the commands see it. */
#pragma once

#include "base/page.h"
#include "engine/context.h"
#include "engine/options.h"
#include "formats/layout.h"

typedef struct gpc_operand {
    char *text; /* or NULL, for an array */
    const void *values;
    gpc_layout layout;
} gpc_operand;

typedef struct gpc_command {
    gpc_command_info info;
    gpc_command_id id;
    size_t most_operands;
    gpc_status (*run)(gpc_job *job, gpc_error *err);
} gpc_command;

struct gpc_job {
    gpc_context *context;
    const gpc_command *command;
    gpc_settings settings;
    gpc_operand *operands;
    size_t operand_count;
    bool has_output_array;
    void *output_array;
    size_t output_array_bytes;
    gpc_listener listener;
    gpc_page command_line; /* that would ask for this job */
    char *report;          /* a book */
    gpc_page summary, histogram, stats;
    gpc_error error;
};

extern const char *const gpc_kind_names[]; /* gen's */

gpc_status gpc_run_knn(gpc_job *job, gpc_error *err);
gpc_status gpc_run_radius(gpc_job *job, gpc_error *err);
gpc_status gpc_run_recall(gpc_job *job, gpc_error *err);
gpc_status gpc_run_info(gpc_job *job, gpc_error *err);
gpc_status gpc_run_gen(gpc_job *job, gpc_error *err);
gpc_status gpc_run_convert(gpc_job *job, gpc_error *err);
gpc_status gpc_run_devices(gpc_job *job, gpc_error *err);
