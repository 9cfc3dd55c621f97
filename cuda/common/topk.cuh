// The exact half of scan and screen: a block gives keys to some pairs of one OBS row, and merges them into its list.
#pragma once

#include "common/pair_buffer.cuh"
#include "core/scaling.h"

namespace gpc {

// Filters see REF's rows in this order, so that a sorted file acts like a shuffled one.
struct Shuffle {
    uint32_t rows, step;

    explicit Shuffle(uint32_t rows);
    __device__ uint32_t row_at(uint32_t place) const { return (uint32_t)((uint64_t)place * step % rows); }
};

// Some rows of a tile: those listed or, without a list, a run of them.
struct Choice {
    const uint32_t *listed;
    uint32_t count, first = 0;

    __device__ uint32_t row_at(uint32_t i) const { return listed ? listed[first + i] : first + i; }
    Choice part(uint32_t from, uint32_t size) const { return {listed, size, first + from}; }
};

// lists.cu. The first two do what pairing.use asks.
void begin_lists(Queue &queue, const gpc_tile_pair &tile_pair);
void end_lists(Queue &queue, const gpc_tile_pair &tile_pair);
void widen(Queue &queue, const gpc_points &obs, Choice rows, double *points);
// frame.cu
void choose_frame(Queue &queue, const gpc_points &ref, bool centred, gpc_scaling frame);

// No pair with a larger key is of use to this OBS row. Its list must have begun.
__device__ inline double threshold_of(const gpc_tile_pair &tile_pair, uint32_t row) {
    return gpc_topk_threshold(tile_pair.lists + (size_t)row * tile_pair.problem.k, &tile_pair.problem, {}).key;
}

struct Exact {
    gpc_tile_pair tile_pair;
    gpc_points ref;
    Shuffle shuffle;
    Net net; // for radius

    explicit Exact(const gpc_tile_pair &p)
        : tile_pair(p), ref(gpc_tile_points(&p.problem, &p.ref)), shuffle(p.ref.rows), net(Net::of(p)) {}
    __host__ __device__ bool nearest() const { return tile_pair.problem.goal == GPC_NEAREST; }
};

// A block's shared memory: blockDim.x of each.
struct Batch {
    static constexpr unsigned MAX_THREADS = 512;
    gpc_topk_entry *found, *sorted;
    uint32_t *places;

