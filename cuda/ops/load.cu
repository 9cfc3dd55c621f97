// Computes: whether a tile's rows are valid, and what the metric derives from them.
// Layout:   a thread a latitude and longitude, eight lanes a row to be scaled, or a grid-stride loop over the values.
// Bound:    memory bandwidth.
#include "common/launch.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void load_lat_lon_kernel(gpc_tile tile, bool radians, Counters *counters) {
    // Staged, so that the three doubles of each thread leave as whole lines.
    __shared__ double units[BLOCK * 3];
    size_t first = blockIdx.x * (size_t)BLOCK, row = first + threadIdx.x;
    bool beyond = false;
    if (row < tile.rows) {
        gpc_points stored = {.values = tile.stored, .dtype = tile.dtype, .rows = tile.rows, .columns = 2};
        double lat_lon[2];
        gpc_point_load(&stored, (uint32_t)row, 2, lat_lon);
        if (!gpc_lat_lon_is_valid(lat_lon[0], lat_lon[1], radians)) counters->report_bad(tile.first_row + row);
        beyond = !gpc_lat_lon_is_valid(lat_lon[0], lat_lon[1], true);
        gpc_lat_lon_to_unit(lat_lon[0], lat_lon[1], radians, units + threadIdx.x * 3);
    }
    if (__syncthreads_or(beyond) && threadIdx.x == 0 && !counters->beyond_radians)
        atomicOr(&counters->beyond_radians, 1);
    for (size_t i = threadIdx.x; i < gpc_min(BLOCK, tile.rows - first) * 3; i += BLOCK)
        tile.derived[first * 3 + i] = units[i];
}

__global__ void load_unit_scales_kernel(gpc_tile tile, uint32_t columns, Counters *counters) {
    size_t row = thread_index() / GPC_KEY_SUMS;
    uint32_t part = threadIdx.x % GPC_KEY_SUMS;
    double sum = 0;
    bool valid = true;
    for (uint32_t c = part; row < tile.rows && c < columns; c += GPC_KEY_SUMS) {
        double value = gpc_value(tile.stored, tile.dtype, row * columns + c);
        valid &= gpc_value_is_valid(value);
        sum = fma(value, value, sum);
    }
    sum = key_total_of_lanes<GPC_KEY_SUM_SQUARES>(sum);
    if (row >= tile.rows) return;
    if (!valid || sum < GPC_MIN_SQUARED_NORM) counters->report_bad(tile.first_row + row);
    if (part == 0) tile.derived[row] = gpc_unit_scale(sum);
}

__global__ void load_wrap_kernel(gpc_tile tile, uint32_t columns, const __grid_constant__ gpc_periods periods) {
    for (size_t i = thread_index(); i < (size_t)tile.rows * columns; i += (size_t)gridDim.x * BLOCK)
        tile.derived[i] =
            gpc_wrap(gpc_value(tile.stored, tile.dtype, i), gpc_period_of(&periods, (uint32_t)(i % columns)));
}

// The grid for a loop over a tile's values.
unsigned blocks_for_values(const Stream &stream, const gpc_tile &tile, uint32_t columns) {
    return (unsigned)gpc_min(gpc_ceil_div((size_t)tile.rows * columns, BLOCK), stream.multiprocessors * 8);
}

// Compares bits, since most cards are slow at float64: `limit` is the largest valid magnitude's.
template <class Bits>
__global__ void load_check_kernel(gpc_tile tile, uint32_t columns, Bits limit, Counters *counters) {
    constexpr Bits MAGNITUDE = (Bits) ~(Bits)0 >> 1;
    size_t count = (size_t)tile.rows * columns, bad = count;
#pragma unroll 8
    for (size_t i = thread_index(); i < count; i += (size_t)gridDim.x * BLOCK)
        if ((((const Bits *)tile.stored)[i] & MAGNITUDE) > limit) bad = min(bad, i);
    if (bad < count) counters->report_bad(tile.first_row + bad / columns);
}

template <class Bits> void check(Stream &stream, const gpc_tile &tile, uint32_t columns, Bits limit) {
    load_check_kernel<<<blocks_for_values(stream, tile, columns), BLOCK, 0, stream.handle>>>(tile, columns, limit,
                                                                                             stream.counters);
}

// The limits are GPC_MAX_MAGNITUDE, or a narrower type's largest finite value. Every integer is valid.
void check_stored(Stream &stream, const gpc_tile &tile, uint32_t columns) {
    switch (tile.dtype) {
    case GPC_F64: return check(stream, tile, columns, gpc_double_bits(GPC_MAX_MAGNITUDE));
    case GPC_F32: return check<uint32_t>(stream, tile, columns, 0x7F7FFFFF);
    case GPC_F16: return check<uint16_t>(stream, tile, columns, 0x7BFF);
    case GPC_BF16: return check<uint16_t>(stream, tile, columns, 0x7F7F);
    case GPC_U8:
    case GPC_I8:
    case GPC_I16:
    case GPC_U16:
    case GPC_I32: return;
    }
}

} // namespace

void load(Stream &stream, const gpc_problem &problem, const gpc_tile &tile) {
    switch (gpc_metric_transform(problem.metric.id)) {
    case GPC_AS_STORED: check_stored(stream, tile, problem.columns); break;
    case GPC_UNIT_LENGTH:
        load_unit_scales_kernel<<<blocks_for((uint64_t)tile.rows * GPC_KEY_SUMS, BLOCK), BLOCK, 0, stream.handle>>>(
            tile, problem.columns, stream.counters);
        break;
    case GPC_ON_SPHERE:
        load_lat_lon_kernel<<<blocks_for(tile.rows, BLOCK), BLOCK, 0, stream.handle>>>(tile, problem.metric.radians,
                                                                                       stream.counters);
        break;
    }
    if (problem.periods.count)
        load_wrap_kernel<<<blocks_for_values(stream, tile, problem.columns), BLOCK, 0, stream.handle>>>(
            tile, problem.columns, problem.periods);
}

} // namespace gpc
