/* The components of --components: a forest in which each row points to a lower row of its component, or to itself. */
#pragma once

#include "base/thread_pool.h"
#include "search/comm.h"
#include "spill/checkpoint_file.h"

#include <pthread.h>

typedef struct gpc_forest {
    _Atomic uint64_t *parents;
    uint64_t rows;
    pthread_rwlock_t lock; /* Joining shares it, and saving takes it alone. */
} gpc_forest;

/* The memory that a forest of so many rows takes. */
static inline uint64_t gpc_forest_bytes(uint64_t rows) { return rows * sizeof(uint64_t); }

/* Makes a forest in which each row is alone. It must be freed, also after a failure. */
gpc_status gpc_forest_init(gpc_forest *forest, uint64_t rows, gpc_error *err);

/* Frees it. */
void gpc_forest_free(gpc_forest *forest);

/* Joins the rows of each gpc_pair. It is a gpc_consumer, which any number of threads may call at once. */
gpc_status gpc_forest_join_pairs(void *forest, gpc_threads threads, const void *pairs, size_t count, gpc_error *err);

/* Adds the forest to a checkpoint that is being saved. */
gpc_status gpc_forest_save(gpc_forest *forest, gpc_checkpoint *checkpoint, gpc_error *err);

/* Replaces it by the one in a checkpoint that has been loaded. */
gpc_status gpc_forest_restore(gpc_forest *forest, gpc_checkpoint *checkpoint, gpc_error *err);

/* Joins in rank 0's forest all that the other ranks have joined in theirs. All ranks call it, while nothing
 * else joins. */
void gpc_forest_gather(gpc_forest *forest, const gpc_comm *comm);

/* Makes each row point to the lowest of its component, while nothing joins. Gives the number of components. */
uint64_t gpc_forest_flatten(gpc_forest *forest);
