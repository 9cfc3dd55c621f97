// Computes: what scan and screen do to a tile's lists and OBS rows before and after their stages.
// Layout:   a thread an entry or a value.
// Bound:    memory bandwidth.
#include "common/topk.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void widen_rows_kernel(gpc_points obs, RowSubset rows, double *points) {
    if (size_t i = thread_index(); i < (size_t)rows.count * obs.columns)
        points[i] = gpc_point_value(&obs, rows.row_at((uint32_t)(i / obs.columns)), (uint32_t)(i % obs.columns));
}

__global__ void find_groups_kernel(const uint32_t *groups, RowSubset rows, const uint64_t *keys, gpc_interval stage,
                                   uint32_t padded, gpc_interval *intervals) {
    size_t i = thread_index();
    if (i >= padded) return;
    uint64_t key = keys[stage.first] >> 32 << 32 | groups[rows.row_at(min((uint32_t)i, rows.count - 1))];
    gpc_interval own = gpc_items_between(keys, stage.first, stage.end, key, key);
    intervals[i] = i < rows.count ? own : gpc_interval{own.end, own.end};
}

__global__ void topk_clear_kernel(gpc_topk_entry *lists, size_t count) {
    if (size_t i = thread_index(); i < count) lists[i] = gpc_missing_entry();
}

__global__ void topk_finish_kernel(gpc_topk_entry *lists, size_t count, const __grid_constant__ gpc_problem problem) {
    if (size_t i = thread_index(); i < count) lists[i] = gpc_entry_finish(&problem, lists[i]);
}

} // namespace

void find_groups(Stream &stream, const gpc_tile_pair &tile_pair, RowSubset rows, gpc_interval stage, uint32_t padded,
                 gpc_interval *intervals) {
    find_groups_kernel<<<blocks_for(padded, BLOCK), BLOCK, 0, stream.handle>>>(
        tile_pair.obs.attributes.groups, rows, tile_pair.ref.order.keys, stage, padded, intervals);
}

void widen(Stream &stream, const gpc_points &obs, RowSubset rows, double *points) {
    widen_rows_kernel<<<blocks_for((size_t)rows.count * obs.columns, BLOCK), BLOCK, 0, stream.handle>>>(obs, rows,
                                                                                                        points);
}

void begin_lists(Stream &stream, const gpc_tile_pair &tile_pair) {
    size_t entries = (size_t)tile_pair.obs.rows * tile_pair.problem.k;
    if (tile_pair.use.first && tile_pair.problem.goal == GPC_NEAREST)
        topk_clear_kernel<<<blocks_for(entries, BLOCK), BLOCK, 0, stream.handle>>>(tile_pair.lists, entries);
}

void end_lists(Stream &stream, const gpc_tile_pair &tile_pair) {
    size_t entries = (size_t)tile_pair.obs.rows * tile_pair.problem.k;
    if (tile_pair.use.last && tile_pair.problem.goal == GPC_NEAREST)
        topk_finish_kernel<<<blocks_for(entries, BLOCK), BLOCK, 0, stream.handle>>>(tile_pair.lists, entries,
                                                                                    tile_pair.problem);
}

} // namespace gpc
