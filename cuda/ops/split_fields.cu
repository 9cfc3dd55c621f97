// Computes: an array for each field of a result's items.
// Layout:   a thread an item.
// Bound:    memory bandwidth.
#include "common/launch.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

template <int WORDS> struct alignas(WORDS == 2 ? 16 : 8) Item { uint64_t words[WORDS]; };

template <int WORDS> __global__ void split_fields_kernel(gpc_field_split split) {
    size_t i = thread_index();
    if (i >= split.count) return;
    Item<WORDS> item = ((const Item<WORDS> *)split.items)[i];
#pragma unroll
    for (int field = 0; field < WORDS; field++)
        if (split.fields[field]) split.fields[field][i] = item.words[field];
}

} // namespace

void split_fields(Stream &stream, const gpc_field_split &split) {
    auto kernel = split.words == 1   ? split_fields_kernel<1>
                  : split.words == 2 ? split_fields_kernel<2>
                                     : split_fields_kernel<3>;
    kernel<<<blocks_for(split.count, BLOCK), BLOCK, 0, stream.handle>>>(split);
}

} // namespace gpc
