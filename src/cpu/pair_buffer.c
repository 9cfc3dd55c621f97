#include "cpu/pair_buffer.h"

#include <assert.h>
#include <stdatomic.h>

enum { PAIRS_GRAIN = 1 << 14, ROWS_GRAIN = 256, FEW_PAIRS = 64 };
_Static_assert(sizeof(gpc_emitted_pair) == sizeof(gpc_pair), "once they are placed, their memory serves the sort");

typedef struct pair_buffer {
    const gpc_tile_pair *tile_pair;
    gpc_pair *pairs;
    _Atomic uint64_t *counts; /* of each OBS row; then where its pairs begin */
    _Atomic uint64_t *total;
    gpc_emitted_pair *emitted;
} pair_buffer;

static pair_buffer layout(gpc_arena *arena, uint32_t obs_rows, uint32_t capacity) {
    pair_buffer buffer = {.pairs = GPC_TAKE(arena, gpc_pair, capacity)};
    buffer.counts = GPC_TAKE(arena, _Atomic uint64_t, obs_rows + (size_t)1);
    buffer.total = GPC_TAKE(arena, _Atomic uint64_t, 1);
    buffer.emitted = GPC_TAKE(arena, gpc_emitted_pair, capacity);
    return buffer;
}

static pair_buffer pair_buffer_of(const gpc_tile_pair *tile_pair) {
    assert(tile_pair->lists);
    gpc_arena arena = gpc_arena_at(tile_pair->lists);
    pair_buffer buffer = layout(&arena, tile_pair->obs.rows, tile_pair->window.capacity);
    buffer.tile_pair = tile_pair;
    return buffer;
}

size_t gpc_cpu_pair_buffer_bytes(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity) {
    gpc_arena arena = gpc_arena_at(NULL);
    layout(&arena, obs_rows, capacity);
    return arena.used;
}

void gpc_pair_buffer_reset(const gpc_tile_pair *tile_pair) {
    pair_buffer buffer = pair_buffer_of(tile_pair);
    *buffer.total = 0;
    if (tile_pair->use.first)
        memset((void *)buffer.counts, 0, (tile_pair->obs.rows + (size_t)1) * sizeof *buffer.counts);
}

void gpc_pair_batch_flush(gpc_pair_batch *batch) {
    pair_buffer buffer = pair_buffer_of(batch->tile_pair);
    for (uint32_t begin = 0, end = 0; begin < batch->waiting;) {
        while (end < batch->waiting && batch->emitted[end].obs == batch->emitted[begin].obs) end++;
        uint64_t rank =
            atomic_fetch_add_explicit(&buffer.counts[batch->emitted[begin].obs], end - begin, memory_order_relaxed);
        while (begin < end) batch->emitted[begin++].rank = (uint32_t)rank++;
    }
    uint64_t index = atomic_fetch_add(buffer.total, batch->waiting);
    if (index + batch->waiting <= batch->tile_pair->window.capacity)
        memcpy(buffer.emitted + index, batch->emitted, batch->waiting * sizeof *buffer.emitted);
    batch->waiting = 0;
}

static void scatter_span(void *context, size_t begin, size_t end, unsigned thread) {
    const pair_buffer *buffer = context;
    const gpc_tile_pair *tile_pair = buffer->tile_pair;
    for (const gpc_emitted_pair *c = buffer->emitted + begin; c < buffer->emitted + end; c++)
        buffer->pairs[buffer->counts[c->obs] + c->rank] =
            gpc_pair_of(tile_pair, c->obs, tile_pair->ref.first_row + c->ref, c->key);
}

/* A radix sort, a byte at a time. An even number of passes leaves the pairs where they were. */
static void sort_many(gpc_pair *pairs, gpc_pair *spare, size_t count, gpc_pair_window window) {
    uint32_t bits = window.ref_end - window.ref_begin > 1U << 16 ? 32 : 16;
    for (uint32_t shift = 0; shift < bits; shift += 8) {
        const gpc_pair *from = shift % 16 ? spare : pairs;
        gpc_pair *to = shift % 16 ? pairs : spare;
        uint32_t offsets[257] = {0};
        for (size_t i = 0; i < count; i++) offsets[(((uint64_t)from[i].ref - window.ref_begin) >> shift & 0xFF) + 1]++;
        for (size_t digit = 1; digit < 256; digit++) offsets[digit] += offsets[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[offsets[((uint64_t)from[i].ref - window.ref_begin) >> shift & 0xFF]++] = from[i];
    }
}

static void sort_row(const pair_buffer *buffer, uint64_t first, size_t count) {
    gpc_pair *pairs = buffer->pairs + first;
    for (size_t i = 1; i < count; i++) {
        gpc_pair moved = pairs[i];
        if (pairs[i - 1].ref < moved.ref) continue;
        if (count > FEW_PAIRS) {
            sort_many(pairs, (gpc_pair *)buffer->emitted + first, count, buffer->tile_pair->window);
            return;
        }
        size_t hole = i;
        for (; hole && pairs[hole - 1].ref > moved.ref; hole--) pairs[hole] = pairs[hole - 1];
        pairs[hole] = moved;
    }
}

static void sort_span(void *context, size_t begin, size_t end, unsigned thread) {
    const pair_buffer *buffer = context;
    for (size_t row = begin; row < end; row++)
        sort_row(buffer, buffer->counts[row], buffer->counts[row + 1] - buffer->counts[row]);
}

uint64_t gpc_sort_pairs(const gpc_tile_pair *tile_pair, gpc_threads threads) {
    pair_buffer buffer = pair_buffer_of(tile_pair);
    uint64_t total = *buffer.total, *starts = (uint64_t *)buffer.counts;
    if (!total || total > tile_pair->window.capacity) return total;
    for (uint64_t row = 0, start = 0, count; row <= tile_pair->obs.rows; row++, start += count) {
        count = starts[row];
        starts[row] = start;
    }
    gpc_parallel(threads, total, PAIRS_GRAIN, scatter_span, &buffer);
    gpc_parallel(threads, tile_pair->obs.rows,
                 gpc_clamp(PAIRS_GRAIN * (uint64_t)tile_pair->obs.rows / total, 1, ROWS_GRAIN), sort_span, &buffer);
    return total;
}
