// Computes: a REF tile's search by the screen: stages of scores, a refinement after each, and scan for the rows that
//           the bound cannot help.
// Layout:   a block refines an OBS row. It tightens the limit and prunes the candidates; then, if they are many or
//           the tile is done, it gives them keys.
// Bound:    the scoring kernels.
// Why:      most candidates are beaten later. Their scores bound their keys, so those are never computed.
#include "scan/scan.cuh"
#include "screen/screen.cuh"

namespace gpc {
namespace {

constexpr uint32_t GROWTH = 2, RADIUS_STAGES = 8, CACHED_IN_THREAD = 16, SCANNED_AT_ONCE = 1 << 15;
constexpr uint64_t STAGE_STEPS = (uint64_t)1 << 38; // pairs x steps of 16 columns: well under a second on a small card

// The launcher of a scoring kernel, which is all that the screen's variants differ in.
using Scorer = void(Stream &stream, const ScoringArgs &job);

struct Outcome {
    uint32_t overflowed_rows, breached;
};

struct Work {
    Outcome *outcome;
    uint32_t *overflowed_rows;
    gpc_arena spare; // from here on, scan takes the memory over
    ObsPanels obs;
    Candidates candidates;
    double *points, *thresholds;
    gpc_interval *groups;
    uint32_t scan_ref_rows;
    void *scan_index, *scan_work;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : outcome(GPC_TAKE(&arena, Outcome, 1)), overflowed_rows(GPC_TAKE(&arena, uint32_t, rows)), spare(arena),
          obs(arena, problem, rows) {
        size_t columns = gpc_point_columns(&problem);
        // A stage brings about GROWTH * k candidates. The rest is for a cluster that fp16 cannot resolve.
        candidates.capacity = (uint32_t)gpc_round_up((GROWTH + 3) * (uint64_t)problem.k + 1400, WARP);
        candidates.counts = GPC_TAKE(&arena, uint32_t, rows);
        candidates.lists = GPC_TAKE(&arena, Candidate, (size_t)rows * candidates.capacity);
        points = GPC_TAKE(&arena, double, rows *columns);
        thresholds = GPC_TAKE(&arena, double, rows);
        groups = GPC_TAKE(&arena, gpc_interval,
                          problem.filter.match == GPC_SAME_GROUP ? gpc_round_up(rows, OBS_PADDING) : 0);

        uint64_t scan_bytes = gpc_clamp((uint64_t)rows * 64 * GPC_KIB, GPC_MIB, 128 * GPC_MIB);
        scan_ref_rows = (uint32_t)gpc_ceil_div(scan_bytes, columns * sizeof(float));
        scan_index = gpc_arena_take(&spare, scan_variant.base.index_bytes(&problem, scan_ref_rows));
        scan_work = gpc_arena_take(
            &spare, scan_variant.base.search_work_bytes(&problem, (uint32_t)gpc_min(rows, SCANNED_AT_ONCE), 0));
        arena.used = gpc_max(arena.used, spare.used);
    }
};

// The work space's arrays have an item for each position within `rows`.
struct ScreenRefineArgs {
    RefineArgs args;
    RowSubset rows;
    Work work;
    const float *widths;
    gpc_rounding rounding;
    Counters *counters;
};

__global__ void screen_begin_kernel(const __grid_constant__ ScreenRefineArgs r) {
    size_t position = thread_index();
    if (position == 0) *r.work.outcome = {};
    if (position >= r.rows.count) return;
    double key = r.work.thresholds[position] = threshold_of(r.args.tile_pair, r.rows.row_at((uint32_t)position));
    r.work.obs.limits[position] = gpc_score_limit(&r.rounding, &r.work.obs.bounds[position], key);
    r.work.candidates.counts[position] = 0;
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

// Gives the candidates that lack a tag a score that no limit lets stay.
__device__ void strike_out_by_tags(const ScreenRefineArgs &r, uint32_t position, Candidate *list, uint32_t count) {
    const gpc_tile_pair &tile_pair = r.args.tile_pair;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        if (!gpc_tags_match(&tile_pair.obs.attributes, r.rows.row_at(position), &tile_pair.ref.attributes,
                            r.args.shuffle.row_at(list[i].index)))
            list[i].score = -INFINITY;
    __syncthreads();
}

// Tightens a row's limit, since any k candidates' pessimistic scores bound the k-th key, and drops the candidates below
// it. Returns how many remain.
__device__ uint32_t prune(const ScreenRefineArgs &r, uint32_t position, Candidate *list, uint32_t count,
                          uint32_t *cache) {
    __shared__ uint32_t kept;
    uint32_t lane = threadIdx.x % WARP, cached = CACHED_IN_THREAD * blockDim.x;
    gpc_admission admission = gpc_admission_of(&r.args.tile_pair, r.rows.row_at(position));
    auto pessimistic = [&](uint32_t i) {
        Candidate c = list[i];
        bool refused = !gpc_admits_all(admission) && !gpc_admits_row(admission, r.args.shuffle.row_at(c.index));
        return to_ordered(refused ? -INFINITY : __fsub_rd(c.score, r.widths[c.index]));
    };
    if (threadIdx.x == 0) kept = 0;
    if (r.args.tile_pair.problem.filter.has_tags) strike_out_by_tags(r, position, list, count);
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < min(count, cached); i += blockDim.x) cache[i] = pessimistic(i);
    uint32_t kth = near_kth_largest(count, r.args.tile_pair.problem.k,
                                    [&](uint32_t i) { return i < cached ? cache[i] : pessimistic(i); });
    const gpc_obs_bound *bound = &r.work.obs.bounds[position];
    double threshold = gpc_lesser(gpc_key_limit(&r.rounding, bound, from_ordered(kth)), r.work.thresholds[position]);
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
        r.work.thresholds[position] = threshold;
        r.work.obs.limits[position] = limit;
        r.work.candidates.counts[position] = kept;
    }
    return kept;
}

// Computes the candidates' keys, and merges or emits them. The tensor cores' error is measured behaviour, not a
// promise, so each key is also checked against its score.
__device__ void refine(const ScreenRefineArgs &r, Batch batch, uint32_t position, const Candidate *candidates,
                       uint32_t count) {
    const gpc_obs_bound *bound = &r.work.obs.bounds[position];
    uint32_t k = r.args.tile_pair.problem.k, row = r.rows.row_at(position);
    gpc_topk_entry *list = r.args.tile_pair.lists + (size_t)row * k,
                   threshold = r.args.nearest() ? list[k - 1] : gpc_missing_entry();
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        uint32_t size = min(blockDim.x, count - base);
        Candidate own = candidates[base + min(threadIdx.x, size - 1)];
        double key =
            compute_keys(r.args, batch, r.work.points + (size_t)position * r.args.ref.columns, size, own.index);
        if (threadIdx.x < size && (own.score < gpc_score_limit(&r.rounding, bound, key) ||
                                   key > gpc_key_limit(&r.rounding, bound, __fsub_rd(own.score, r.widths[own.index]))))
            r.work.outcome->breached = 1;
        if (!r.args.nearest())
            emit_found(r.args, batch, row, size);
        else if (any_better(r.args, batch, row, size, threshold))
            threshold = merge(batch, size, list, k, threshold);
    }
    if (threadIdx.x != 0) return;
    r.counters->count_pairs(count);
    r.work.candidates.counts[position] = 0;
    r.work.thresholds[position] = gpc_lesser(threshold.key, r.work.thresholds[position]);
    r.work.obs.limits[position] = gpc_score_limit(&r.rounding, bound, r.work.thresholds[position]);
}

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2)
    screen_refine_kernel(const __grid_constant__ ScreenRefineArgs r, bool last) {
    extern __shared__ __align__(16) char memory[];
    const Candidates &candidates = r.work.candidates;
    uint32_t position = blockIdx.x, count = candidates.counts[position], k = r.args.tile_pair.problem.k;
    Candidate *list = candidates.lists + (size_t)position * candidates.capacity;
    __syncthreads();
    if (count > candidates.capacity) {
        if (threadIdx.x != 0) return;
        r.work.overflowed_rows[atomicAdd(&r.work.outcome->overflowed_rows, 1)] = r.rows.row_at(position);
        r.work.obs.limits[position] = INFINITY;
        candidates.counts[position] = 0;
        return;
    }
    if (count >= k && r.args.nearest()) count = prune(r, position, list, count, (uint32_t *)memory);
    if (count > (last || !r.args.nearest() ? 0 : k + k / 2 + 128)) refine(r, Batch(memory), position, list, count);
}

