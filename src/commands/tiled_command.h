/* What gen, convert and filter share: their items pass through one device in tiles, and meet no other tile. */
#pragma once

#include "commands/operands.h"
#include "plan/cost.h"

/* A command's own state follows these fields, which start as zeros. */
typedef struct gpc_tiled_command {
    gpc_run run;
    gpc_device_run device;

    /* `prepare` sets these. */
    double cpu_seconds, gpu_seconds; /* Estimates, for choosing the device. */
    double total_rows;               /* For the progress. */

    /* `plan` sets these. */
    gpc_tiled_plan plan;
    uint64_t scratch_bytes;
} gpc_tiled_command;

/* Each function gets the command's state as its context. */
typedef struct gpc_tiled_steps {
    const char *stage;
    /* Opens the inputs and names the outputs. */
    gpc_status (*prepare)(void *context, gpc_error *err);
    /* Plans within a budget, and describes the tiles on `out`. */
    gpc_status (*plan)(void *context, gpc_budget budget, gpc_strbuf *out, gpc_error *err);
    /* Works on one tile. */
    gpc_worker_task *run_tile;
    /* Optional: runs the pipeline itself, for work that is more than one pass over the tiles. */
    gpc_status (*run_passes)(void *context, gpc_error *err);
    /* Says what was done, to begin the summary. */
    void (*summarise)(const void *context, gpc_strbuf *out);
} gpc_tiled_steps;

/* Runs a job through these steps, and publishes its outputs. */
gpc_status gpc_run_tiled_command(gpc_tiled_command *command, gpc_job *job, const gpc_tiled_steps *steps,
                                 gpc_error *err);

/* A gpc_consumer that hands items to the outputs. Its context is the command. */
gpc_status gpc_tiled_command_write(void *command, gpc_threads threads, const void *items, size_t count, gpc_error *err);
