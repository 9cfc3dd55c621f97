/* One OBS row's walk of the k-d tree on the CPU. It goes outwards from the row's own leaf, and takes the near side of
 * each plane first.
 *
 * A bound is the key's own arithmetic on gaps that are no wider than any point's. Rounding is monotonic, so the bound
 * never exceeds a computed key and needs no slack. With each node's lowest row it prunes ties too. */
#pragma once

#include "core/kdtree.h"

/* The state of one OBS row's traversal of the tree. */
typedef struct gpc_walk {
    double point[GPC_TREE_MAX_COLUMNS];
    double ceiling;
    gpc_admission admission;
    uint32_t exact_pairs;
    gpc_heap heap;
} gpc_walk;

/* A walk's place in the tree. There is no stack: bit i of `pending` says that the sibling of the node's i-th ancestor
 * is still to be seen. Such a sibling always lies across its parent's plane. */
typedef struct gpc_walk_place {
    uint32_t node, pending;
    uint32_t new_levels; /* The node is the first leaf to be seen under its ancestor this far up. */
} gpc_walk_place;

/* The place at which a walk starts. */
GPC_INLINE gpc_walk_place gpc_walk_home(const gpc_tree *tree, uint32_t leaf) {
    gpc_walk_place place = {(1U << tree->depth) + leaf, (1U << tree->depth) - 1, tree->depth};
    return place;
}

/* The gap on one axis to a point, or to the nearest place in a box. */
GPC_INLINE double gpc_walk_gap_to(const gpc_walk *walk, const gpc_word *item, bool is_box, int axis) {
    double own = walk->point[axis];
    return own -
           (is_box ? gpc_lesser(gpc_greater(own, item[2 * axis].value), item[2 * axis + 1].value) : item[axis].value);
}

/* The squared distance to a point or a box, in the key's arithmetic. It is a key before the ceiling is applied. */
GPC_INLINE double gpc_walk_square(const gpc_walk *walk, const gpc_word *item, bool is_box, int columns) {
    if (columns <= GPC_NARROW_COLUMNS) {
        double gaps[GPC_NARROW_COLUMNS];
        GPC_UNROLL
        for (int c = 0; c < columns; c++) gaps[c] = gpc_walk_gap_to(walk, item, is_box, c);
        return gpc_total_of_gaps(GPC_KEY_SUM_SQUARES, gaps, columns);
    }
    double sums[GPC_KEY_SUMS] = {0};
    int base = 0;
    for (; base + GPC_KEY_SUMS <= columns; base += GPC_KEY_SUMS) {
        GPC_VECTORISE
        for (int s = 0; s < GPC_KEY_SUMS; s++)
            sums[s] = gpc_sum_squares_step(sums[s], gpc_walk_gap_to(walk, item, is_box, base + s), 0);
    }
    GPC_UNROLL
    for (int s = 0; s < GPC_KEY_SUMS - 1; s++)
        if (base + s < columns)
            sums[s] = gpc_sum_squares_step(sums[s], gpc_walk_gap_to(walk, item, is_box, base + s), 0);
    return gpc_key_total(GPC_KEY_SUM_SQUARES, sums);
}

/* The key of a point. */
GPC_INLINE double gpc_walk_key(const gpc_walk *walk, const gpc_word *point, int columns) {
    return gpc_lesser(gpc_walk_square(walk, point, false, columns), walk->ceiling);
}

/* The largest square whose key is no worse than the worst so far. */
GPC_INLINE double gpc_walk_threshold(const gpc_walk *walk) {
    return walk->heap.worst_key < walk->ceiling ? walk->heap.worst_key : (double)INFINITY;
}

/* The best pair that a node could hold. */
typedef struct gpc_best_case {
    double key;
    uint32_t row, node;
} gpc_best_case;

/* A node's best case, from its box. */
GPC_INLINE gpc_best_case gpc_walk_best_case(const gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    const gpc_word *box = gpc_box_at(tree, node, columns);
    gpc_best_case best = {gpc_lesser(gpc_walk_square(walk, box, true, columns), walk->ceiling), box[2 * columns].row,
                          node};
    return best;
}

/* Whether a node's box could hold a point that beats the worst so far. */
GPC_INLINE bool gpc_walk_wants_box(const gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    gpc_best_case best = gpc_walk_best_case(walk, tree, node, columns);
    return gpc_heap_wants(&walk->heap, best.key, best.row);
}

