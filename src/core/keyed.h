/* The arrays of a sort, and searches in sorted keys. */
#pragma once

#include "base/arena.h"

/* The input of a sort, or its output: a key for each item, and the place that the item comes from. */
typedef struct gpc_keyed {
    uint64_t *keys;
    uint32_t *places;
} gpc_keyed;

/* The items from `first` up to, but not including, `end`. */
typedef struct __attribute__((aligned(8))) gpc_interval {
    uint32_t first, end;
} gpc_interval;

/* Takes the arrays for `count` items from the arena. */
static inline gpc_keyed gpc_keyed_layout(gpc_arena *arena, uint64_t count) {
    gpc_keyed keyed;
    keyed.keys = GPC_TAKE(arena, uint64_t, count);
    keyed.places = GPC_TAKE(arena, uint32_t, count);
    return keyed;
}

/* The first item from `low` to `high` whose key is at least `key`, or else `high`. */
GPC_INLINE uint32_t gpc_first_reaching(const uint64_t *keys, uint32_t low, uint32_t high, uint64_t key) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The items from `low` to `high` whose keys lie from `least` to `most`, both included. */
GPC_INLINE gpc_interval gpc_items_between(const uint64_t *keys, uint32_t low, uint32_t high, uint64_t least,
                                          uint64_t most) {
    uint32_t first = gpc_first_reaching(keys, low, high, least);
    gpc_interval found = {first, gpc_first_reaching(keys, first, high, most + 1)};
    return found;
}
