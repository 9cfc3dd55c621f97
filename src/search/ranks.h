/* How the ranks of a search stay in step when one of them fails.
 *
 * Any rank may fail at any time, and its next exchange is then gpc_ranks_agree_on_status. So that the others meet it
 * there, every other exchange must directly follow such an agreement. */
#pragma once

#include "base/error.h"
#include "search/comm.h"

typedef struct gpc_ranks {
    const gpc_comm *comm;
    bool failed;    /* All ranks know that the search has failed. */
    void *gathered; /* Room for a record from each rank. */
} gpc_ranks;

/* `comm` may be NULL, for a process that works alone. Even after a failure, gpc_ranks_leave must follow. */
gpc_status gpc_ranks_join(gpc_ranks *ranks, const gpc_comm *comm, gpc_error *err);

/* Gives all ranks one outcome, once all are ready to end. */
gpc_status gpc_ranks_leave(gpc_ranks *ranks, gpc_status status, gpc_error *err);

/* Whether there is only this process. */
static inline bool gpc_ranks_alone(const gpc_ranks *ranks) { return ranks->comm->count == 1; }

/* Rank 0 owns the outputs' names and the checkpoint. The others are secondary. */
static inline bool gpc_ranks_is_secondary(const gpc_ranks *ranks) { return ranks->comm->rank != 0; }

/* Gives every rank the error of the lowest rank that has one, or else a cancel if any was cancelled. */
gpc_status gpc_ranks_agree_on_status(gpc_ranks *ranks, gpc_status status, gpc_error *err);

/* Gives an array of all ranks' records, which lasts until the next call. */
const void *gpc_ranks_gather(gpc_ranks *ranks, const void *own, size_t bytes);

/* The lowest of all ranks' values. One above INT64_MAX may count as that. */
uint64_t gpc_ranks_min(const gpc_ranks *ranks, uint64_t own);

/* The highest of all ranks' values, none of which may be above INT64_MAX. */
static inline uint64_t gpc_ranks_max(const gpc_ranks *ranks, uint64_t own) {
    return INT64_MAX - gpc_ranks_min(ranks, INT64_MAX - own);
}

/* Whether any rank says yes. */
static inline bool gpc_ranks_any(const gpc_ranks *ranks, bool own) { return !gpc_ranks_min(ranks, !own); }