/* The signed distance from a node's plane, which is positive on its right. */
GPC_INLINE double gpc_walk_gap(const gpc_walk *walk, const gpc_tree *tree, uint32_t node) {
    gpc_plane plane = tree->planes[node];
    return walk->point[plane.axis] - plane.value;
}

/* Whether the far side of a plane at this gap could hold a point that is good enough. */
GPC_INLINE bool gpc_walk_may_cross(const gpc_walk *walk, double gap) { return gap * gap <= gpc_walk_threshold(walk); }

/* Puts point number `index` into the heap, if it is admitted and beats the worst so far. */
GPC_INLINE void gpc_walk_offer(gpc_walk *walk, const gpc_tree *tree, uint32_t index, int columns) {
    const gpc_word *point = gpc_point_at(tree->points, index, columns);
    double key = gpc_walk_key(walk, point, columns);
    uint32_t row = point[columns].row;
    bool admitted = gpc_admits_row(walk->admission, row);
    if (gpc_heap_wants(&walk->heap, key, row) & admitted) gpc_heap_take(&walk->heap, key, row);
}

/* A bit for each of at most 32 points whose key is no worse than the worst so far. They go two at a time, so that
 * their loads overlap. */
GPC_INLINE uint32_t gpc_walk_mark(const gpc_walk *walk, const gpc_tree *tree, uint32_t begin, uint32_t end,
                                  int columns) {
    uint32_t marks = 0, count = end - begin < 32 ? end - begin : 32;
    double threshold = gpc_walk_threshold(walk);
    for (uint32_t i = 0; i < count; i += 2) {
        uint32_t j = i + 1 < count ? i + 1 : i;
        const gpc_word *one = gpc_point_at(tree->points, begin + i, columns);
        const gpc_word *other = gpc_point_at(tree->points, begin + j, columns);
        marks |= (uint32_t)(gpc_walk_square(walk, one, false, columns) <= threshold) << i;
        marks |= (uint32_t)(gpc_walk_square(walk, other, false, columns) <= threshold) << j;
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
    /* Marking first spares mispredicted branches. */
    for (; begin < end; begin += 32) {
        for (uint32_t marks = gpc_walk_mark(walk, tree, begin, end, columns); marks; marks &= marks - 1)
            gpc_walk_offer(walk, tree, begin + gpc_lowest_bit(marks), columns);
    }
}

/* Moves to the next leaf worth a visit, or to the node 0. */
GPC_INLINE void gpc_walk_advance(const gpc_walk *walk, const gpc_tree *tree, gpc_walk_place *place, int columns) {
    uint32_t first_leaf = 1U << tree->depth;
    while (place->pending) {
        uint32_t up = gpc_lowest_bit(place->pending);
        place->node = place->node >> up ^ 1;
        place->pending = place->pending >> up ^ 1;
        if (!gpc_walk_may_cross(walk, gpc_walk_gap(walk, tree, place->node / 2))) continue;
        if (place->node < first_leaf && !gpc_walk_wants_box(walk, tree, place->node, columns)) continue;
        for (place->new_levels = 0; place->node < first_leaf; place->new_levels++) {
            double gap = gpc_walk_gap(walk, tree, place->node);
            place->node = 2 * place->node + (gap > 0);
            place->pending = 2 * place->pending + gpc_walk_may_cross(walk, gap);
        }
        if (gpc_walk_wants_box(walk, tree, place->node, columns)) return;
    }
    place->node = 0;
}

/* The bits of `pending` that can still matter at a leaf. gpc_walk_advance would drop the others too, but with a
 * branch for each that is hard to predict. */
GPC_INLINE uint32_t gpc_walk_crossings(const gpc_walk *walk, const gpc_tree *tree, uint32_t leaf_node) {
    uint32_t crossings = 0;
    for (uint32_t up = tree->depth; up > 0; up--)
        crossings = 2 * crossings + gpc_walk_may_cross(walk, gpc_walk_gap(walk, tree, leaf_node >> up));
    return crossings;
}

/* The leaves that a walk visits before its heap is likely to be full. */
GPC_INLINE uint32_t gpc_walk_visits_to_fill(const gpc_walk *walk) { return 1 + walk->heap.k / 8; }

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
