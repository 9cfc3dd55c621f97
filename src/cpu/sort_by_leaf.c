/* Sorts a tile's rows by the tree node that they fall in: a descent, then a parallel, stable radix sort. */
#include "cpu/kernels.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, MIN_PART = 1 << 14, DESCENT_GRAIN = 4096 };

typedef struct sorting {
    const gpc_cpu *cpu;
    gpc_descent descent;
    gpc_grouping room;
    size_t grain;
    uint32_t shift, mask;
} sorting;

gpc_grouping gpc_grouping_layout(gpc_arena *arena, uint32_t rows, unsigned threads) {
    gpc_grouping grouping;
    grouping.tickets = GPC_TAKE(arena, gpc_ticket, rows);
    grouping.spare = GPC_TAKE(arena, gpc_ticket, rows);
    grouping.counts = GPC_TAKE(arena, uint32_t, gpc_min(threads, gpc_ceil_div(rows, MIN_PART)) * DIGITS);
    return grouping;
}

static void descend_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting *s = context;
    s->cpu->kernels->descend(&s->descent, (uint32_t)begin, (uint32_t)end);
}

static void count_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting s = *(const sorting *)context;
    uint32_t *counts = memset(s.room.counts + begin / s.grain * DIGITS, 0, DIGITS * sizeof *counts);
    for (size_t i = begin; i < end; i++) counts[gpc_ticket_node(s.room.tickets[i]) >> s.shift & s.mask]++;
}

static void scatter_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting s = *(const sorting *)context;
    uint32_t *places = s.room.counts + begin / s.grain * DIGITS;
    for (size_t i = begin; i < end; i++)
        s.room.spare[places[gpc_ticket_node(s.room.tickets[i]) >> s.shift & s.mask]++] = s.room.tickets[i];
}

static void counts_to_places(const sorting *s, size_t parts) {
    uint32_t place = 0;
    for (size_t digit = 0; digit <= s->mask; digit++) {
        for (size_t part = 0; part < parts; part++) {
            uint32_t *cell = &s->room.counts[part * DIGITS + digit], count = *cell;
            *cell = place;
            place += count;
        }
    }
}

const gpc_ticket *gpc_group_by_node(const gpc_cpu *cpu, gpc_descent descent, gpc_grouping grouping) {
    gpc_threads threads = cpu->host.threads;
    size_t rows = descent.points.rows;
    sorting s = {cpu, descent, grouping, .grain = gpc_max(MIN_PART, gpc_ceil_div(rows, threads.count))};
    s.descent.tickets = grouping.tickets;
    gpc_parallel(threads, rows, DESCENT_GRAIN, descend_span, &s);
    for (uint64_t passes = gpc_ceil_div(descent.depth, DIGIT_BITS); passes; passes--) {
        uint32_t bits = (uint32_t)gpc_ceil_div(descent.depth - s.shift, passes);
        s.mask = (1U << bits) - 1;
        gpc_parallel(threads, rows, s.grain, count_span, &s);
        counts_to_places(&s, gpc_ceil_div(rows, s.grain));
        gpc_parallel(threads, rows, s.grain, scatter_span, &s);
        s.room = (gpc_grouping){s.room.spare, s.room.tickets, s.room.counts};
        s.shift += bits;
    }
    return s.room.tickets;
}
