// Computes: the ops of core/tile_op.h, and the sorts between them.
// Layout:   a thread an item.
// Bound:    memory bandwidth. Each row passes the bus at least once too, which takes far longer.
#include "common/sort.cuh"

#include <array>

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;

#define POINT_KERNEL(id, name)                                                                                         \
    template <int COLUMNS>                                                                                             \
    __global__ void op_##name##_kernel(const __grid_constant__ gpc_op_##name op, uint32_t items) {                     \
        if (size_t item = thread_index(); item < items) gpc_do_##name(&op, (uint32_t)item, COLUMNS);                   \
    }                                                                                                                  \
    auto kernel_of_##name(uint32_t columns) {                                                                          \
        const std::array kernels = {op_##name##_kernel<1>, op_##name##_kernel<2>, op_##name##_kernel<3>,               \
                                    op_##name##_kernel<4>, op_##name##_kernel<5>, op_##name##_kernel<6>,               \
                                    op_##name##_kernel<7>, op_##name##_kernel<8>};                                     \
        static_assert(kernels.size() == GPC_NARROW_COLUMNS);                                                           \
        return kernels[columns - 1];                                                                                   \
    }
GPC_POINT_OPS(POINT_KERNEL)

#define PLAIN_KERNEL(id, name)                                                                                         \
    __global__ void op_##name##_kernel(const __grid_constant__ gpc_op_##name op, uint32_t items) {                     \
        if (size_t item = thread_index(); item < items) gpc_do_##name(&op, (uint32_t)item);                            \
    }
GPC_PLAIN_OPS(PLAIN_KERNEL)

template <typename Op> void launch(Stream &stream, void (*kernel)(Op, uint32_t), const Op &op, uint32_t items) {
    kernel<<<blocks_for(items, BLOCK), BLOCK, 0, stream.handle>>>(op, items);
}

template <typename T> void copy_unless_there(Stream &stream, T *to, const T *from, uint32_t count) {
    if (from != to) stream.check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice, stream.handle));
}

} // namespace

void tile_op(Stream &stream, const gpc_tile_op &op) {
    if (!op.items) return;
#define POINT_CASE(id, name)                                                                                           \
    case GPC_OP_##id:                                                                                                  \
        return launch(stream, kernel_of_##name(op.name.points.columns), op.name, op.items);
#define PLAIN_CASE(id, name)                                                                                           \
    case GPC_OP_##id: return launch(stream, op_##name##_kernel, op.name, op.items);
    switch (op.id) {
        GPC_POINT_OPS(POINT_CASE)
        GPC_PLAIN_OPS(PLAIN_CASE)
    }
}

void sort_keys(Stream &stream, const gpc_key_sort &sort) {
    if (!sort.count) return;
    DoubleBuffer<uint64_t> keys = {sort.from.keys, sort.to.keys};
    DoubleBuffer<uint32_t> places = {sort.from.places, sort.to.places};
    radix_sort(stream, keys, places, sort.count, (int)sort.bits, sort.work, sort_temporary_bytes(sort.count));
    copy_unless_there(stream, sort.to.keys, keys.current, sort.count);
    copy_unless_there(stream, sort.to.places, places.current, sort.count);
}

} // namespace gpc
