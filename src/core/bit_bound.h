/* The test of a pair of bit rows against a threshold, for both devices. docs/screen.md derives it.
 *
 * It is exact, and needs no division: a pair's score is a whole number, made from the bits that the two rows have in
 * common and the bits of the REF row. */
#pragma once

#include "core/problem.h"

/* One OBS row's test. A key is at most the threshold if the score reaches `with_ties`, and less than the threshold if
 * it reaches `without_ties`. */
typedef struct __attribute__((aligned(16))) gpc_bit_test {
    uint32_t for_both, for_ref; /* The score's factors. The first is never 0. */
    int32_t with_ties, without_ties;
} gpc_bit_test;

/* A pair's score. The products may wrap round, but their difference fits. */
GPC_INLINE int32_t gpc_bit_score(gpc_bit_test test, uint32_t both, uint32_t ref_bits) {
    return (int32_t)(test.for_both * both - test.for_ref * ref_bits);
}

/* The bits in common, from a score. */
GPC_INLINE uint32_t gpc_bits_in_both(gpc_bit_test test, int32_t score, uint32_t ref_bits) {
    return ((uint32_t)score + test.for_ref * ref_bits) / test.for_both;
}

/* Word number `index` of a row of bytes, which is filled up with zeros. */
GPC_INLINE uint32_t gpc_word_of_bits(const gpc_points *rows, uint32_t row, uint32_t index) {
    const uint8_t *bytes = (const uint8_t *)rows->values + (size_t)row * rows->columns;
    uint32_t word = 0;
    GPC_UNROLL
    for (uint32_t i = 0; i < 4; i++)
        word |= 4 * index + i < rows->columns ? (uint32_t)bytes[4 * index + i] << 8 * i : 0;
    return word;
}

typedef struct gpc_ratio {
    uint32_t over, under;
} gpc_ratio;

/* Moves a fraction towards another by adding that one's terms to its own, as often as it stays on its side of `key`. */
GPC_INLINE gpc_ratio gpc_ratio_towards(gpc_ratio from, gpc_ratio to, double key, uint32_t most_under) {
    bool is_within = (double)from.over / from.under <= key;
    for (uint32_t times = 1, grows = 1; times; times = grows ? 2 * times : times / 2) {
        gpc_ratio next = {from.over + times * to.over, from.under + times * to.under};
        if (next.under <= most_under && ((double)next.over / next.under <= key) == is_within)
            from = next;
        else
            grows = 0;
    }
    return from;
}

/* The largest share that rows of so many bits can have as their key, and that is at most `key`. It lies between two
 * neighbours of the Stern-Brocot tree, which close in on it. */
GPC_INLINE gpc_ratio gpc_share_within(double key, uint32_t bits) {
    gpc_ratio low = {0, 1}, high = {1, 1};
    if (key >= 1) return high;
    while (low.under + high.under <= bits) {
        low = gpc_ratio_towards(low, high, key, bits);
        high = gpc_ratio_towards(high, low, key, bits);
    }
    return low;
}

/* The test of an OBS row that has `own` bits set, for a threshold of 0 or more. */
GPC_INLINE gpc_bit_test gpc_bit_test_for(const gpc_problem *problem, uint32_t own, double key) {
    uint32_t bits = 8 * problem->columns;
    if (gpc_metric_key_kind(problem->metric.id) == GPC_KEY_DIFFERING_BITS) {
        int32_t most = (int32_t)gpc_lesser(key, bits), limit = (int32_t)own - most;
        gpc_bit_test test = {2, 1, limit, limit + (most == key)};
        return test;
    }
    if (own == 0) { /* Its key is 0 with an empty row, and 1 with any other. */
        gpc_bit_test test = {1, 1, key >= 1 ? -(int32_t)bits : 0, key > 1 ? -(int32_t)bits : key == 0};
        return test;
    }
    gpc_ratio share = gpc_share_within(key, bits);
    uint32_t rest = share.under - share.over;
    int32_t limit = (int32_t)(rest * own);
    gpc_bit_test test = {share.under + rest, rest, limit, limit + ((double)share.over / share.under == key)};
    return test;
}
