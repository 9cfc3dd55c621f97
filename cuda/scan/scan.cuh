// scan goes through a REF tile in stages. Its filter lists for each OBS row the pairs that it cannot rule out, and
// scan_refine.cu gives them their keys.
#pragma once

#include "common/topk.cuh"

namespace gpc {

// Places in the shuffled order.
struct Stage {
    uint32_t begin, end;
};

// By position among the chosen OBS rows.
struct Survivors {
    Choice rows;
    uint32_t capacity;
    uint32_t *counts; // past `capacity`, the row's whole stage is done again in float64
    uint32_t *places;
    uint32_t *overflowed, *overflow_count;
    uint32_t *locks;
    double *points; // OBS in float64

    Survivors(gpc_arena &arena, const gpc_problem &problem, uint32_t count);

    __device__ void add(uint32_t position, uint32_t place) const {
        if (__ldcg(&counts[position]) > capacity) return;
        uint32_t slot = atomicAdd(&counts[position], 1);
        if (slot < capacity) places[(size_t)position * capacity + slot] = place;
    }

    // The stage after `done`. It is a multiple of `unit` long, and at most `longest`, but for the tile's end.
    Stage next_stage(Stage done, uint32_t ref_rows, uint32_t unit, uint64_t longest) const;
};

void refine_begin(Queue &queue, const gpc_tile_pair &tile_pair, const Survivors &survivors);
void refine_stage(Queue &queue, const Exact &exact, const Survivors &survivors, Stage stage);

// Searches for some OBS rows only. Their lists must have begun, and may already hold rows of this REF tile.
void scan_chosen(Queue &queue, const gpc_tile_pair &tile_pair, Choice rows);

} // namespace gpc
