/* Radius search on the CPU. Each method emits its pairs into a buffer, in any order, and they are sorted last. */
#pragma once

#include "backend/backend.h"

typedef struct gpc_emitted_pair {
    uint32_t obs, rank; /* `rank` numbers the OBS row's pairs in the order that they came */
    uint32_t ref;
    double key;
} gpc_emitted_pair;

/* One task's pairs wait here, so that tasks seldom contend for the buffer. It starts as zeros but for `tile_pair`. */
typedef struct gpc_pair_batch {
    const gpc_tile_pair *tile_pair;
    uint32_t waiting;
    gpc_emitted_pair emitted[256];
} gpc_pair_batch;

/* The size of a pair buffer with room for `capacity` pairs. */
size_t gpc_cpu_pair_buffer_bytes(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity);
/* Empties the buffer before a search. The rows' counts carry over from earlier REF tiles. */
void gpc_pair_buffer_reset(const gpc_tile_pair *tile_pair);
/* Sorts the buffer by OBS row and then REF row. Returns how many pairs were found; if they did not fit, nothing is
 * sorted. */
uint64_t gpc_sort_pairs(const gpc_tile_pair *tile_pair, gpc_threads threads);

/* Moves a batch's pairs into the buffer, and counts them. */
void gpc_pair_batch_flush(gpc_pair_batch *batch);

/* Reports a pair for which gpc_radius_includes holds. */
static inline void gpc_emit_pair(gpc_pair_batch *batch, uint32_t obs, uint32_t ref, double key) {
    batch->emitted[batch->waiting++] = (gpc_emitted_pair){.obs = obs, .ref = ref, .key = key};
    if (batch->waiting == GPC_COUNT(batch->emitted)) gpc_pair_batch_flush(batch);
}
