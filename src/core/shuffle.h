/* The order in which a GPU's scan and screen go through a REF tile, so that a sorted file acts like a random one.
 *
 * The order is cut into strata, each twice as long as all before it. Under --match same, each stratum is sorted by
 * group. A group is then one interval of each, and still comes as a series of growing random samples. */
#pragma once

#include "base/portable.h"

enum { GPC_FIRST_STRATUM_ROWS = 256, GPC_STRATUM_BITS = 4 };

/* The step from one row of the order to the next. One near the golden ratio spreads every run of places evenly. */
static inline uint32_t gpc_shuffle_step(uint32_t rows) {
    for (uint32_t step = (uint32_t)(rows * 0.6180339887498949);; step++) {
        uint32_t divisor = rows;
        for (uint32_t rest = step, next; rest; divisor = rest, rest = next) next = divisor % rest;
        if (divisor == 1) return step;
    }
}

/* The row at a place of the order. */
GPC_INLINE uint32_t gpc_shuffled_row(uint32_t place, uint32_t step, uint32_t rows) {
    return (uint32_t)((uint64_t)place * step % rows);
}

/* The step that undoes that one: with it, gpc_shuffled_row gives the place of a row. This is Euclid's algorithm. */
static inline uint32_t gpc_unshuffle_step(uint32_t rows) {
    int64_t rest = rows, next_rest = gpc_shuffle_step(rows), factor = 0, next_factor = 1;
    while (next_rest) {
        int64_t times = rest / next_rest, new_rest = rest % next_rest, new_factor = factor - times * next_factor;
        rest = next_rest;
        next_rest = new_rest;
        factor = next_factor;
        next_factor = new_factor;
    }
    return (uint32_t)(factor < 0 ? factor + rows : factor);
}

typedef struct gpc_stratum {
    uint32_t number;
    uint64_t end;
} gpc_stratum;

/* The stratum that holds a place. */
GPC_INLINE gpc_stratum gpc_stratum_at(uint32_t place) {
    gpc_stratum stratum = {0, GPC_FIRST_STRATUM_ROWS};
    for (; stratum.end <= place; stratum.end *= 3) stratum.number++;
    return stratum;
}
