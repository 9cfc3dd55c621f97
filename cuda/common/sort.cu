// Computes: radix sorts and running sums, by CUB.
// Bound:    memory bandwidth.
// Why:      CUB's headers take seconds to compile, so only this file has those that work across the device.
#include "common/sort.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace gpc {

template <class Key, class Value>
void radix_sort(Stream &stream, DoubleBuffer<Key> &keys, DoubleBuffer<Value> &values, uint32_t count, int bits,
                void *temporary, size_t temporary_bytes) {
    if (count < 2 || !bits) return;
    cub::DoubleBuffer<Key> sorted_keys(keys.current, keys.spare);
    cub::DoubleBuffer<Value> sorted_values(values.current, values.spare);
    stream.check(cub::DeviceRadixSort::SortPairs(temporary, temporary_bytes, sorted_keys, sorted_values, count, 0, bits,
                                                 stream.handle));
    keys = {sorted_keys.Current(), sorted_keys.Alternate()};
    values = {sorted_values.Current(), sorted_values.Alternate()};
}

template void radix_sort(Stream &, DoubleBuffer<uint32_t> &, DoubleBuffer<uint32_t> &, uint32_t, int, void *, size_t);
template void radix_sort(Stream &, DoubleBuffer<uint64_t> &, DoubleBuffer<uint32_t> &, uint32_t, int, void *, size_t);
template void radix_sort(Stream &, DoubleBuffer<uint64_t> &, DoubleBuffer<double> &, uint32_t, int, void *, size_t);

void running_sum(Stream &stream, const gpc_running_sum &sum) {
    size_t bytes = sort_temporary_bytes(sum.count);
    if (sum.count > 1)
        stream.check(
            cub::DeviceScan::InclusiveSum(sum.work, bytes, sum.values, sum.values, (int)sum.count, stream.handle));
}

} // namespace gpc
