/* The k-d tree that both devices build, and the one walk that both run.
 *
 * The tree is complete: node 1 is the root and n has the children 2n and 2n+1. Points are split at medians of
 * (coordinate, row), so no outlier, cluster or duplicate can unbalance it.
 *
 * A bound is the key's own arithmetic on gaps that are no wider than any point's. Rounding is monotonic, so the bound
 * never exceeds a computed key and needs no slack. With each node's lowest row it prunes ties too. */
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
    gpc_word *points;  /* leaf after leaf */
    gpc_plane *planes; /* of each inner node */
    gpc_word *boxes;   /* of each node */
    uint32_t *starts;  /* each leaf's first point, then the number of points */
    uint32_t depth;    /* there are 2^depth leaves */
} gpc_tree;

/* Takes the arrays of a tree of `rows` points from the arena. */
gpc_tree gpc_tree_layout(gpc_arena *arena, const gpc_problem *problem, uint32_t rows);

/* The bytes that gpc_tree_layout takes. */
size_t gpc_tree_bytes(const gpc_problem *problem, uint32_t rows);

/* Runs `ACTION(columns)` with the count as a constant. */
#define GPC_WITH_TREE_COLUMNS(columns, ACTION)                                                                         \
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

/* Loads 16 aligned bytes from a finished part of the tree. The GPU's compiler would otherwise load each word alone. */
GPC_INLINE void gpc_load_two_words(void *to, const void *from) {
#ifdef __CUDA_ARCH__
    double2 words = __ldg((const double2 *)from);
    from = &words;
#endif
    memcpy(to, from, 2 * sizeof(gpc_word));
}

/* The splitting plane of an inner node. */
GPC_INLINE gpc_plane gpc_plane_at(const gpc_plane *planes, uint32_t node) {
    gpc_plane plane;
    gpc_load_two_words(&plane, planes + node);
    return plane;
}

/* The address of point number `index`. */
GPC_INLINE gpc_word *gpc_point_at(gpc_word *points, uint32_t index, int columns) {
    return points + index * gpc_point_words(columns);
}

typedef struct gpc_point {
    gpc_word words[GPC_TREE_MAX_COLUMNS + 1];
} gpc_point;

/* A copy of point number `index`. It uses 16-byte loads where they are aligned, which is with an odd number of
 * columns. */
GPC_INLINE gpc_point gpc_tree_point(const gpc_tree *tree, uint32_t index, int columns) {
    const gpc_word *words = gpc_point_at(tree->points, index, columns);
    gpc_point point;
    GPC_UNROLL
    for (int c = 0; c <= columns; c += 1 + columns % 2) {
        if (columns % 2)
            gpc_load_two_words(point.words + c, words + c);
        else
            point.words[c] = words[c];
    }
    return point;
}

/* The address of a node's box. Telling the compiler of its alignment gets 16-byte loads. */
GPC_INLINE gpc_word *gpc_box_at(const gpc_tree *tree, uint32_t node, int columns) {
    return (gpc_word *)__builtin_assume_aligned(tree->boxes + node * gpc_box_words(columns), 16);
}

/* point[axis]. On a GPU it selects, since indexing by a variable would push the point out of registers. */
GPC_INLINE double gpc_coordinate(const double *point, uint32_t axis, int columns) {
#ifdef __CUDA_ARCH__
    double value = point[0];
    GPC_UNROLL
    for (int c = 1; c < columns; c++) value = axis == (uint32_t)c ? point[c] : value;
    return value;
#else
    return point[axis];
#endif
}

/* ---- Building ---- */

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
GPC_INLINE uint32_t gpc_tree_child(const gpc_plane *planes, uint32_t node, const double *point, uint32_t row,
                                   int columns) {
    gpc_plane plane = gpc_plane_at(planes, node);
    return 2 * node + !gpc_precedes(gpc_coordinate(point, plane.axis, columns), row, plane.value, plane.row);
}

