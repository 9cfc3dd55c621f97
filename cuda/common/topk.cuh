// The exact half of scan and screen: a block gives keys to some pairs of one OBS row, and merges them into its list.
#pragma once

#include "common/pair_buffer.cuh"
#include "common/ptx.cuh"
#include "core/scaling.h"

namespace gpc {

// The order of core/shuffle.h, in which the scan and the screen go through a REF tile. It is listed for bits, and
// under a filter.
struct Shuffle {
    uint32_t rows, step;
    const uint32_t *listed;

    static Shuffle of(const gpc_tile &tile) { return {tile.rows, gpc_shuffle_step(tile.rows), tile.order.places}; }
    // The rows in their own order.
    static Shuffle none(uint32_t rows) { return {rows, 1}; }
    // The row at an index of the order. An index past its end gives some row too.
    __device__ uint32_t row_at(uint32_t index) const {
        return listed ? listed[min(index, rows - 1)] : gpc_shuffled_row(index, step, rows);
    }
};

// Whether REF's strata are sorted by group, and OBS's order too.
__host__ __device__ inline bool is_by_group(const gpc_tile_pair &tile_pair) {
    return tile_pair.problem.filter.match == GPC_SAME_GROUP && tile_pair.ref.order.keys;
}

// Where a stage that begins at an index must end at the latest: if REF is by group, with its stratum.
inline uint64_t stage_limit(const gpc_tile_pair &tile_pair, uint32_t begin) {
    return is_by_group(tile_pair) ? gpc_stratum_at(begin).end : UINT64_MAX;
}

// Some rows of a tile: those listed or, without a list, a range. It takes every `stride`-th of those.
struct RowSubset {
    const uint32_t *listed;
    uint32_t count, first = 0, stride = 1;

    // The subset's i-th row.
    __device__ uint32_t row_at(uint32_t i) const {
        uint32_t at = first + i * stride;
        return listed ? listed[at] : at;
    }
    // `size` rows of the subset, starting at its row `from`.
    RowSubset part(uint32_t from, uint32_t size) const { return {listed, size, first + from * stride, stride}; }
};

// The OBS rows that a method searches for, in their order.
inline RowSubset method_rows(const gpc_tile_pair &tile_pair) {
    return {tile_pair.obs.order.places, gpc_method_rows(&tile_pair)};
}

// Finds for each of some OBS rows the indices of its group, within a stage of a REF that is by group. There are
// `padded` intervals, of which those past the rows are empty.
void find_groups(Stream &stream, const gpc_tile_pair &tile_pair, RowSubset rows, gpc_interval stage, uint32_t padded,
                 gpc_interval *intervals);
// Fills the top-k lists with missing entries, if this is their first REF tile.
void begin_lists(Stream &stream, const gpc_tile_pair &tile_pair);
// Turns the lists' keys into distances, if this is their last REF tile.
void end_lists(Stream &stream, const gpc_tile_pair &tile_pair);
// Writes the points of some OBS rows in float64.
void widen(Stream &stream, const gpc_points &obs, RowSubset rows, double *points);
// Computes the centre and the scale in which REF is rounded. Without `centred`, the centre is 0.
void choose_scaling(Stream &stream, const gpc_points &ref, bool centred, gpc_scaling scaling);

// The largest key that is of use to an OBS row. begin_lists must have run.
__device__ inline double threshold_of(const gpc_tile_pair &tile_pair, uint32_t row) {
    return gpc_topk_threshold(tile_pair.lists + (size_t)row * tile_pair.problem.k, &tile_pair.problem, {}).key;
}

// What a kernel needs to compute exact keys and to record the results.
struct RefineArgs {
    gpc_tile_pair tile_pair;
    gpc_points ref;
    Shuffle shuffle;
    PairBuffer buffer; // for radius

    explicit RefineArgs(const gpc_tile_pair &p)
        : tile_pair(p), ref(gpc_tile_points(&p.problem, &p.ref)), shuffle(Shuffle::of(p.ref)),
          buffer(PairBuffer::of(p)) {}
    // Whether this is a k-nearest search, not a radius search.
    __host__ __device__ bool nearest() const { return tile_pair.problem.goal == GPC_NEAREST; }
};

// A block's shared memory for one batch of candidates. Each array has blockDim.x elements.
struct Batch {
    static constexpr unsigned MAX_THREADS = 512;
    gpc_topk_entry *found, *sorted;
    uint32_t *indices;

