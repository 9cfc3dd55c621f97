/* One device's part in a job. Opening it chooses the device, plans, and takes the plan's memory; if that is refused, it
 * plans again for less. */
#pragma once

#include "runtime/io.h"
#include "runtime/stats.h"
#include "runtime/transfer.h"

/* What a planner decides for a device. */
typedef struct gpc_device_plan {
    gpc_pipeline_plan pipeline;
    bool caches_ref;       /* The workers' shared memory holds a prepared REF that other jobs may use. */
    XXH128_hash_t ref_key; /* A hash of all that decides its bytes. */

    /* These are only shown to the user. */
    uint64_t scratch_bytes;
    bool spills_pairs, stores_pairs; /* It also holds the pairs of an OBS tile, or of a round of spatial cells. */
} gpc_device_plan;

/* What a command supplies to have a device opened. */
typedef struct gpc_planner {
    double cpu_seconds, gpu_seconds; /* Estimates, for choosing the device. */
    /* Plans within a budget, and describes the tiles on `out`. It may be called again with a smaller one. */
    gpc_status (*plan)(void *context, gpc_budget budget, gpc_device_plan *plan, gpc_strbuf *out, gpc_error *err);
    void *context;
} gpc_planner;

typedef struct gpc_device_run {
    gpc_backend *backend;
    gpc_device_plan plan;
    gpc_reservation reservation;
    gpc_pipeline *pipeline; /* NULL in a dry run, and once it is closed. */
} gpc_device_run;

/* Opens the device with this place in env->devices, and adds it to the statistics. Where a plan is to be shown, the
 * first device's also names the files in `io`. `run` starts as zeros, and must be closed even if this fails. */
gpc_status gpc_device_open(gpc_device_run *run, const gpc_env *env, size_t number, gpc_planner planner,
                           const gpc_io *io, gpc_stats *stats, gpc_error *err);

/* Adds its work to the statistics, and gives its streams and memory back. Closing it again does nothing. */
void gpc_device_close(gpc_device_run *run, gpc_stats *stats);
