// Computes: for --match same, the rows sorted by group and then by place, and the buckets that REF's are cut into.
// Layout:   CUB's radix sort, which is stable, on rows that are sorted by their parts of space; a warp for each cut.
// Bound:    fetching a word for each row, and the sort's memory traffic.
// Why:      each group is then a stretch of the tree's leaves, so one tree and one launch serve any number of them.
#include "common/sort.cuh"
#include "tree/tree.cuh"

#include <bit>

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256;

// Replaces each sorted row's key by its group, and gathers the bits that any group has.
__global__ void tree_key_groups_kernel(uint32_t *keys, const uint32_t *rows, uint32_t count, const uint32_t *groups,
                                       uint32_t *used_bits) {
    uint32_t group = 0;
    if (size_t i = thread_index(); i < count) keys[i] = group = groups[rows[i]];
    uint32_t bits = or_warp(group);
    if (threadIdx.x % WARP == 0 && bits & ~__ldcg(used_bits)) atomicOr(used_bits, bits);
}

// Each cut may move half a bucket from its even place. It goes where the rows on its two sides are farthest apart in
// the order: between groups, or else across the highest plane. A bucket that spanned such a place would have a wide
// box.
__global__ void tree_cut_buckets_kernel(SortedRows sorted, uint32_t count, const uint32_t *parts, uint32_t buckets,
                                        uint32_t *starts) {
    constexpr uint32_t PLACE_BITS = 10, MAX_PLACE = (1 << PLACE_BITS) - 1;
    static_assert(BUCKET_ROWS < MAX_PLACE, "a place within the window fits");
    uint32_t cut = (uint32_t)(thread_index() / WARP);
    if (cut > buckets) return;
    auto half_way = [&](uint64_t halves) { return (uint32_t)(halves * count / (2 * (uint64_t)buckets)); };
    uint32_t start = half_way(2 * cut);
    if (cut > 0 && cut < buckets) {
        uint32_t first = half_way(2 * cut - 1), best = 0;
        for (uint32_t i = first + threadIdx.x % WARP; i < half_way(2 * cut + 1); i += WARP) {
            uint32_t height = sorted.keys[i] != sorted.keys[i - 1]
                                  ? 33
                                  : 32 - __clz((int)(parts[sorted.rows[i]] ^ parts[sorted.rows[i - 1]]));
            best = max(best, (height << PLACE_BITS | (MAX_PLACE - abs((int)(i - start)))) << PLACE_BITS | (i - first));
        }
        start = first + (max_warp((int)best) & MAX_PLACE);
    }
    starts[cut] = start;
}

} // namespace

SortedRows sort_by_group(Stream &stream, const SortSpace &space, SortedRows sorted, uint32_t count,
                         const uint32_t *groups) {
    int side = sorted.rows == space.rows[1];
    uint32_t used_bits = 0, *on_device = space.keys[!side];
    stream.check(cudaMemsetAsync(on_device, 0, sizeof used_bits, stream.handle));
    tree_key_groups_kernel<<<blocks_for(count, BLOCK), BLOCK, 0, stream.handle>>>(space.keys[side], sorted.rows, count,
                                                                                  groups, on_device);
    stream.fetch(&used_bits, on_device, sizeof used_bits);
    DoubleBuffer<uint32_t> keys = {space.keys[side], space.keys[!side]}, rows = {space.rows[side], space.rows[!side]};
    radix_sort(stream, keys, rows, count, (int)std::bit_width(used_bits | 1), space.temporary, space.temporary_bytes);
    return {keys.current, rows.current};
}

void cut_into_buckets(Stream &stream, const SortSpace &space, SortedRows sorted, uint32_t count,
                      const uint32_t *parts) {
    uint32_t buckets = 1U << levels_to_buckets(count);
    tree_cut_buckets_kernel<<<blocks_for((uint64_t)(buckets + 1) * WARP, BLOCK), BLOCK, 0, stream.handle>>>(
        sorted, count, parts, buckets, space.part_starts);
}

} // namespace gpc