/* Computes a leaf's box. An empty leaf gets one that is infinitely far from everything. */
GPC_INLINE void gpc_tree_fit_leaf(const gpc_tree *tree, uint32_t leaf, int columns) {
    double low[GPC_TREE_MAX_COLUMNS], high[GPC_TREE_MAX_COLUMNS];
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

/* ---- Searching ---- */

/* The state of one OBS row's traversal of the tree. */
typedef struct gpc_walk {
    double point[GPC_TREE_MAX_COLUMNS];
    double ceiling;
    gpc_admission admission;
    uint32_t exact_pairs;
    gpc_heap heap;
} gpc_walk;

/* The squared distance to a point, which is its key before the ceiling is applied. */
GPC_INLINE double gpc_walk_square(const gpc_walk *walk, const gpc_word *point, int columns) {
    double gaps[GPC_TREE_MAX_COLUMNS];
    GPC_UNROLL
    for (int c = 0; c < columns; c++) gaps[c] = walk->point[c] - point[c].value;
    return gpc_sum_squares_of_gaps(gaps, columns);
}

/* The key of a point. */
GPC_INLINE double gpc_walk_key(const gpc_walk *walk, const gpc_word *point, int columns) {
    return gpc_lesser(gpc_walk_square(walk, point, columns), walk->ceiling);
}

/* The largest square whose key is no worse than the worst so far. */
GPC_INLINE double gpc_walk_threshold(const gpc_walk *walk) {
    return walk->heap.worst_key < walk->ceiling ? walk->heap.worst_key : (double)INFINITY;
}

/* Whether a node's box could hold a point that beats the worst so far. */
GPC_INLINE bool gpc_walk_wants_box(const gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    const gpc_word *box = gpc_box_at(tree, node, columns);
    gpc_word nearest[GPC_TREE_MAX_COLUMNS];
    GPC_UNROLL
    for (int c = 0; c < columns; c++)
        nearest[c].value = gpc_lesser(gpc_greater(walk->point[c], box[2 * c].value), box[2 * c + 1].value);
    return gpc_heap_wants(&walk->heap, gpc_walk_key(walk, nearest, columns), box[2 * columns].row);
}

/* The signed distance from a node's plane, which is positive on its right. */
GPC_INLINE double gpc_walk_gap(const gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    gpc_plane plane = gpc_plane_at(tree->planes, node);
    return gpc_coordinate(walk->point, plane.axis, columns) - plane.value;
}

/* Whether the far side of a plane at this gap could hold a point that is good enough. */
GPC_INLINE bool gpc_walk_may_cross(const gpc_walk *walk, double gap) { return gap * gap <= gpc_walk_threshold(walk); }

/* Puts point number `index` into the heap, if it is admitted and beats the worst so far. */
GPC_INLINE void gpc_walk_offer(gpc_walk *walk, const gpc_tree *tree, uint32_t index, int columns) {
    gpc_point point = gpc_tree_point(tree, index, columns);
    double key = gpc_walk_key(walk, point.words, columns);
    uint32_t row = point.words[columns].row;
    bool admitted = gpc_admits_row(walk->admission, row);
    if (gpc_heap_wants(&walk->heap, key, row) & admitted) gpc_heap_take(&walk->heap, key, row);
}

/* A bit for each of at most 32 points whose key is no worse than the worst so far. They go two at a time, so that
 * their loads overlap. */
GPC_INLINE uint32_t gpc_walk_mark(const gpc_walk *walk, const gpc_tree *tree, uint32_t begin, uint32_t end,
                                  int columns) {
    uint32_t marks = 0, count = end - begin < 32 ? end - begin : 32;
    double threshold = gpc_walk_threshold(walk);
    GPC_KEEP_LOOP
    for (uint32_t i = 0; i < count; i += 2) {
        uint32_t j = i + 1 < count ? i + 1 : i;
        gpc_point one = gpc_tree_point(tree, begin + i, columns), other = gpc_tree_point(tree, begin + j, columns);
        marks |= (uint32_t)(gpc_walk_square(walk, one.words, columns) <= threshold) << i;
        marks |= (uint32_t)(gpc_walk_square(walk, other.words, columns) <= threshold) << j;
    }
    return marks;
}

/* Offers all points of a leaf. */
GPC_INLINE void gpc_walk_leaf(gpc_walk *walk, const gpc_tree *tree, uint32_t leaf, int columns) {
    uint32_t begin = tree->starts[leaf], end = tree->starts[leaf + 1];
    walk->exact_pairs += end - begin;
    if (walk->heap.k == 1) {
        for (; begin < end; begin++) gpc_walk_offer(walk, tree, begin, columns);
        return;
    }
    /* Marking first keeps a warp's threads together in the costly heap code, and spares a CPU its mispredictions. */
    for (; begin < end; begin += 32) {
        for (uint32_t marks = gpc_walk_mark(walk, tree, begin, end, columns); marks; marks &= marks - 1)
            gpc_walk_offer(walk, tree, begin + gpc_lowest_bit(marks), columns);
    }
}

/* Moves `node` to the next leaf worth a visit, or to 0. There is no stack: bit i of `pending` says that the sibling
 * of the node's i-th ancestor is still to be seen. Such a sibling always lies across its parent's plane. */
GPC_INLINE void gpc_walk_advance(const gpc_walk *walk, const gpc_tree *tree, uint32_t *node, uint32_t *pending,
                                 int columns) {
    uint32_t first_leaf = 1U << tree->depth;
    while (*pending) {
        uint32_t up = gpc_lowest_bit(*pending);
        *node = *node >> up ^ 1;
        *pending = *pending >> up ^ 1;
        if (!gpc_walk_may_cross(walk, gpc_walk_gap(walk, tree, *node / 2, columns))) continue;
        if (*node < first_leaf && !gpc_walk_wants_box(walk, tree, *node, columns)) continue;
        while (*node < first_leaf) {
            double gap = gpc_walk_gap(walk, tree, *node, columns);
            *node = 2 * *node + (gap > 0);
            *pending = 2 * *pending + gpc_walk_may_cross(walk, gap);
        }
        if (gpc_walk_wants_box(walk, tree, *node, columns)) return;
    }
    *node = 0;
}

/* The bits of `pending` that can still matter at a leaf. gpc_walk_advance would drop the others too, but a warp's
 * threads would do so at different times, and wait for each other. */
GPC_INLINE uint32_t gpc_walk_crossings(const gpc_walk *walk, const gpc_tree *tree, uint32_t leaf_node, int columns) {
    uint32_t crossings = 0;
    for (uint32_t up = tree->depth; up > 0; up--)
        crossings = 2 * crossings + gpc_walk_may_cross(walk, gpc_walk_gap(walk, tree, leaf_node >> up, columns));
    return crossings;
}

/* Starts the walk of an OBS row. Only pairs that precede `threshold` will be taken. */
GPC_INLINE void gpc_walk_begin(gpc_walk *walk, const gpc_tile_pair *tile_pair, const gpc_points *obs, uint32_t row,
                               gpc_heap heap, gpc_topk_entry threshold, int columns) {
    gpc_point_load(obs, row, (uint32_t)columns, walk->point);
    walk->ceiling = gpc_key_ceiling(tile_pair->problem.metric.id);
    walk->admission = gpc_admission_of(tile_pair, row);
    walk->exact_pairs = 0;
    walk->heap = heap;
    gpc_heap_begin(&walk->heap, threshold, tile_pair->ref.first_row);
}

/* Starts the walk of a radius search, whose threshold is the distance limit throughout. */
GPC_INLINE void gpc_walk_begin_radius(gpc_walk *walk, const gpc_tile_pair *tile_pair, const gpc_points *obs,
                                      uint32_t row, int columns) {
    gpc_heap none = {.stride = 1, .k = 1};
    gpc_walk_begin(walk, tile_pair, obs, row, none, gpc_make_entry(GPC_NO_ROW, tile_pair->problem.limit.last_key),
                   columns);
}

/* Searches for one OBS row, outwards from the leaf that it falls in. Returns how many keys it computed. */
GPC_INLINE uint32_t gpc_tree_search_row(const gpc_tile_pair *tile_pair, const gpc_points *obs, const gpc_tree *tree,
                                        uint32_t row, uint32_t home_leaf, gpc_heap heap, int columns) {
    gpc_topk_entry *list = tile_pair->lists + (size_t)row * heap.k;
    gpc_walk walk;
    gpc_walk_begin(&walk, tile_pair, obs, row, heap, gpc_topk_threshold(list, &tile_pair->problem, tile_pair->use),
                   columns);
    uint32_t first_leaf = 1U << tree->depth, node = first_leaf + home_leaf, pending = first_leaf - 1;
    uint32_t visits_to_fill = 1 + heap.k / 8;
    for (uint32_t visits = 1; node; visits++) {
        gpc_walk_leaf(&walk, tree, node - first_leaf, columns);
        if (visits == visits_to_fill) pending &= gpc_walk_crossings(&walk, tree, node, columns);
        gpc_walk_advance(&walk, tree, &node, &pending, columns);
    }
    gpc_topk_merge_heap(list, &walk.heap, tile_pair->ref.first_row, tile_pair->use, &tile_pair->problem);
    return walk.exact_pairs;
}

GPC_C_END
