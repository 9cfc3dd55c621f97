/* Each pass sorts by one digit, from the lowest. The keys are cut into a part for each thread; a part counts its
 * digits, and then moves its keys to the places that the counts give it. */
#include "cpu/sort_keys.h"

#include <string.h>

enum { MAX_DIGIT_BITS = 11, MIN_PART_KEYS = 1 << 14 };

typedef struct pass {
    gpc_keyed from, to;
    size_t part_keys;
    uint32_t shift, digits;
    uint32_t *counts; /* For each part, of each digit. */
} pass;

static size_t parts_of(uint32_t count, unsigned threads) { return gpc_clamp(count / MIN_PART_KEYS, 1, threads); }

size_t gpc_cpu_sort_work_bytes(uint32_t count, unsigned threads) {
    return (parts_of(count, threads) << MAX_DIGIT_BITS) * sizeof(uint32_t);
}

static uint32_t *counts_of(const pass *p, size_t part) { return p->counts + (part << MAX_DIGIT_BITS); }

static void count_digits(void *context, size_t begin, size_t end, unsigned thread) {
    const pass p = *(const pass *)context;
    uint32_t *counts = memset(counts_of(&p, begin / p.part_keys), 0, p.digits * sizeof *counts);
    for (size_t i = begin; i < end; i++) counts[p.from.keys[i] >> p.shift & (p.digits - 1)]++;
}

static void move_keys(void *context, size_t begin, size_t end, unsigned thread) {
    const pass p = *(const pass *)context;
    uint32_t *next = counts_of(&p, begin / p.part_keys);
    for (size_t i = begin; i < end; i++) {
        uint64_t key = p.from.keys[i];
        uint32_t to = next[key >> p.shift & (p.digits - 1)]++;
        p.to.keys[to] = key;
        p.to.places[to] = p.from.places[i];
    }
}

static void turn_counts_into_places(const pass *p, size_t parts) {
    for (uint32_t digit = 0, place = 0; digit < p->digits; digit++)
        for (size_t part = 0; part < parts; part++) {
            uint32_t count = counts_of(p, part)[digit];
            counts_of(p, part)[digit] = place;
            place += count;
        }
}

/* An odd number of passes leaves the result in `to`. */
void gpc_cpu_sort_keys(gpc_threads threads, const gpc_key_sort *sort) {
    if (!sort->count) return;
    uint32_t passes = (uint32_t)gpc_ceil_div(sort->bits, MAX_DIGIT_BITS) | 1;
    uint32_t digit_bits = (uint32_t)gpc_ceil_div(sort->bits, passes);
    pass p = {.from = sort->from,
              .to = sort->to,
              .part_keys = gpc_ceil_div(sort->count, parts_of(sort->count, threads.count)),
              .digits = 1U << digit_bits,
              .counts = sort->work};
    for (; passes--; p.shift += digit_bits) {
        gpc_parallel(threads, sort->count, p.part_keys, count_digits, &p);
        turn_counts_into_places(&p, gpc_ceil_div(sort->count, p.part_keys));
        gpc_parallel(threads, sort->count, p.part_keys, move_keys, &p);
        gpc_keyed sorted = p.to;
        p.to = p.from;
        p.from = sorted;
    }
}