    __device__ explicit Batch(char *memory)
        : found((gpc_topk_entry *)memory), sorted(found + blockDim.x), places((uint32_t *)(sorted + blockDim.x)) {}
    static unsigned threads_for(uint32_t k) {
        return (unsigned)gpc_min(gpc_round_up(gpc_ceil_div(k, 2), WARP), MAX_THREADS);
    }
    static size_t bytes(unsigned threads) { return threads * (2 * sizeof(gpc_topk_entry) + sizeof(uint32_t)); }
};

// Past the L1 cache, since another block may have held the list last.
__device__ inline gpc_topk_entry read_entry(const gpc_topk_entry *entry) {
    ulonglong2 bits = __ldcg((const ulonglong2 *)entry);
    return {bits.x, __longlong_as_double((long long)bits.y)};
}

template <gpc_dtype DTYPE, bool PRODUCT>
__device__ double partial_sum(const double *point, const gpc_points &ref, uint32_t row) {
    size_t first = (size_t)row * ref.columns;
    double sum = 0, scale = gpc_point_scale(&ref, row);
#pragma unroll 8
    for (uint32_t c = threadIdx.x % GPC_KEY_SUMS; c < ref.columns; c += GPC_KEY_SUMS) {
        double value = gpc_value(ref.values, DTYPE, first + c);
        sum = gpc_key_step(PRODUCT, sum, point[c], PRODUCT ? value : value * scale);
    }
    return sum;
}

// The first `count` threads each name a place. Its entry goes to batch.found, and its key comes back.
// Eight lanes compute a key.
__device__ inline double key_each(const Exact &exact, Batch batch, const double *point, uint32_t count,
                                  uint32_t place) {
    gpc_metric metric = exact.tile_pair.problem.metric.id;
    __syncthreads();
    if (threadIdx.x < count) batch.places[threadIdx.x] = exact.shuffle.row_at(place);
    __syncthreads();
    for (uint32_t base = 0; base < count; base += blockDim.x / GPC_KEY_SUMS) {
        uint32_t i = base + threadIdx.x / GPC_KEY_SUMS, row = i < count ? batch.places[i] : 0;
        double sum = 0;
#define SUM(dtype)                                                                                                     \
    sum = metric == GPC_IP ? partial_sum<dtype, true>(point, exact.ref, row)                                           \
                           : partial_sum<dtype, false>(point, exact.ref, row)
        if (i < count) GPC_WITH_DTYPE(exact.ref.dtype, SUM)
#undef SUM
        gpc_topk_entry entry = {exact.tile_pair.ref.first_row + row,
                                gpc_key_from_total(metric, key_total_of_lanes(sum))};
        if (i < count && threadIdx.x % GPC_KEY_SUMS == 0) batch.found[i] = entry;
    }
    __syncthreads();
    return threadIdx.x < count ? batch.found[threadIdx.x].key : 0;
}

// Strikes the OBS row itself out of batch.found, and says whether any entry precedes `bar`.
__device__ inline bool any_better(const Exact &exact, Batch batch, uint32_t obs_row, uint32_t count,
                                  gpc_topk_entry threshold) {
    if (threadIdx.x < count && batch.places[threadIdx.x] == gpc_own_row(&exact.tile_pair, obs_row))
        batch.found[threadIdx.x] = gpc_missing_entry();
    return __syncthreads_or(threadIdx.x < count && gpc_entry_precedes(batch.found[threadIdx.x], threshold));
}

// For radius: puts those of batch.found that are within reach into the net.
__device__ inline void catch_found(const Exact &exact, Batch batch, uint32_t obs_row, uint32_t count) {
    gpc_topk_entry own = threadIdx.x < count ? batch.found[threadIdx.x] : gpc_missing_entry();
    bool caught =
        threadIdx.x < count && gpc_tile_pair_catches(&exact.tile_pair, obs_row, batch.places[threadIdx.x], own.key);
    uint32_t in_warp = __popc(__ballot_sync(ALL_LANES, caught));
    if (in_warp == 0) return;
    if (exact.tile_pair.problem.goal == GPC_COUNTS) {
        if (threadIdx.x % WARP == 0) atomicAdd(&exact.net.counts[obs_row], in_warp);
    } else if (uint64_t slot = exact.net.reserve(caught); caught) {
        exact.net.put(slot, obs_row, own.row, own.key);
    }
}

// How many of `count` items pass a test that holds for a leading part of them.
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

// Merges those of batch.found that precede `bar` and are new to the list, in place and from the back. Returns the
// list's last entry.
__device__ inline gpc_topk_entry merge(Batch batch, uint32_t size, gpc_topk_entry *list, uint32_t k,
                                       gpc_topk_entry threshold) {
    gpc_topk_entry own = threadIdx.x < size ? batch.found[threadIdx.x] : gpc_missing_entry();
    uint32_t place = k;
    if (gpc_entry_precedes(own, threshold))
        place = count_leading(k, [&](uint32_t i) { return gpc_entry_precedes(read_entry(list + i), own); });
    bool fresh = place < k && read_entry(list + place).row != own.row;
    if (!fresh) batch.found[threadIdx.x] = gpc_missing_entry();
    uint32_t count = __syncthreads_count(fresh);
    if (fresh) {
        uint32_t rank = 0;
        for (uint32_t i = 0; i < size; i++) rank += gpc_entry_precedes(batch.found[i], own);
        batch.sorted[rank] = own;
        batch.places[rank] = place;
    }
    __syncthreads();
    for (int top = (int)k - 1, lowest = (int)(count ? batch.places[0] : k); top >= lowest; top -= (int)blockDim.x) {
        int from = top - (int)threadIdx.x;
        uint32_t to = k;
        gpc_topk_entry moved = {};
        if (from >= lowest) {
            to = from + count_leading(count, [&](uint32_t i) { return (int)batch.places[i] <= from; });
            if (to < k) moved = read_entry(list + from);
        }
        __syncthreads();
        if (to < k) list[to] = moved;
    }
    if (threadIdx.x < count && batch.places[threadIdx.x] + threadIdx.x < k)
        list[batch.places[threadIdx.x] + threadIdx.x] = batch.sorted[threadIdx.x];
    __syncthreads();
    return read_entry(list + k - 1);
}

} // namespace gpc
