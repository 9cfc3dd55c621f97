// Computes: the emitted pairs in order of OBS row and then REF row; or for --count, each row's total.
// Layout:   CUB's radix sort on as many bits as the two rows' numbers have, then a thread a pair.
// Bound:    memory bandwidth.
// Why:      counting first and then filling in place would need no sort, but the whole search twice.
#include "common/pair_buffer.cuh"
#include "common/sort.cuh"

#include <bit>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

__global__ void pair_add_counts_kernel(PairBuffer buffer, uint32_t rows, bool first) {
    if (size_t row = thread_index(); row < rows)
        buffer.totals[row] = (first ? 0 : buffer.totals[row]) + buffer.counts[row];
}

__global__ void pair_write_kernel(const __grid_constant__ gpc_tile_pair tile_pair, PairBuffer buffer,
                                  const uint64_t *ids, const double *keys, uint32_t count) {
    size_t i = thread_index();
    if (i >= count) return;
    uint64_t id = ids[i], obs_row = id >> buffer.ref_bits;
    buffer.pairs[i] = gpc_pair_of(&tile_pair, (uint32_t)obs_row,
                                  buffer.window.ref_begin + (id - (obs_row << buffer.ref_bits)), keys[i]);
}

} // namespace

PairBuffer::PairBuffer(gpc_arena &arena, const gpc_problem &problem, uint32_t obs_rows, uint32_t capacity) {
    uint32_t counted = problem.goal == GPC_COUNTS ? obs_rows : 0;
    pairs = GPC_TAKE(&arena, gpc_pair, capacity);
    totals = GPC_TAKE(&arena, uint64_t, counted);
    counts = GPC_TAKE(&arena, uint32_t, counted);
    emitted = GPC_TAKE(&arena, unsigned long long, 1);
    for (int side = 0; side < 2; side++) {
        ids[side] = GPC_TAKE(&arena, uint64_t, capacity);
        keys[side] = GPC_TAKE(&arena, double, capacity);
    }
    temporary_bytes = sort_temporary_bytes(capacity);
    temporary = gpc_arena_take(&arena, temporary_bytes);
}

PairBuffer PairBuffer::of(const gpc_tile_pair &tile_pair) {
    gpc_arena arena = gpc_arena_at(tile_pair.lists);
    PairBuffer buffer(arena, tile_pair.problem, tile_pair.obs.rows, tile_pair.window.capacity);
    buffer.window = tile_pair.window;
    buffer.ref_bits = (uint32_t)std::bit_width(buffer.window.ref_end - buffer.window.ref_begin - 1);
    return buffer;
}

void reset_pair_buffer(Stream &stream, const gpc_tile_pair &tile_pair) {
    PairBuffer buffer = PairBuffer::of(tile_pair);
    if (tile_pair.problem.goal == GPC_COUNTS)
        stream.check(cudaMemsetAsync(buffer.counts, 0, tile_pair.obs.rows * sizeof *buffer.counts, stream.handle));
    else
        stream.check(cudaMemsetAsync(buffer.emitted, 0, sizeof *buffer.emitted, stream.handle));
}

void sort_pairs(Stream &stream, const gpc_tile_pair &tile_pair) {
    PairBuffer buffer = PairBuffer::of(tile_pair);
    if (tile_pair.problem.goal == GPC_COUNTS) {
        pair_add_counts_kernel<<<blocks_for(tile_pair.obs.rows, BLOCK), BLOCK, 0, stream.handle>>>(
            buffer, tile_pair.obs.rows, tile_pair.use.first);
        return;
    }
    uint64_t count = 0;
    stream.fetch(&count, buffer.emitted, sizeof count);
    stream.pairs_found += count;
    if (count == 0 || count > buffer.window.capacity) return;
    DoubleBuffer<uint64_t> ids = {buffer.ids[0], buffer.ids[1]};
    DoubleBuffer<double> keys = {buffer.keys[0], buffer.keys[1]};
    int bits = (int)(buffer.ref_bits + std::bit_width(tile_pair.obs.rows - 1));
    radix_sort(stream, ids, keys, (uint32_t)count, bits, buffer.temporary, buffer.temporary_bytes);
    pair_write_kernel<<<blocks_for(count, BLOCK), BLOCK, 0, stream.handle>>>(tile_pair, buffer, ids.current,
                                                                             keys.current, (uint32_t)count);
}

} // namespace gpc
