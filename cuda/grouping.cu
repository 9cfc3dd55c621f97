// Computes: the tree node that each row falls in, and the rows sorted by it.
// Layout:   a thread a row, then CUB's radix sort on as many bits as the tree has levels.
// Why:      unlike a space-filling curve, this order needs no grid that an outlier could crush.
#include "launch.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

template <int COLUMNS>
__global__ void descend(gpc_points points, uint32_t count, const gpc_plane *__restrict__ planes, uint32_t depth,
                        bool own_rows, uint32_t *nodes, uint32_t *rows) {
    size_t i = thread_index();
    if (i >= count) return;
    uint32_t row = gpc_sample_row((uint32_t)i, count, points.rows), node = 1;
    double point[COLUMNS];
    gpc_point_load(&points, row, COLUMNS, point);
    for (uint32_t level = 0; level < depth; level++)
        node = gpc_tree_child(planes, node, point, own_rows ? row : 0, COLUMNS);
    nodes[i] = node - (1U << depth);
    rows[i] = row;
}

} // namespace

Grouping::Grouping(gpc_arena &arena, uint32_t capacity) {
    for (int side = 0; side < 2; side++) {
        nodes[side] = GPC_TAKE(&arena, uint32_t, capacity);
        rows[side] = GPC_TAKE(&arena, uint32_t, capacity);
    }
    temporary_bytes = sort_temporary_bytes(capacity);
    temporary = gpc_arena_take(&arena, temporary_bytes);
}

Groups group_by_node(Queue &queue, const Grouping &room, const gpc_points &points, uint32_t count,
                     const gpc_plane *planes, uint32_t depth, bool own_rows) {
#define DESCEND(columns)                                                                                               \
    descend<columns><<<blocks_for(count, BLOCK), BLOCK, 0, queue.stream>>>(points, count, planes, depth, own_rows,     \
                                                                           room.nodes[0], room.rows[0])
    GPC_WITH_TREE_COLUMNS(points.columns, DESCEND)
    cub::DoubleBuffer<uint32_t> nodes(room.nodes[0], room.nodes[1]), rows(room.rows[0], room.rows[1]);
    size_t bytes = room.temporary_bytes;
    if (depth > 0)
        queue.check(
            cub::DeviceRadixSort::SortPairs(room.temporary, bytes, nodes, rows, count, 0, (int)depth, queue.stream));
    return {nodes.Current(), rows.Current()};
}

} // namespace gpc
