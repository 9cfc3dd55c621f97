// Radius search on the GPU. Each method emits its pairs into a buffer, in any order, and sort_pairs orders them.
#pragma once

#include "common/launch.cuh"

namespace gpc {

// The arrays in which a radius search collects its pairs or counts. They take the memory of tile_pair.lists.
struct PairBuffer {
    gpc_pair *pairs;
    uint64_t *totals; // for --count: of each OBS row, over all REF tiles
    uint32_t *counts; // and over this one
    unsigned long long *emitted;
    uint64_t *ids[2]; // the OBS row above the REF row's offset in the window
    double *keys[2];
    void *temporary;
    size_t temporary_bytes;
    gpc_pair_window window = {};
    uint32_t ref_bits = 0;

    PairBuffer(gpc_arena &arena, const gpc_problem &problem, uint32_t obs_rows, uint32_t capacity);
    // The buffer of a pair of tiles.
    static PairBuffer of(const gpc_tile_pair &tile_pair);

    // Reserves slots for each lane's `count` pairs with one atomic, and returns the lane's first. The whole warp must
    // call this.
    __device__ uint64_t reserve(uint32_t count) const {
        uint32_t lane = threadIdx.x % WARP, through = count;
        for (uint32_t step = 1; step < WARP; step *= 2)
            if (uint32_t below = __shfl_up_sync(ALL_LANES, through, step); lane >= step) through += below;
        unsigned long long first = lane == WARP - 1 && through ? atomicAdd(emitted, through) : 0;
        return __shfl_sync(ALL_LANES, first, WARP - 1) + through - count;
    }

    // Stores a pair in a reserved slot, unless that is past the capacity.
    __device__ void put(uint64_t slot, uint32_t obs_row, uint64_t ref_row, double key) const {
        if (slot >= window.capacity) return;
        ids[0][slot] = (uint64_t)obs_row << ref_bits | (ref_row - window.ref_begin);
        keys[0][slot] = key;
    }
};

// Empties the buffer. Calling it again forgets what this REF tile has emitted so far.
void reset_pair_buffer(Stream &stream, const gpc_tile_pair &tile_pair);
// Sorts the emitted pairs by OBS row and then REF row, or for --count adds this tile's counts to the totals.
void sort_pairs(Stream &stream, const gpc_tile_pair &tile_pair);

} // namespace gpc
