// What the kernel files share, and the launchers that each offers. A launcher only queues work; the back end reads
// the launch errors afterwards.
#pragma once

#include "backend/backend.h"
#include "core/kdtree.h"

#include <chrono>
#include <cuda_runtime.h>

namespace gpc {

constexpr uint32_t WARP = 32, ALL_LANES = 0xFFFFFFFF;

// gpc_counters as kernels keep it. The count is spread, since atomics on one address queue up.
struct Counters {
    static constexpr uint32_t SPREAD = 64;
    unsigned long long inverted_bad_row; // so that all zeros means an empty tally
    unsigned long long beyond_radians;
    unsigned long long exact_pairs[SPREAD];

    __device__ void report_bad(uint64_t row) { atomicMax(&inverted_bad_row, ~row); }
    __device__ void count_pairs(uint64_t pairs) { atomicAdd(&exact_pairs[blockIdx.x % SPREAD], pairs); }
};

struct Queue {
    cudaStream_t stream;
    Counters *counters;
    int multiprocessors;
    cudaError_t error; // the first
    gpc_host host;
    cudaEvent_t all_done;
    uint64_t pairs_found; // since the last drain
    bool hopper;
    bool breached; // the tensor cores broke the screen's bound, so they are not used again

    bool cancelled() const { return error != cudaSuccess || gpc_host_cancelled(&host); }

    // Waits for the stream's work. Waking takes longer than a small job does, so the thread first spins a little.
    void await() {
        using namespace std::chrono;
        if (host.spins) return check(cudaStreamSynchronize(stream));
        cudaError_t state = cudaStreamQuery(stream);
        for (auto until = steady_clock::now() + 50us; state == cudaErrorNotReady && steady_clock::now() < until;)
            state = cudaStreamQuery(stream);
        if (state != cudaErrorNotReady) return check(state);
        check(cudaEventRecord(all_done, stream));
        check(cudaEventSynchronize(all_done));
    }

    void fetch(void *to, const void *from, size_t bytes) {
        await();
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
    }

    void check(cudaError_t result) { error = error == cudaSuccess ? result : error; }
};

inline unsigned blocks_for(uint64_t threads, unsigned block) { return (unsigned)gpc_ceil_div(threads, block); }

__device__ inline size_t thread_index() { return blockIdx.x * (size_t)blockDim.x + threadIdx.x; }

// Combines the values of each `width` neighbouring lanes; all of them get the result. All 32 must call it.
template <class T, class Combine> __device__ T across_lanes(T value, Combine combine, uint32_t width = WARP) {
    for (uint32_t half = width / 2; half > 0; half /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, (int)half));
    return value;
}

template <class T> __device__ T sum_lanes(T value, uint32_t width = WARP) {
    return across_lanes(
        value, [](T a, T b) { return a + b; }, width);
}

__device__ inline uint32_t sum_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return sum_lanes(value);
#endif
}

__device__ inline uint32_t min_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return across_lanes(value, [](uint32_t a, uint32_t b) { return min(a, b); });
#endif
}

// Eight neighbouring lanes hold the key's partial sums; the butterfly adds them in gpc_key_total's order.
__device__ inline double key_total_of_lanes(double sum) { return sum_lanes(sum, GPC_KEY_SUMS); }

// CUB can only tell its need on a device, and the planner has none. This is several times that need.
inline size_t sort_temporary_bytes(uint32_t items) { return items + 256 * GPC_KIB; }

// load.cu, generate.cu, filter.cu, unzip.cu
void load(Queue &queue, const gpc_problem &problem, const gpc_tile &tile);
void generate(Queue &queue, const gpc_random_params &params, uint64_t first, size_t count, void *values);
void brownian_chunk(Queue &queue, const gpc_brownian_chunk &brownian_chunk);
void filter_rows(Queue &queue, const gpc_image_filter &filtering);
void split_fields(Queue &queue, const gpc_field_split &split);

// grouping.cu: sorts rows by the tree node that they fall in.
struct Grouping {
    uint32_t *keys[2], *rows[2];
    void *temporary;
    size_t temporary_bytes;

    Grouping(gpc_arena &arena, uint32_t capacity);
};

// How rows are sorted. A key is the row's segment of the tile, then its node, then its place within that node.
enum class Order {
    OWN_ROWS,    // of the tree that is being built, so that rows break ties
    IN_SEGMENTS, // for short walks, whose cost is fetching the row and storing its list, far from the last
    IN_LEAVES,   // for long walks, which should share their paths
};

struct Groups {
    const uint32_t *keys, *rows;
    uint32_t depth, finer_bits;

    // Nodes count from 0 within their level.
    __device__ uint32_t node_at(size_t place) const { return keys[place] >> finer_bits & ((1U << depth) - 1); }
    Groups from(uint32_t place) const { return {keys + place, rows + place, depth, finer_bits}; }
};

// Takes `count` rows spread over `points`.
Groups group_by_node(Queue &queue, const Grouping &room, const gpc_points &points, uint32_t count, const gpc_tree &tree,
                     uint32_t depth, Order order);

// Each method's share of gpc_footprint and gpc_backend_ops.
struct Method {
    size_t (*index_bytes)(const gpc_problem &problem, uint32_t rows);
    size_t (*index_work_bytes)(const gpc_problem &problem, uint32_t rows);
    size_t (*search_work_bytes)(const gpc_problem &problem, uint32_t rows);
    void (*index)(Queue &queue, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work);
    void (*search)(Queue &queue, const gpc_tile_pair &tile_pair);
};

extern const Method scan_method, tree_method, screen_method;

inline size_t no_work(const gpc_problem &, uint32_t) { return 0; }

// tree_build.cu
size_t tree_build_work_bytes(const gpc_problem &problem, uint32_t rows);
void tree_build(Queue &queue, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work);

// The bytes that a layout takes from an arena.
template <class Layout> size_t layout_bytes(const gpc_problem &problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(nullptr);
    (void)Layout(arena, problem, rows);
    return arena.used;
}

} // namespace gpc
