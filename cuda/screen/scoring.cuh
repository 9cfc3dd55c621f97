// What the scoring kernels share: how a launch is cut into blocks, and how a warp lists the scores that pass.
#pragma once

#include "screen/screen.cuh"

namespace gpc {

// Gives each block a work tile: a group of OBS rows and a range of REF panels. A band of groups goes through one range
// after another, so that blocks that run together share both in the L2 cache.
struct TileScheduler {
    uint32_t group_rows, first_group, groups, band, ranges, length;

    TileScheduler(const Stream &stream, const ScoringArgs &job, uint32_t rows);
    // The size of the grid.
    unsigned blocks() const { return groups * ranges; }

    struct WorkTile {
        uint32_t group, first_panel, panels;
    };
    // This block's work tile. It may be empty, unless the mode is PLAIN. Where both sides are by a filter's groups, the
    // ranges share only the panels that the block's OBS rows need.
    template <Mode MODE> __device__ WorkTile tile(const ScoringArgs &job) const {
        uint32_t first = blockIdx.x / (band * ranges) * band, rest = blockIdx.x - first * ranges;
        uint32_t width = min(band, groups - first), group = first_group + first + rest % width, range = rest / width;
        if (MODE != Mode::FILTERED || !job.filter.groups) {
            uint32_t begin = job.first_panel + range * length, end = min(begin + length, job.first_panel + job.panels);
            if (MODE == Mode::MIRRORED) begin = min(max(begin, group * group_rows / REF_PANEL), end);
            return {group, begin, end - begin};
        }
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
    : group_rows(rows), first_group(job.positions.first / rows),
      groups(blocks_for(job.positions.end, rows) - first_group) {
    constexpr uint64_t BAND_BYTES = 8 * GPC_MIB, RANGE_BYTES = 32 * GPC_MIB, START_STEPS = 32;
    uint64_t steps = job.ref.steps, panels = job.panels, min_time = UINT64_MAX;
    band = (uint32_t)gpc_min(gpc_max(BAND_BYTES / (group_rows * steps * STEP_BYTES), 8), groups);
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

// Calls Launch::launch with the job's operand and mode as constants. Only int8 is mirrored, and one kernel serves all
// bits.
template <class Launch> void launch_for_job(Stream &stream, const ScoringArgs &job) {
    bool is_plain = job.mode() == Mode::PLAIN;
    if (job.ref.operand == Operand::BITS) return Launch::template launch<Operand::BITS, Mode::FILTERED>(stream, job);
    if (job.is_mirrored) return Launch::template launch<Operand::INT8, Mode::MIRRORED>(stream, job);
    if (job.ref.operand == Operand::INT8)
        return is_plain ? Launch::template launch<Operand::INT8, Mode::PLAIN>(stream, job)
                        : Launch::template launch<Operand::INT8, Mode::FILTERED>(stream, job);
    is_plain ? Launch::template launch<Operand::HALF, Mode::PLAIN>(stream, job)
             : Launch::template launch<Operand::HALF, Mode::FILTERED>(stream, job);
}

// A sum from its bits, and back.
template <class Sum> __device__ Sum sum_of(uint32_t bits) {
    if constexpr (std::is_same_v<Sum, float>)
        return __uint_as_float(bits);
    else
        return (int)bits;
}
__device__ inline uint32_t bits_of(float sum) { return __float_as_uint(sum); }
__device__ inline uint32_t bits_of(int sum) { return (uint32_t)sum; }

struct CandidateSpace {
    Candidate candidates[2 * WARP];
    uint32_t rows[2 * WARP];
};

// A warp's candidates wait in shared memory, so that it stalls on the lists' atomics only once for many.
template <Operand OPERAND, Mode MODE> class CandidateBuffer {
  public:
    using Sum = SumOf<OPERAND>;

    __device__ explicit CandidateBuffer(CandidateSpace &space) : space(space) {}

    // The limit of the row at a position, for filter_scores. Those of bits are looked up there.
    static __device__ __forceinline__ Sum limit_of(const ScoringArgs &job, uint32_t row) {
        return OPERAND == Operand::BITS ? 0 : sum_of<Sum>(job.obs.limits[row]);
    }

    // Lists the scores that reach their limits. In every kernel a thread's 128 sums fall in 8 runs, each of one OBS row
    // and of 16 among 64 REF rows. `sum(run, i)`, which gives a reference, and `limit(run)` are called with constants.
    // The whole warp must call this.
    template <class SumAt, class Limit, class Row, class Place>
    __device__ __forceinline__ void filter_scores(const ScoringArgs &job, SumAt sum, Limit limit, Row row,
                                                  Place first_index) {
        if constexpr (OPERAND == Operand::BITS) {
            int limits[8];
#pragma unroll
            for (int run = 0; run < 8; run++)
                limits[run] = score_bits(
                    job, [&](int i) -> int & { return sum(run, i); }, row(run), first_index(run));
            test_for_obs(
                job, sum, [&](int run) { return limits[run]; }, row, first_index);
        } else {
            test_for_obs(job, sum, limit, row, first_index);
        }
        if constexpr (MODE == Mode::MIRRORED) test_for_ref(job, sum, row, first_index);
    }

    // Moves the waiting candidates to their lists. The whole warp must call this.
    __device__ __forceinline__ void flush(const ScoringArgs &job) {
        const Candidates &to = job.candidates;
        __syncwarp();
#pragma unroll 1
        for (uint32_t i = threadIdx.x % WARP; i < waiting; i += WARP) {
            uint32_t row = space.rows[i];
            Candidate candidate = space.candidates[i];
            if (OPERAND == Operand::BITS && candidate.index >= job.ref_rows) continue;
            if (MODE == Mode::FILTERED && !is_worth_listing(job, row, candidate.index)) continue;
            if (MODE == Mode::MIRRORED && candidate.index <= (row & ~FOR_REF)) continue;
            if (MODE == Mode::MIRRORED && row & FOR_REF) {
                uint32_t other = row & ~FOR_REF;
                row = candidate.index;
                candidate = {candidate.score - job.ref.biases[row] + job.ref.biases[other], other};
            }
            uint32_t slot = atomicAdd(&to.counts[row], 1);
            if (slot < to.capacity) to.list(row)[slot] = candidate;
        }
        __syncwarp();
        waiting = 0;
    }

  private:
    // In a waiting candidate's row: the pair passed the REF row's limit.
    static constexpr uint32_t FOR_REF = 1U << 31;
    CandidateSpace &space;
    uint32_t waiting = 0;

    // Turns a run's sums of bits into scores, and gives their limit. A sum has the REF row's count in its upper half.
    template <class SumAt>
    static __device__ __forceinline__ int score_bits(const ScoringArgs &job, SumAt sum, uint32_t row,
                                                     uint32_t first_index) {
        uint4 words = __ldg((const uint4 *)job.obs.tests + row);
        gpc_bit_test test = {words.x, words.y + (words.x << 16)};
#pragma unroll
        for (int i = 0; i < 16; i++) sum(i) = gpc_bit_score(test, sum(i), (uint32_t)sum(i) >> 16);
        return (int)(first_index < __ldg(job.obs.tie_ends + row) ? words.z : words.w);
    }

    // The largest of a run's 16 values.
    template <class Value> static __device__ __forceinline__ Sum best_of(Value value) {
        Sum best = value(0);
#pragma unroll
        for (int i = 1; i < 16; i++) best = max(best, value(i));
        return best;
    }

    // A bit for each of them that reaches the limit.
    template <class Value> static __device__ __forceinline__ uint32_t marks_of(Value value, Sum limit) {
        uint32_t marks = 0;
#pragma unroll
        for (int i = 0; i < 16; i++) marks |= value(i) >= limit ? 1U << i : 0;
        return marks;
    }

    template <class Score, class Limit, class Row, class Place>
    __device__ __forceinline__ void test_for_obs(const ScoringArgs &job, Score score, Limit limit, Row row,
                                                 Place first_index) {
        constexpr bool FILTERED = MODE == Mode::FILTERED;
        bool passed[8], any = false;
#pragma unroll
        for (int run = 0; run < 8; run++)
            any |= passed[run] = best_of([&](int i) { return score(run, i); }) >= limit(run);
        if (!__any_sync(ALL_LANES, any)) return;
        uint32_t possible[8];
#pragma unroll
        for (int run = 0; run < 8; run++) possible[run] = !FILTERED || passed[run] ? UINT32_MAX : 0;
        if (FILTERED && job.filter.filter.has_tags) {
#pragma unroll
            for (int run = 0; run < 8; run++)
                possible[run] &= job.filter.bloom.possible(__ldg(job.obs.tag_probes + row(run)), first_index(run));
        }
#pragma unroll
        for (int run = 0; run < 8; run++) {
            if (!__any_sync(ALL_LANES, FILTERED ? possible[run] : passed[run])) continue;
            auto own = [&](int i) { return score(run, i); };
            uint32_t marks = marks_of(own, limit(run)) & possible[run];
            if (FILTERED && job.filter.groups) {
                gpc_interval group = job.filter.groups[row(run)];
                marks &= marks_before(group.end, first_index(run)) & ~marks_before(group.first, first_index(run));
            }
            append(job, own, marks, row(run), first_index(run));
        }
    }

    // With the rows exchanged, a score has the other bias. It reaches the REF row's limit if the given one, less that
    // row's mirror limit, reaches the negated bias of the OBS row.
    template <class Score, class Row, class Place>
    __device__ __forceinline__ void test_for_ref(const ScoringArgs &job, Score score, Row row, Place first_index) {
        const int *limits = job.obs.mirror_limits + threadIdx.x % 4 * 2;
        ptx::prefetch(limits + first_index(0) + REF_PANEL + threadIdx.x % WARP / 4 * WARP);
        auto limit = [&](int run) { return -(int)__ldg(job.ref.biases + min(row(run), job.ref_rows - 1)); };
        auto lead = [&](int run, int i, auto load) {
            int2 pair = load((const int2 *)(limits + first_index(run) + i / 2 * 8));
            return score(run, i) - (i % 2 ? pair.y : pair.x);
        };
        uint32_t passed = 0;
#pragma unroll
        for (int run = 0; run < 8; run++)
            passed |=
                (best_of([&](int i) { return lead(run, i, [](const int2 *at) { return __ldg(at); }); }) >= limit(run))
                << run;
        passed = or_warp(passed);
#pragma unroll
        for (int run = 0; run < 8; run++) {
            if (!(passed >> run & 1)) continue;
            // Loading the limits in another way keeps the compiler from holding them all in registers.
            uint32_t marks =
                marks_of([&](int i) { return lead(run, i, [](const int2 *at) { return __ldca(at); }); }, limit(run));
            append(
                job, [&](int i) { return score(run, i); }, marks, row(run) | FOR_REF, first_index(run));
        }
    }

    // Score `i`. Registers cannot be indexed, so it is a tree of selects.
    template <int FIRST, int COUNT, class Score> static __device__ __forceinline__ Sum pick(Score score, uint32_t i) {
        if constexpr (COUNT == 1) {
            return score(FIRST);
        } else {
            Sum low = pick<FIRST, COUNT / 2>(score, i), high = pick<FIRST + COUNT / 2, COUNT / 2>(score, i);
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

    // Buffers the marked scores of one run.
    template <class Score>
    __device__ __forceinline__ void append(const ScoringArgs &job, Score score, uint32_t marks, uint32_t row,
                                           uint32_t first_index) {
        for (uint32_t lanes; (lanes = __ballot_sync(ALL_LANES, marks)); marks &= marks - 1) {
            uint32_t i = 31 - __clz((int)(marks & -marks)), slot = waiting + __popc(lanes & lanes_below());
            Sum chosen = pick<0, 16>(score, i);
            if (marks) {
                space.candidates[slot] = {bits_of(chosen), first_index + i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2};
                space.rows[slot] = row;
            }
            waiting += __popc(lanes);
            if (waiting >= WARP) flush(job);
        }
    }
};

} // namespace gpc
