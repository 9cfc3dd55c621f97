#include "plan/budget.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "plan/memory_shares.h"

#include <inttypes.h>

enum {
    MAX_WORKERS = 64,
    MAX_THREADS = 1024,
    THREAD_BYTES = 256 << 10, /* its stack, and a reader's buffer */
    SLACK_BYTES = 2 << 20,    /* a huge page may be touched in part */
    MIN_BUFFER = 64 << 10,
    MAX_STAGING_BYTES = 8 << 20,   /* pinning is slow, and larger buffers move no faster */
    MAX_DECODING_BYTES = 32 << 20, /* the same, where each thread must decode a whole block of the input */
    MAX_ENCODING_BYTES = 16 << 20,
    COMPRESSION_BYTES = 5 << 19 /* for each thread that compresses */
};

unsigned gpc_budget_threads(const gpc_budget *budget) {
    return (unsigned)gpc_clamp(gpc_min(budget->threads, budget->host_bytes / GPC_THREAD_STACKS_DIVISOR / THREAD_BYTES),
                               1, MAX_THREADS);
}

/* A GPU uploads, computes and downloads at once; on the CPU one worker computes while the other reads or writes. */
unsigned gpc_budget_workers(const gpc_budget *budget) {
    if (budget->streams) return (unsigned)gpc_min(budget->streams, MAX_WORKERS);
    return budget->gpu ? 3 : (unsigned)gpc_min(gpc_budget_threads(budget), 2);
}

bool gpc_budget_admits(const gpc_budget *budget, gpc_pipeline_plan *plan, size_t min_bytes, size_t max_bytes) {
    size_t buffers = (size_t)plan->workers * GPC_STAGING_BUFFERS;
    size_t ample = gpc_min(gpc_clamp(budget->host_bytes / GPC_STAGING_DIVISOR / buffers, MIN_BUFFER,
                                     budget->decodes_blocks ? MAX_DECODING_BYTES : MAX_STAGING_BYTES),
                           gpc_max(max_bytes / GPC_STAGING_BUFFERS, gpc_min(max_bytes, MIN_BUFFER)));
    plan->staging_bytes = budget->gpu ? gpc_round_up(gpc_max(ample, min_bytes), GPC_ALIGNMENT) : 0;
    plan->encoding_bytes = gpc_clamp(budget->host_bytes / GPC_ENCODING_DIVISOR, MIN_BUFFER, MAX_ENCODING_BYTES);
    plan->compression_bytes = gpc_clamp(budget->host_bytes / GPC_COMPRESSION_DIVISOR, COMPRESSION_BYTES,
                                        (uint64_t)plan->threads * COMPRESSION_BYTES);
    plan->host_bytes = budget->held_bytes + budget->compressed_outputs * plan->compression_bytes +
                       buffers * plan->staging_bytes + plan->encoding_bytes + SLACK_BYTES +
                       (uint64_t)(plan->threads + plan->workers) * THREAD_BYTES +
                       (budget->gpu ? 0 : plan->device_bytes);
    uint64_t kept_by_readers = budget->host_bytes / GPC_READERS_DIVISOR;
    return plan->host_bytes <= budget->host_bytes - kept_by_readers &&
           (!budget->gpu || plan->device_bytes <= budget->device_bytes);
}

gpc_status gpc_budget_refuse(gpc_budget budget, bool (*fits)(const void *planning, const gpc_budget *budget),
                             const void *planning, gpc_error *err) {
    const uint64_t endless = (uint64_t)1 << 60;
    gpc_budget trial = budget;
    trial.device_bytes = endless;
    bool host_is_short = !fits(planning, &trial);
    uint64_t *cap = host_is_short ? &trial.host_bytes : &trial.device_bytes;
    uint64_t parts = host_is_short ? 1 : gpc_max(budget.device_sharers, 1);
    uint64_t given = host_is_short ? budget.host_bytes : budget.device_bytes * parts;
    uint64_t too_few = given / GPC_MIB, enough = endless / GPC_MIB;
    while (too_few + 1 < enough) {
        uint64_t middle = too_few + (enough - too_few) / 2;
        *cap = middle * GPC_MIB / parts;
        *(fits(planning, &trial) ? &enough : &too_few) = middle;
    }
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s of %s memory is too little for this job; the least that works is --%s %" PRIu64 "M",
                    gpc_bytes_text((double)given).text, host_is_short ? "host" : "device",
                    host_is_short ? "memory" : "device-memory", enough);
}
