// Computes: a REF tile's search by the screen: stages of scores, a review after each, and scan for the rows that the
//           bound cannot help.
// Layout:   a block reviews an OBS row. It tightens the limit and prunes the candidates; then, if they are many or
//           the tile is done, it gives them keys.
// Bound:    the scoring kernels.
// Why:      most candidates are beaten later. Their scores bound their keys, so those are never computed.
#include "scan/scan.cuh"
#include "screen/screen.cuh"

namespace gpc {
namespace {

constexpr uint32_t GROWTH = 2, RADIUS_STAGES = 8, CACHED_IN_THREAD = 16, SCANNED_AT_ONCE = 1 << 15;
constexpr uint64_t STAGE_STEPS = (uint64_t)1 << 38; // pairs x steps of 16 columns: well under a second on a small card

struct Outcome {
    uint32_t hard_rows, breached;
};

struct Work {
    Outcome *outcome;
    uint32_t *hard_rows;
    gpc_arena spare; // from here on, scan takes the memory over
    ObsPanels obs;
    Candidates candidates;
    double *points, *thresholds;
    uint32_t scan_ref_rows;
    void *scan_index, *scan_work;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : outcome(GPC_TAKE(&arena, Outcome, 1)), hard_rows(GPC_TAKE(&arena, uint32_t, rows)), spare(arena),
          obs(arena, problem, rows) {
        size_t columns = gpc_point_columns(&problem);
        // A stage brings about GROWTH * k candidates. The rest is for a cluster that fp16 cannot resolve.
        candidates.capacity = (uint32_t)gpc_round_up((GROWTH + 3) * (uint64_t)problem.k + 1400, WARP);
        candidates.counts = GPC_TAKE(&arena, uint32_t, rows);
        candidates.lists = GPC_TAKE(&arena, Candidate, (size_t)rows * candidates.capacity);
        points = GPC_TAKE(&arena, double, rows *columns);
        thresholds = GPC_TAKE(&arena, double, rows);

        uint64_t scan_bytes = gpc_clamp((uint64_t)rows * 64 * GPC_KIB, GPC_MIB, 128 * GPC_MIB);
        scan_ref_rows = (uint32_t)gpc_ceil_div(scan_bytes, columns * sizeof(float));
        scan_index = gpc_arena_take(&spare, scan_method.index_bytes(problem, scan_ref_rows));
        scan_work =
            gpc_arena_take(&spare, scan_method.search_work_bytes(problem, (uint32_t)gpc_min(rows, SCANNED_AT_ONCE)));
        arena.used = gpc_max(arena.used, spare.used);
    }
};

struct Review {
    Exact exact;
    Work work;
    const float *widths;
    gpc_rounding rounding;
    Counters *counters;
};

__global__ void begin(const __grid_constant__ Review r) {
    size_t row = thread_index();
    if (row == 0) *r.work.outcome = {};
    if (row >= r.exact.tile_pair.obs.rows) return;
    double key = r.work.thresholds[row] = threshold_of(r.exact.tile_pair, (uint32_t)row);
    r.work.obs.limits[row] = gpc_score_limit(&r.rounding, &r.work.obs.bounds[row], key);
    r.work.candidates.counts[row] = 0;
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

// Any k candidates' pessimistic scores bound the k-th key. Returns how many candidates remain.
__device__ uint32_t prune(const Review &r, uint32_t row, Candidate *list, uint32_t count, uint32_t *cache) {
    __shared__ uint32_t kept;
    uint32_t lane = threadIdx.x % WARP, own_row = gpc_own_row(&r.exact.tile_pair, row),
             cached = CACHED_IN_THREAD * blockDim.x;
    auto pessimistic = [&](uint32_t i) {
        Candidate c = list[i];
        bool is_own = own_row != GPC_NO_TILE_ROW && r.exact.shuffle.row_at(c.place) == own_row;
        return to_ordered(is_own ? -INFINITY : __fsub_rd(c.score, r.widths[c.place]));
    };
    if (threadIdx.x == 0) kept = 0;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < min(count, cached); i += blockDim.x) cache[i] = pessimistic(i);
    uint32_t kth = near_kth_largest(count, r.exact.tile_pair.problem.k,
                                    [&](uint32_t i) { return i < cached ? cache[i] : pessimistic(i); });
    const gpc_obs_bound *bound = &r.work.obs.bounds[row];
    double threshold = gpc_lesser(gpc_key_limit(&r.rounding, bound, from_ordered(kth)), r.work.thresholds[row]);
    float limit = gpc_score_limit(&r.rounding, bound, threshold);
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        bool listed = base + threadIdx.x < count;
        Candidate c = listed ? list[base + threadIdx.x] : Candidate{};
        __syncthreads();
        uint32_t stay = __ballot_sync(ALL_LANES, listed && c.score >= limit);
        uint32_t first = __shfl_sync(ALL_LANES, lane == 0 && stay ? atomicAdd(&kept, __popc(stay)) : 0, 0);
        if (stay >> lane & 1) list[first + __popc(stay & ((1U << lane) - 1))] = c;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        r.work.thresholds[row] = threshold;
        r.work.obs.limits[row] = limit;
        r.work.candidates.counts[row] = kept;
    }
    return kept;
}

// The tensor cores' error is measured behaviour, not a promise, so each key is held against its score.
__device__ void settle(const Review &r, Batch batch, uint32_t row, const Candidate *candidates, uint32_t count) {
    const gpc_obs_bound *bound = &r.work.obs.bounds[row];
    uint32_t k = r.exact.tile_pair.problem.k;
    gpc_topk_entry *list = r.exact.tile_pair.lists + (size_t)row * k,
                   threshold = r.exact.nearest() ? list[k - 1] : gpc_missing_entry();
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        uint32_t size = min(blockDim.x, count - base);
        Candidate own = candidates[base + min(threadIdx.x, size - 1)];
        double key = key_each(r.exact, batch, r.work.points + (size_t)row * r.exact.ref.columns, size, own.place);
        if (threadIdx.x < size && (own.score < gpc_score_limit(&r.rounding, bound, key) ||
                                   key > gpc_key_limit(&r.rounding, bound, __fsub_rd(own.score, r.widths[own.place]))))
            r.work.outcome->breached = 1;
        if (!r.exact.nearest())
            catch_found(r.exact, batch, row, size);
        else if (any_better(r.exact, batch, row, size, threshold))
            threshold = merge(batch, size, list, k, threshold);
    }
    if (threadIdx.x != 0) return;
    r.counters->count_pairs(count);
    r.work.candidates.counts[row] = 0;
    r.work.thresholds[row] = gpc_lesser(threshold.key, r.work.thresholds[row]);
    r.work.obs.limits[row] = gpc_score_limit(&r.rounding, bound, r.work.thresholds[row]);
}

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2) review(const __grid_constant__ Review r, bool last) {
    extern __shared__ __align__(16) char memory[];
    const Candidates &candidates = r.work.candidates;
    uint32_t row = blockIdx.x, count = candidates.counts[row], k = r.exact.tile_pair.problem.k;
    Candidate *list = candidates.lists + (size_t)row * candidates.capacity;
    __syncthreads();
    if (count > candidates.capacity) {
        if (threadIdx.x != 0) return;
        r.work.hard_rows[atomicAdd(&r.work.outcome->hard_rows, 1)] = row;
        r.work.obs.limits[row] = INFINITY;
        candidates.counts[row] = 0;
        return;
    }
    if (count >= k && r.exact.nearest()) count = prune(r, row, list, count, (uint32_t *)memory);
    if (count > (last || !r.exact.nearest() ? 0 : k + k / 2 + 128)) settle(r, Batch(memory), row, list, count);
}

