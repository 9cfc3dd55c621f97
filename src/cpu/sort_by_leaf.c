/* Sorts a tile's rows by the tree node that they fall in: a descent, then a parallel, stable radix sort. */
#include "cpu/kernels.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, MIN_PART = 1 << 14, DESCENT_GRAIN = 4096 };

typedef struct sorting {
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

const gpc_leaf_and_row *gpc_sort_items(const gpc_cpu *cpu, gpc_leaf_sort_space space, size_t rows, uint32_t all_bits) {
    gpc_threads threads = cpu->host.threads;
    sorting s = {.space = space, .grain = gpc_max(MIN_PART, gpc_ceil_div(rows, threads.count))};
    for (uint64_t passes = gpc_ceil_div(all_bits, DIGIT_BITS); passes; passes--) {
        uint32_t bits = (uint32_t)gpc_ceil_div(all_bits - s.shift, passes);
        s.mask = (1U << bits) - 1;
        gpc_parallel(threads, rows, s.grain, count_span, &s);
        counts_to_offsets(&s, gpc_ceil_div(rows, s.grain));
        gpc_parallel(threads, rows, s.grain, scatter_span, &s);
        s.space = (gpc_leaf_sort_space){s.space.spare, s.space.items, s.space.counts};
        s.shift += bits;
    }
    return s.space.items;
}

typedef struct descending {
    const gpc_cpu *cpu;
    gpc_descent descent;
} descending;

/* A plane counts only where the row's group lies on both sides of it. */
static gpc_leaf_and_row descend_by_group(const gpc_descent *d, uint32_t row) {
    uint32_t node = 1, group = d->groups[row];
    while (!(node >> d->depth)) {
        gpc_plane plane = d->planes[node];
        node *= 2;
        node += group > d->group_ranges[node].high ||
                (group >= d->group_ranges[node + 1].low && gpc_point_value(&d->points, row, plane.axis) > plane.value);
    }
    return (gpc_leaf_and_row)(node - (1U << d->depth)) << 32 | row;
}

static void descend_span(void *context, size_t begin, size_t end, unsigned thread) {
    const descending *d = context;
    if (!d->descent.groups) d->cpu->kernels->tree->descend(&d->descent, (uint32_t)begin, (uint32_t)end);
    for (size_t row = begin; d->descent.groups && row < end; row++)
        d->descent.items[row] = descend_by_group(&d->descent, (uint32_t)row);
}

const gpc_leaf_and_row *gpc_sort_by_leaf(const gpc_cpu *cpu, gpc_descent descent, gpc_leaf_sort_space space) {
    descent.items = space.items;
    gpc_parallel(cpu->host.threads, descent.points.rows, DESCENT_GRAIN, descend_span, &(descending){cpu, descent});
    return gpc_sort_items(cpu, space, descent.points.rows, descent.depth);
}