void build_index(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, void *memory, void *) {
    gpc_arena arena = gpc_arena_at(memory);
    RefPanels ref(arena, problem, tile.rows);
    gpc_points points = gpc_tile_points(&problem, &tile);
    choose_scaling(stream, points, true, ref.scaling);
    pack_ref(stream, problem, tile, ref);
}

// Stages start small in every tile: in a sorted file, earlier tiles' thresholds may be of no use.
Outcome run_stages(Stream &stream, Scorer *score, const ScreenRefineArgs &r, ScoringArgs job) {
    const gpc_problem &problem = r.args.tile_pair.problem;
    uint32_t panels = blocks_for(r.args.ref.rows, REF_PANEL), threads = Batch::threads_for(problem.k);
    uint64_t longest =
        gpc_max(STAGE_STEPS / (gpc_round_up(job.obs_rows, OBS_PADDING) * REF_PANEL * (job.steps + 2)), 1);
    for (; job.first_panel < panels && !stream.cancelled(); job.first_panel += job.panels) {
        uint64_t preferred =
            job.first_panel ? (uint64_t)GROWTH * job.first_panel : gpc_ceil_div(2 * problem.k, REF_PANEL);
        if (!r.args.nearest()) preferred = gpc_max(panels / RADIUS_STAGES, r.work.candidates.capacity / REF_PANEL);
        uint32_t begin = job.first_panel * REF_PANEL;
        uint64_t end = gpc_min(stage_limit(r.args.tile_pair, begin) / REF_PANEL, panels);
        job.panels = (uint32_t)gpc_min(gpc_min(preferred, longest), end - job.first_panel);
        if (job.filter.groups)
            find_groups(stream, r.args.tile_pair, r.rows,
                        {begin, (uint32_t)gpc_min(begin + job.panels * REF_PANEL, r.args.ref.rows)},
                        (uint32_t)gpc_round_up(job.obs_rows, OBS_PADDING), r.work.groups);
        score(stream, job);
        screen_refine_kernel<<<job.obs_rows, threads,
                               gpc_max(Batch::bytes(threads), threads * CACHED_IN_THREAD * sizeof(uint32_t)),
                               stream.handle>>>(r, job.first_panel + job.panels == panels);
    }
    Outcome outcome = {};
    stream.fetch(&outcome, r.work.outcome, sizeof outcome);
    return outcome;
}

