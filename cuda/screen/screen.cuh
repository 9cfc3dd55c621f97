// What the screen's kernels share: the layout of rounded rows, the split of a stage over blocks, and the way from a
// score to a list of candidates.
#pragma once

#include "common/topk.cuh"
#include "core/screen_bound.h"

namespace gpc {

// A panel holds some rows in fp16, a step of 16 columns at a time. Within a step, blocks of 8 rows x 8 columns are
// contiguous: both kinds of tensor core read that as it is, so any run of steps is one flat copy.
constexpr uint32_t STEP = 16, OBS_PANEL = 64, REF_PANEL = 256, OBS_PADDING = 384, STEPS_AHEAD = 4;
constexpr uint32_t OBS_STEP_BYTES = OBS_PANEL * STEP * 2, REF_STEP_BYTES = REF_PANEL * STEP * 2;

inline uint32_t steps_of(const gpc_problem &problem) {
    uint32_t steps = (uint32_t)gpc_ceil_div(gpc_point_columns(&problem), STEP);
    return steps > 8 ? steps + steps % 2 : steps; // an even count lets Hopper move two at a time
}

struct RefPanels {
    gpc_scaling frame;
    char *values;
    float *biases, *widths; // by place in the shuffled order

    RefPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

struct ObsPanels {
    char *values;
    gpc_obs_bound *bounds;
    float *limits; // infinite for padding, and for rows that have left the screen

    ObsPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// screen_pack.cu
void pack_ref(Queue &queue, const gpc_problem &problem, const gpc_points &points, const RefPanels &ref);
void pack_obs(Queue &queue, const gpc_problem &problem, const gpc_points &points, gpc_scaling frame,
              const ObsPanels &obs);

struct __align__(8) Candidate {
    uint32_t place;
    float score;
};

struct Candidates {
    uint32_t capacity;
    uint32_t *counts; // of each OBS row; these go on counting past the capacity
    Candidate *lists;
};

// One launch: all OBS rows against some REF panels.
struct Screening {
    ObsPanels obs;
    RefPanels ref;
    Candidates candidates;
    uint32_t obs_rows, steps, first_panel, panels;
};

// screen_mma.cu, and screen_wgmma.cu for compute capability 9.0
void screen_by_mma(Queue &queue, const Screening &screening);
void screen_by_wgmma(Queue &queue, const Screening &screening);

// Deals out (group of OBS rows, stretch of REF panels) to blocks. Those that run together share both in the L2 cache:
// a band of groups goes through one stretch after another.
struct Deal {
    uint32_t groups, band, stretches, length;

    Deal(const Queue &queue, const Screening &screening, uint32_t group_rows);
    unsigned blocks() const { return groups * stretches; }

    struct Hand {
        uint32_t group, first_panel, panels;
    };
    __device__ Hand hand(const Screening &screening) const {
        uint32_t first = blockIdx.x / (band * stretches) * band, rest = blockIdx.x - first * stretches;
        uint32_t width = min(band, groups - first), skipped = rest / width * length;
        return {first + rest % width, screening.first_panel + skipped, min(length, screening.panels - skipped)};
    }
};

// A warp's candidates wait in shared memory, so that it stalls on the lists' atomics only once for many.
class Outbox {
  public:
    struct Space {
        Candidate candidates[2 * WARP];
        uint32_t rows[2 * WARP];
    };

    __device__ explicit Outbox(Space &space) : space(space) {}

    // In either kernel a thread's 128 scores fall in 8 runs, each of one OBS row and of 16 among 64 REF places.
    // `score(run, i)` and `limit(run)` get constants. The whole warp must call this.
    template <class Score, class Limit, class Row, class Place>
    __device__ __forceinline__ void sift(const Candidates &to, Score score, Limit limit, Row row, Place first_place) {
        bool passed[8], any = false;
#pragma unroll
        for (int run = 0; run < 8; run++) {
            float best = score(run, 0);
#pragma unroll
            for (int i = 1; i < 16; i++) best = fmaxf(best, score(run, i));
            any |= passed[run] = best >= limit(run);
        }
        if (!__any_sync(ALL_LANES, any)) return;
#pragma unroll
        for (int run = 0; run < 8; run++)
            if (__any_sync(ALL_LANES, passed[run]))
                post(
                    to, [&](int i) { return score(run, i); }, limit(run), row(run), first_place(run));
    }

    __device__ __forceinline__ void flush(const Candidates &to) {
        __syncwarp();
#pragma unroll 1
        for (uint32_t i = threadIdx.x % WARP; i < waiting; i += WARP) {
            uint32_t row = space.rows[i], slot = atomicAdd(&to.counts[row], 1);
            if (slot < to.capacity) to.lists[(size_t)row * to.capacity + slot] = space.candidates[i];
        }
        __syncwarp();
        waiting = 0;
    }

  private:
    // Registers cannot be indexed, so this is a tree of selections.
    template <int FIRST, int COUNT, class Score> static __device__ __forceinline__ float pick(Score score, uint32_t i) {
        if constexpr (COUNT == 1) {
            return score(FIRST);
        } else {
            float low = pick<FIRST, COUNT / 2>(score, i), high = pick<FIRST + COUNT / 2, COUNT / 2>(score, i);
            return i & COUNT / 2 ? high : low;
        }
    }

    template <class Score>
    __device__ __forceinline__ void post(const Candidates &to, Score score, float limit, uint32_t row,
                                         uint32_t first_place) {
        uint32_t marks = 0, lane = threadIdx.x % WARP;
#pragma unroll
        for (int i = 0; i < 16; i++) marks |= score(i) >= limit ? 1U << i : 0;
        for (uint32_t lanes; (lanes = __ballot_sync(ALL_LANES, marks)); marks &= marks - 1) {
            uint32_t i = 31 - __clz((int)(marks & -marks)), slot = waiting + __popc(lanes & ((1U << lane) - 1));
            float chosen = pick<0, 16>(score, i);
            if (marks) {
                space.candidates[slot] = {first_place + i / 2 * 8 + lane % 4 * 2 + i % 2, chosen};
                space.rows[slot] = row;
            }
            waiting += __popc(lanes);
            if (waiting >= WARP) flush(to);
        }
    }

    Space &space;
    uint32_t waiting = 0;
};

} // namespace gpc
