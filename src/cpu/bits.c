/* hamming and jaccard on the CPU. The counts are exact and give the keys, so scan and screen are one search here. */
#include "cpu/brute_force.h"

#include <assert.h>

enum { BLOCK_BYTES = 256 << 10 };

static size_t panel_words(uint32_t columns) { return (gpc_words_for(columns) + (size_t)1) * GPC_PANEL_ROWS; }

static size_t index_bytes(const gpc_problem *problem, uint32_t rows) {
    return gpc_ceil_div(rows, GPC_PANEL_ROWS) * panel_words(problem->columns) * sizeof(uint32_t);
}

/* Copies a row's words `stride` apart, and returns how many bits it has. */
static uint32_t copy_row(const gpc_points *rows, uint32_t row, uint32_t *to, size_t stride) {
    uint32_t bits = 0;
    for (uint32_t w = 0; w < gpc_words_for(rows->columns); w++)
        bits += gpc_count_bits(to[w * stride] = gpc_word_of_bits(rows, row, w));
    return bits;
}

typedef struct packing {
    const gpc_tile *tile;
    gpc_points ref;
    uint32_t *panels;
} packing;

/* A short panel repeats its last row. */
static void pack_span(void *context, size_t begin, size_t end, unsigned thread) {
    const packing *p = context;
    for (size_t place = begin * GPC_PANEL_ROWS; place < end * GPC_PANEL_ROWS; place++) {
        uint32_t *head = p->panels + place / GPC_PANEL_ROWS * panel_words(p->ref.columns) + place % GPC_PANEL_ROWS;
        uint32_t row = gpc_row_in_order(p->tile, (uint32_t)gpc_min(place, p->ref.rows - 1));
        *head = copy_row(&p->ref, row, head + GPC_PANEL_ROWS, GPC_PANEL_ROWS);
    }
}

static void build_index(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work) {
    gpc_parallel(cpu->host.threads, gpc_ceil_div(ref->rows, GPC_PANEL_ROWS),
                 gpc_ceil_div(1 << 16, panel_words(problem->columns)), pack_span,
                 &(packing){ref, gpc_tile_points(problem, ref), index});
}

static uint32_t block_rows(const gpc_problem *problem) {
    return (uint32_t)gpc_clamp(BLOCK_BYTES / (problem->columns + problem->k * sizeof(gpc_topk_entry)), 1, 64);
}

static size_t space_bytes(const gpc_problem *problem, uint32_t rows) {
    return (size_t)rows * gpc_words_for(problem->columns) * sizeof(uint32_t);
}

/* One OBS row of a block. */
typedef struct bit_query {
    gpc_bit_test test;
    double threshold; /* that the test was made for */
    uint32_t bits;
} bit_query;

/* The lowest row of the panel that begins at a place. */
static uint32_t lowest_row(const gpc_tile *ref, uint32_t first) {
    uint32_t lowest = gpc_row_in_order(ref, first);
    for (uint32_t place = first; ref->order.places && place < gpc_min(first + GPC_PANEL_ROWS, ref->rows); place++)
        lowest = (uint32_t)gpc_min(ref->order.places[place], lowest);
    return lowest;
}

/* Ties are tested for only in a panel that has a row low enough to win one. */
static uint64_t search_block(gpc_query_block *block, uint32_t begin, uint32_t end) {
    const gpc_problem *problem = &block->tile_pair->problem;
    const gpc_tile *ref = &block->tile_pair->ref;
    uint32_t length = gpc_words_for(problem->columns), *obs = block->space, both[GPC_PANEL_ROWS];
    bit_query queries[GPC_MAX_BLOCK_ROWS];
    uint64_t keys = 0;
    assert(block->tile_pair->index);
    for (size_t i = 0; i < block->count; i++)
        queries[i] = (bit_query){.threshold = -1, .bits = copy_row(&block->obs, block->rows[i], obs + i * length, 1)};
    for (uint32_t first = begin; first < end && !gpc_cpu_cancelled(block->cpu); first += GPC_PANEL_ROWS) {
        const uint32_t *panel =
            (const uint32_t *)block->tile_pair->index + first / GPC_PANEL_ROWS * panel_words(problem->columns);
        uint32_t lowest = lowest_row(ref, first);
        for (uint32_t i = 0; i < block->count; i++) {
            bit_query *query = &queries[i];
            const gpc_heap *heap = &block->heaps[i];
            if (query->threshold != heap->worst_key) {
                query->threshold = heap->worst_key;
                query->test = gpc_bit_test_for(problem, query->bits, query->threshold);
            }
            int32_t limit =
                gpc_heap_wants(heap, heap->worst_key, lowest) ? query->test.with_ties : query->test.without_ties;
            uint32_t marks = block->cpu->kernels->integers->test_bits(obs + (size_t)i * length, panel, length,
                                                                      query->test, limit, both);
            for (; marks && first + gpc_lowest_bit(marks) < ref->rows; marks &= marks - 1, keys++) {
                uint32_t r = gpc_lowest_bit(marks);
                gpc_block_offer(
                    block, i, gpc_key_of_counts(problem->metric.id, gpc_bit_counts_of(query->bits, panel[r], both[r])),
                    gpc_row_in_order(ref, first + r));
            }
        }
    }
    return keys;
}

static const gpc_block_kernel block_kernel = {
    .block_rows = block_rows, .space_bytes = space_bytes, .search = search_block};

static size_t search_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads) {
    return gpc_brute_force_work_bytes(&block_kernel, problem, rows, threads);
}

static uint64_t search(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    return gpc_brute_force(&block_kernel, cpu, tile_pair);
}

static bool takes_bits(gpc_device_traits device, const gpc_problem *problem) {
    return gpc_metric_takes_bits(problem->metric.id);
}

#define VARIANT(own_method)                                                                                            \
    {                                                                                                                  \
        .base = {.method = (own_method),                                                                               \
                 .usable = takes_bits,                                                                                 \
                 .index_bytes = index_bytes,                                                                           \
                 .index_work_bytes = gpc_cpu_no_work,                                                                  \
                 .search_work_bytes = search_work_bytes,                                                               \
                 .row_order = GPC_BY_GROUP},                                                                           \
        .index = build_index, .search = search                                                                         \
    }

const gpc_cpu_variant gpc_cpu_bit_scan = VARIANT(GPC_SCAN), gpc_cpu_bit_screen = VARIANT(GPC_SCREEN);
