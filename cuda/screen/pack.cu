// Computes: a tile's rows in panels of fp16 or int8, and each row's share of the bound.
// Layout:   a warp takes 8 rows, four lanes a row; a lane stores 16 bytes at once, so the warp writes whole blocks.
// Bound:    conversions, at about a third of the memory's bandwidth.
#include "screen/screen.cuh"

#include <cuda_fp16.h>

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, ROW_LANES = 4;

struct Packing {
    gpc_points points;
    gpc_scaling scaling;
    gpc_rounding rounding;
    uint32_t steps, panel_rows;
    char *panels;
};

// Rounds a clamped value, and gives what is kept of it.
__device__ float round_value(float value, float least, half &to) {
    to = __float2half_rn(fabsf(value) < least ? 0 : value);
    return __half2float(to);
}

// Adding 1.5 * 2^23 leaves a float32 no bits for a fraction, and the whole number in its lowest ones.
__device__ float round_value(float value, float, int8_t &to) {
    float shifted = value + 0x1.8p23F;
    to = (int8_t)__float_as_int(shifted);
    return shifted - 0x1.8p23F;
}

struct RoundedRow {
    gpc_rounded totals;
    uint32_t hash;
};

// Rounds `row` into position `index`, and gives the row's totals to all four lanes. A `scale` of 0 writes zeros.
template <gpc_dtype DTYPE, class Narrow>
__device__ RoundedRow round_row(const Packing &p, uint32_t row, uint32_t index, bool centred, double scale) {
    constexpr uint32_t COUNT = BLOCK_BYTES / sizeof(Narrow);
    double unit = gpc_point_scale(&p.points, row);
    gpc_rounded total = {};
    uint32_t hash = threadIdx.x % ROW_LANES;
    for (uint32_t block = threadIdx.x % ROW_LANES; block < 2 * p.steps; block += ROW_LANES) {
        alignas(16) Narrow values[COUNT];
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            uint32_t c = min(block * COUNT + i, p.points.columns - 1);
            double value = gpc_value(p.points.values, DTYPE, (size_t)row * p.points.columns + c) * unit;
            value = (centred ? value - p.scaling.centre[c] : value) * scale;
            float narrow = c == block * COUNT + i ? (float)value : 0,
                  clamped = gpc_clamp_magnitude(narrow, p.rounding.most);
            float kept = round_value(clamped, p.rounding.least, values[i]);
            total.squares = fmaf(kept, kept, total.squares);
            total.removed = fmaf(clamped - kept, clamped - kept, total.removed);
            total.cut = fmaf(narrow - clamped, narrow - clamped, total.cut);
            hash = __funnelshift_l(hash, hash, 13) * 0x9E3779B1 + __float_as_uint(narrow);
        }
        *(uint4 *)(p.panels + block_offset(p.panel_rows, p.steps, index, block)) = *(const uint4 *)values;
    }
    return {{sum_lanes(total.squares, ROW_LANES), sum_lanes(total.removed, ROW_LANES), sum_lanes(total.cut, ROW_LANES)},
            sum_lanes(gpc_scramble(hash), ROW_LANES)};
}

template <gpc_dtype DTYPE, class Narrow>
__global__ void screen_pack_ref_kernel(Packing p, Shuffle shuffle, RefPanels ref, uint64_t *hashes) {
    uint32_t index = (uint32_t)(thread_index() / ROW_LANES), row = shuffle.row_at(index);
    bool real = index < p.points.rows;
    RoundedRow rounded =
        round_row<DTYPE, Narrow>(p, row, index, true, real ? gpc_scale_for(&p.rounding, p.scaling) : 0);
    if (threadIdx.x % ROW_LANES) return;
    gpc_ref_bound bound = gpc_bound_ref(&p.rounding, rounded.totals);
    ref.biases[index] = gpc_bias_word(&p.rounding, real ? bound.bias : -INFINITY);
    ref.widths[index] = bound.width;
    if (hashes && real) hashes[row] = rounded.hash;
}

template <gpc_dtype DTYPE, class Narrow>
__global__ void screen_pack_obs_kernel(Packing p, RowSubset rows, gpc_obs_bound *bounds) {
    uint32_t index = (uint32_t)(thread_index() / ROW_LANES), row = rows.row_at(min(index, rows.count - 1));
    gpc_obs_sums sums = {};
    for (uint32_t c = threadIdx.x % ROW_LANES; p.rounding.product && c < p.points.columns; c += ROW_LANES)
        gpc_obs_sums_add(&sums, gpc_value(p.points.values, DTYPE, (size_t)row * p.points.columns + c),
                         p.scaling.centre[c]);
    sums = {sum_lanes(sums.squares, ROW_LANES), sum_lanes(sums.with_centre, ROW_LANES),
            sum_lanes(sums.magnitudes, ROW_LANES), across_lanes(sums.largest, gpc_greater, ROW_LANES)};
    double scale = gpc_scale_for(&p.rounding, p.scaling);
    RoundedRow rounded = round_row<DTYPE, Narrow>(p, row, index, !p.rounding.product,
                                                  p.rounding.product ? gpc_obs_scale(&p.rounding, sums) : scale);
    if (threadIdx.x % ROW_LANES == 0) bounds[index] = gpc_bound_obs(&p.rounding, rounded.totals, sums, scale);
}

unsigned blocks_for_rows(uint32_t rows, uint32_t padding) {
    return blocks_for(gpc_round_up(rows, padding) * ROW_LANES, BLOCK);
}
static_assert(OBS_PADDING * ROW_LANES % BLOCK == 0 && REF_PANEL * ROW_LANES % BLOCK == 0, "every thread has a place");

} // namespace

void pack_ref(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, gpc_scaling scaling,
              const RefPanels &ref, uint64_t *hashes) {
    Packing p = {gpc_tile_points(&problem, &tile),
                 scaling,
                 rounding_for(problem, ref.operand),
                 ref.steps,
                 REF_PANEL,
                 ref.values};
    decltype(&screen_pack_ref_kernel<GPC_F32, half>) kernel;
#define FOR_REF(dtype)                                                                                                 \
    kernel = ref.operand == Operand::HALF ? screen_pack_ref_kernel<dtype, half> : screen_pack_ref_kernel<dtype, int8_t>
    GPC_WITH_DTYPE(p.points.dtype, FOR_REF)
    kernel<<<blocks_for_rows(tile.rows, REF_PANEL), BLOCK, 0, stream.handle>>>(p, Shuffle::of(tile), ref, hashes);
}

void pack_obs(Stream &stream, const gpc_problem &problem, const gpc_points &points, RowSubset rows, gpc_scaling scaling,
              const RefPanels &ref, const ObsPanels &obs) {
    Packing p = {points, scaling, rounding_for(problem, ref.operand), ref.steps, OBS_PANEL, obs.values};
    decltype(&screen_pack_obs_kernel<GPC_F32, half>) kernel;
#define FOR_OBS(dtype)                                                                                                 \
    kernel = ref.operand == Operand::HALF ? screen_pack_obs_kernel<dtype, half> : screen_pack_obs_kernel<dtype, int8_t>
    GPC_WITH_DTYPE(points.dtype, FOR_OBS)
    kernel<<<blocks_for_rows(rows.count, OBS_PADDING), BLOCK, 0, stream.handle>>>(p, rows, obs.bounds);
}

} // namespace gpc
