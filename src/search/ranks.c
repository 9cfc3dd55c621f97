#include "search/ranks.h"

#include <assert.h>
#include <stdlib.h>

static const gpc_comm one_process = {.count = 1};

gpc_status gpc_ranks_join(gpc_ranks *ranks, const gpc_comm *comm, gpc_error *err) {
    *ranks = (gpc_ranks){.comm = comm ? comm : &one_process};
    if (gpc_ranks_alone(ranks)) return GPC_OK;
    ranks->gathered = calloc(ranks->comm->count, GPC_MAX_GATHERED_BYTES);
    return ranks->gathered ? GPC_OK : GPC_NO_MEMORY(err);
}

gpc_status gpc_ranks_leave(gpc_ranks *ranks, gpc_status status, gpc_error *err) {
    if (!ranks->failed) status = gpc_ranks_agree_on_status(ranks, status, err);
    /* A rank that ends takes the others with it, and rank 0 may still be saving a checkpoint. */
    gpc_ranks_min(ranks, 0);
    free(ranks->gathered);
    return status;
}

uint64_t gpc_ranks_min(const gpc_ranks *ranks, uint64_t own) {
    return gpc_ranks_alone(ranks) ? own : ranks->comm->allreduce_min(own);
}

gpc_status gpc_ranks_agree_on_status(gpc_ranks *ranks, gpc_status status, gpc_error *err) {
    if (gpc_ranks_alone(ranks)) return status;
    const gpc_comm *comm = ranks->comm;
    const uint64_t cancelled = comm->count, well = cancelled + 1;
    if (status != GPC_OK) comm->abort_others();
    uint64_t failed =
        comm->allreduce_min(status == GPC_OK ? well : (status == GPC_ECANCELLED ? cancelled : comm->rank));
    if (failed == well) return GPC_OK;
    ranks->failed = true;
    if (failed == cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    comm->broadcast(&status, sizeof status, (unsigned)failed);
    comm->broadcast(err, sizeof *err, (unsigned)failed);
    if (failed) gpc_error_append(err, " (on rank %u)", (unsigned)failed);
    return status;
}

const void *gpc_ranks_gather(gpc_ranks *ranks, const void *own, size_t bytes) {
    assert(bytes <= GPC_MAX_GATHERED_BYTES);
    if (gpc_ranks_alone(ranks)) return own;
    ranks->comm->allgather(own, ranks->gathered, bytes);
    return ranks->gathered;
}
