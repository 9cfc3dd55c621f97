// Computes: the centre and the scale of core/scaling.h.
// Layout:   one block: a thread a column for the centre, then a warp a sample for the radii.
// Bound:    latency.
#include "common/topk.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void scaling_kernel(gpc_points ref, bool centred, gpc_scaling scaling) {
    __shared__ double radii[GPC_SCALING_SAMPLES];
    for (uint32_t c = threadIdx.x; c < ref.columns; c += BLOCK)
        scaling.centre[c] = centred ? gpc_scaling_centre(&ref, c) : 0;
    __syncthreads();
    for (uint32_t sample = threadIdx.x / WARP; sample < GPC_SCALING_SAMPLES; sample += BLOCK / WARP) {
        double radius = 0;
        for (uint32_t c = threadIdx.x % WARP; c < ref.columns; c += WARP)
            radius = gpc_greater(fabs(gpc_scaling_sample(&ref, sample, c) - scaling.centre[c]), radius);
        radius = across_lanes(radius, gpc_greater);
        if (threadIdx.x % WARP == 0) radii[sample] = radius;
    }
    __syncthreads();
    if (threadIdx.x == 0) gpc_scaling_set_scales(scaling, radii);
}

} // namespace

void choose_scaling(Stream &stream, const gpc_points &ref, bool centred, gpc_scaling scaling) {
    scaling_kernel<<<1, BLOCK, 0, stream.handle>>>(ref, centred, scaling);
}

} // namespace gpc