void build_index(Queue &queue, const gpc_problem &problem, const gpc_tile &tile, void *memory, void *) {
    gpc_arena arena = gpc_arena_at(memory);
    RefPanels ref(arena, problem, tile.rows);
    gpc_points points = gpc_tile_points(&problem, &tile);
    choose_frame(queue, points, true, ref.frame);
    pack_ref(queue, problem, points, ref);
}

// Stages start small in every tile: in a sorted file, earlier tiles' thresholds may be of no use.
Outcome run_stages(Queue &queue, const Review &r, Screening job) {
    const gpc_problem &problem = r.exact.tile_pair.problem;
    uint32_t panels = blocks_for(r.exact.ref.rows, REF_PANEL), threads = Batch::threads_for(problem.k);
    uint64_t longest =
        gpc_max(STAGE_STEPS / (gpc_round_up(job.obs_rows, OBS_PADDING) * REF_PANEL * (job.steps + 2)), 1);
    for (; job.first_panel < panels && !queue.cancelled(); job.first_panel += job.panels) {
        uint64_t preferred =
            job.first_panel ? (uint64_t)GROWTH * job.first_panel : gpc_ceil_div(2 * problem.k, REF_PANEL);
        if (!r.exact.nearest()) preferred = gpc_max(panels / RADIUS_STAGES, r.work.candidates.capacity / REF_PANEL);
        job.panels = (uint32_t)gpc_min(gpc_min(preferred, longest), panels - job.first_panel);
        (queue.hopper && !problem.portable_kernels ? screen_by_wgmma : screen_by_mma)(queue, job);
        review<<<job.obs_rows, threads, gpc_max(Batch::bytes(threads), threads * CACHED_IN_THREAD * sizeof(uint32_t)),
                 queue.stream>>>(r, job.first_panel + job.panels == panels);
    }
    Outcome outcome = {};
    queue.fetch(&outcome, r.work.outcome, sizeof outcome);
    return outcome;
}

