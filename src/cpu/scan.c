/* scan on the CPU: every key in float64. */
#include "cpu/brute_force.h"

enum { BLOCK_BYTES = 256 << 10 };

static uint32_t block_rows(const gpc_problem *problem) {
    size_t row_bytes = gpc_point_columns(problem) * sizeof(double) + problem->k * sizeof(gpc_topk_entry);
    return (uint32_t)gpc_clamp(BLOCK_BYTES / row_bytes, problem->k > 1024 ? 1 : 8, 64);
}

/* A short panel repeats its last row. */
GPC_INLINE void fill_panel(double *panel, const gpc_tile *tile, const gpc_points *ref, gpc_dtype dtype,
                           uint32_t first) {
    for (uint32_t r = 0; r < GPC_PANEL_ROWS; r++) {
        uint32_t row = gpc_row_in_order(tile, (uint32_t)gpc_min(first + r, ref->rows - 1));
        double scale = gpc_point_scale(ref, row);
        for (size_t c = 0, start = (size_t)row * ref->columns; c < ref->columns; c++)
            panel[c * GPC_PANEL_ROWS + r] = gpc_value(ref->values, dtype, start + c) * scale;
    }
}

void gpc_block_fill_panel(gpc_query_block *block, uint32_t first) {
#define FILL(dtype) fill_panel(block->panel, &block->tile_pair->ref, &block->ref, dtype, first)
    GPC_WITH_DTYPE(block->ref.dtype, FILL)
}

void gpc_block_scan_panel(gpc_query_block *block, uint32_t query, uint32_t first) {
    double keys[GPC_PANEL_ROWS];
    uint32_t marks =
        block->cpu->kernels->panel_keys(&block->tile_pair->problem, block->points + (size_t)query * block->obs.columns,
                                        block->panel, block->obs.columns, block->heaps[query].worst_key, keys);
    for (; marks; marks &= marks - 1) {
        uint32_t r = gpc_lowest_bit(marks);
        if (first + r < block->ref.rows)
            gpc_block_offer(block, query, keys[r], gpc_row_in_order(&block->tile_pair->ref, first + r));
    }
}

uint64_t gpc_block_scan(gpc_query_block *block, uint32_t begin, uint32_t end) {
    for (uint32_t first = begin; first < end && !gpc_cpu_cancelled(block->cpu); first += GPC_PANEL_ROWS) {
        gpc_block_fill_panel(block, first);
        for (uint32_t query = 0; query < block->count; query++) gpc_block_scan_panel(block, query, first);
    }
    return (uint64_t)block->count * (end - begin);
}

static const gpc_block_kernel block_kernel = {.block_rows = block_rows, .search = gpc_block_scan};

static size_t no_index(const gpc_problem *problem, uint32_t rows) { return 0; }

static size_t search_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads) {
    return gpc_brute_force_work_bytes(&block_kernel, problem, rows, threads);
}

static uint64_t search(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    return gpc_brute_force(&block_kernel, cpu, tile_pair);
}

const gpc_cpu_variant gpc_cpu_scan = {
    .base = {.method = GPC_SCAN,
             .index_bytes = no_index,
             .index_work_bytes = gpc_cpu_no_work,
             .search_work_bytes = search_work_bytes,
             .row_order = GPC_BY_GROUP},
    .search = search,
};
