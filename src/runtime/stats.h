/* The figures of one job, for --stats and for the closing summary. */
#pragma once

#include "base/strbuf.h"
#include "runtime/context.h"
#include "table/summary.h"

/* What a device or a rank has done. */
typedef struct gpc_work_done {
    uint64_t bytes_read, exact_pairs;
    unsigned gpus;
    bool bound_breached; /* The tensor cores erred by more than the screen allows. */
} gpc_work_done;

typedef struct gpc_stats {
    double began;
    const gpc_backend *devices[GPC_MAX_DEVICES];
    size_t device_count, device_bytes;
    bool times_kernels;
    double kernel_seconds_before; /* The context's, when this job's first GPU was opened. */

    const char *method;
    uint64_t obs_tiles, ref_tiles;
    double resumed_fraction;
    gpc_work_done work;

    unsigned ranks; /* 0 without MPI. */
    bool splits_ref;
    bool has_pairs; /* A radius search knows how many pairs it has found. */
    uint64_t pairs;
    uint64_t components; /* Or 0 where none were asked for. */
    bool has_recall;
    double recall;
    gpc_summary distances; /* Its count is 0 if they are not known. */
} gpc_stats;

/* Adds the work of one more device or rank. */
void gpc_stats_merge(gpc_stats *stats, gpc_work_done work);

/* Writes " on DEVICES in SECONDS s", which ends the first part of a summary. */
void gpc_stats_summarise(const gpc_stats *stats, double seconds, gpc_strbuf *out);

/* Writes the JSON of --stats. Its keys are released, as version 1. */
void gpc_stats_write_json(const gpc_stats *stats, gpc_context *context, double seconds, gpc_strbuf *out);
