#include "cpu/pair_buffer.h"

#include <assert.h>
#include <stdatomic.h>

enum { PAIRS_GRAIN = 1 << 14, ROWS_GRAIN = 256, FEW_PAIRS = 64 };
_Static_assert(sizeof(gpc_caught) == sizeof(gpc_pair), "once they are placed, their memory serves the sort");

typedef struct haul {
    const gpc_tile_pair *tile_pair;
    gpc_pair *pairs;
    _Atomic uint64_t *counts; /* of each OBS row; then where its pairs begin */
    _Atomic uint64_t *total;
    gpc_caught *caught;
} haul;

static haul layout(gpc_arena *arena, uint32_t obs_rows, uint32_t capacity) {
    haul h = {.pairs = GPC_TAKE(arena, gpc_pair, capacity)};
    h.counts = GPC_TAKE(arena, _Atomic uint64_t, obs_rows + (size_t)1);
    h.total = GPC_TAKE(arena, _Atomic uint64_t, 1);
    h.caught = GPC_TAKE(arena, gpc_caught, capacity);
    return h;
}

static haul haul_of(const gpc_tile_pair *tile_pair) {
    assert(tile_pair->lists);
    gpc_arena arena = gpc_arena_at(tile_pair->lists);
    haul h = layout(&arena, tile_pair->obs.rows, tile_pair->window.capacity);
    h.tile_pair = tile_pair;
    return h;
}

size_t gpc_cpu_haul_bytes(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity) {
    gpc_arena arena = gpc_arena_at(NULL);
    layout(&arena, obs_rows, capacity);
    return arena.used;
}

void gpc_haul_begin(const gpc_tile_pair *tile_pair) {
    haul h = haul_of(tile_pair);
    *h.total = 0;
    if (tile_pair->use.first) memset((void *)h.counts, 0, (tile_pair->obs.rows + (size_t)1) * sizeof *h.counts);
}

void gpc_net_empty(gpc_net *net) {
    haul h = haul_of(net->tile_pair);
    for (uint32_t begin = 0, end = 0; begin < net->waiting;) {
        while (end < net->waiting && net->caught[end].obs == net->caught[begin].obs) end++;
        uint64_t rank = atomic_fetch_add_explicit(&h.counts[net->caught[begin].obs], end - begin, memory_order_relaxed);
        while (begin < end) net->caught[begin++].rank = (uint32_t)rank++;
    }
    uint64_t place = atomic_fetch_add(h.total, net->waiting);
    if (place + net->waiting <= net->tile_pair->window.capacity)
        memcpy(h.caught + place, net->caught, net->waiting * sizeof *h.caught);
    net->waiting = 0;
}

static void place_span(void *context, size_t begin, size_t end, unsigned thread) {
    const haul *h = context;
    const gpc_tile_pair *tile_pair = h->tile_pair;
    for (const gpc_caught *c = h->caught + begin; c < h->caught + end; c++)
        h->pairs[h->counts[c->obs] + c->rank] =
            gpc_pair_of(tile_pair, c->obs, tile_pair->ref.first_row + c->ref, c->key);
}

/* A radix sort, a byte at a time. An even number of passes leaves the pairs where they were. */
static void sort_many(gpc_pair *pairs, gpc_pair *spare, size_t count, gpc_pair_window window) {
    uint32_t bits = window.ref_end - window.ref_begin > 1U << 16 ? 32 : 16;
    for (uint32_t shift = 0; shift < bits; shift += 8) {
        const gpc_pair *from = shift % 16 ? spare : pairs;
        gpc_pair *to = shift % 16 ? pairs : spare;
        uint32_t places[257] = {0};
        for (size_t i = 0; i < count; i++) places[(((uint64_t)from[i].ref - window.ref_begin) >> shift & 0xFF) + 1]++;
        for (size_t digit = 1; digit < 256; digit++) places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[((uint64_t)from[i].ref - window.ref_begin) >> shift & 0xFF]++] = from[i];
    }
}

static void sort_row(const haul *h, uint64_t first, size_t count) {
    gpc_pair *pairs = h->pairs + first;
    for (size_t i = 1; i < count; i++) {
        gpc_pair moved = pairs[i];
        if (pairs[i - 1].ref < moved.ref) continue;
        if (count > FEW_PAIRS) {
            sort_many(pairs, (gpc_pair *)h->caught + first, count, h->tile_pair->window);
            return;
        }
        size_t hole = i;
        for (; hole && pairs[hole - 1].ref > moved.ref; hole--) pairs[hole] = pairs[hole - 1];
        pairs[hole] = moved;
    }
}

static void sort_span(void *context, size_t begin, size_t end, unsigned thread) {
    const haul *h = context;
    for (size_t row = begin; row < end; row++) sort_row(h, h->counts[row], h->counts[row + 1] - h->counts[row]);
}

uint64_t gpc_haul_end(const gpc_tile_pair *tile_pair, gpc_threads threads) {
    haul h = haul_of(tile_pair);
    uint64_t total = *h.total, *starts = (uint64_t *)h.counts;
    if (!total || total > tile_pair->window.capacity) return total;
    for (uint64_t row = 0, start = 0, count; row <= tile_pair->obs.rows; row++, start += count) {
        count = starts[row];
        starts[row] = start;
    }
    gpc_parallel(threads, total, PAIRS_GRAIN, place_span, &h);
    gpc_parallel(threads, tile_pair->obs.rows,
                 gpc_clamp(PAIRS_GRAIN * (uint64_t)tile_pair->obs.rows / total, 1, ROWS_GRAIN), sort_span, &h);
    return total;
}
