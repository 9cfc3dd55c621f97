// What the screen's kernels share: the layout of packed rows, and the lists of candidates.
#pragma once

#include "common/topk.cuh"
#include "core/bit_bound.h"
#include "core/screen_bound.h"
#include "screen/tag_bloom.cuh"

namespace gpc {

// A panel holds some rows, a step of 32 bytes at a time. Within a step, blocks of 8 rows x 16 bytes are contiguous:
// both kinds of tensor core read that as it is, so any run of steps is one flat copy.
constexpr uint32_t STEP_BYTES = 32, BLOCK_BYTES = 16, OBS_PANEL = 64, REF_PANEL = 256, OBS_PADDING = 384,
                   STEPS_AHEAD = 4;
constexpr uint32_t OBS_STEP_BYTES = OBS_PANEL * STEP_BYTES, REF_STEP_BYTES = REF_PANEL * STEP_BYTES;

// How many steps a packed row takes.
inline uint32_t steps_of(const gpc_problem &problem, Operand operand) {
    uint32_t steps =
        (uint32_t)gpc_ceil_div(gpc_point_columns(&problem) * (operand == Operand::HALF ? 2 : 1), STEP_BYTES);
    return steps > 8 ? steps + steps % 2 : steps; // an even count lets Hopper move two at a time
}

// Where a packed row has its block number `block`, within panels of so many rows and steps.
__device__ inline size_t block_offset(uint32_t panel_rows, uint32_t steps, uint32_t index, uint32_t block) {
    uint32_t inner = index % panel_rows;
    return ((size_t)(index / panel_rows) * steps + block / 2) * panel_rows * STEP_BYTES + inner / 8 * 256 +
           block % 2 * 128 + inner % 8 * BLOCK_BYTES;
}

// A packed REF tile, in the shuffled order.
struct RefPanels {
    Operand operand;
    uint32_t steps;
    char *values;
    uint32_t *biases; // as the bits of a sum; for a row of bits, their number times 2^16
    float *widths;    // of gpc_ref_bound

    RefPanels(gpc_arena &arena, const gpc_problem &problem, Operand operand, uint32_t rows);
};

// Some packed OBS rows, which the kernels know by their positions, with what each row's scores are tested against.
struct ObsPanels {
    char *values;
    uint32_t *tag_probes;
    // For vectors. A limit is the bits of a sum. None reaches that of padding, or of a row that has left the screen.
    gpc_obs_bound *bounds;
    uint32_t *limits;
    int *mirror_limits; // see Mode
    // For bits. From its index in `tie_ends` on, a REF row of this stage is too high to win a tie.
    gpc_bit_test *tests;
    uint32_t *bit_counts, *tie_ends;

    // Takes room for the rows as the widest operand that the problem may use.
    ObsPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// Rounds REF into its panels. `hashes` gets a hash of each row, unless it is null.
void pack_ref(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, gpc_scaling scaling,
              const RefPanels &ref, uint64_t *hashes);
// Rounds some rows of OBS as REF's were.
void pack_obs(Stream &stream, const gpc_problem &problem, const gpc_points &points, RowSubset rows, gpc_scaling scaling,
              const RefPanels &ref, const ObsPanels &obs);

// The constants of the bound for fp16 or int8.
inline gpc_rounding rounding_for(const gpc_problem &problem, Operand operand) {
    return gpc_rounding_for(&problem, operand == Operand::HALF ? GPC_NARROW_F16 : GPC_NARROW_I8);
}

// The limit that no score reaches.
__device__ inline uint32_t unreachable_limit(Operand operand) {
    return operand == Operand::HALF ? __float_as_uint(INFINITY) : INT32_MAX;
}

// A REF row whose score reached an OBS row's limit. `index` is in the shuffled order.
struct Candidate {
    uint32_t score; // the bits of a sum
    uint32_t index;
};

struct Candidates {
    uint32_t capacity; // of each OBS row's list
    uint32_t *counts;  // past the capacity, some are lost, and the row must be searched again
    Candidate *lists;

    Candidates(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
    // The list of the row at a position.
    __device__ Candidate *list(uint32_t position) const { return lists + (size_t)position * capacity; }
};

// What a scoring kernel needs to apply a filter. Only pairs whose groups match become candidates, but some lack a tag.
struct ScoringFilter {
    gpc_filter filter;
    gpc_attributes obs, ref;
    RowSubset obs_rows;
    const uint32_t *ref_rows; // of each index
    gpc_interval *groups;     // of each OBS row in this stage, if both sides are by group; else null
    TagBloom bloom;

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

// What a scoring kernel does beyond comparing scores with their OBS rows' limits.
//
// MIRRORED needs the rows of both sides in the same order. Only a pair whose index is past its position is scored, and
// it is tested for both of its rows. A row's mirror limit is its limit plus its bias.
enum class Mode { PLAIN, FILTERED, MIRRORED };

// One launch: some OBS rows against some REF panels.
struct ScoringArgs {
    ObsPanels obs;
    RefPanels ref;
    Candidates candidates;
    ScoringFilter filter;
    uint32_t ref_rows;
    gpc_interval positions; // The first is a multiple of OBS_PADDING.
    uint32_t first_panel, panels;
    bool is_mirrored;

    Mode mode() const {
        return is_mirrored ? Mode::MIRRORED : (gpc_filter_is_set(&filter.filter) ? Mode::FILTERED : Mode::PLAIN);
    }
};

// The launcher of a scoring kernel, which scores a stage and lists the candidates.
using Scorer = void(Stream &stream, const ScoringArgs &job);
// With mma.sync, on any card; but bits need compute capability 8.0.
Scorer screen_by_mma;
// With wgmma, which needs compute capability 9.0.
Scorer screen_by_wgmma;
// Only for bits, and without tensor cores.
Scorer screen_by_popcount;

// wgmma is in compute capability 9.0 alone.
inline bool has_wgmma(gpc_device_traits device) { return device.capability == 90 && !device.portable_kernels; }

} // namespace gpc
