// A radix sort of keys with values.
#pragma once

#include "common/launch.cuh"

namespace gpc {

// Two arrays of one size. A sort starts from `current`, and leaves its result in whichever it then calls that.
template <class T> struct DoubleBuffer { T *current, *spare; };

// A stable sort by the lowest `bits` of the keys. `temporary` has sort_temporary_bytes. sort.cu lists the types.
template <class Key, class Value>
void radix_sort(Stream &stream, DoubleBuffer<Key> &keys, DoubleBuffer<Value> &values, uint32_t count, int bits,
                void *temporary, size_t temporary_bytes);

} // namespace gpc
