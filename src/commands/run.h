/* The steps that every computing command takes: begin, name the outputs, settle on a device and a plan, finish. */
#pragma once

#include "commands/job.h"
#include "plan/cost.h"
#include "runtime/pipeline.h"
#include "spill/checkpoint_file.h"

enum { GPC_MAX_INPUTS = 3 };

typedef struct gpc_rank_counts {
    unsigned all, on_gpus;
    bool share_ref;
} gpc_rank_counts;

typedef struct gpc_run {
    gpc_job *job;
    double began;
    gpc_budget budget; /* for the host, until a device is chosen */
    uint64_t reading_bytes;
    gpc_input *inputs[GPC_MAX_INPUTS];
    gpc_writer writer;
    gpc_output_file stats_sink;
    gpc_checkpoint *checkpoint; /* if it may have one */

    gpc_devices devices; /* that were asked for; only a search uses more than the first */
    int device;
    unsigned device_sharers; /* how often it was named */
    bool is_secondary;       /* it is one more device or rank of another run, which has the files */
    bool warming;
    pthread_t warmer;
    gpc_backend *backend;
    double kernel_seconds_before;
    gpc_pipeline_plan plan;
    bool shares_ref; /* its planner sets these two: the part before the lanes' is a prepared REF that others may use */
    XXH128_hash_t ref_key;
    gpc_lease lease;
    gpc_pipeline *pipeline; /* NULL in a dry run */
    gpc_counters counters;  /* of the pipelines that have been closed */
    uint64_t pairs;
    bool omits_pairs;
    gpc_page more_devices; /* the helpers' names, each after a comma */
    size_t more_device_bytes;
    gpc_rank_counts ranks; /* under MPI */
    uint64_t more_bytes_read;

    /* The planner fills these for --stats. */
    const char *method;
    uint64_t obs_tiles, ref_tiles, scratch_bytes;
    bool spills_pairs; /* to scratch, while REF streams */
    double resumed_fraction;
} gpc_run;

/* What a command gives to have its device chosen. */
typedef struct gpc_planner {
    double cpu_seconds, gpu_seconds;
    /* Sets run->plan, and describes the plan on `page`. */
    gpc_status (*plan)(void *context, gpc_budget budget, gpc_page *page, gpc_error *err);
    void *context;
} gpc_planner;

void gpc_run_begin(gpc_run *run, gpc_job *job);
/* Gives the pipeline and its memory back. */
void gpc_run_release(gpc_run *run);
/* The one destructor. */
void gpc_run_end(gpc_run *run);

static inline gpc_threads gpc_run_threads(const gpc_run *run) {
    return (gpc_threads){run->job->context->pool, run->budget.threads};
}

/* As inputs[index]. `wanted` has the purpose, and for a search the measure and the labels. */
gpc_status gpc_run_open_operand(gpc_run *run, const gpc_operand *operand, size_t index, gpc_input_settings settings,
                                gpc_read_options wanted, gpc_error *err);
static inline gpc_status gpc_run_open_input(gpc_run *run, size_t index, gpc_input_settings settings,
                                            gpc_read_options wanted, gpc_error *err) {
    return gpc_run_open_operand(run, &run->job->operands[index], index, settings, wanted, err);
}
/* Checks them against the table and the inputs, and creates nothing. The second is the last step of the first. */
gpc_status gpc_run_name_outputs(gpc_run *run, const gpc_texts *paths, gpc_table table, gpc_error *err);
gpc_status gpc_run_name_stats(gpc_run *run, gpc_error *err);
/* Chooses the device, plans and, but for a dry run, opens the pipeline. In placement.c. */
gpc_status gpc_run_place(gpc_run *run, gpc_planner planner, gpc_error *err);
/* The second is the first, and then gpc_writer_create. */
gpc_status gpc_run_prepare_outputs(gpc_run *run, bool for_checkpoints, gpc_error *err);
gpc_status gpc_run_create_outputs(gpc_run *run, gpc_error *err);
/* Of all GPUs so far, or 0 for a run that has none. */
double gpc_run_kernel_seconds(const gpc_run *run);
/* A gpc_consumer. */
gpc_status gpc_run_write(void *run, gpc_threads threads, const void *cells, size_t count, gpc_error *err);
/* Publishes the outputs, if the inputs are unchanged, and then the statistics. `what` starts the summary. */
gpc_status gpc_run_finish(gpc_run *run, const char *what, gpc_error *err);
