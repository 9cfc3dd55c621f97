/* What a running job has to work with. It is passed down, so that no lower layer needs to know the job or
 * its options. */
#pragma once

#include "base/strbuf.h"
#include "plan/plan.h"
#include "runtime/context.h"

/* A job's part of the machine, where it runs beside other jobs or ranks. A job that runs alone has only the pool. */
typedef struct gpc_share {
    gpc_memory_pool *memory_pool;
    uint64_t reading_bytes, threads;
    size_t number;        /* Its place in its job file, which picks one device of a list. */
    size_t jobs_left;     /* How many jobs of the file would gain from starting a GPU. */
    int gpu;              /* The GPU to take if no device is named. */
    unsigned gpu_sharers; /* How many processes use that GPU. */
} gpc_share;

typedef struct gpc_env {
    gpc_context *context;
    const gpc_callbacks *callbacks;
    gpc_threads threads;
    const char *scratch; /* The folder for temporary files, or NULL for the usual one. */

    gpc_share share;
    gpc_device_list devices; /* At least one, which may be GPC_UNSET. Only a search uses more than the first. */
    gpc_budget budget;       /* The host's part of it; each device run adds its own. */
    uint64_t reading_bytes;  /* The cap on memory while inputs are opened. */
    uint64_t device_memory;  /* The user's cap, or 0. */

    bool dry_run; /* Plans go to `report`, and nothing runs. */
    bool verbose; /* Plans are given as notes. */
    gpc_strbuf *report;
} gpc_env;
