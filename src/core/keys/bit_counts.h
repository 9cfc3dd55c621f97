/* The key kinds DIFFERING_BITS and DIFFERING_SHARE, for rows of packed bits. Both come from exact counts, so the order
 * in which those are taken does not matter. */
#pragma once

#include "base/portable.h"

/* The most bytes in a row. The test of core/bit_bound.h then fits 32 bits. */
enum { GPC_MAX_BIT_BYTES = 4096 };

/* The bits that are set in either of two rows, and in both. */
typedef struct gpc_bit_counts {
    uint32_t either, both;
} gpc_bit_counts;

/* The number of bits that are set in a word. */
GPC_INLINE uint32_t gpc_count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __popc(word);
#else
    return (uint32_t)__builtin_popcount(word);
#endif
}

/* Takes one word of two rows into their counts. */
GPC_INLINE void gpc_bit_counts_add(gpc_bit_counts *counts, uint32_t a, uint32_t b) {
    counts->either += gpc_count_bits(a | b);
    counts->both += gpc_count_bits(a & b);
}

/* The counts of two rows that have `a` and `b` bits set, and `both` of them in common. */
GPC_INLINE gpc_bit_counts gpc_bit_counts_of(uint32_t a, uint32_t b, uint32_t both) {
    gpc_bit_counts counts = {a + b - both, both};
    return counts;
}

/* The key: the bits that differ, or `as_share` their share of those that either row has. */
GPC_INLINE double gpc_bit_key(bool as_share, gpc_bit_counts counts) {
    double differing = counts.either - counts.both;
    return as_share && counts.either ? differing / counts.either : differing;
}