    __device__ explicit Batch(char *memory)
        : found((gpc_topk_entry *)memory), sorted(found + blockDim.x), indices((uint32_t *)(sorted + blockDim.x)) {}
    // The block size for lists of k entries.
    static unsigned threads_for(uint32_t k) {
        return (unsigned)gpc_min(gpc_round_up(gpc_ceil_div(k, 2), WARP), MAX_THREADS);
    }
    // The shared memory for a block of this size.
    static size_t bytes(unsigned threads) { return threads * (2 * sizeof(gpc_topk_entry) + sizeof(uint32_t)); }
};

// Memory gives a row faster when all its lines are asked for at once. Eight neighbouring lanes call this.
__device__ inline void prefetch_row(const gpc_points &ref, uint32_t row) {
    constexpr uint32_t LINE = 128, MAX_AHEAD = 4096;
    uint32_t bytes = ref.columns * (uint32_t)gpc_dtype_size(ref.dtype);
    for (uint32_t at = threadIdx.x % GPC_KEY_SUMS * LINE; at < min(bytes, MAX_AHEAD); at += GPC_KEY_SUMS * LINE)
        ptx::prefetch_far((const char *)ref.values + (size_t)row * bytes + at);
}

// One lane's partial result of a key: every eighth column. Rows under GPC_KEY_DOT are never scaled.
template <gpc_dtype DTYPE, gpc_key_kind KIND>
__device__ double partial_sum(const double *point, const gpc_points &ref, uint32_t row) {
    size_t first = (size_t)row * ref.columns;
    double sum = 0, scale = gpc_point_scale(&ref, row);
#pragma unroll 8
    for (uint32_t c = threadIdx.x % GPC_KEY_SUMS; c < ref.columns; c += GPC_KEY_SUMS) {
        double value = gpc_value(ref.values, DTYPE, first + c);
        sum = gpc_key_step(KIND, sum, point[c], KIND == GPC_KEY_DOT ? value : value * scale);
    }
    return sum;
}

// Whether partial_sum_of_vectors serves these rows.
__device__ inline bool are_float_vectors(const gpc_points &ref) {
    return ref.dtype == GPC_F32 && ref.columns >= WARP && ref.columns % 4 == 0 &&
           (uintptr_t)ref.values % sizeof(float4) == 0;
}

// Transposes the 4 x 4 values of the even lanes among eight, and those of the odd ones.
__device__ __forceinline__ void transpose_in_lanes(float4 &own, uint32_t lanes) {
    auto exchange = [&](float &low, float &high, uint32_t bit) {
        float received = __shfl_xor_sync(lanes, threadIdx.x & bit ? low : high, (int)bit);
        low = threadIdx.x & bit ? received : low;
        high = threadIdx.x & bit ? high : received;
    };
    exchange(own.x, own.y, 2), exchange(own.z, own.w, 2);
    exchange(own.x, own.z, 4), exchange(own.y, own.w, 4);
}

// The same as partial_sum, with loads of whole lines. A lane loads four neighbouring columns, and trades them for every
// eighth.
template <gpc_key_kind KIND>
__device__ double partial_sum_of_vectors(const double *point, const gpc_points &ref, uint32_t row) {
    constexpr uint32_t LINES = 4, LINE_COLUMNS = 4 * GPC_KEY_SUMS;
    uint32_t lane = threadIdx.x % GPC_KEY_SUMS, lanes = 0xFFU << (threadIdx.x % WARP - lane),
             part = lane % 2 * 4 + lane / 2;
    const float *values = (const float *)ref.values + (size_t)row * ref.columns;
    double sum = 0, scale = gpc_point_scale(&ref, row);
#pragma unroll 1
    for (uint32_t base = 0; base < ref.columns; base += LINES * LINE_COLUMNS) {
        float4 loaded[LINES];
#pragma unroll
        for (uint32_t line = 0, c = base + 4 * lane; line < LINES; line++, c += LINE_COLUMNS)
            loaded[line] = c < ref.columns ? __ldg((const float4 *)(values + c)) : float4{};
#pragma unroll
        for (uint32_t line = 0, c = base + part; line < LINES; line++) {
            transpose_in_lanes(loaded[line], lanes);
            const float own[] = {loaded[line].x, loaded[line].y, loaded[line].z, loaded[line].w};
#pragma unroll
            for (uint32_t i = 0; i < 4; i++, c += GPC_KEY_SUMS) {
                double next = gpc_key_step(KIND, sum, point[min(c, ref.columns - 1)],
                                           KIND == GPC_KEY_DOT ? own[i] : own[i] * scale);
                sum = c < ref.columns ? next : sum;
            }
        }
    }
    return __shfl_sync(lanes, sum, (int)(lane / 4 + lane % 4 * 2), GPC_KEY_SUMS);
}

// The same in periodic space, whose points are float64.
template <gpc_key_kind KIND>
__device__ double periodic_partial_sum(const RefineArgs &args, const double *point, uint32_t row) {
    const double *other = (const double *)args.ref.values + (size_t)row * args.ref.columns;
    double sum = 0;
    for (uint32_t c = threadIdx.x % GPC_KEY_SUMS; c < args.ref.columns; c += GPC_KEY_SUMS)
        sum = gpc_key_step(KIND, sum,
                           gpc_periodic_gap(point[c], other[c], gpc_period_of(&args.tile_pair.problem.periods, c)), 0);
    return sum;
}

// The key of a point and a REF row, computed by eight neighbouring lanes. The whole warp must call this; lanes that are
// not `active` read nothing, and their result means nothing.
template <gpc_key_kind KIND>
__device__ __forceinline__ double key_of_lanes(const RefineArgs &args, const double *point, uint32_t row, bool active) {
    double sum = 0;
#define SUM(dtype) sum = partial_sum<dtype, KIND>(point, args.ref, row)
    if (active) prefetch_row(args.ref, row);
    if (active && KIND != GPC_KEY_DOT && args.tile_pair.problem.periods.count)
        sum = periodic_partial_sum<KIND>(args, point, row);
    else if (active && are_float_vectors(args.ref))
        sum = partial_sum_of_vectors<KIND>(point, args.ref, row);
    else if (active)
        GPC_WITH_DTYPE(args.ref.dtype, SUM)
#undef SUM
    return gpc_key_finish(KIND, key_total_of_lanes<KIND>(sum), gpc_key_ceiling(args.tile_pair.problem.metric.id));
}

// The same for packed bits.
__device__ inline double bit_key_of_lanes(const RefineArgs &args, const double *point, uint32_t row, bool active) {
    const uint8_t *bytes = (const uint8_t *)args.ref.values + (size_t)row * args.ref.columns;
    gpc_bit_counts own = {};
    for (uint32_t c = threadIdx.x % GPC_KEY_SUMS; active && c < args.ref.columns; c += GPC_KEY_SUMS)
        gpc_bit_counts_add(&own, (uint32_t)point[c], bytes[c]);
    return gpc_key_of_counts(args.tile_pair.problem.metric.id,
                             {sum_lanes(own.either, GPC_KEY_SUMS), sum_lanes(own.both, GPC_KEY_SUMS)});
}

// Computes a batch of keys. Each of the first `count` threads passes an index of the shuffled order, and gets its key
// back. The entries go to batch.found, and their rows within the tile to batch.indices.
__device__ inline double compute_keys(const RefineArgs &args, Batch batch, const double *point, uint32_t count,
                                      uint32_t index) {
    gpc_key_kind kind = gpc_metric_key_kind(args.tile_pair.problem.metric.id);
    __syncthreads();
    if (threadIdx.x < count) batch.indices[threadIdx.x] = args.shuffle.row_at(index);
    __syncthreads();
    for (uint32_t base = 0; base < count; base += blockDim.x / GPC_KEY_SUMS) {
        uint32_t i = base + threadIdx.x / GPC_KEY_SUMS, row = i < count ? batch.indices[i] : 0;
        gpc_topk_entry entry = {args.tile_pair.ref.first_row + row};
#define KEY(constant) entry.key = key_of_lanes<constant>(args, point, row, i < count)
        if (gpc_metric_takes_bits(args.tile_pair.problem.metric.id))
            entry.key = bit_key_of_lanes(args, point, row, i < count);
        else
            GPC_WITH_KEY_KIND(kind, KEY)
#undef KEY
        if (i < count && threadIdx.x % GPC_KEY_SUMS == 0) batch.found[i] = entry;
    }
    __syncthreads();
    return threadIdx.x < count ? batch.found[threadIdx.x].key : 0;
}

// Removes the entries of batch.found that are not admitted, and says whether any other precedes `threshold`.
__device__ inline bool any_better(const RefineArgs &args, Batch batch, uint32_t obs_row, uint32_t count,
                                  gpc_topk_entry threshold) {
    if (threadIdx.x < count && !gpc_admits(&args.tile_pair, obs_row, batch.indices[threadIdx.x]))
        batch.found[threadIdx.x] = gpc_missing_entry();
    return __syncthreads_or(threadIdx.x < count && gpc_entry_precedes(batch.found[threadIdx.x], threshold));
}

// For a radius search: emits or counts the entries of batch.found that are within the limit.
__device__ inline void emit_found(const RefineArgs &args, Batch batch, uint32_t obs_row, uint32_t count) {
    gpc_topk_entry own = threadIdx.x < count ? batch.found[threadIdx.x] : gpc_missing_entry();
    bool emitted =
        threadIdx.x < count && gpc_radius_includes(&args.tile_pair, obs_row, batch.indices[threadIdx.x], own.key);
    uint32_t in_warp = __popc(__ballot_sync(ALL_LANES, emitted));
    if (in_warp == 0) return;
    if (args.tile_pair.problem.goal == GPC_COUNTS) {
        if (threadIdx.x % WARP == 0) atomicAdd(&args.buffer.counts[obs_row], in_warp);
    } else if (uint64_t slot = args.buffer.reserve(emitted); emitted) {
        args.buffer.put(slot, obs_row, own.row, own.key);
    }
}

// Merges those of batch.found that precede `threshold` and are new to the list, in place and from the back. Returns the
// list's last entry.
__device__ inline gpc_topk_entry merge(Batch batch, uint32_t size, gpc_topk_entry *list, uint32_t k,
                                       gpc_topk_entry threshold) {
    gpc_topk_entry own = threadIdx.x < size ? batch.found[threadIdx.x] : gpc_missing_entry();
    uint32_t index = k;
    if (gpc_entry_precedes(own, threshold))
        index = count_leading(k, [&](uint32_t i) { return gpc_entry_precedes(read_entry(list + i), own); });
    bool fresh = index < k && read_entry(list + index).row != own.row;
    // Each warp sorts its own entries, and then each entry finds its place among those of the other warps.
    uint32_t first = threadIdx.x / WARP * WARP, fresh_lanes = __ballot_sync(ALL_LANES, fresh), rank = 0;
    __syncwarp();
    for (uint32_t rest = fresh_lanes; rest; rest &= rest - 1)
        rank += gpc_entry_precedes(batch.found[first + gpc_lowest_bit(rest)], own);
    __syncwarp();
    if (threadIdx.x % WARP >= (uint32_t)__popc(fresh_lanes)) batch.found[threadIdx.x] = gpc_missing_entry();
    if (fresh) batch.found[first + rank] = own;
    uint32_t count = __syncthreads_count(fresh);
    if (fresh) {
        for (uint32_t other = 0; other < size; other += WARP)
            if (other != first)
                rank +=
                    count_leading(WARP, [&](uint32_t i) { return gpc_entry_precedes(batch.found[other + i], own); });
        batch.sorted[rank] = own;
        batch.indices[rank] = index;
    }
    __syncthreads();
    for (int top = (int)k - 1, lowest = (int)(count ? batch.indices[0] : k); top >= lowest; top -= (int)blockDim.x) {
        int from = top - (int)threadIdx.x;
        uint32_t to = k;
        gpc_topk_entry moved = {};
        if (from >= lowest) {
            to = from + count_leading(count, [&](uint32_t i) { return (int)batch.indices[i] <= from; });
            if (to < k) moved = read_entry(list + from);
        }
        __syncthreads();
        if (to < k) list[to] = moved;
    }
    if (threadIdx.x < count && batch.indices[threadIdx.x] + threadIdx.x < k)
        list[batch.indices[threadIdx.x] + threadIdx.x] = batch.sorted[threadIdx.x];
    __syncthreads();
    return read_entry(list + k - 1);
}

// Emits the entries of batch.found, or merges the better ones into the row's list and updates `threshold`.
__device__ __forceinline__ void record_found(const RefineArgs &args, Batch batch, uint32_t obs_row, uint32_t size,
                                             gpc_topk_entry *list, uint32_t k, gpc_topk_entry &threshold) {
    if (!args.nearest())
        emit_found(args, batch, obs_row, size);
    else if (any_better(args, batch, obs_row, size, threshold))
        threshold = merge(batch, size, list, k, threshold);
}

} // namespace gpc
