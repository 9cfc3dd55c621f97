// Computes: the planes that halve a set of points again and again, and the rows sorted by the part that they fall in.
// Layout:   rounds on growing samples. A round sorts its sample into the parts under the planes found so far, and a
//           block halves each part up to five more times. To sort, a thread a row goes down the planes, and CUB's radix
//           sort orders the rows by where they end.
// Bound:    launches for the samples; fetching planes, and the sort's memory traffic, for all rows.
// Why:      unlike a space-filling curve, this order needs no grid that an outlier could crush. Sorting all rows at
//           every level is what makes other GPU k-d trees slow to build.
#include "common/sort.cuh"
#include "tree/split.cuh"

#include <cassert>

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, SAMPLES_IN_PART = 1024, MIN_ROWS_TO_PACK = 1 << 20, MIN_LEVELS_TO_PACK = 13;

// The child of a part that a point falls in. One of the planes' OWN_ROWS breaks ties by its number; any other goes to
// the lowest rows.
template <bool OWN_ROWS, class Value>
__device__ uint32_t child_part(const gpc_plane *planes, uint32_t part, uint32_t row, Value value_on) {
    uint4 words = __ldg((const uint4 *)planes + part);
    gpc_plane plane = {__hiloint2double((int)words.y, (int)words.x), words.z, words.w};
    double value = value_on(plane.axis);
    return 2 * part + (OWN_ROWS ? !gpc_precedes(value, row, plane.value, plane.row) : value > plane.value);
}

// A coordinate in float32. It is measured from the first point, so that an offset of all points costs no precision.
__device__ float rounded(const gpc_points &points, double value, uint32_t axis) {
    return (float)(value - gpc_point_value(&points, 0, axis));
}

// Packs each plane of an even level with those of its two children: their rounded values, and a byte for each axis. One
// load then serves two levels, and in a deep tree loads are what going down costs.
__global__ void tree_pack_planes_kernel(gpc_points points, const gpc_plane *planes, uint32_t parts, float4 *packed) {
    uint32_t part = (uint32_t)thread_index();
    if (part == 0 || part >= parts || __clz((int)part) % 2 == 0) return;
    gpc_plane own = planes[part], left = planes[2 * part], right = planes[2 * part + 1];
    packed[part] = {rounded(points, own.value, own.axis), rounded(points, left.value, left.axis),
                    rounded(points, right.value, right.axis),
                    __uint_as_float(1U << own.axis | 0x100U << left.axis | 0x10000U << right.axis)};
}

// The part of a point after an even number of levels of packed planes. Rounding is monotonic, so it is right unless two
// rounded values were equal. Then this gives 0.
__device__ uint32_t descend_packed(const gpc_points &points, const double *point, const float4 *packed,
                                   uint32_t levels) {
    double first[3];
    load_padded<3>(points, 0, first);
    float x = (float)(point[0] - first[0]), y = (float)(point[1] - first[1]), z = (float)(point[2] - first[2]);
    uint32_t part = 1;
    bool has_tied = false;
    auto is_right_of = [&](float plane, uint32_t axis_bits) {
        float value = axis_bits & 1 ? x : (axis_bits & 2 ? y : z);
        has_tied |= value == plane;
        return value > plane;
    };
    for (uint32_t level = 0; level < levels; level += 2) {
        float4 three = __ldg(packed + part);
        bool right = is_right_of(three.x, __float_as_uint(three.w));
        part =
            4 * part + 2 * right + is_right_of(right ? three.z : three.y, __float_as_uint(three.w) >> (right ? 16 : 8));
    }
    return has_tied ? 0 : part;
}

// Points of up to 3 columns stay IN_REGISTERS, and take the first `packed_levels` by the packed planes.
template <bool IN_REGISTERS, bool OWN_ROWS>
__global__ void __launch_bounds__(BLOCK) tree_descend_kernel(gpc_points points, uint32_t count, const gpc_plane *planes,
                                                             const float4 *packed, uint32_t packed_levels, KeyBits bits,
                                                             uint32_t *__restrict__ keys, uint32_t *__restrict__ rows) {
    size_t i = thread_index();
    if (i >= count) return;
    uint32_t row = gpc_sample_row((uint32_t)i, count, points.rows), part = 1, level = 0;
    double point[3] = {};
    if (IN_REGISTERS) load_padded<3>(points, row, point);
    auto value_on = [&](uint32_t axis) {
        return IN_REGISTERS ? (axis == 0 ? point[0] : (axis == 1 ? point[1] : point[2]))
                            : gpc_point_value(&points, row, axis);
    };
    if (uint32_t reached = IN_REGISTERS && packed_levels ? descend_packed(points, point, packed, packed_levels) : 0)
        part = reached, level = packed_levels;
    for (; level < bits.levels; level++) part = child_part<OWN_ROWS>(planes, part, row, value_on);
    keys[i] = (bits.segment ? (uint32_t)(i >> bits.segment_shift) << bits.levels : 0) | (part - (1U << bits.levels));
    rows[i] = row;
}

