/* Sorts a tile's rows by the tree node that they fall in: a descent, then a parallel, stable radix sort. */
#include "cpu/kernels.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, MIN_PART = 1 << 14, DESCENT_GRAIN = 4096 };

typedef struct sorting {
    const gpc_cpu *cpu;
    gpc_descent descent;
    gpc_leaf_sort_space space;
    size_t grain;
    uint32_t shift, mask;
} sorting;

gpc_leaf_sort_space gpc_leaf_sort_layout(gpc_arena *arena, uint32_t rows, unsigned threads) {
    gpc_leaf_sort_space space;
    space.items = GPC_TAKE(arena, gpc_leaf_and_row, rows);
    space.spare = GPC_TAKE(arena, gpc_leaf_and_row, rows);
    space.counts = GPC_TAKE(arena, uint32_t, gpc_min(threads, gpc_ceil_div(rows, MIN_PART)) * DIGITS);
    return space;
}

static void descend_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting *s = context;
    s->cpu->kernels->descend(&s->descent, (uint32_t)begin, (uint32_t)end);
}

static void count_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting s = *(const sorting *)context;
    uint32_t *counts = memset(s.space.counts + begin / s.grain * DIGITS, 0, DIGITS * sizeof *counts);
    for (size_t i = begin; i < end; i++) counts[gpc_leaf_of(s.space.items[i]) >> s.shift & s.mask]++;
}

static void scatter_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting s = *(const sorting *)context;
    uint32_t *offsets = s.space.counts + begin / s.grain * DIGITS;
    for (size_t i = begin; i < end; i++)
        s.space.spare[offsets[gpc_leaf_of(s.space.items[i]) >> s.shift & s.mask]++] = s.space.items[i];
}

static void counts_to_offsets(const sorting *s, size_t parts) {
    uint32_t index = 0;
    for (size_t digit = 0; digit <= s->mask; digit++) {
        for (size_t part = 0; part < parts; part++) {
            uint32_t *counter = &s->space.counts[part * DIGITS + digit], count = *counter;
            *counter = index;
            index += count;
        }
    }
}

const gpc_leaf_and_row *gpc_sort_by_leaf(const gpc_cpu *cpu, gpc_descent descent, gpc_leaf_sort_space space) {
    gpc_threads threads = cpu->host.threads;
    size_t rows = descent.points.rows;
    sorting s = {
        .cpu = cpu, .descent = descent, .space = space, .grain = gpc_max(MIN_PART, gpc_ceil_div(rows, threads.count))};
    s.descent.items = space.items;
    gpc_parallel(threads, rows, DESCENT_GRAIN, descend_span, &s);
    for (uint64_t passes = gpc_ceil_div(descent.depth, DIGIT_BITS); passes; passes--) {
        uint32_t bits = (uint32_t)gpc_ceil_div(descent.depth - s.shift, passes);
        s.mask = (1U << bits) - 1;
        gpc_parallel(threads, rows, s.grain, count_span, &s);
        counts_to_offsets(&s, gpc_ceil_div(rows, s.grain));
        gpc_parallel(threads, rows, s.grain, scatter_span, &s);
        s.space = (gpc_leaf_sort_space){s.space.spare, s.space.items, s.space.counts};
        s.shift += bits;
    }
    return s.space.items;
}
