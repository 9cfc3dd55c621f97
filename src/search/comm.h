/* The ranks that run one search together. src/mpi supplies this; no other code knows MPI. */
#pragma once

#include "core/topk.h"

enum { GPC_MAX_GATHERED_BYTES = 64 };

/* Every rank calls each function but the last, in the same order. One process is a communicator of one rank, whose
 * functions are never called. */
typedef struct gpc_comm {
    unsigned rank, count;
    unsigned local_rank; /* Among the ranks of this machine. */

    /* The number of ranks on this machine that give this key. */
    unsigned (*count_local)(uint64_t key);
    /* The lowest of all ranks' values. */
    uint64_t (*allreduce_min)(uint64_t value);
    /* Gives every rank a record from each, of at most GPC_MAX_GATHERED_BYTES. */
    void (*allgather)(const void *own, void *all, size_t bytes);
    /* Copies one rank's bytes to all. */
    void (*broadcast)(void *bytes, size_t size, unsigned from);
    /* Copies one rank's bytes to rank 0. */
    void (*send_to_root)(void *bytes, size_t size, unsigned from);
    /* Merges all ranks' lists into rank 0's. */
    void (*reduce_topk)(gpc_topk_entry *lists, uint64_t rows, uint32_t k);
    /* Cancels the other ranks' jobs. */
    void (*abort_others)(void);
} gpc_comm;