Outcome screen_tile(Stream &stream, Scorer *score, const gpc_tile_pair &tile_pair, const Work &work) {
    const gpc_problem &problem = tile_pair.problem;
    gpc_arena arena = gpc_arena_at(tile_pair.index);
    gpc_points obs = gpc_tile_points(&problem, &tile_pair.obs);
    RowSubset rows = method_rows(tile_pair);
    ScoringArgs job = {.obs = work.obs,
                       .ref = RefPanels(arena, problem, tile_pair.ref.rows),
                       .candidates = work.candidates,
                       .obs_rows = rows.count,
                       .steps = steps_of(problem),
                       .filter = {problem.filter, tile_pair.obs.attributes, tile_pair.ref.attributes, rows,
                                  tile_pair.ref.order.places, is_by_group(tile_pair) ? work.groups : nullptr}};
    ScreenRefineArgs r = {.args = RefineArgs(tile_pair),
                          .rows = rows,
                          .work = work,
                          .widths = job.ref.widths,
                          .rounding = gpc_rounding_for(&problem, true),
                          .counters = stream.counters};
    widen(stream, obs, rows, work.points);
    pack_obs(stream, problem, obs, rows, job.ref.scaling, work.obs);
    if (problem.filter.has_tags) make_tag_probes(stream, tile_pair.obs.attributes, rows, work.obs.tag_probes);
    screen_begin_kernel<<<blocks_for(rows.count, 256), 256, 0, stream.handle>>>(r);
    Outcome outcome = run_stages(stream, score, r, job);
    // A list ignores a row that it already has, but the pair buffer would hold it twice. So that is emptied, and
    // the stages are run without the rows that overflowed.
    if (!r.args.nearest() && outcome.overflowed_rows && !outcome.breached) {
        reset_pair_buffer(stream, tile_pair);
        if (outcome.overflowed_rows < rows.count) outcome = run_stages(stream, score, r, job);
    }
    if (!r.args.nearest() && outcome.breached) reset_pair_buffer(stream, tile_pair);
    return outcome;
}

