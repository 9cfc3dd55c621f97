/* The CPU's inner loops, and the methods that spread them over threads. */
#pragma once

#include "core/kdtree.h"
#include "core/screen_bound.h"
#include "cpu/cpu.h"
#include "cpu/integer_kernels.h"
#include "cpu/pair_buffer.h"

/* A strip is GPC_STRIP_ROWS rounded OBS rows, column after column; a panel is its rows' biases, then their columns.
 * Bit i of marks[row] says that the score with the panel's row i reaches limits[row]. Arrays hold whole strips. */
typedef void gpc_screen_kernel(const float *strips, uint32_t rows, const float *panel, uint32_t columns,
                               const float *limits, uint32_t *marks);

/* Searches the tree for one OBS row by the walk of general_walk.c, and returns how many keys it computed. `batch` is
 * for radius, and otherwise NULL. */
typedef uint32_t gpc_general_walk(const gpc_tile_pair *tile_pair, const gpc_tree *tree, uint32_t row, gpc_heap heap,
                                  gpc_pair_batch *batch);

/* A tree node's number in the upper half and a row's in the lower, so that sorting by node carries the row along. */
typedef uint64_t gpc_leaf_and_row;
/* The node's number, counted within its level. */
GPC_INLINE uint32_t gpc_leaf_of(gpc_leaf_and_row item) { return (uint32_t)(item >> 32); }
/* The row's number. */
GPC_INLINE uint32_t gpc_row_of(gpc_leaf_and_row item) { return (uint32_t)item; }

/* The task of finding which node of level `depth`, counted from 0, each row falls in. */
typedef struct gpc_descent {
    gpc_points points;
    const gpc_plane *planes;
    uint32_t depth;
    bool own_rows; /* these are the tree's own points, so rows break ties */
    gpc_leaf_and_row *items;
    /* For a tree that is split by group first: each row's group, and each node's. Otherwise NULLs. */
    const uint32_t *groups;
    const gpc_group_range *group_ranges;
} gpc_descent;

/* The inner loops of gen, brownian, filter and spatial cells, for one instruction set. */
typedef struct gpc_op_kernels {
    void (*generate)(const gpc_random_params *params, uint64_t first, size_t count, void *values);
    void (*brownian_chunk)(const gpc_brownian_chunk *brownian_chunk, size_t particle);
    void (*image_filter)(const gpc_image_filter *filter, size_t first_pixel, size_t end);
    void (*tile_op)(const gpc_tile_op *op, uint32_t first_item, uint32_t end);
} gpc_op_kernels;

/* Searches the tree for the k nearest of `count` OBS rows, and returns how many keys it computed. */
typedef uint64_t gpc_nearest_walk(const gpc_tile_pair *tile_pair, const gpc_tree *tree, const gpc_leaf_and_row *items,
                                  size_t count, gpc_heap heap);

/* The loops of the k-d tree. */
typedef struct gpc_tree_kernels {
    /* Does a descent for a range of rows. */
    void (*descend)(const gpc_descent *descent, uint32_t begin, uint32_t end);
    gpc_nearest_walk *walk;
    /* Emits one OBS row's pairs within the limit, and returns how many keys it computed. */
    uint64_t (*walk_radius)(const gpc_tree *tree, gpc_leaf_and_row item, gpc_pair_batch *batch);
    gpc_general_walk *general_walk;
} gpc_tree_kernels;

/* The inner loops for one instruction set. */
struct gpc_kernels {
    const char *name;
    /* Checks a range of a tile's rows, and derives their points. */
    gpc_counters (*load)(const gpc_problem *problem, const gpc_tile *tile, uint32_t begin, uint32_t end);
    /* The keys of a point with a panel, which is GPC_PANEL_ROWS points, column after column. Bit i of the result
     * says that keys[i] <= threshold. */
    uint32_t (*panel_keys)(const gpc_problem *problem, const double *point, const double *panel, uint32_t columns,
                           double threshold, double *keys);
    /* The key of a point with one REF row. */
    double (*key)(const gpc_problem *problem, const double *point, const gpc_points *ref, uint32_t row);
    /* Centres, scales and rounds a row to float32 or int8, with its 32-bit words `stride` apart. `centre` may
     * be NULL. */
    gpc_rounded (*round_row)(const gpc_rounding *rounding, const gpc_points *points, uint32_t row, const double *centre,
                             double scale, void *to, size_t stride);
    gpc_screen_kernel *screen;
    const gpc_tree_kernels *tree;
    const gpc_op_kernels *ops;
    const gpc_integer_kernels *integers;
    gpc_int8_screen *amx_screen; /* It replaces the screen of `integers`, unless it is NULL. */
};

typedef struct gpc_cpu {
    const gpc_kernels *kernels;
    gpc_host host;
} gpc_cpu;

/* Whether the job has been cancelled. */
static inline bool gpc_cpu_cancelled(const gpc_cpu *cpu) { return gpc_host_cancelled(&cpu->host); }

/* Takes a heap of k entries from the arena. */
static inline gpc_heap gpc_heap_layout(gpc_arena *arena, uint32_t k) {
    gpc_heap heap = {.stride = 1, .k = k};
    heap.keys = GPC_TAKE(arena, double, k);
    heap.rows = GPC_TAKE(arena, uint32_t, k);
    return heap;
}

/* A row of the CPU's table of variants. */
typedef struct gpc_cpu_variant {
    gpc_variant base;
    /* Builds the index of a REF tile. It is NULL for a variant that has none. */
    void (*index)(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work);
    /* Searches a pair of tiles, and returns how many keys it computed. */
    uint64_t (*search)(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair);
} gpc_cpu_variant;

/* The rows, from scan.c, tree_search.c, screen.c and bits.c. */
extern const gpc_cpu_variant gpc_cpu_scan, gpc_cpu_tree, gpc_cpu_screen, gpc_cpu_bit_scan, gpc_cpu_bit_screen;

/* The index_work_bytes of a variant that needs no work space to build its index. */
static inline size_t gpc_cpu_no_work(const gpc_problem *problem, uint32_t rows, unsigned threads) { return 0; }

/* The work space that gpc_cpu_tree_build needs. */
size_t gpc_cpu_tree_build_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads);
/* Builds the k-d tree of a REF tile in `index`. A cancel leaves it unfinished. */
void gpc_cpu_tree_build(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work);

/* Room to sort rows by the node that they fall in. */
typedef struct gpc_leaf_sort_space {
    gpc_leaf_and_row *items, *spare;
    uint32_t *counts;
} gpc_leaf_sort_space;

/* Takes the space for gpc_sort_by_leaf from the arena. */
gpc_leaf_sort_space gpc_leaf_sort_layout(gpc_arena *arena, uint32_t rows, unsigned threads);
/* Sorts the first `rows` of `space.items` by the lowest `all_bits` of their upper halves. The result lies
 * in `space`. */
const gpc_leaf_and_row *gpc_sort_items(const gpc_cpu *cpu, gpc_leaf_sort_space space, size_t rows, uint32_t all_bits);
/* Does a descent for all rows, and returns them sorted by node. The result lies in `space`. */
const gpc_leaf_and_row *gpc_sort_by_leaf(const gpc_cpu *cpu, gpc_descent descent, gpc_leaf_sort_space space);
