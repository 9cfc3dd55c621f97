/* The steps that every command takes which reads or writes arrays: begin, open the inputs, name the outputs, finish. */
#pragma once

#include "commands/job.h"
#include "runtime/device.h"

/* One run of a job. */
typedef struct gpc_run {
    gpc_job *job;
    gpc_env env;
    gpc_io io;
    gpc_stats stats;
    bool starts_gpu; /* A thread is starting CUDA, which is slow, while the inputs open. */
    int starting_gpu;
    pthread_t starter;
} gpc_run;

/* Works out the job's devices and its budget. gpc_run_end must follow. */
void gpc_run_begin(gpc_run *run, gpc_job *job);

/* Closes the inputs, and removes the outputs that were not published. */
void gpc_run_end(gpc_run *run);

/* Gives the means to copy to and from a caller's memory on a GPU, after waiting for the caller's work there. For
 * GPC_HOST, it gives zeros. */
gpc_status gpc_run_copier(const gpc_run *run, int gpu, gpc_copier *copier, gpc_error *err);

/* Adds these files and the job's arrays to the writer, or else standard output, and then names the statistics' file.
 * It checks them against the table and the inputs, and creates nothing. */
gpc_status gpc_run_name_outputs(gpc_run *run, const gpc_texts *paths, gpc_table table, gpc_error *err);

/* Checks the file of --stats, if there is one, and creates nothing. */
gpc_status gpc_run_name_stats(gpc_run *run, gpc_error *err);

/* Creates that file, so that a fault in it shows before the work. */
gpc_status gpc_run_create_stats(gpc_run *run, gpc_error *err);

/* Publishes the outputs, unless this is a dry run, and writes the statistics. It ends the summary, which the caller has
 * begun with what was done. `checkpoint` may be NULL. */
gpc_status gpc_run_finish(gpc_run *run, gpc_checkpoint *checkpoint, gpc_error *err);
