// How the warps that share one row's walk take turns with its stored list.
#pragma once

#include "tree/warp_list.cuh"

namespace gpc {

// A shared walk's lock has bit 0 set while a warp holds it. The other bits count the 32nds of the walk that are
// finished. This takes it for the warp, and gives that count.
__device__ inline uint32_t lock(uint32_t *word) {
    uint32_t before = 0;
    while (threadIdx.x % WARP == 0 && (before = atomicOr(word, 1)) & 1) continue;
    before = __shfl_sync(ALL_LANES, before, 0);
    __threadfence();
    return before / 2;
}

// Gives the lock back, and adds to its count.
__device__ inline void unlock(uint32_t *word, uint32_t finished) {
    __threadfence();
    __syncwarp();
    if (threadIdx.x % WARP == 0) atomicAdd(word, 2 * finished - 1);
}

// Merges what other warps have stored into a full list. It is seldom called, and would cost the walk registers.
static __device__ __noinline__ void merge_stored(WarpList list, const gpc_topk_entry *stored) {
    for (uint32_t first = 0; first < list.k; first += WARP) {
        uint32_t i = first + threadIdx.x % WARP;
        gpc_topk_entry entry = i < list.k ? read_entry(stored + i) : gpc_missing_entry();
        list.merge(entry, entry.row != GPC_NO_ROW);
    }
}

} // namespace gpc