Outcome screen_tile(Queue &queue, const gpc_tile_pair &tile_pair, const Work &work) {
    const gpc_problem &problem = tile_pair.problem;
    gpc_arena arena = gpc_arena_at(tile_pair.index);
    gpc_points obs = gpc_tile_points(&problem, &tile_pair.obs);
    Screening job = {work.obs, RefPanels(arena, problem, tile_pair.ref.rows), work.candidates, obs.rows,
                     steps_of(problem)};
    Review r = {Exact(tile_pair), work, job.ref.widths, gpc_rounding_for(&problem, true), queue.counters};
    widen(queue, obs, Choice{nullptr, obs.rows}, work.points);
    pack_obs(queue, problem, obs, job.ref.frame, work.obs);
    begin<<<blocks_for(obs.rows, 256), 256, 0, queue.stream>>>(r);
    Outcome outcome = run_stages(queue, r, job);
    // A list ignores a row that it already has, but a net would keep what scan finds again. So it is emptied, and
    // the stages are run without the rows that have left.
    if (!r.exact.nearest() && outcome.hard_rows && !outcome.breached) {
        open_net(queue, tile_pair);
        if (outcome.hard_rows < obs.rows) outcome = run_stages(queue, r, job);
    }
    if (!r.exact.nearest() && outcome.breached) open_net(queue, tile_pair);
    return outcome;
}

// REF goes a part at a time, so that no float32 copy of the tile is kept for what is rare.
void scan_rows(Queue &queue, const gpc_tile_pair &whole, const Work &work, Choice rows) {
    gpc_tile_pair part = whole;
    part.index = work.scan_index;
    part.work = work.scan_work;
    part.use = {};
    for (uint32_t first = 0; rows.count && first < whole.ref.rows && !queue.cancelled(); first += work.scan_ref_rows) {
        part.ref = gpc_tile_part(&whole.problem, &whole.ref, first,
                                 (uint32_t)gpc_min(work.scan_ref_rows, whole.ref.rows - first));
        scan_method.index(queue, whole.problem, part.ref, part.index, nullptr);
        for (uint32_t done = 0; done < rows.count; done += SCANNED_AT_ONCE)
            scan_chosen(queue, part, rows.part(done, (uint32_t)gpc_min(SCANNED_AT_ONCE, rows.count - done)));
    }
}

void search(Queue &queue, const gpc_tile_pair &tile_pair) {
    gpc_arena arena = gpc_arena_at(tile_pair.work);
    Work work(arena, tile_pair.problem, tile_pair.obs.rows);
    begin_lists(queue, tile_pair);
    Outcome outcome = queue.breached ? Outcome{} : screen_tile(queue, tile_pair, work);
    queue.breached |= outcome.breached != 0;
    scan_rows(queue, tile_pair, work,
              queue.breached ? Choice{nullptr, tile_pair.obs.rows} : Choice{work.hard_rows, outcome.hard_rows});
    end_lists(queue, tile_pair);
}

} // namespace

// The split that ends soonest, where starting a block costs about as much as 32 steps.
Deal::Deal(const Queue &queue, const Screening &screening, uint32_t group_rows)
    : groups(blocks_for(screening.obs_rows, group_rows)) {
    constexpr uint64_t BAND_BYTES = 8 * GPC_MIB, STRETCH_BYTES = 32 * GPC_MIB, START_STEPS = 32;
    uint64_t steps = screening.steps, panels = screening.panels, min_time = UINT64_MAX;
    band = (uint32_t)gpc_min(gpc_max(BAND_BYTES / (group_rows * steps * STEP * 2), 8), groups);
    uint64_t fewest = gpc_ceil_div(panels, gpc_max(STRETCH_BYTES / (steps * REF_STEP_BYTES), 1));
    for (uint64_t count = fewest; count <= gpc_min(panels, fewest + queue.multiprocessors); count++) {
        uint64_t each = gpc_ceil_div(panels, count), used = gpc_ceil_div(panels, each);
        uint64_t time = gpc_ceil_div(groups * used, queue.multiprocessors) * (each * (steps + 2) + START_STEPS);
        if (time >= min_time) continue;
        min_time = time;
        length = (uint32_t)each;
        stretches = (uint32_t)used;
    }
}

const Method screen_method = {layout_bytes<RefPanels>, no_work, layout_bytes<Work>, build_index, search};

} // namespace gpc
