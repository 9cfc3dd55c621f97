// The scan goes through a REF tile in stages, which are ranges of its shuffled order. Its prefilter lists for each OBS
// row the pairs that it cannot rule out, and refine.cu gives them their keys.
#pragma once

#include "common/topk.cuh"

namespace gpc {

// The pairs of a stage that the prefilter could not rule out. The arrays are indexed by position within `rows`.
struct Survivors {
    RowSubset rows;
    uint32_t capacity;
    uint32_t *counts; // past `capacity`, the row's whole stage is done again in float64
    uint32_t *indices;
    uint32_t *overflowed, *overflow_count;
    uint32_t *locks;
    double *points; // OBS in float64

    Survivors(gpc_arena &arena, const gpc_problem &problem, uint32_t count);

    // Lists a pair. Past the capacity it is only counted.
    __device__ void add(uint32_t position, uint32_t index) const {
        if (__ldcg(&counts[position]) > capacity) return;
        uint32_t slot = atomicAdd(&counts[position], 1);
        if (slot < capacity) indices[(size_t)position * capacity + slot] = index;
    }

    // The stage after `done`. It is a multiple of `unit` long, and at most `longest`, but for the tile's end.
    gpc_interval next_stage(gpc_interval done, uint32_t ref_rows, uint32_t unit, uint64_t longest) const;
};

// Prepares the survivors' arrays for the first stage.
void refine_begin(Stream &stream, const gpc_tile_pair &tile_pair, const Survivors &survivors);
// Computes the keys of a stage's survivors, and merges them into the lists or emits them.
void refine_stage(Stream &stream, const RefineArgs &args, const Survivors &survivors, gpc_interval stage);

// Searches for some OBS rows only. begin_lists must have run, and the lists may already hold rows of this REF tile. If
// that is by group, so must the rows be.
void scan_subset(Stream &stream, const gpc_tile_pair &tile_pair, RowSubset rows);

} // namespace gpc
