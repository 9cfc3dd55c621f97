// Computes: the narrowing of core/narrowing.h, straight into a pinned staging buffer.
// Layout:   a grid-stride loop over the neighbours, and a block for each part of the summary.
// Bound:    the bus.
#include "common/launch.cuh"

#include <cub/block/block_reduce.cuh>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void __launch_bounds__(BLOCK) narrow_neighbours_kernel(const __grid_constant__ gpc_narrowing narrowing) {
    using Reduce = cub::BlockReduce<gpc_summary, BLOCK>;
    __shared__ Reduce::TempStorage memory;
    gpc_summary own = gpc_empty_summary();
#pragma unroll 4
    for (uint32_t item = (uint32_t)thread_index(); item < narrowing.count; item += GPC_NARROWING_SUMMARIES * BLOCK)
        gpc_narrow(&narrowing, item, &own);
    gpc_summary all = Reduce(memory).Reduce(own, [](gpc_summary a, gpc_summary b) {
        gpc_summary_merge(&a, b);
        return a;
    });
    if (threadIdx.x == 0) narrowing.summaries[blockIdx.x] = all;
}

} // namespace

void narrow(Stream &stream, const gpc_narrowing &narrowing) {
    narrow_neighbours_kernel<<<GPC_NARROWING_SUMMARIES, BLOCK, 0, stream.handle>>>(narrowing);
}

} // namespace gpc
