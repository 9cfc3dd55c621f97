// Computes: whether a tile's rows are valid, and what the metric derives from them.
// Layout:   a thread a place (haversine), eight lanes a row (cosine), else a grid-stride loop over the values.
// Bound:    memory bandwidth.
#include "common/launch.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void map_places(gpc_tile tile, bool radians, Counters *counters) {
    // Staged, so that the three doubles of each thread leave as whole lines.
    __shared__ double units[BLOCK * 3];
    size_t first = blockIdx.x * (size_t)BLOCK, row = first + threadIdx.x;
    bool beyond = false;
    if (row < tile.rows) {
        gpc_points stored = {tile.stored, nullptr, tile.dtype, tile.rows, 2};
        double place[2];
        gpc_point_load(&stored, (uint32_t)row, 2, place);
        if (!gpc_lat_lon_is_valid(place[0], place[1], radians)) counters->report_bad(tile.first_row + row);
        beyond = !gpc_lat_lon_is_valid(place[0], place[1], true);
        gpc_lat_lon_to_unit(place[0], place[1], radians, units + threadIdx.x * 3);
    }
    if (__syncthreads_or(beyond) && threadIdx.x == 0 && !counters->beyond_radians)
        atomicOr(&counters->beyond_radians, 1);
    for (size_t i = threadIdx.x; i < gpc_min(BLOCK, tile.rows - first) * 3; i += BLOCK)
        tile.derived[first * 3 + i] = units[i];
}

__global__ void find_scales(gpc_tile tile, uint32_t columns, Counters *counters) {
    size_t row = thread_index() / GPC_KEY_SUMS;
    uint32_t part = threadIdx.x % GPC_KEY_SUMS;
    double sum = 0;
    bool valid = true;
    for (uint32_t c = part; row < tile.rows && c < columns; c += GPC_KEY_SUMS) {
        double value = gpc_value(tile.stored, tile.dtype, row * columns + c);
        valid &= gpc_value_is_valid(value);
        sum = fma(value, value, sum);
    }
    sum = key_total_of_lanes(sum);
    if (row >= tile.rows) return;
    if (!valid || sum < GPC_MIN_SQUARED_NORM) counters->report_bad(tile.first_row + row);
    if (part == 0) tile.derived[row] = gpc_unit_scale(sum);
}

// Compares bits, since most cards are slow at float64: `limit` is the largest valid magnitude's.
template <class Bits> __global__ void check_values(gpc_tile tile, uint32_t columns, Bits limit, Counters *counters) {
    constexpr Bits MAGNITUDE = (Bits) ~(Bits)0 >> 1;
    size_t count = (size_t)tile.rows * columns, bad = count;
#pragma unroll 8
    for (size_t i = thread_index(); i < count; i += (size_t)gridDim.x * BLOCK)
        if ((((const Bits *)tile.stored)[i] & MAGNITUDE) > limit) bad = min(bad, i);
    if (bad < count) counters->report_bad(tile.first_row + bad / columns);
}

template <class Bits> void check(Queue &queue, const gpc_tile &tile, uint32_t columns, Bits limit) {
    unsigned blocks = (unsigned)gpc_min(gpc_ceil_div((size_t)tile.rows * columns, BLOCK), queue.multiprocessors * 8);
    check_values<<<blocks, BLOCK, 0, queue.stream>>>(tile, columns, limit, queue.counters);
}

} // namespace

void load(Queue &queue, const gpc_problem &problem, const gpc_tile &tile) {
    if (problem.metric.id == GPC_HAVERSINE) {
        map_places<<<blocks_for(tile.rows, BLOCK), BLOCK, 0, queue.stream>>>(tile, problem.metric.radians,
                                                                             queue.counters);
    } else if (problem.metric.id == GPC_COSINE) {
        unsigned blocks = blocks_for((uint64_t)tile.rows * GPC_KEY_SUMS, BLOCK);
        find_scales<<<blocks, BLOCK, 0, queue.stream>>>(tile, problem.columns, queue.counters);
    } else if (tile.dtype == GPC_F64) {
        const double largest = GPC_MAX_MAGNITUDE;
        uint64_t limit;
        memcpy(&limit, &largest, sizeof limit);
        check(queue, tile, problem.columns, limit);
    } else if (tile.dtype == GPC_F32) {
        check<uint32_t>(queue, tile, problem.columns, 0x7F7FFFFF);
    } else if (tile.dtype == GPC_F16) {
        check<uint16_t>(queue, tile, problem.columns, 0x7BFF);
    }
}

} // namespace gpc
