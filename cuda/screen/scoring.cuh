// What the two scoring kernels share: the split of a stage over blocks, and the way from scores to candidate lists.
#pragma once

#include "screen/screen.cuh"

namespace gpc {

// Gives each block a work tile: a group of OBS rows and a range of REF panels. A band of groups goes through one range
// after another, so that blocks that run together share both in the L2 cache.
struct TileScheduler {
    uint32_t group_rows, groups, band, ranges, length;

    TileScheduler(const Stream &stream, const ScoringArgs &job, uint32_t rows);
    // The size of the grid.
    unsigned blocks() const { return groups * ranges; }

    struct WorkTile {
        uint32_t group, first_panel, panels;
    };
    // This block's work tile. Where both sides are by a filter's groups, the ranges share only the panels that the
    // block's OBS rows need, and may be empty.
    template <bool FILTERED> __device__ WorkTile tile(const ScoringArgs &job) const {
        uint32_t first = blockIdx.x / (band * ranges) * band, rest = blockIdx.x - first * ranges;
        uint32_t width = min(band, groups - first), group = first + rest % width, range = rest / width;
        if (!FILTERED || !job.filter.groups)
            return {group, job.first_panel + range * length, min(length, job.panels - range * length)};
        uint32_t begin = job.filter.groups[group * group_rows].first / REF_PANEL;
        uint32_t all = (job.filter.groups[(group + 1) * group_rows - 1].end + REF_PANEL - 1) / REF_PANEL - begin;
        uint32_t each = max((all + ranges - 1) / ranges, MIN_PANELS), skipped = min(range * each, all);
        return {group, begin + skipped, min(each, all - skipped)};
    }