// A warp finds where a part starts, by a search that tries 32 places at a time.
__global__ void tree_part_starts_kernel(const uint32_t *keys, uint32_t count, uint32_t parts, uint32_t *starts) {
    uint32_t part = (uint32_t)(thread_index() / WARP), start = 0;
    if (part > parts) return;
    for (uint32_t step = 1U << (31 - __clz((int)count)) / 5 * 5; step; step /= WARP) {
        uint64_t end = start + (uint64_t)(threadIdx.x % WARP + 1) * step;
        start += step * __popc(__ballot_sync(ALL_LANES, end <= count && keys[end - 1] < part));
    }
    starts[part] = start;
}

// There is a block for each part of a level.
template <bool CACHED>
__global__ void __launch_bounds__(SPLIT_BLOCK)
    tree_split_samples_kernel(const __grid_constant__ gpc_points points, const uint32_t *rows, const uint32_t *starts,
                              gpc_plane *planes, uint32_t levels) {
    using Split = Splitter<CACHED, SAMPLES_IN_PART * 3 / 2>;
    __shared__ typename Split::Memory memory;
    uint32_t begin = starts[blockIdx.x];
    Split(memory, points, rows + begin, starts[blockIdx.x + 1] - begin, 1)
        .split_exactly(levels, planes, gridDim.x + blockIdx.x);
}

template <bool OWN_ROWS>
SortedRows sort(Stream &stream, const SortSpace &space, const gpc_points &points, uint32_t count,
                const gpc_plane *planes, KeyBits bits, uint32_t *row_keys = nullptr) {
    auto descend = points.columns <= 3 ? tree_descend_kernel<true, OWN_ROWS> : tree_descend_kernel<false, OWN_ROWS>;
    // The planes are packed only for many rows and levels, in the sort's second buffer, which is still free.
    uint32_t packed_levels =
        points.columns <= 3 && count >= MIN_ROWS_TO_PACK && bits.levels >= MIN_LEVELS_TO_PACK ? bits.levels / 2 * 2 : 0;
    float4 *packed = (float4 *)space.keys[1];
    if (uint32_t parts = 1U << packed_levels >> 1) {
        assert(parts * sizeof *packed <= count * sizeof(uint32_t));
        tree_pack_planes_kernel<<<blocks_for(parts, BLOCK), BLOCK, 0, stream.handle>>>(points, planes, parts, packed);
    }
    descend<<<blocks_for(count, BLOCK), BLOCK, 0, stream.handle>>>(points, count, planes, packed, packed_levels, bits,
                                                                   space.keys[0], space.rows[0]);
    if (row_keys)
        stream.check(cudaMemcpyAsync(row_keys, space.keys[0], count * sizeof *row_keys, cudaMemcpyDeviceToDevice,
                                     stream.handle));
    DoubleBuffer<uint32_t> keys = {space.keys[0], space.keys[1]}, rows = {space.rows[0], space.rows[1]};
    radix_sort(stream, keys, rows, count, (int)(bits.segment + bits.levels), space.temporary, space.temporary_bytes);
    return {keys.current, rows.current};
}

// Sorts `count` rows, spread evenly over the points, into the parts of a level, and finds where each starts.
SortedRows sort_into_parts(Stream &stream, const SortSpace &space, const gpc_points &points, uint32_t count,
                           const gpc_plane *planes, uint32_t level, uint32_t *parts = nullptr) {
    SortedRows sorted = sort<true>(stream, space, points, count, planes, {.levels = level}, parts);
    tree_part_starts_kernel<<<blocks_for((uint64_t)((1U << level) + 1) * WARP, BLOCK), BLOCK, 0, stream.handle>>>(
        sorted.keys, count, 1U << level, space.part_starts);
    return sorted;
}

} // namespace

SortSpace::SortSpace(gpc_arena &arena, uint32_t capacity) {
    for (int side = 0; side < 2; side++) {
        keys[side] = GPC_TAKE(&arena, uint32_t, capacity);
        rows[side] = GPC_TAKE(&arena, uint32_t, capacity);
    }
    part_starts = GPC_TAKE(&arena, uint32_t, (1U << levels_to_buckets(capacity)) + 1);
    temporary_bytes = sort_temporary_bytes(capacity);
    temporary = gpc_arena_take(&arena, temporary_bytes);
}

// The first round has the fewest levels, so that the last one's sample is as small as can be.
SortedRows sort_into_buckets(Stream &stream, const SortSpace &space, const gpc_points &points, gpc_plane *planes,
                             uint32_t *parts) {
    auto split = is_cacheable(points) ? tree_split_samples_kernel<true> : tree_split_samples_kernel<false>;
    uint32_t bucket_level = levels_to_buckets(points.rows);
    for (uint32_t level = 0, levels; level < bucket_level; level += levels) {
        levels = (bucket_level - level - 1) % NODE_LEVELS + 1;
        uint32_t count = (uint32_t)gpc_min((uint64_t)SAMPLES_IN_PART << level, points.rows);
        const uint32_t *rows = sort_into_parts(stream, space, points, count, planes, level).rows;
        split<<<1U << level, SPLIT_BLOCK, 0, stream.handle>>>(points, rows, space.part_starts, planes, levels);
    }
    return sort_into_parts(stream, space, points, points.rows, planes, bucket_level, parts);
}

SortedRows sort_by_planes(Stream &stream, const SortSpace &space, const gpc_points &points, const gpc_plane *planes,
                          KeyBits bits) {
    return sort<false>(stream, space, points, points.rows, planes, bits);
}

} // namespace gpc
