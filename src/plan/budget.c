#include "plan/budget.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <inttypes.h>

enum {
    MOST_LANES = 64,
    MOST_THREADS = 1024,
    THREAD_BYTES = 256 << 10, /* its stack, and a reader's buffer */
    SLACK_BYTES = 2 << 20,    /* a huge page may be touched in part */
    LEAST_BUFFER = 64 << 10,
    MOST_SLOT = 8 << 20, /* pinning is slow, and larger slots move no faster */
    MOST_STAGING = 16 << 20,
    PACKING_BYTES = 5 << 19 /* for each thread that packs */
};

unsigned gpc_budget_threads(const gpc_budget *budget) {
    return (unsigned)gpc_clamp(gpc_min(budget->threads, budget->host_bytes / 8 / THREAD_BYTES), 1, MOST_THREADS);
}

/* A GPU uploads, computes and downloads at once; on the CPU one lane computes while the other reads or writes. */
unsigned gpc_budget_lanes(const gpc_budget *budget) {
    if (budget->streams) return (unsigned)gpc_min(budget->streams, MOST_LANES);
    return budget->gpu ? 3 : (unsigned)gpc_min(budget->threads, 2);
}

bool gpc_budget_admits(const gpc_budget *budget, gpc_pipeline_plan *plan, size_t least_bytes, size_t most_bytes) {
    size_t slots = (size_t)plan->lanes * GPC_SLOTS;
    size_t ample = gpc_min(gpc_clamp(budget->host_bytes / 4 / slots, LEAST_BUFFER, MOST_SLOT),
                           gpc_max(most_bytes / GPC_SLOTS, gpc_min(most_bytes, LEAST_BUFFER)));
    plan->slot_bytes = budget->gpu ? gpc_round_up(gpc_max(ample, least_bytes), GPC_ALIGNMENT) : 0;
    plan->staging_bytes = gpc_clamp(budget->host_bytes / 16, LEAST_BUFFER, MOST_STAGING);
    plan->packing_bytes = gpc_clamp(budget->host_bytes / 8, PACKING_BYTES, (uint64_t)plan->threads * PACKING_BYTES);
    plan->host_bytes = budget->held_bytes + budget->packed_outputs * plan->packing_bytes + slots * plan->slot_bytes +
                       plan->staging_bytes + SLACK_BYTES + (uint64_t)(plan->threads + plan->lanes) * THREAD_BYTES +
                       (budget->gpu ? 0 : plan->device_bytes);
    uint64_t kept_by_readers = budget->host_bytes / 8;
    return plan->host_bytes <= budget->host_bytes - kept_by_readers &&
           (!budget->gpu || plan->device_bytes <= budget->device_bytes);
}

gpc_status gpc_budget_refuse(gpc_budget budget, bool (*fits)(const void *problem, const gpc_budget *budget),
                             const void *problem, gpc_error *err) {
    const uint64_t endless = (uint64_t)1 << 60;
    gpc_budget trial = budget;
    trial.device_bytes = endless;
    bool host_is_short = !fits(problem, &trial);
    uint64_t *cap = host_is_short ? &trial.host_bytes : &trial.device_bytes;
    uint64_t parts = host_is_short ? 1 : gpc_max(budget.device_sharers, 1);
    uint64_t given = host_is_short ? budget.host_bytes : budget.device_bytes * parts;
    uint64_t too_few = given / GPC_MIB, enough = endless / GPC_MIB;
    while (too_few + 1 < enough) {
        uint64_t middle = too_few + (enough - too_few) / 2;
        *cap = middle * GPC_MIB / parts;
        *(fits(problem, &trial) ? &enough : &too_few) = middle;
    }
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s of %s memory is too little for this job; the least that works is --%s %" PRIu64 "M",
                    gpc_bytes_text((double)given).text, host_is_short ? "host" : "device",
                    host_is_short ? "memory" : "device-memory", enough);
}
