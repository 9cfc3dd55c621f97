// Computes: the weighted sums of core/image_filter.h.
// Layout:   a thread a pixel. A block's weights are one run of bytes, which passes through shared memory; the image
//           comes through the L1 cache.
// Bound:    memory bandwidth, on the weights.
// Why:      a thread's own weights lie side by side, so reading them in place would scatter every load of a warp.
//           Their count is odd, which spreads the lanes over all banks.
#include "common/launch.cuh"

#include <cuda_pipeline.h>

namespace gpc {
namespace {

constexpr unsigned MAX_THREADS = 128;
constexpr size_t MAX_SHARED_BYTES = 48 * GPC_KIB, WORD = sizeof(uint4);

// Without `staged`, the filters are too large for shared memory. Reading whole words stays within the tile's alignment.
template <int SIZE, gpc_dtype DTYPE, int WEIGHT_DTYPE>
__global__ void __launch_bounds__(MAX_THREADS)
    image_filter_kernel(const __grid_constant__ gpc_image_filter f, bool staged) {
    extern __shared__ uint4 stage[];
    int size = SIZE ? SIZE : (int)f.size;
    gpc_dtype weight_dtype = WEIGHT_DTYPE == GPC_UNSET ? f.weight_dtype : (gpc_dtype)WEIGHT_DTYPE;
    uint32_t filter_bytes = size * size * (uint32_t)gpc_dtype_size(weight_dtype);
    uint32_t first = blockIdx.x * blockDim.x, count = min(blockDim.x, f.rows * f.width - first),
             pixel = first + threadIdx.x;
    const char *weights = (const char *)f.weights + (size_t)first * filter_bytes;
    if (SIZE || staged) {
        uint32_t skew = (uintptr_t)weights % WORD, words = (skew + count * filter_bytes + WORD - 1) / WORD;
        for (uint32_t i = threadIdx.x; i < words; i += blockDim.x)
            __pipeline_memcpy_async(stage + i, (const uint4 *)(weights - skew) + i, WORD);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        weights = (const char *)stage + skew;
    }
    if (threadIdx.x >= count) return;
    weights += (size_t)threadIdx.x * filter_bytes;
    gpc_image_filter_store(
        &f, DTYPE, pixel,
        gpc_image_filter_sum(&f, size, DTYPE, weight_dtype, weights, pixel / f.width, pixel % f.width));
}

} // namespace

void image_filter(Stream &stream, const gpc_image_filter &f) {
    size_t filter_bytes = (size_t)f.size * f.size * gpc_dtype_size(f.weight_dtype);
    unsigned fitting = (unsigned)gpc_min((MAX_SHARED_BYTES - 2 * WORD) / filter_bytes / WARP * WARP, MAX_THREADS);
    unsigned threads = fitting ? fitting : MAX_THREADS, blocks = blocks_for((uint64_t)f.rows * f.width, threads);
#define FILTER(size, dtype, weight_dtype)                                                                              \
    image_filter_kernel<size, dtype, weight_dtype>                                                                     \
        <<<blocks, threads, fitting * filter_bytes + 2 * WORD, stream.handle>>>(f, fitting)
    GPC_WITH_IMAGE_FILTER_SHAPE(&f, FILTER);
}

} // namespace gpc
