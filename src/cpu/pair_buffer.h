/* radius on the CPU: each method puts the pairs that it finds into a net, in any order, and they are sorted last. */
#pragma once

#include "backend/backend.h"

typedef struct gpc_caught {
    uint32_t obs, rank; /* among that row's, as they came */
    uint32_t ref;
    double key;
} gpc_caught;

/* One task's pairs wait here, so that tasks seldom meet. It starts as zeros but for the pairing. */
typedef struct gpc_net {
    const gpc_tile_pair *tile_pair;
    uint32_t waiting;
    gpc_caught caught[256];
} gpc_net;

size_t gpc_cpu_haul_bytes(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity);
void gpc_haul_begin(const gpc_tile_pair *tile_pair);
/* Returns how many pairs were found. */
uint64_t gpc_haul_end(const gpc_tile_pair *tile_pair, gpc_threads threads);

void gpc_net_empty(gpc_net *net);

/* For a pair that gpc_tile_pair_catches. */
static inline void gpc_net_add(gpc_net *net, uint32_t obs, uint32_t ref, double key) {
    net->caught[net->waiting++] = (gpc_caught){obs, 0, ref, key};
    if (net->waiting == GPC_COUNT(net->caught)) gpc_net_empty(net);
}
