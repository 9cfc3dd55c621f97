// Computes: the pairs of a net in order of OBS row and then REF row; or for --count, each row's total.
// Layout:   CUB's radix sort on as many bits as the two rows' numbers have, then a thread a pair.
// Bound:    memory bandwidth.
// Why:      counting first and then filling in place would need no sort, but the whole search twice.
#include "common/pair_buffer.cuh"

#include <bit>
#include <cub/device/device_radix_sort.cuh>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void add_counts(Net net, uint32_t rows, bool first) {
    if (size_t row = thread_index(); row < rows) net.totals[row] = (first ? 0 : net.totals[row]) + net.counts[row];
}

__global__ void write_pairs(const __grid_constant__ gpc_tile_pair tile_pair, Net net, const uint64_t *ids,
                            const double *keys, uint32_t count) {
    size_t i = thread_index();
    if (i >= count) return;
    uint64_t id = ids[i], obs_row = id >> net.ref_bits;
    net.pairs[i] =
        gpc_pair_of(&tile_pair, (uint32_t)obs_row, net.window.ref_begin + (id - (obs_row << net.ref_bits)), keys[i]);
}

} // namespace

Net::Net(gpc_arena &arena, const gpc_problem &problem, uint32_t obs_rows, uint32_t capacity) {
    uint32_t counted = problem.goal == GPC_COUNTS ? obs_rows : 0;
    pairs = GPC_TAKE(&arena, gpc_pair, capacity);
    totals = GPC_TAKE(&arena, uint64_t, counted);
    counts = GPC_TAKE(&arena, uint32_t, counted);
    caught = GPC_TAKE(&arena, unsigned long long, 1);
    for (int side = 0; side < 2; side++) {
        ids[side] = GPC_TAKE(&arena, uint64_t, capacity);
        keys[side] = GPC_TAKE(&arena, double, capacity);
    }
    temporary_bytes = sort_temporary_bytes(capacity);
    temporary = gpc_arena_take(&arena, temporary_bytes);
}

Net Net::of(const gpc_tile_pair &tile_pair) {
    gpc_arena arena = gpc_arena_at(tile_pair.lists);
    Net net(arena, tile_pair.problem, tile_pair.obs.rows, tile_pair.window.capacity);
    net.window = tile_pair.window;
    net.ref_bits = (uint32_t)std::bit_width(net.window.ref_end - net.window.ref_begin - 1);
    return net;
}

void open_net(Queue &queue, const gpc_tile_pair &tile_pair) {
    Net net = Net::of(tile_pair);
    if (tile_pair.problem.goal == GPC_COUNTS)
        queue.check(cudaMemsetAsync(net.counts, 0, tile_pair.obs.rows * sizeof *net.counts, queue.stream));
    else
        queue.check(cudaMemsetAsync(net.caught, 0, sizeof *net.caught, queue.stream));
}

void haul_net(Queue &queue, const gpc_tile_pair &tile_pair) {
    Net net = Net::of(tile_pair);
    if (tile_pair.problem.goal == GPC_COUNTS) {
        add_counts<<<blocks_for(tile_pair.obs.rows, BLOCK), BLOCK, 0, queue.stream>>>(net, tile_pair.obs.rows,
                                                                                      tile_pair.use.first);
        return;
    }
    uint64_t count = 0;
    queue.fetch(&count, net.caught, sizeof count);
    queue.pairs_found += count;
    if (count == 0 || count > net.window.capacity) return;
    cub::DoubleBuffer<uint64_t> ids(net.ids[0], net.ids[1]);
    cub::DoubleBuffer<double> keys(net.keys[0], net.keys[1]);
    int bits = (int)(net.ref_bits + std::bit_width(tile_pair.obs.rows - 1));
    if (count > 1)
        queue.check(cub::DeviceRadixSort::SortPairs(net.temporary, net.temporary_bytes, ids, keys, (uint32_t)count, 0,
                                                    bits, queue.stream));
    write_pairs<<<blocks_for(count, BLOCK), BLOCK, 0, queue.stream>>>(tile_pair, net, ids.Current(), keys.Current(),
                                                                      (uint32_t)count);
}

} // namespace gpc
