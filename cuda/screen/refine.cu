// Computes: after a stage of scores, each row's new limit; and in the end its keys.
// Layout:   a block refines an OBS row. It tightens the limit and prunes the candidates; then, if they are many or the
//           tile is done, it gives them keys.
// Bound:    latency; for long lists, fetching scattered REF rows.
// Why:      most candidates are beaten later. Their scores tell nearly what their keys are, so those are never
//           computed.
#include "screen/refine.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, CACHED_IN_THREAD = 16;

// Sets a row's threshold, and its limits. A row that has left gets NaN, and the limits that nothing reaches.
__device__ void set_threshold(const Refinement &r, uint32_t position, double key) {
    const ScoringArgs &job = r.pass.job;
    uint32_t word = unreachable_limit(job.ref.operand);
    if (key == key) {
        float limit = gpc_score_limit(&r.rounding, &job.obs.bounds[position], key);
        word = job.ref.operand == Operand::HALF ? __float_as_uint(limit) : __float2int_rd(limit);
    }
    r.thresholds[position] = key;
    job.obs.limits[position] = word;
    if (r.mirrors)
        job.obs.mirror_limits[position] = min((int)word, (int)GPC_HUGE_INT8_BIAS) + (int)job.ref.biases[position];
}

__global__ void screen_first_limits_kernel(const __grid_constant__ Refinement r) {
    const ScoringArgs &job = r.pass.job;
    uint32_t position = (uint32_t)thread_index(), rows = r.pass.rows.count;
    if (position < rows)
        return set_threshold(r, position, threshold_of(r.pass.args.tile_pair, r.pass.rows.row_at(position)));
    if (position < gpc_round_up(rows, OBS_PADDING)) job.obs.limits[position] = unreachable_limit(job.ref.operand);
    if (r.mirrors && position < gpc_round_up(rows, REF_PANEL)) job.obs.mirror_limits[position] = 0;
}

// Floats as integers of the same order.
__device__ uint32_t to_ordered(float x) { return __float_as_uint(x) ^ (uint32_t)(__float_as_int(x) >> 31 | INT32_MIN); }
__device__ float from_ordered(uint32_t x) { return __uint_as_float(x >> 31 ? x ^ 1U << 31 : ~x); }

// Combines the values of a block's threads; all of them get the result.
template <class InWarp> __device__ uint32_t across_block(uint32_t value, uint32_t neutral, InWarp in_warp) {
    __shared__ uint32_t of_warps[Batch::MAX_THREADS / WARP];
    value = in_warp(value);
    if (blockDim.x == WARP) return value;
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    return in_warp(threadIdx.x % WARP < blockDim.x / WARP ? of_warps[threadIdx.x % WARP] : neutral);
}

__device__ uint32_t lowest_in_block(uint32_t value) {
    return across_block(value, UINT32_MAX, [](uint32_t own) { return min_warp(own); });
}

// A value that k of the `count` reach, and not many more. Needs k <= count.
template <class ValueAt> __device__ uint32_t near_kth_largest(uint32_t count, uint32_t k, ValueAt value_at) {
    uint32_t low = UINT32_MAX, high = 0;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        low = min(low, value_at(i)), high = max(high, value_at(i));
    low = lowest_in_block(low);
    high = ~lowest_in_block(~high);
    while (low < high) {
        uint32_t middle = high - (high - low) / 2, reached = 0, lowest = UINT32_MAX;
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
            if (uint32_t value = value_at(i); value >= middle) reached++, lowest = min(lowest, value);
        reached = across_block(reached, 0, [](uint32_t own) { return sum_warp(own); });
        if (reached < k) {
            high = middle - 1;
            continue;
        }
        low = lowest_in_block(lowest);
        if (reached <= k + k / 32) break;
    }
    return low;
}

// A candidate's score. Rounding an int32 is monotonic, so it still reaches every limit that it did.
__device__ float score_of(const Refinement &r, Candidate candidate) {
    return r.rounding.type == GPC_NARROW_I8 ? (float)(int)candidate.score : __uint_as_float(candidate.score);
}

// Gives the candidates that lack a tag a score that no limit lets stay.
__device__ void strike_out_by_tags(const Refinement &r, uint32_t position, Candidate *list, uint32_t count) {
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        if (!r.pass.job.filter.tags_match(position, list[i].index))
            list[i].score = gpc_bias_word(&r.rounding, -INFINITY);
    __syncthreads();
}

