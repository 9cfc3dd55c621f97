// Computes: the Bloom filters of screen/tag_bloom.cuh, and the probes into them.
// Layout:   a block gathers a span's bits in shared memory, with a thread for each row.
// Bound:    fetching the tags of scattered rows.
#include "screen/tag_bloom.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256;
// Every REF row has this bit, so it serves as the probe of an OBS row without tags.
constexpr uint32_t COMMON_BIT = 0;

// A tag's two bits, a byte each.
__device__ uint32_t bits_of(uint32_t tag) { return gpc_scramble(tag + 1) >> 16; }

__global__ void screen_tag_bloom_kernel(gpc_attributes ref, Shuffle shuffle, TagBloom bloom) {
    constexpr uint32_t WORDS = TagBloom::BITS * TagBloom::SPAN / 32;
    __shared__ uint32_t words[WORDS];
    for (uint32_t i = threadIdx.x; i < WORDS; i += blockDim.x) words[i] = 0;
    __syncthreads();
    // The tensor cores give each lane two neighbouring rows of every eight.
    uint32_t place = threadIdx.x % 8 / 2 * 16 + threadIdx.x / 8 * 2 + threadIdx.x % 2;
    auto set = [&](uint32_t bit) { atomicOr(&words[(bit * TagBloom::SPAN + place) / 32], 1U << place % 32); };
    if (size_t index = thread_index(); index < shuffle.rows) {
        uint32_t row = shuffle.row_at((uint32_t)index);
        set(COMMON_BIT);
        for (const uint32_t *tag = gpc_tags_from(&ref, row); tag < gpc_tags_from(&ref, row + 1); tag++) {
            set(bits_of(*tag) & 0xFF);
            set(bits_of(*tag) >> 8);
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < WORDS; i += blockDim.x)
        ((uint32_t *)bloom.words)[(size_t)blockIdx.x * WORDS + i] = words[i];
}

// The probes are the bits of the first tag and the last.
__global__ void screen_tag_probes_kernel(gpc_attributes obs, RowSubset rows, uint32_t *probes) {
    size_t position = thread_index();
    if (position >= rows.count) return;
    uint32_t row = rows.row_at((uint32_t)position);
    const uint32_t *first = gpc_tags_from(&obs, row), *end = gpc_tags_from(&obs, row + 1);
    probes[position] = first < end ? bits_of(*first) << 16 | bits_of(end[-1]) : COMMON_BIT * 0x01010101;
}

} // namespace

void build_tag_bloom(Stream &stream, const gpc_tile &ref, uint32_t padded_rows, TagBloom bloom) {
    screen_tag_bloom_kernel<<<padded_rows / TagBloom::SPAN, TagBloom::SPAN, 0, stream.handle>>>(
        ref.attributes, Shuffle::of(ref), bloom);
}

void make_tag_probes(Stream &stream, const gpc_attributes &obs, RowSubset rows, uint32_t *probes) {
    screen_tag_probes_kernel<<<blocks_for(rows.count, BLOCK), BLOCK, 0, stream.handle>>>(obs, rows, probes);
}

} // namespace gpc
