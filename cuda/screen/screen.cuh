// What the screen's kernels share: the layout of rounded rows, and the lists of candidates.
#pragma once

#include "common/topk.cuh"
#include "core/screen_bound.h"
#include "screen/tag_bloom.cuh"

namespace gpc {

// A panel holds some rows in fp16, a step of 16 columns at a time. Within a step, blocks of 8 rows x 8 columns are
// contiguous: both kinds of tensor core read that as it is, so any run of steps is one flat copy.
constexpr uint32_t STEP = 16, OBS_PANEL = 64, REF_PANEL = 256, OBS_PADDING = 384, STEPS_AHEAD = 4;
constexpr uint32_t OBS_STEP_BYTES = OBS_PANEL * STEP * 2, REF_STEP_BYTES = REF_PANEL * STEP * 2;

// How many steps of 16 columns a packed row takes.
inline uint32_t steps_of(const gpc_problem &problem) {
    uint32_t steps = (uint32_t)gpc_ceil_div(gpc_point_columns(&problem), STEP);
    return steps > 8 ? steps + steps % 2 : steps; // an even count lets Hopper move two at a time
}

// The screen's index: a REF tile in fp16, with each row's part of the bound.
struct RefPanels {
    gpc_scaling scaling;
    char *values;
    float *biases, *widths; // by index in the shuffled order
    TagBloom bloom;

    RefPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// Some OBS rows in fp16, which the kernels know by their positions, with each row's part of the bound.
struct ObsPanels {
    char *values;
    gpc_obs_bound *bounds;
    float *limits; // infinite for padding, and for rows that have left the screen
    uint32_t *tag_probes;

    ObsPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// Rounds REF into its panels, in the shuffled order. ref.scaling must have been chosen.
void pack_ref(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, const RefPanels &ref);
// Rounds some rows of OBS into its panels, in REF's scaling.
void pack_obs(Stream &stream, const gpc_problem &problem, const gpc_points &points, RowSubset rows, gpc_scaling scaling,
              const ObsPanels &obs);

// A REF row whose score reached an OBS row's limit. `index` is in the shuffled order.
struct __align__(8) Candidate {
    uint32_t index;
    float score;
};

struct Candidates {
    uint32_t capacity;
    uint32_t *counts; // of each OBS row; these go on counting past the capacity
    Candidate *lists;
};

// What a scoring kernel needs to apply a filter. Only pairs whose groups match become candidates, but some lack a tag.
struct ScoringFilter {
    gpc_filter filter;
    gpc_attributes obs, ref;
    RowSubset obs_rows;
    const uint32_t *ref_rows;   // of each index
    const gpc_interval *groups; // of each OBS row in this stage, if both sides are by group; else null

    // Whether a pair's groups match. One that lies in the row's own interval has its group already.
    __device__ bool groups_match(uint32_t position, uint32_t index) const {
        return !filter.match || (groups && !filter.has_ungrouped) ||
               gpc_groups_match(&filter, obs.groups[obs_rows.row_at(position)], ref.groups[ref_rows[index]]);
    }

    // Whether a pair's tags match, where there are tags.
    __device__ bool tags_match(uint32_t position, uint32_t index) const {
        return gpc_tags_match(&obs, obs_rows.row_at(position), &ref, ref_rows[index]);
    }
};

// One launch: all OBS rows against some REF panels.
struct ScoringArgs {
    ObsPanels obs;
    RefPanels ref;
    Candidates candidates;
    uint32_t obs_rows, steps, first_panel, panels;
    ScoringFilter filter;

    bool is_filtered() const { return gpc_filter_is_set(&filter.filter); }
};

// Scores a stage with mma.sync, on any card, and lists the candidates.
void screen_by_mma(Stream &stream, const ScoringArgs &job);
// Scores a stage with wgmma, on compute capability 9.0, and lists the candidates.
void screen_by_wgmma(Stream &stream, const ScoringArgs &job);

} // namespace gpc
