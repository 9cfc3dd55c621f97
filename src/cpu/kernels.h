/* The CPU's inner loops, and the methods that spread them over threads. */
#pragma once

#include "core/kdtree.h"
#include "core/screen_bound.h"
#include "cpu/cpu.h"
#include "cpu/pair_buffer.h"

enum { GPC_PANEL_ROWS = 32, GPC_STRIP_ROWS = 12 };

/* A strip is GPC_STRIP_ROWS rounded OBS rows, column after column; a panel is its rows' biases, then their columns.
 * Bit i of marks[row] says that the score with the panel's row i reaches limits[row]. Arrays hold whole strips. */
typedef void gpc_screen_kernel(const float *strips, uint32_t rows, const float *panel, uint32_t columns,
                               const float *limits, uint32_t *marks);

/* A tree node above a row's number, so that sorting by node carries the row along. */
typedef uint64_t gpc_ticket;
GPC_INLINE uint32_t gpc_ticket_node(gpc_ticket ticket) { return (uint32_t)(ticket >> 32); }
GPC_INLINE uint32_t gpc_ticket_row(gpc_ticket ticket) { return (uint32_t)ticket; }

/* Which node of level `depth`, counted from 0, each row falls in. */
typedef struct gpc_descent {
    gpc_points points;
    const gpc_plane *planes;
    uint32_t depth;
    bool own_rows; /* these are the tree's own points, so rows break ties */
    gpc_ticket *tickets;
} gpc_descent;

typedef struct gpc_fill_kernels {
    void (*generate)(const gpc_random_params *params, uint64_t first, size_t count, void *values);
    void (*brownian_chunk)(const gpc_brownian_chunk *brownian_chunk, size_t particle);
    void (*filter)(const gpc_image_filter *filtering, size_t first_pixel, size_t end);
} gpc_fill_kernels;

struct gpc_kernels {
    const char *name;
    gpc_counters (*load)(const gpc_problem *problem, const gpc_tile *tile, uint32_t begin, uint32_t end);
    /* A panel is GPC_PANEL_ROWS points, column after column. Bit i of the result says that keys[i] <= bar. */
    uint32_t (*panel_keys)(gpc_metric metric, const double *point, const double *panel, uint32_t columns,
                           double threshold, double *keys);
    double (*key)(gpc_metric metric, const double *point, const gpc_points *ref, uint32_t row);
    /* To float32, with the values `stride` apart. `centre` may be NULL. */
    gpc_rounded (*round_row)(const gpc_rounding *rounding, const gpc_points *points, uint32_t row, const double *centre,
                             double scale, float *to, size_t stride);
    gpc_screen_kernel *screen;
    void (*descend)(const gpc_descent *descent, uint32_t begin, uint32_t end);
    uint64_t (*walk)(const gpc_tile_pair *tile_pair, const gpc_tree *tree, const gpc_ticket *tickets, size_t count,
                     gpc_heap heap);
    uint64_t (*walk_in_reach)(const gpc_tree *tree, gpc_ticket ticket, gpc_net *net);
    const gpc_fill_kernels *fill;
};

typedef struct gpc_cpu {
    const gpc_kernels *kernels;
    gpc_host host;
} gpc_cpu;

static inline bool gpc_cpu_cancelled(const gpc_cpu *cpu) { return gpc_host_cancelled(&cpu->host); }

static inline gpc_heap gpc_heap_layout(gpc_arena *arena, uint32_t k) {
    gpc_heap heap = {.stride = 1, .k = k};
    heap.keys = GPC_TAKE(arena, double, k);
    heap.rows = GPC_TAKE(arena, uint32_t, k);
    return heap;
}

size_t gpc_cpu_screen_index_bytes(const gpc_problem *problem, uint32_t rows);
void gpc_cpu_screen_index(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index);

size_t gpc_cpu_tree_build_work(const gpc_problem *problem, uint32_t rows, unsigned threads);
void gpc_cpu_tree_build(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work);
size_t gpc_cpu_tree_search_work(const gpc_problem *problem, uint32_t rows, unsigned threads);
/* Returns how many keys it computed. */
uint64_t gpc_cpu_tree_search(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair);

/* Room to sort rows by the node that they fall in. */
typedef struct gpc_grouping {
    gpc_ticket *tickets, *spare;
    uint32_t *counts;
} gpc_grouping;

gpc_grouping gpc_grouping_layout(gpc_arena *arena, uint32_t rows, unsigned threads);
const gpc_ticket *gpc_group_by_node(const gpc_cpu *cpu, gpc_descent descent, gpc_grouping grouping);
