// A Bloom filter of each REF row's tags, which lets a scoring kernel rule out most rows that lack a tag in a few loads.
//
// It is stored transposed: one word has the same bit of the 16 REF rows that one thread scores in a run.
#pragma once

#include "common/topk.cuh"

namespace gpc {

struct TagBloom {
    // A tag sets two of a row's bits, and an OBS row tests up to four: a byte of its probes names each.
    static constexpr uint32_t BITS = 256, PROBES = 4, SPAN = 64, LANES = 4;

    uint16_t *words; // [index / SPAN][bit][lane % LANES]

    // Takes the filter of so many rows, a multiple of SPAN, from the arena. It is empty for a problem without tags.
    TagBloom(gpc_arena &arena, const gpc_problem &problem, size_t rows)
        : words(GPC_TAKE(&arena, uint16_t, problem.filter.has_tags ? rows / SPAN * BITS * LANES : 0)) {}

    // A bit for each score of the thread's run from `first_index`, whose REF row may have the tags that were probed
    // for.
    __device__ __forceinline__ uint32_t possible(uint32_t probes, uint32_t first_index) const {
        const uint16_t *own = words + (size_t)(first_index / SPAN) * BITS * LANES + threadIdx.x % LANES;
        uint32_t marks = UINT32_MAX;
#pragma unroll
        for (uint32_t i = 0; i < PROBES; i++) marks &= __ldg(own + (probes >> 8 * i & 0xFF) * LANES);
        return marks;
    }
};

// Fills the filter of a REF tile, in the shuffled order, up to `padded_rows`.
void build_tag_bloom(Stream &stream, const gpc_tile &ref, uint32_t padded_rows, TagBloom bloom);
// Gives each of some OBS rows its probes.
void make_tag_probes(Stream &stream, const gpc_attributes &obs, RowSubset rows, uint32_t *probes);

} // namespace gpc