// Searches by the scan for the rows that have left the screen. That is rare, so REF is indexed a part at a time, and no
// float32 copy of the tile is kept.
void scan_rows(Stream &stream, const gpc_tile_pair &whole, const Work &work, RowSubset rows) {
    gpc_tile_pair part = whole;
    part.index = work.scan_index;
    part.work = work.scan_work;
    part.use = {};
    for (uint32_t first = 0; rows.count && first < whole.ref.rows && !stream.cancelled(); first += work.scan_ref_rows) {
        part.ref = gpc_tile_part(&whole.problem, &whole.ref, first,
                                 (uint32_t)gpc_min(work.scan_ref_rows, whole.ref.rows - first));
        scan_variant.index(stream, whole.problem, part.ref, part.index, nullptr);
        for (uint32_t done = 0; done < rows.count; done += SCANNED_AT_ONCE)
            scan_subset(stream, part, rows.part(done, (uint32_t)gpc_min(SCANNED_AT_ONCE, rows.count - done)));
    }
}

template <Scorer *SCORE> void search(Stream &stream, const gpc_tile_pair &tile_pair) {
    gpc_arena arena = gpc_arena_at(tile_pair.work);
    Work work(arena, tile_pair.problem, tile_pair.obs.rows);
    begin_lists(stream, tile_pair);
    Outcome outcome =
        stream.breached || !gpc_method_rows(&tile_pair) ? Outcome{} : screen_tile(stream, SCORE, tile_pair, work);
    stream.breached |= outcome.breached != 0;
    scan_rows(stream, tile_pair, work,
              stream.breached ? method_rows(tile_pair) : RowSubset{work.overflowed_rows, outcome.overflowed_rows});
    end_lists(stream, tile_pair);
}

// wgmma is in compute capability 9.0 alone.
bool has_wgmma(gpc_device_traits device, const gpc_problem *) {
    return device.capability == 90 && !device.portable_kernels;
}

} // namespace

const Variant screen_wgmma_variant = {
    .base = {.method = GPC_SCREEN,
             .usable = has_wgmma,
             .index_bytes = layout_bytes<RefPanels>,
             .index_work_bytes = no_work,
             .search_work_bytes = work_bytes<Work>,
             .row_order = GPC_IN_STRATA},
    .index = build_index,
    .search = search<screen_by_wgmma>,
};

const Variant screen_mma_variant = {
    .base = {.method = GPC_SCREEN,
             .index_bytes = layout_bytes<RefPanels>,
             .index_work_bytes = no_work,
             .search_work_bytes = work_bytes<Work>,
             .row_order = GPC_IN_STRATA},
    .index = build_index,
    .search = search<screen_by_mma>,
};

} // namespace gpc
