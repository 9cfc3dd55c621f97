// Computes: the tree node that each row falls in, and the rows sorted by it.
// Layout:   a thread a row, then CUB's radix sort on as many bits as the tree has levels, or a few more.
// Why:      unlike a space-filling curve, this order needs no grid that an outlier could crush.
#include "common/launch.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

// Halves the leaf's box, always across its widest axis. Only the speed depends on this, so float will do.
template <int COLUMNS> __device__ uint32_t index_in_box(const gpc_word *box, const double *point, uint32_t bits) {
    float offsets[COLUMNS], widths[COLUMNS];
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        offsets[c] = (float)(point[c] - box[2 * c].value);
        widths[c] = (float)(box[2 * c + 1].value - box[2 * c].value);
    }
    uint32_t index = 0;
    for (uint32_t bit = 0; bit < bits; bit++) {
        float widest = widths[0];
#pragma unroll
        for (int c = 1; c < COLUMNS; c++) widest = fmaxf(widest, widths[c]);
        index *= 2;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            if (widths[c] != widest) continue;
            widest = NAN;
            widths[c] *= 0.5F;
            bool upper = offsets[c] > widths[c];
            offsets[c] -= upper ? widths[c] : 0;
            index += upper;
        }
    }
    return index;
}

struct KeyBits {
    uint32_t segment, node, finer;
    uint32_t segment_shift; // from a row to its segment
};

template <int COLUMNS>
__global__ void tree_descend_kernel(gpc_points points, uint32_t count, gpc_tree tree, KeyBits bits, bool own_rows,
                                    uint32_t *__restrict__ keys, uint32_t *__restrict__ rows) {
    size_t i = thread_index();
    if (i >= count) return;
    uint32_t row = gpc_sample_row((uint32_t)i, count, points.rows), node = 1;
    double point[COLUMNS];
    gpc_point_load(&points, row, COLUMNS, point);
    for (uint32_t level = 0; level < bits.node; level++)
        node = gpc_tree_child(tree.planes, node, point, own_rows ? row : 0, COLUMNS);
    uint32_t index = bits.finer ? index_in_box<COLUMNS>(gpc_box_at(&tree, node, COLUMNS), point, bits.finer) : 0;
    uint32_t segment = (uint32_t)(i >> bits.segment_shift);
    keys[i] = (segment << bits.node | (node - (1U << bits.node))) << bits.finer | index;
    rows[i] = row;
}

// Down to about a warp of rows. The sort takes a pass for each byte, which only several bits are worth.
uint32_t bits_within_leaf(uint32_t count, uint32_t depth) {
    uint32_t useful = 0, spare = (uint32_t)gpc_round_up(depth, 8) - depth;
    while (useful < 8 && (uint64_t)WARP << useful <= count >> depth) useful++;
    return useful >= 4 && spare < 3 ? useful : (uint32_t)gpc_min(useful, spare);
}

// Takes only the bits that the sort's last byte has to spare. A segment should fit the L2 cache with its lists, but
// keep some warps of rows for each leaf.
KeyBits key_bits(uint32_t count, uint32_t depth, Order order) {
    KeyBits bits = {.node = depth, .finer = order == Order::IN_LEAVES ? bits_within_leaf(count, depth) : 0};
    while ((uint64_t)1 << bits.segment_shift < count) bits.segment_shift++;
    while (order == Order::IN_SEGMENTS && (depth + bits.segment) % 8 && bits.segment_shift > gpc_max(19, depth + 7)) {
        bits.segment++;
        bits.segment_shift--;
    }
    return bits;
}

} // namespace

LeafSortSpace::LeafSortSpace(gpc_arena &arena, uint32_t capacity) {
    for (int side = 0; side < 2; side++) {
        keys[side] = GPC_TAKE(&arena, uint32_t, capacity);
        rows[side] = GPC_TAKE(&arena, uint32_t, capacity);
    }
    temporary_bytes = sort_temporary_bytes(capacity);
    temporary = gpc_arena_take(&arena, temporary_bytes);
}

SortedRows sort_by_leaf(Stream &stream, const LeafSortSpace &space, const gpc_points &points, uint32_t count,
                        const gpc_tree &tree, uint32_t depth, Order order) {
    KeyBits bits = key_bits(count, depth, order);
    uint32_t all_bits = bits.segment + bits.node + bits.finer;
#define DESCEND(columns)                                                                                               \
    tree_descend_kernel<columns><<<blocks_for(count, BLOCK), BLOCK, 0, stream.handle>>>(                               \
        points, count, tree, bits, order == Order::OWN_ROWS, space.keys[0], space.rows[0])
    GPC_WITH_NARROW_COLUMNS(points.columns, DESCEND)
    cub::DoubleBuffer<uint32_t> keys(space.keys[0], space.keys[1]), rows(space.rows[0], space.rows[1]);
    size_t bytes = space.temporary_bytes;
    if (all_bits)
        stream.check(cub::DeviceRadixSort::SortPairs(space.temporary, bytes, keys, rows, count, 0, (int)all_bits,
                                                     stream.handle));
    return {.keys = keys.Current(), .rows = rows.Current(), .depth = depth, .finer_bits = bits.finer};
}

} // namespace gpc
