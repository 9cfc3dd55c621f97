// Computes: an order of OBS's rows in which every 32 are close together.
// Layout:   the rows are sorted by the tree's parts already. A block splits each stretch of 1,024 into packets.
// Bound:    shared memory.
// Why:      the tree's parts are too coarse where OBS is denser than REF, and their order has jumps.
#include "tree/split.cuh"

namespace gpc {
namespace {

constexpr uint32_t STRETCH = WARP * WARP, STRETCHES_IN_CROWD = 4;

template <bool CACHED>
__global__ void __launch_bounds__(SPLIT_BLOCK)
    tree_form_packets_kernel(const __grid_constant__ gpc_points obs, SortedRows sorted, bool quickly, bool by_group,
                             uint32_t *crowded_rows) {
    __shared__ typename Splitter<CACHED, STRETCH>::Memory memory;
    __shared__ uint32_t given[STRETCH];
    uint32_t first = blockIdx.x * STRETCH, count = min(obs.rows - first, STRETCH),
             later = first + STRETCHES_IN_CROWD * STRETCH;
    if (by_group && sorted.keys[first] != sorted.keys[first + count - 1]) return;
    uint32_t *rows = sorted.rows + first;
    for (uint32_t i = threadIdx.x; i < count; i += SPLIT_BLOCK) given[i] = rows[i];
    Splitter<CACHED, STRETCH> splitter(memory, obs, given, count, WARP);
    splitter.split_roughly(quickly);
    for (uint32_t i = threadIdx.x; i < count; i += SPLIT_BLOCK) rows[i] = given[splitter.item_at(i)];
    if (threadIdx.x == 0 && !by_group && later < obs.rows && sorted.keys[first] == sorted.keys[later])
        atomicAdd(crowded_rows, count);
}

} // namespace

void form_packets(Stream &stream, const gpc_points &obs, SortedRows sorted, bool quickly, bool by_group,
                  uint32_t *crowded_rows) {
    auto kernel = is_cacheable(obs) ? tree_form_packets_kernel<true> : tree_form_packets_kernel<false>;
    kernel<<<blocks_for(obs.rows, STRETCH), SPLIT_BLOCK, 0, stream.handle>>>(obs, sorted, quickly, by_group,
                                                                             crowded_rows);
}

} // namespace gpc
