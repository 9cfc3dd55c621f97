// What the kernel files share, and the launchers that each offers. A launcher only queues work; the back end reads
// the launch errors afterwards.
#pragma once

#include "backend/backend.h"
#include "base/system.h"

#include <cuda_runtime.h>

namespace gpc {

constexpr uint32_t WARP = 32, ALL_LANES = 0xFFFFFFFF;

// gpc_counters as kernels keep it. The count is spread, since atomics on one address queue up.
struct Counters {
    static constexpr uint32_t SPREAD = 64;
    unsigned long long inverted_bad_row; // so that all zeros means no bad row
    unsigned long long beyond_radians;
    unsigned long long exact_pairs[SPREAD];

    __device__ void report_bad(uint64_t row) { atomicMax(&inverted_bad_row, ~row); }
    __device__ void count_pairs(uint64_t pairs) { atomicAdd(&exact_pairs[blockIdx.x % SPREAD], pairs); }
};

// A CUDA stream, with what launchers need to know of its device and its job.
struct Stream {
    cudaStream_t handle;
    Counters *counters;
    int multiprocessors;
    cudaError_t error; // the first that any call gave
    gpc_host host;
    cudaEvent_t all_done;
    uint64_t pairs_found; // since the last synchronize
    bool has_tensor_cores;
    bool breached; // the tensor cores broke the screen's bound, so they are not used again

    // Whether to stop launching, after an error or a cancel.
    bool cancelled() const { return error != cudaSuccess || gpc_host_cancelled(&host); }

    // Waits for the stream's work. Waking takes longer than a small job does, so the thread first spins a little.
    void await() {
        if (host.spins) return check(cudaStreamSynchronize(handle));
        cudaError_t state = cudaStreamQuery(handle);
        for (double until = gpc_now() + 50e-6; state == cudaErrorNotReady && gpc_now() < until;)
            state = cudaStreamQuery(handle);
        if (state != cudaErrorNotReady) return check(state);
        check(cudaEventRecord(all_done, handle));
        check(cudaEventSynchronize(all_done));
    }

    // Waits for the stream's work, and then copies a small result to the host.
    void fetch(void *to, const void *from, size_t bytes) {
        if (!host.spins) await();
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, handle));
        check(cudaStreamSynchronize(handle));
    }

    // Keeps the stream's first error.
    void check(cudaError_t result) { error = error == cudaSuccess ? result : error; }
};

// How many blocks of `block` threads cover `threads`.
inline unsigned blocks_for(uint64_t threads, unsigned block) { return (unsigned)gpc_ceil_div(threads, block); }

// The thread's number in a one-dimensional grid.
__device__ inline size_t thread_index() { return blockIdx.x * (size_t)blockDim.x + threadIdx.x; }

// The threads of so many warps.
constexpr uint32_t threads_of(uint32_t warps) { return warps * WARP; }

// The warp's number in its block. The shuffle tells the compiler that all lanes agree, so that what follows from it
// needs no checks for divergence.
__device__ inline uint32_t warp_in_block() { return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0); }

// Combines the values of each `width` neighbouring lanes; all of them get the result. All 32 must call it.
template <class T, class Combine> __device__ T across_lanes(T value, Combine combine, uint32_t width = WARP) {
    for (uint32_t half = width / 2; half > 0; half /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, (int)half));
    return value;
}

// The sum over each `width` neighbouring lanes. All 32 must call it.
template <class T> __device__ T sum_lanes(T value, uint32_t width = WARP) {
    return across_lanes(
        value, [](T a, T b) { return a + b; }, width);
}

// The sum over the warp, in one instruction where the card has it.
__device__ inline uint32_t sum_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return sum_lanes(value);
#endif
}

// The minimum over the warp, in one instruction where the card has it.
__device__ inline uint32_t min_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return across_lanes(value, [](uint32_t a, uint32_t b) { return min(a, b); });
#endif
}

// The maximum over the warp, in one instruction where the card has it.
__device__ inline int max_warp(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return across_lanes(value, [](int a, int b) { return max(a, b); });
#endif
}

// The maximum over the warp of values that are not NaN. With all but the sign of a negative one's bits flipped, they
// order as integers.
__device__ inline float max_warp(float value) {
    auto flip = [](int bits) { return bits ^ (bits >> 31 & INT32_MAX); };
    return __int_as_float(flip(max_warp(flip(__float_as_int(value)))));
}

// The minimum over the warp of values that are not NaN.
__device__ inline float min_warp(float value) { return -max_warp(-value); }