  private:
    // Starting a block costs about as much as so many panels.
    static constexpr uint32_t MIN_PANELS = 4;
};

// The split that ends soonest, where starting a block costs about as much as 32 steps.
inline TileScheduler::TileScheduler(const Stream &stream, const ScoringArgs &job, uint32_t rows)
    : group_rows(rows), groups(blocks_for(job.obs_rows, group_rows)) {
    constexpr uint64_t BAND_BYTES = 8 * GPC_MIB, RANGE_BYTES = 32 * GPC_MIB, START_STEPS = 32;
    uint64_t steps = job.steps, panels = job.panels, min_time = UINT64_MAX;
    band = (uint32_t)gpc_min(gpc_max(BAND_BYTES / (group_rows * steps * STEP * 2), 8), groups);
    uint64_t fewest = gpc_ceil_div(panels, gpc_max(RANGE_BYTES / (steps * REF_STEP_BYTES), 1));
    for (uint64_t count = fewest; count <= gpc_min(panels, fewest + stream.multiprocessors); count++) {
        uint64_t each = gpc_ceil_div(panels, count), used = gpc_ceil_div(panels, each);
        uint64_t time = gpc_ceil_div(groups * used, stream.multiprocessors) * (each * (steps + 2) + START_STEPS);
        if (time >= min_time) continue;
        min_time = time;
        length = (uint32_t)each;
        ranges = (uint32_t)used;
    }
    if (job.filter.groups)
        ranges = (uint32_t)gpc_min(gpc_ceil_div(4 * stream.multiprocessors, groups), gpc_ceil_div(panels, MIN_PANELS));
}

struct CandidateSpace {
    Candidate candidates[2 * WARP];
    uint32_t rows[2 * WARP];
};

// A warp's candidates wait in shared memory, so that it stalls on the lists' atomics only once for many.
template <bool FILTERED> class CandidateBuffer {
  public:
    __device__ explicit CandidateBuffer(CandidateSpace &space) : space(space) {}

    // Lists the scores that reach their limits. In either kernel a thread's 128 scores fall in 8 runs, each of one OBS
    // row and of 16 among 64 REF rows. `score(run, i)` and `limit(run)` are called with constants. The whole warp must
    // call this.
    template <class Score, class Limit, class Row, class Place>
    __device__ __forceinline__ void filter_scores(const ScoringArgs &job, Score score, Limit limit, Row row,
                                                  Place first_index) {
        bool passed[8], any = false;
#pragma unroll
        for (int run = 0; run < 8; run++) {
            float best = score(run, 0);
#pragma unroll
            for (int i = 1; i < 16; i++) best = fmaxf(best, score(run, i));
            any |= passed[run] = best >= limit(run);
        }
        if (!__any_sync(ALL_LANES, any)) return;
        uint32_t possible[8];
#pragma unroll
        for (int run = 0; run < 8; run++) possible[run] = !FILTERED || passed[run] ? UINT32_MAX : 0;
        if (FILTERED && job.filter.filter.has_tags) {
#pragma unroll
            for (int run = 0; run < 8; run++)
                possible[run] &= job.ref.bloom.possible(__ldg(job.obs.tag_probes + row(run)), first_index(run));
        }
#pragma unroll
        for (int run = 0; run < 8; run++)
            if (__any_sync(ALL_LANES, FILTERED ? possible[run] : passed[run]))
                append(
                    job, [&](int i) { return score(run, i); }, limit(run), row(run), first_index(run), possible[run]);
    }

    // Moves the waiting candidates to their lists. The whole warp must call this.
    __device__ __forceinline__ void flush(const ScoringArgs &job) {
        const Candidates &to = job.candidates;
        __syncwarp();
#pragma unroll 1
        for (uint32_t i = threadIdx.x % WARP; i < waiting; i += WARP) {
            uint32_t row = space.rows[i];
            if (FILTERED && !is_worth_listing(job, row, space.candidates[i].index)) continue;
            uint32_t slot = atomicAdd(&to.counts[row], 1);
            if (slot < to.capacity) to.lists[(size_t)row * to.capacity + slot] = space.candidates[i];
        }
        __syncwarp();
        waiting = 0;
    }

  private:
    // score(i) for a variable i. Registers cannot be indexed, so this is a tree of selections.
    template <int FIRST, int COUNT, class Score> static __device__ __forceinline__ float pick(Score score, uint32_t i) {
        if constexpr (COUNT == 1) {
            return score(FIRST);
        } else {
            float low = pick<FIRST, COUNT / 2>(score, i), high = pick<FIRST + COUNT / 2, COUNT / 2>(score, i);
            return i & COUNT / 2 ? high : low;
        }
    }

    // Testing tags would stall the tensor cores, so it is left to the refinement unless the list is filling up.
    static __device__ __forceinline__ bool is_worth_listing(const ScoringArgs &job, uint32_t row, uint32_t index) {
        if (!job.filter.groups_match(row, index)) return false;
        return !job.filter.filter.has_tags || __ldcg(job.candidates.counts + row) < job.candidates.capacity / 2 ||
               job.filter.tags_match(row, index);
    }

    // A bit for each score of a run whose index is below `end`.
    static __device__ __forceinline__ uint32_t marks_before(uint32_t end, uint32_t first_index) {
        uint32_t ahead = min(max((int)(end - first_index - threadIdx.x % 4 * 2), 0), 64);
        return (1U << (ahead / 8 * 2 + min(ahead % 8, 2))) - 1;
    }

    // Buffers those of one run's scores that reach the limit, and have a bit in `possible`.
    template <class Score>
    __device__ __forceinline__ void append(const ScoringArgs &job, Score score, float limit, uint32_t row,
                                           uint32_t first_index, uint32_t possible) {
        uint32_t marks = 0, lane = threadIdx.x % WARP;
#pragma unroll
        for (int i = 0; i < 16; i++) marks |= score(i) >= limit ? 1U << i : 0;
        marks &= possible;
        if (FILTERED && job.filter.groups) {
            gpc_interval own = job.filter.groups[row];
            marks &= marks_before(own.end, first_index) & ~marks_before(own.first, first_index);
        }
        for (uint32_t lanes; (lanes = __ballot_sync(ALL_LANES, marks)); marks &= marks - 1) {
            uint32_t i = 31 - __clz((int)(marks & -marks)), slot = waiting + __popc(lanes & ((1U << lane) - 1));
            float chosen = pick<0, 16>(score, i);
            if (marks) {
                space.candidates[slot] = {first_index + i / 2 * 8 + lane % 4 * 2 + i % 2, chosen};
                space.rows[slot] = row;
            }
            waiting += __popc(lanes);
            if (waiting >= WARP) flush(job);
        }
    }

    CandidateSpace &space;
    uint32_t waiting = 0;
};

} // namespace gpc
