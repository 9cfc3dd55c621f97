// Computes: an array for each field of a result's cells.
// Layout:   a thread a cell.
// Bound:    memory bandwidth.
#include "common/launch.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

template <int WORDS> struct alignas(WORDS == 2 ? 16 : 8) Cell { uint64_t words[WORDS]; };

template <int WORDS> __global__ void unzip_cells(gpc_field_split asked) {
    size_t i = thread_index();
    if (i >= asked.count) return;
    Cell<WORDS> cell = ((const Cell<WORDS> *)asked.cells)[i];
#pragma unroll
    for (int field = 0; field < WORDS; field++)
        if (asked.fields[field]) asked.fields[field][i] = cell.words[field];
}

} // namespace

void split_fields(Queue &queue, const gpc_field_split &asked) {
    auto kernel = asked.words == 1 ? unzip_cells<1> : asked.words == 2 ? unzip_cells<2> : unzip_cells<3>;
    kernel<<<blocks_for(asked.count, BLOCK), BLOCK, 0, queue.stream>>>(asked);
}

} // namespace gpc
