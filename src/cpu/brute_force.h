/* What scan and screen share on the CPU. A task takes a block of OBS rows through a range of REF, one panel at a
 * time, so that what a panel costs to fetch is paid once for the block.
 *
 * Both sides are taken in their tiles' order, so a range of REF is one of places in that. Under --match same it is by
 * group, and a block needs only the range of its own groups. */
#pragma once

#include "cpu/kernels.h"

enum { GPC_MAX_BLOCK_ROWS = 16 * GPC_STRIP_ROWS };

/* The OBS rows that one task searches for, with their heaps. */
typedef struct gpc_query_block {
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    gpc_points obs, ref;
    uint32_t count, rows[GPC_MAX_BLOCK_ROWS]; /* its OBS rows */
    double *points;                           /* those rows */
    double *panel;
    void *space; /* the method's own */
    gpc_heap heaps[GPC_MAX_BLOCK_ROWS];
    gpc_pair_batch batch; /* for radius, where the heaps only hold the distance limit */
} gpc_query_block;

/* What a brute-force method supplies. */
typedef struct gpc_block_kernel {
    /* How many OBS rows a block should have. */
    uint32_t (*block_rows)(const gpc_problem *problem);
    /* The size of a block's `space`. It may be NULL. */
    size_t (*space_bytes)(const gpc_problem *problem, uint32_t block_rows);
    /* Searches the REF rows from `begin`, a multiple of GPC_PANEL_ROWS, to `end`. Returns how many keys it computed. */
    uint64_t (*search)(gpc_query_block *block, uint32_t begin, uint32_t end);
} gpc_block_kernel;

/* The work space that gpc_brute_force needs. */
size_t gpc_brute_force_work_bytes(const gpc_block_kernel *kernel, const gpc_problem *problem, uint32_t obs_rows,
                                  unsigned threads);
/* Searches a pair of tiles with `kernel`, on all threads. Returns how many keys it computed. */
uint64_t gpc_brute_force(const gpc_block_kernel *kernel, const gpc_cpu *cpu, const gpc_tile_pair *tile_pair);

/* Widens the REF rows from `first` into block->panel. */
void gpc_block_fill_panel(gpc_query_block *block, uint32_t first);
/* Offers every row of that panel to one query of the block. */
void gpc_block_scan_panel(gpc_query_block *block, uint32_t query, uint32_t first);
/* Computes every key of the block against the REF rows from `begin` to `end`, and returns how many those are. */
uint64_t gpc_block_scan(gpc_query_block *block, uint32_t begin, uint32_t end);

/* Puts a pair into its query's heap, or for a radius search emits it, if it is good enough and admitted. */
static inline void gpc_block_offer(gpc_query_block *block, uint32_t query, double key, uint32_t row) {
    gpc_heap *heap = &block->heaps[query];
    uint32_t obs = block->rows[query];
    if (!gpc_heap_wants(heap, key, row)) return;
    if (block->tile_pair->problem.goal != GPC_NEAREST) {
        if (gpc_radius_includes(block->tile_pair, obs, row, key)) gpc_emit_pair(&block->batch, obs, row, key);
    } else if (gpc_admits(block->tile_pair, obs, row)) {
        gpc_heap_take(heap, key, row);
    }
}
