/* The CPU's search of the k-d tree for one OBS row's nearest.
 *
 * The order of cpu/tree_walk.h costs almost nothing, but it misleads where the row is far from the points: outside
 * their region, or beside many copies of one. There, and for points that are not narrow, the walk takes the nearer box
 * first, and of two that are equally near, the one with the lower row. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/tree_walk.h"

/* The longest side of a node's box. */
GPC_INLINE double gpc_box_width(const gpc_tree *tree, uint32_t node, int columns) {
    const gpc_word *box = gpc_box_at(tree, node, columns);
    double widest = 0;
    for (int c = 0; c < columns; c++) widest = gpc_greater(box[2 * c + 1].value - box[2 * c].value, widest);
    return widest;
}

/* Searches a node whose points are all the same. They were split by their rows, so the leaves are in the order of
 * those. */
GPC_INLINE void gpc_walk_copies(gpc_walk *walk, const gpc_tree *tree, gpc_best_case copies, int columns) {
    uint32_t first_leaf = 1U << tree->depth, node = copies.node, end = node + 1;
    for (; node < first_leaf; node *= 2) end *= 2;
    for (; node < end; node++) {
        uint32_t lowest_row = gpc_box_at(tree, node, columns)[2 * columns].row;
        if (lowest_row == GPC_NO_TILE_ROW) continue;
        if (!gpc_heap_wants(&walk->heap, copies.key, lowest_row)) return;
        gpc_walk_leaf(walk, tree, node - first_leaf, columns);
    }
}

/* Searches all that is under a node, in the order of the boxes. */
GPC_INLINE void gpc_walk_by_boxes(gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    gpc_best_case waiting[32]; /* One for each level at most. */
    waiting[0] = gpc_walk_best_case(walk, tree, node, columns);
    for (uint32_t count = 1; count;) {
        for (gpc_best_case next = waiting[--count]; gpc_heap_wants(&walk->heap, next.key, next.row);) {
            if (next.node >> tree->depth) {
                gpc_walk_leaf(walk, tree, next.node - (1U << tree->depth), columns);
                break;
            }
            gpc_best_case left = gpc_walk_best_case(walk, tree, 2 * next.node, columns);
            gpc_best_case right = gpc_walk_best_case(walk, tree, 2 * next.node + 1, columns);
            if (left.key == right.key && gpc_box_width(tree, next.node, columns) == 0) {
                gpc_walk_copies(walk, tree, next, columns);
                break;
            }
            bool right_first = gpc_precedes(right.key, right.row, left.key, left.row);
            next = right_first ? right : left;
            waiting[count] = right_first ? left : right;
            count += gpc_heap_wants(&walk->heap, waiting[count].key, waiting[count].row);
        }
    }
}

/* Whether the row is much farther from a node's box than that is wide. */
GPC_INLINE bool gpc_walk_is_far(const gpc_walk *walk, const gpc_tree *tree, uint32_t node, int columns) {
    double width = gpc_box_width(tree, node, columns);
    return gpc_walk_square(walk, gpc_box_at(tree, node, columns), true, columns) > 16 * width * width;
}

/* Whether a pair that meets across a wall of periodic space could be of use to the walk. */
GPC_INLINE bool gpc_walk_reaches_wall(const gpc_walk *walk, const gpc_periods *periods, int columns) {
    return periods->count && walk->heap.worst_key >= gpc_wall_key(GPC_KEY_SUM_SQUARES, periods, walk->point, columns);
}

/* Finds one OBS row's nearest, and merges them into its list. Returns how many keys it computed. A row that turns out
 * to be near a wall is searched again by `near_wall`. */
GPC_INLINE uint32_t gpc_cpu_search_row(const gpc_tile_pair *tile_pair, const gpc_points *obs, const gpc_tree *tree,
                                       uint32_t row, uint32_t home_leaf, gpc_heap heap, gpc_general_walk *near_wall,
                                       int columns) {
    gpc_topk_entry *list = tile_pair->lists + (size_t)row * heap.k;
    gpc_walk walk;
    gpc_walk_begin(&walk, tile_pair, obs, row, heap, gpc_topk_threshold(list, &tile_pair->problem, tile_pair->use),
                   columns);
    gpc_walk_place place = gpc_walk_home(tree, home_leaf);
    for (uint32_t visits = 0; place.node; gpc_walk_advance(&walk, tree, &place, columns)) {
        /* Looking costs as much as a box, so it is done at the start, and then only if the walk is long. */
        bool looks = visits == 0 || (place.new_levels && visits > 3 * gpc_walk_visits_to_fill(&walk));
        if (columns > GPC_NARROW_COLUMNS ||
            __builtin_expect(looks && gpc_walk_is_far(&walk, tree, place.node, columns), false)) {
            place.node >>= place.new_levels;
            place.pending >>= place.new_levels;
            gpc_walk_by_boxes(&walk, tree, place.node, columns);
        } else {
            gpc_walk_leaf(&walk, tree, place.node - (1U << tree->depth), columns);
            if (++visits == gpc_walk_visits_to_fill(&walk))
                place.pending &= gpc_walk_crossings(&walk, tree, place.node);
        }
    }
    if (gpc_walk_reaches_wall(&walk, &tile_pair->problem.periods, columns))
        return walk.exact_pairs + near_wall(tile_pair, tree, row, heap, NULL);
    gpc_topk_merge_heap(list, &walk.heap, tile_pair->ref.first_row, tile_pair->use, &tile_pair->problem);
    return walk.exact_pairs;
}
