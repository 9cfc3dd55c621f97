// radius on the GPU: each method puts the pairs that it finds into a net, in any order, and net.cu sorts them last.
#pragma once

#include "common/launch.cuh"

namespace gpc {

struct Net {
    gpc_pair *pairs;
    uint64_t *totals; // for --count: of each OBS row, over all REF tiles
    uint32_t *counts; // and over this one
    unsigned long long *caught;
    uint64_t *ids[2]; // the OBS row above the REF row's place in the window
    double *keys[2];
    void *temporary;
    size_t temporary_bytes;
    gpc_pair_window window = {};
    uint32_t ref_bits = 0;

    Net(gpc_arena &arena, const gpc_problem &problem, uint32_t obs_rows, uint32_t capacity);
    static Net of(const gpc_tile_pair &tile_pair);

    // Room for each lane's `count` pairs, with one atomic. The whole warp must call this.
    __device__ uint64_t reserve(uint32_t count) const {
        uint32_t lane = threadIdx.x % WARP, through = count;
        for (uint32_t step = 1; step < WARP; step *= 2)
            if (uint32_t below = __shfl_up_sync(ALL_LANES, through, step); lane >= step) through += below;
        unsigned long long first = lane == WARP - 1 && through ? atomicAdd(caught, through) : 0;
        return __shfl_sync(ALL_LANES, first, WARP - 1) + through - count;
    }

    __device__ void put(uint64_t slot, uint32_t obs_row, uint64_t ref_row, double key) const {
        if (slot >= window.capacity) return;
        ids[0][slot] = (uint64_t)obs_row << ref_bits | (ref_row - window.ref_begin);
        keys[0][slot] = key;
    }
};

// The first may come again, to forget what was caught since.
void open_net(Queue &queue, const gpc_tile_pair &tile_pair);
void haul_net(Queue &queue, const gpc_tile_pair &tile_pair);

} // namespace gpc