// A candidate's score less its allowance for rounding. It bounds the key from above, or in int8 nearly always does.
__device__ float pessimistic_score(const Refinement &r, Candidate candidate) {
    return __fsub_rd(score_of(r, candidate), r.pass.job.ref.widths[candidate.index]);
}

// Copies the candidates that meet a test to `to`, which may be the list itself, as far as there is room. Returns how
// many meet it.
template <class Test>
__device__ uint32_t copy_if(const Candidate *list, uint32_t count, Candidate *to, uint32_t room, Test test) {
    __shared__ uint32_t copied;
    if (threadIdx.x == 0) copied = 0;
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        bool listed = base + threadIdx.x < count;
        Candidate c = listed ? list[base + threadIdx.x] : Candidate{};
        __syncthreads();
        bool meets = listed && test(c);
        uint32_t place = reserve_places(&copied, __ballot_sync(ALL_LANES, meets));
        if (meets && place < room) to[place] = c;
    }
    __syncthreads();
    return copied;
}

// What pruning leaves.
struct Pruned {
    uint32_t count;
    float kth_score; // the pessimistic score of the rank that was asked for
};

// Tightens a row's threshold by its candidates' pessimistic score of this rank, and drops those that it rules out.
__device__ Pruned prune(const Refinement &r, uint32_t position, uint32_t count, uint32_t rank, uint32_t *cache) {
    const ScoringArgs &job = r.pass.job;
    Candidate *list = job.candidates.list(position);
    uint32_t cached = CACHED_IN_THREAD * blockDim.x;
    gpc_admission admission = gpc_admission_of(&r.pass.args.tile_pair, r.pass.rows.row_at(position));
    auto pessimistic = [&](uint32_t i) {
        Candidate c = list[i];
        bool refused = !gpc_admits_all(admission) && !gpc_admits_row(admission, r.pass.args.shuffle.row_at(c.index));
        return to_ordered(refused ? -INFINITY : pessimistic_score(r, c));
    };
    if (job.filter.filter.has_tags) strike_out_by_tags(r, position, list, count);
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < min(count, cached); i += blockDim.x) cache[i] = pessimistic(i);
    float kth_score =
        from_ordered(near_kth_largest(count, rank, [&](uint32_t i) { return i < cached ? cache[i] : pessimistic(i); }));
    const gpc_obs_bound *bound = &job.obs.bounds[position];
    double threshold = gpc_lesser(gpc_screen_key_limit(&r.rounding, bound, kth_score), r.thresholds[position]);
    float limit = gpc_score_limit(&r.rounding, bound, threshold);
    count = copy_if(list, count, list, count, [&](Candidate c) { return score_of(r, c) >= limit; });
    if (threadIdx.x == 0) set_threshold(r, position, threshold);
    return {count, kth_score};
}

// The tensor cores' error in fp16 is measured behaviour, not a promise, so each key is checked against its score.
__device__ bool breaks_bound(const Refinement &r, uint32_t position, Candidate own, double key) {
    const gpc_obs_bound *bound = &r.pass.job.obs.bounds[position];
    return r.rounding.type == GPC_NARROW_F16 &&
           (score_of(r, own) < gpc_score_limit(&r.rounding, bound, key) ||
            key > gpc_screen_key_limit(&r.rounding, bound, pessimistic_score(r, own)));
}

// Computes the keys of some of a row's candidates, and merges or emits them.
__device__ void give_keys(const Refinement &r, Batch batch, uint32_t position, const Candidate *candidates,
                          uint32_t count) {
    const RefineArgs &args = r.pass.args;
    uint32_t k = args.tile_pair.problem.k, row = r.pass.rows.row_at(position);
    gpc_topk_entry *list = args.tile_pair.lists + (size_t)row * k,
                   threshold = args.nearest() ? list[k - 1] : gpc_missing_entry();
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        uint32_t size = min(blockDim.x, count - base);
        Candidate own = candidates[base + min(threadIdx.x, size - 1)];
        double key = compute_keys(args, batch, r.points + (size_t)position * args.ref.columns, size, own.index);
        if (threadIdx.x < size && breaks_bound(r, position, own, key)) r.pass.outcome->breached = 1;
        record_found(args, batch, row, size, list, k, threshold);
    }
    if (threadIdx.x != 0) return;
    r.pass.counters->count_pairs(count);
    set_threshold(r, position, gpc_lesser(threshold.key, r.thresholds[position]));
}

