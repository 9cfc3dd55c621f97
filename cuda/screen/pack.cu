// Computes: a tile's rows in fp16 panels, and each row's share of the bound.
// Layout:   a warp takes 8 rows, four lanes a row; a lane stores 8 columns at once, so the warp writes whole blocks.
// Bound:    conversions, at about a third of the memory's bandwidth.
#include "screen/screen.cuh"

#include <cuda_fp16.h>

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, ROW_LANES = 4, OCTET = 8;

struct Packing {
    gpc_points points;
    gpc_scaling scaling;
    gpc_rounding rounding;
    uint32_t steps, panel_rows;
    char *panels;
};

// Rounds `row` into position `index`, and gives the row's totals to all four lanes. A `scale` of 0 writes zeros.
template <gpc_dtype DTYPE>
__device__ gpc_rounded round_row(const Packing &p, uint32_t row, uint32_t index, bool centred, double scale) {
    uint32_t inner = index % p.panel_rows, step_bytes = p.panel_rows * STEP * 2;
    char *to = p.panels + (size_t)(index / p.panel_rows) * p.steps * step_bytes + inner / 8 * 256 + inner % 8 * 16;
    double unit = gpc_point_scale(&p.points, row);
    gpc_rounded total = {};
    for (uint32_t octet = threadIdx.x % ROW_LANES; octet < 2 * p.steps; octet += ROW_LANES) {
        alignas(16) half halves[OCTET];
#pragma unroll
        for (uint32_t i = 0; i < OCTET; i++) {
            uint32_t c = min(octet * OCTET + i, p.points.columns - 1);
            double value = gpc_value(p.points.values, DTYPE, (size_t)row * p.points.columns + c) * unit;
            value = (centred ? value - p.scaling.centre[c] : value) * scale;
            float narrow = c == octet * OCTET + i ? (float)value : 0;
            total.clamped |= fabsf(narrow) > p.rounding.most;
            narrow = gpc_clamp_magnitude(narrow, p.rounding.most);
            halves[i] = __float2half_rn(fabsf(narrow) < p.rounding.least ? 0 : narrow);
            float kept = __half2float(halves[i]);
            total.squares = fmaf(kept, kept, total.squares);
            total.removed = fmaf(narrow - kept, narrow - kept, total.removed);
        }
        *(uint4 *)(to + (size_t)(octet / 2) * step_bytes + octet % 2 * 128) = *(const uint4 *)halves;
    }
    return {sum_lanes(total.squares, ROW_LANES), sum_lanes(total.removed, ROW_LANES),
            sum_lanes((int)total.clamped, ROW_LANES) > 0};
}

template <gpc_dtype DTYPE>
__global__ void screen_pack_ref_kernel(Packing p, Shuffle shuffle, float *biases, float *widths) {
    uint32_t index = (uint32_t)(thread_index() / ROW_LANES);
    bool real = index < p.points.rows;
    gpc_rounded row = round_row<DTYPE>(p, shuffle.row_at(index), index, true, real ? *p.scaling.scale : 0);
    if (threadIdx.x % ROW_LANES) return;
    gpc_ref_bound bound = gpc_bound_ref(&p.rounding, row);
    biases[index] = real ? bound.bias : -INFINITY;
    widths[index] = bound.width;
}

template <gpc_dtype DTYPE>
__global__ void screen_pack_obs_kernel(Packing p, RowSubset rows, gpc_obs_bound *bounds, float *limits) {
    uint32_t index = (uint32_t)(thread_index() / ROW_LANES), row = rows.row_at(min(index, rows.count - 1));
    gpc_obs_sums sums = {};
    for (uint32_t c = threadIdx.x % ROW_LANES; p.rounding.product && c < p.points.columns; c += ROW_LANES)
        gpc_obs_sums_add(&sums, gpc_value(p.points.values, DTYPE, (size_t)row * p.points.columns + c),
                         p.scaling.centre[c]);
    sums = {sum_lanes(sums.squares, ROW_LANES), sum_lanes(sums.with_centre, ROW_LANES),
            sum_lanes(sums.magnitudes, ROW_LANES)};
    double scale = p.rounding.product ? gpc_obs_scale(sums) : *p.scaling.scale;
    gpc_rounded rounded = round_row<DTYPE>(p, row, index, !p.rounding.product, scale);
    if (threadIdx.x % ROW_LANES) return;
    bounds[index] = gpc_bound_obs(&p.rounding, rounded, sums, *p.scaling.scale);
    limits[index] = INFINITY;
}

unsigned blocks_for_rows(uint32_t rows, uint32_t padding) {
    return blocks_for(gpc_round_up(rows, padding) * ROW_LANES, BLOCK);
}
static_assert(OBS_PADDING * ROW_LANES % BLOCK == 0 && REF_PANEL * ROW_LANES % BLOCK == 0, "every thread has a place");

} // namespace

RefPanels::RefPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
    : scaling(gpc_scaling_layout(&arena, &problem)), bloom(arena, problem, gpc_round_up(rows, REF_PANEL)) {
    size_t panels = gpc_ceil_div(rows, REF_PANEL);
    values = GPC_TAKE(&arena, char, (panels * steps_of(problem) + 1 + STEPS_AHEAD) * REF_STEP_BYTES);
    biases = GPC_TAKE(&arena, float, (panels + 1) * REF_PANEL);
    widths = GPC_TAKE(&arena, float, panels *REF_PANEL);
}

ObsPanels::ObsPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows) {
    size_t padded = gpc_round_up(rows, OBS_PADDING);
    values = GPC_TAKE(&arena, char, padded / OBS_PANEL * steps_of(problem) * OBS_STEP_BYTES);
    bounds = GPC_TAKE(&arena, gpc_obs_bound, padded);
    limits = GPC_TAKE(&arena, float, padded);
    tag_probes = GPC_TAKE(&arena, uint32_t, problem.filter.has_tags ? padded : 0);
}

void pack_ref(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, const RefPanels &ref) {
    gpc_points points = gpc_tile_points(&problem, &tile);
    Packing p = {.points = points,
                 .scaling = ref.scaling,
                 .rounding = gpc_rounding_for(&problem, true),
                 .steps = steps_of(problem),
                 .panel_rows = REF_PANEL,
                 .panels = ref.values};
#define ROUND_REF(dtype)                                                                                               \
    screen_pack_ref_kernel<dtype><<<blocks_for_rows(points.rows, REF_PANEL), BLOCK, 0, stream.handle>>>(               \
        p, Shuffle::of(tile), ref.biases, ref.widths)
    GPC_WITH_DTYPE(points.dtype, ROUND_REF)
    if (problem.filter.has_tags) build_tag_bloom(stream, tile, (uint32_t)gpc_round_up(tile.rows, REF_PANEL), ref.bloom);
}

void pack_obs(Stream &stream, const gpc_problem &problem, const gpc_points &points, RowSubset rows, gpc_scaling scaling,
              const ObsPanels &obs) {
    Packing p = {.points = points,
                 .scaling = scaling,
                 .rounding = gpc_rounding_for(&problem, true),
                 .steps = steps_of(problem),
                 .panel_rows = OBS_PANEL,
                 .panels = obs.values};
#define ROUND_OBS(dtype)                                                                                               \
    screen_pack_obs_kernel<dtype>                                                                                      \
        <<<blocks_for_rows(rows.count, OBS_PADDING), BLOCK, 0, stream.handle>>>(p, rows, obs.bounds, obs.limits)
    GPC_WITH_DTYPE(points.dtype, ROUND_OBS)
}

} // namespace gpc
