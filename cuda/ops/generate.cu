// Computes: gen's values and Brownian paths, from cuRAND's Philox4x32-10.
// Layout:   a thread a block of four words; for paths, a thread a coordinate of a particle.
// Bound:    instruction issue, and for float32 values nearly the memory's bandwidth.
// Why:      cuRAND's own conversions differ between host and device, so only its raw words are used.
#include "common/launch.cuh"

#include <curand_kernel.h>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256, BROWNIAN_BLOCK = 128;

struct Words {
    uint32_t values[4];

    __device__ Words(uint64_t seed, uint64_t subsequence, uint64_t block) {
        uint4 counter = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)subsequence,
                         (uint32_t)(subsequence >> 32)};
        uint4 drawn = curand_Philox4x32_10(counter, {(uint32_t)seed, (uint32_t)(seed >> 32)});
        memcpy(values, &drawn, sizeof values);
    }
};

__global__ void generate_kernel(gpc_random_params params, uint64_t first_block, uint64_t first, size_t count,
                                void *values) {
    uint64_t block = first_block + thread_index();
    gpc_random_store(&params, block, Words(params.seed, 0, block).values, first, count, values);
}

// Whole blocks of float32 normals, each in one store.
__global__ void generate_normals_kernel(uint64_t seed, uint64_t first_block, uint32_t blocks, float4 *values) {
    for (uint32_t i = (uint32_t)thread_index(); i < blocks; i += gridDim.x * BLOCK) {
        Words words(seed, 0, first_block + i);
        float normals[4];
        gpc_normal_floats(words.values[0], words.values[1], normals);
        gpc_normal_floats(words.values[2], words.values[3], normals + 2);
        values[i] = {normals[0], normals[1], normals[2], normals[3]};
    }
}

// Calls `move(step, normal)` for each of the coordinate's steps, until that gives true.
template <gpc_dtype DTYPE, class Move>
__device__ void each_move(const gpc_brownian_chunk &s, const gpc_particle &w, Move move) {
    constexpr uint32_t IN_BLOCK = DTYPE == GPC_F64 ? 2 : 4;
    uint64_t block = s.steps_before / IN_BLOCK;
    for (uint32_t done = 0; done < w.moves; done += IN_BLOCK) {
        double normals[4];
        gpc_block_normals(DTYPE, Words(s.seed, w.subsequence, block++).values, normals);
#pragma unroll
        for (uint32_t i = 0; i < IN_BLOCK; i++)
            if (done + i >= w.moves || move(done + i + 1, normals[i])) return;
    }
}

// Finds the step at which each particle first meets a wall. A thread may see what the thread of another coordinate has
// found, which only spares it steps.
template <gpc_dtype DTYPE> __global__ void brownian_absorption_kernel(const __grid_constant__ gpc_brownian_chunk s) {
    size_t index = thread_index();
    if (index >= (size_t)s.particles * s.columns) return;
    gpc_particle w = gpc_particle_begin(&s, index);
    auto absorb = [&](uint32_t step) {
        atomicMin((unsigned long long *)&s.absorbed_at[index / s.columns], s.steps_before + step);
        return true;
    };
    if (fabs(w.position) >= s.half_box && absorb(0)) return;
    each_move<DTYPE>(s, w,
                     [&](uint32_t step, double normal) { return gpc_absorption_step(&w, &s, normal) && absorb(step); });
}

template <gpc_dtype DTYPE> __global__ void brownian_step_kernel(const __grid_constant__ gpc_brownian_chunk s) {
    size_t index = thread_index();
    if (index >= (size_t)s.particles * s.columns) return;
    gpc_particle w = gpc_particle_begin(&s, index);
    each_move<DTYPE>(s, w, [&](uint32_t step, double normal) {
        gpc_particle_step(&w, &s, step, normal);
        return false;
    });
    gpc_particle_end(&w, &s, index);
}

} // namespace

void generate(Stream &stream, const gpc_random_params &params, uint64_t first, size_t count, void *values) {
    uint32_t in_block = gpc_values_in_block(params.dtype);
    size_t whole = params.kind == GPC_NORMAL && params.dtype == GPC_F32 && first % in_block == 0 ? count / in_block : 0;
    if (whole) {
        unsigned blocks = (unsigned)gpc_min(blocks_for(whole, BLOCK), stream.multiprocessors * 32);
        generate_normals_kernel<<<blocks, BLOCK, 0, stream.handle>>>(params.seed, first / in_block, (uint32_t)whole,
                                                                     (float4 *)values);
    }
    uint64_t first_block = first / in_block + whole, blocks = gpc_ceil_div(first + count, in_block) - first_block;
    if (blocks)
        generate_kernel<<<blocks_for(blocks, BLOCK), BLOCK, 0, stream.handle>>>(params, first_block, first, count,
                                                                                values);
}

void brownian_chunk(Stream &stream, const gpc_brownian_chunk &s) {
    unsigned blocks = blocks_for((uint64_t)s.particles * s.columns, BROWNIAN_BLOCK);
    bool wide = s.dtype == GPC_F64;
    if (s.boundary == GPC_STICKY) {
        if (!s.steps_before)
            stream.check(cudaMemsetAsync(s.absorbed_at, 0xFF, s.particles * sizeof(uint64_t), stream.handle));
        (wide ? brownian_absorption_kernel<GPC_F64>
              : brownian_absorption_kernel<GPC_F32>)<<<blocks, BROWNIAN_BLOCK, 0, stream.handle>>>(s);
    }
    (wide ? brownian_step_kernel<GPC_F64>
          : brownian_step_kernel<GPC_F32>)<<<blocks, BROWNIAN_BLOCK, 0, stream.handle>>>(s);
}

} // namespace gpc