// The bits that any lane has, in one instruction where the card has it.
__device__ inline uint32_t or_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, value);
#else
    return across_lanes(value, [](uint32_t a, uint32_t b) { return a | b; });
#endif
}

// A bit for each lane before the thread's own.
__device__ inline uint32_t lanes_below() { return (1U << threadIdx.x % WARP) - 1; }

// Adds some lanes to a list's count with one atomic, and returns the place in the list of each of those lanes. All 32
// must call it.
__device__ inline uint32_t reserve_places(uint32_t *count, uint32_t lanes) {
    uint32_t first = threadIdx.x % WARP == 0 && lanes ? atomicAdd(count, __popc(lanes)) : 0;
    return __shfl_sync(ALL_LANES, first, 0) + __popc(lanes & lanes_below());
}

// Reads a list's entry past the L1 cache, since another block may have written it last.
__device__ inline gpc_topk_entry read_entry(const gpc_topk_entry *entry) {
    ulonglong2 bits = __ldcg((const ulonglong2 *)entry);
    return {bits.x, __longlong_as_double((long long)bits.y)};
}

// A binary search: how many of `count` items pass a test that holds for a leading part of them.
template <class Test> __device__ uint32_t count_leading(uint32_t count, Test test) {
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = (low + count) / 2;
        if (test(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// Joins the partial results that eight neighbouring lanes hold, in gpc_key_total's order. All 32 must call it.
template <gpc_key_kind KIND> __device__ double key_total_of_lanes(double partial) {
    return across_lanes(
        partial, [](double a, double b) { return gpc_key_combine(KIND, a, b); }, GPC_KEY_SUMS);
}

// The temporary storage for CUB's radix sort. CUB can tell its need only on a device, and the planner has none, so this
// is several times that need.
inline size_t sort_temporary_bytes(uint32_t items) { return items + 256 * GPC_KIB; }

// Measures the current device.
cudaError_t measure_card(int multiprocessors, int capability, gpc_card_speed &speed);
// Checks a tile's rows, and derives their points.
void load(Stream &stream, const gpc_problem &problem, const gpc_tile &tile);
// Draws the `count` random values from number `first`.
void generate(Stream &stream, const gpc_random_params &params, uint64_t first, size_t count, void *values);
// Moves a chunk of particles.
void brownian_chunk(Stream &stream, const gpc_brownian_chunk &brownian_chunk);
// Runs an op of spatial cells or filters.
void tile_op(Stream &stream, const gpc_tile_op &op);
// Sorts keys with their places.
void sort_keys(Stream &stream, const gpc_key_sort &sort);
// Turns values into their running sum.
void running_sum(Stream &stream, const gpc_running_sum &sum);
// Searches for the OBS rows that go through postings, once the method has started their lists. Then it finishes all
// lists, if this is their last REF tile.
void search_postings(Stream &stream, const gpc_tile_pair &tile_pair);
// The work space that this needs.
size_t postings_work_bytes(const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
// Filters a band of an image.
void image_filter(Stream &stream, const gpc_image_filter &filter);
// Narrows neighbours into pinned host memory.
void narrow(Stream &stream, const gpc_narrowing &narrowing);
// Splits results into one array for each field.
void split_fields(Stream &stream, const gpc_field_split &split);

// A row of the GPU's table of variants, which is in runtime/backend.cu.
struct Variant {
    gpc_variant base;
    // Builds the index of a REF tile.
    void (*index)(Stream &stream, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work);
    // Searches a pair of tiles.
    void (*search)(Stream &stream, const gpc_tile_pair &tile_pair);
};

// The rows, from scan/scan.cu, tree/search.cu and screen/screen.cu.
extern const Variant scan_variant, tree_variant, screen_wgmma_variant, screen_mma_variant;
// And those for packed bits.
extern const Variant bits_wgmma_variant, bits_mma_variant, bits_popcount_screen_variant, bits_popcount_scan_variant;

// The index_work_bytes of a variant that needs no work space to build its index.
inline size_t no_work(const gpc_problem *, uint32_t, unsigned) { return 0; }

// The bytes that a Layout's constructor takes from an arena.
template <class Layout> size_t layout_bytes(const gpc_problem *problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(nullptr);
    (void)Layout(arena, *problem, rows);
    return arena.used;
}

// The same as layout_bytes, for a variant's work space. The host's threads do not matter to a GPU.
template <class Layout> size_t work_bytes(const gpc_problem *problem, uint32_t rows, unsigned) {
    return layout_bytes<Layout>(problem, rows);
}

} // namespace gpc
