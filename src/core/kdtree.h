/* The CPU's k-d tree, whose walk is in cpu/tree_walk.h. The GPU's tree and the spatial cells share its planes and
 * boxes.
 *
 * The tree is complete: node 1 is the root and n has the children 2n and 2n+1. Points are split at medians of
 * (coordinate, row), so no outlier, cluster or duplicate can unbalance it. */
#pragma once

#include "core/admit.h"

GPC_C_BEGIN

/* Points that precede (value, row) on `axis` are on the left. */
typedef struct __attribute__((aligned(16))) gpc_plane {
    double value;
    uint32_t row, axis;
} gpc_plane;

/* A point is its coordinates, then its row. A box is low and high for each axis, its lowest row, and padding. */
typedef union gpc_word {
    double value;
    uint32_t row;
} gpc_word;

/* The words that a stored point takes. */
GPC_INLINE size_t gpc_point_words(int columns) { return (size_t)columns + 1; }
/* The words that a box takes. */
GPC_INLINE size_t gpc_box_words(int columns) { return 2 * (size_t)columns + 2; }

typedef struct gpc_tree {
    gpc_word *points;              /* leaf after leaf */
    gpc_plane *planes;             /* of each inner node */
    gpc_word *boxes;               /* of each node */
    uint32_t *starts;              /* each leaf's first point, then the number of points */
    gpc_group_range *group_ranges; /* of each node, if the problem has groups */
    uint32_t depth;                /* there are 2^depth leaves */
} gpc_tree;

/* Takes the arrays of a tree of `rows` points from the arena. */
gpc_tree gpc_tree_layout(gpc_arena *arena, const gpc_problem *problem, uint32_t rows);

/* The bytes that gpc_tree_layout takes. */
size_t gpc_tree_bytes(const gpc_problem *problem, uint32_t rows);

/* Runs `ACTION(columns)` for narrow points, with the count as a constant. */
#define GPC_WITH_NARROW_COLUMNS(columns, ACTION)                                                                       \
    switch (columns) {                                                                                                 \
    case 1: ACTION(1); break;                                                                                          \
    case 2: ACTION(2); break;                                                                                          \
    case 3: ACTION(3); break;                                                                                          \
    case 4: ACTION(4); break;                                                                                          \
    case 5: ACTION(5); break;                                                                                          \
    case 6: ACTION(6); break;                                                                                          \
    case 7: ACTION(7); break;                                                                                          \
    default: ACTION(8); break;                                                                                         \
    }

/* The same for any points of a tree. A wider count stays a variable, whose range the compiler is told. */
#define GPC_WITH_TREE_COLUMNS(columns, ACTION)                                                                         \
    if ((columns) > GPC_NARROW_COLUMNS) {                                                                              \
        ACTION((int)gpc_clamp(columns, GPC_NARROW_COLUMNS + 1, GPC_TREE_MAX_COLUMNS));                                 \
    } else {                                                                                                           \
        GPC_WITH_NARROW_COLUMNS(columns, ACTION)                                                                       \
    }

/* The address of point number `index`. */
GPC_INLINE gpc_word *gpc_point_at(gpc_word *points, uint32_t index, int columns) {
    return points + index * gpc_point_words(columns);
}

/* The address of a node's box. Telling the compiler of its alignment gets 16-byte loads. */
GPC_INLINE gpc_word *gpc_box_at(const gpc_tree *tree, uint32_t node, int columns) {
    return (gpc_word *)__builtin_assume_aligned(tree->boxes + node * gpc_box_words(columns), 16);
}

/* Stores a row as a point of the tree. */
GPC_INLINE void gpc_point_store(gpc_word *to, const gpc_points *from, uint32_t row, int columns) {
    double point[GPC_TREE_MAX_COLUMNS];
    gpc_point_load(from, row, (uint32_t)columns, point);
    GPC_UNROLL
    for (int c = 0; c < columns; c++) to[c].value = point[c];
    to[columns].row = row;
}

/* The child of `node` that a point falls in. An OBS point passes row 0, so that among equal coordinates it meets the
 * lowest rows first. */
GPC_INLINE uint32_t gpc_tree_child(const gpc_plane *planes, uint32_t node, const double *point, uint32_t row) {
    gpc_plane plane = planes[node];
    return 2 * node + !gpc_precedes(point[plane.axis], row, plane.value, plane.row);
}

/* Computes a leaf's box. An empty leaf gets one that is infinitely far from everything. */
GPC_INLINE void gpc_tree_fit_leaf(const gpc_tree *tree, uint32_t leaf, int columns) {
    double low[GPC_TREE_MAX_COLUMNS] = {0}, high[GPC_TREE_MAX_COLUMNS] = {0};
    uint32_t lowest_row = GPC_NO_TILE_ROW;
    GPC_UNROLL
    for (int c = 0; c < columns; c++) high[c] = -(low[c] = (double)INFINITY);
    for (uint32_t index = tree->starts[leaf], end = tree->starts[leaf + 1]; index < end; index++) {
        const gpc_word *point = gpc_point_at(tree->points, index, columns);
        GPC_UNROLL
        for (int c = 0; c < columns; c++) {
            low[c] = gpc_lesser(point[c].value, low[c]);
            high[c] = gpc_greater(point[c].value, high[c]);
        }
        lowest_row = point[columns].row < lowest_row ? point[columns].row : lowest_row;
    }
    gpc_word *box = gpc_box_at(tree, (1U << tree->depth) + leaf, columns);
    GPC_UNROLL
    for (int c = 0; c < columns; c++) {
        box[2 * c].value = low[c];
        box[2 * c + 1].value = high[c];
    }
    box[2 * columns].row = lowest_row;
}

/* Computes an inner node's box from those of its children. */
GPC_INLINE void gpc_tree_fit_node(const gpc_tree *tree, uint32_t node, int columns) {
    gpc_word *box = gpc_box_at(tree, node, columns);
    const gpc_word *left = gpc_box_at(tree, 2 * node, columns), *right = gpc_box_at(tree, 2 * node + 1, columns);
    for (int c = 0; c < 2 * columns; c += 2) {
        box[c].value = gpc_lesser(left[c].value, right[c].value);
        box[c + 1].value = gpc_greater(left[c + 1].value, right[c + 1].value);
    }
    box[2 * columns].row = (uint32_t)gpc_min(left[2 * columns].row, right[2 * columns].row);
}

GPC_C_END