// Gives the best k candidates their keys, and drops those that the keys rule out. Returns how many remain. A
// threshold from keys needs no allowance for rounding, so it is usually tighter than a guess. The best are gathered in
// the free end of the list; if they do not fit there, nothing is done.
__device__ uint32_t key_the_best(const Refinement &r, Batch batch, uint32_t position, Pruned pruned) {
    const ScoringArgs &job = r.pass.job;
    Candidate *list = job.candidates.list(position), *best = list + pruned.count;
    auto is_best = [&](Candidate c) { return pessimistic_score(r, c) >= pruned.kth_score; };
    uint32_t room = job.candidates.capacity - pruned.count, count = copy_if(list, pruned.count, best, room, is_best);
    if (count > room) return pruned.count;
    give_keys(r, batch, position, best, count);
    __syncthreads();
    float limit = gpc_score_limit(&r.rounding, &job.obs.bounds[position], r.thresholds[position]);
    return copy_if(list, pruned.count, list, pruned.count,
                   [&](Candidate c) { return score_of(r, c) >= limit && !is_best(c); });
}

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2)
    screen_refine_kernel(const __grid_constant__ Refinement r, uint32_t first, uint32_t rank, bool last) {
    extern __shared__ __align__(16) char memory[];
    const gpc_tile_pair &tile_pair = r.pass.args.tile_pair;
    const Candidates &candidates = r.pass.job.candidates;
    uint32_t position = first + blockIdx.x, count = candidates.counts[position], k = tile_pair.problem.k;
    bool nearest = r.pass.args.nearest(), leaves = count > candidates.capacity;
    __syncthreads();
    if (!leaves && count >= rank && nearest) {
        Pruned pruned = prune(r, position, count, rank, (uint32_t *)memory);
        // Giving the best their keys first is an extra step, which pays only if many others may then need none.
        bool best_first = last && r.guesses && !r.only_counts && pruned.count > 4 * k + blockDim.x / 2;
        count = best_first ? key_the_best(r, Batch(memory), position, pruned) : pruned.count;
    }
    leaves |= last && r.guesses && count > r.most_keys;
    uint32_t most_waiting = last || !nearest ? 0 : (r.guesses ? candidates.capacity : k + k / 2 + 128);
    bool gets_keys = !leaves && count > most_waiting;
    if (gets_keys && !r.only_counts) give_keys(r, Batch(memory), position, candidates.list(position), count);
    if (threadIdx.x != 0) return;
    if (r.only_counts && gets_keys) atomicAdd(&r.pass.outcome->keys, count);
    if (last && r.guesses && !r.only_counts)
        leaves |= threshold_of(tile_pair, r.pass.rows.row_at(position)) > r.thresholds[position];
    if (leaves) {
        r.pass.leave(position);
        set_threshold(r, position, NAN);
    }
    candidates.counts[position] = leaves || gets_keys ? 0 : count;
}

// Of the k nearest, a random share of REF hardly ever holds more than this: it is 5.5 standard deviations above the
// mean.
uint32_t most_in_share(uint32_t k, double share) {
    return (uint32_t)gpc_lesser(k * share + 5.5 * sqrt(k * share * (1 - share)) + 4, k);
}

} // namespace

void set_first_limits(Stream &stream, const Refinement &r) {
    screen_first_limits_kernel<<<blocks_for(r.pass.rows.count + OBS_PADDING, BLOCK), BLOCK, 0, stream.handle>>>(r);
}

void refine_rows(Stream &stream, const Refinement &r, gpc_interval positions, uint32_t seen) {
    uint32_t k = r.pass.args.tile_pair.problem.k, all = r.pass.args.ref.rows;
    uint32_t rank = r.guesses ? most_in_share(k, (double)seen / all) : k;
    unsigned threads = Batch::threads_for(r.guesses && seen < all ? (rank + 1) / 2 : k);
    if (r.guesses && seen == all)
        threads = (unsigned)gpc_max(threads, 2 * WARP); // int8 leaves several keys for each neighbour
    // A few rows cannot fill the card, so each may have a whole block to compute its keys sooner.
    if (seen == all && positions.end - positions.first <= 2U * stream.multiprocessors) threads = Batch::MAX_THREADS;
    screen_refine_kernel<<<positions.end - positions.first, threads,
                           gpc_max(Batch::bytes(threads), threads * CACHED_IN_THREAD * sizeof(uint32_t)),
                           stream.handle>>>(r, positions.first, rank, seen == all);
}

} // namespace gpc
