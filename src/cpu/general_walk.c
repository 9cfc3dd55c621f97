/* The CPU's walk of the k-d tree for any norm, for periodic space and for filters. Like kernels.c, it is compiled once
 * for each instruction set.
 *
 * It starts at the root, and takes the nearer box first. A box's bound is the key's own arithmetic on gaps that are no
 * wider than any point's, as in cpu/tree_walk.h. */
#include "cpu/kernels.h"
#include "cpu/tree_walk.h"

typedef struct row_walk {
    const gpc_tile_pair *tile_pair;
    const gpc_tree *tree;
    gpc_pair_batch *batch; /* For radius, whose heap only holds the limit; else NULL. */
    uint32_t row;
    gpc_node_filter filter;
    gpc_walk plain;
    double periods[GPC_TREE_MAX_COLUMNS];
} row_walk;

GPC_INLINE double gap_to(const row_walk *w, const gpc_word *item, bool is_box, int c) {
    double own = w->plain.point[c];
    return is_box ? gpc_least_gap(own, item[2 * c].value, item[2 * c + 1].value, w->periods[c])
                  : gpc_periodic_gap(own, item[c].value, w->periods[c]);
}

/* The key of a point, or the least that a box can hold. */
GPC_INLINE double key_to(const row_walk *w, const gpc_word *item, bool is_box, gpc_key_kind kind, int columns) {
    double sums[GPC_KEY_SUMS] = {0};
    if (__builtin_constant_p(columns) && columns <= GPC_KEY_SUMS) {
        GPC_UNROLL
        for (int c = 0; c < columns; c++) sums[c] = gap_to(w, item, is_box, c);
        return gpc_lesser(gpc_total_of_gaps(kind, sums, columns), w->plain.ceiling);
    }
    for (int c = 0; c < columns; c++)
        sums[c % GPC_KEY_SUMS] = gpc_key_step(kind, sums[c % GPC_KEY_SUMS], gap_to(w, item, is_box, c), 0);
    return gpc_lesser(gpc_key_total(kind, sums), w->plain.ceiling);
}

/* A node that the filter rules out gets a case that no heap wants. */
GPC_INLINE gpc_best_case best_case(const row_walk *w, uint32_t node, gpc_key_kind kind, int columns) {
    if (!gpc_node_passes(&w->tile_pair->problem.filter, w->filter, w->tree->group_ranges, node))
        return (gpc_best_case){INFINITY, GPC_NO_TILE_ROW, node};
    const gpc_word *box = gpc_box_at(w->tree, node, columns);
    return (gpc_best_case){key_to(w, box, true, kind, columns), box[2 * columns].row, node};
}

/* The box of a node with several groups says little about one of them. But where the row's group lies in both children,
 * the plane parts it, and bounds the far child. */
GPC_INLINE void bound_by_plane(const row_walk *w, gpc_key_kind kind, gpc_best_case *left, gpc_best_case *right) {
    const gpc_group_range *ranges = w->tree->group_ranges;
    if (ranges[left->node].high != w->filter.group || ranges[right->node].low != w->filter.group) return;
    gpc_plane plane = w->tree->planes[left->node / 2];
    double own = w->plain.point[plane.axis], period = w->periods[plane.axis], gap = fabs(own - plane.value);
    if (period < (double)INFINITY) gap = gpc_lesser(gap, own > plane.value ? period - own : period - (period - own));
    gpc_best_case *far = own > plane.value ? left : right;
    far->key = gpc_greater(far->key, gpc_lesser(gpc_key_step(kind, 0, gap, 0), w->plain.ceiling));
}

static void take(row_walk *w, double key, uint32_t ref_row) {
    if (!w->batch) {
        if (gpc_admits(w->tile_pair, w->row, ref_row)) gpc_heap_take(&w->plain.heap, key, ref_row);
    } else if (gpc_radius_includes(w->tile_pair, w->row, ref_row, key)) {
        gpc_emit_pair(w->batch, w->row, ref_row, key);
    }
}

GPC_INLINE void search_leaf(row_walk *w, uint32_t leaf, gpc_key_kind kind, int columns) {
    uint32_t begin = w->tree->starts[leaf], end = w->tree->starts[leaf + 1];
    w->plain.exact_pairs += end - begin;
    for (uint32_t index = begin; index < end; index++) {
        const gpc_word *point = gpc_point_at(w->tree->points, index, columns);
        double key = key_to(w, point, false, kind, columns);
        if (gpc_heap_wants(&w->plain.heap, key, point[columns].row)) take(w, key, point[columns].row);
    }
}

GPC_INLINE void search_nodes(row_walk *w, gpc_key_kind kind, int columns) {
    gpc_best_case waiting[32] = {best_case(w, 1, kind, columns)}; /* One for each level at most. */
    const gpc_heap *heap = &w->plain.heap;
    for (uint32_t count = 1; count;) {
        for (gpc_best_case next = waiting[--count]; gpc_heap_wants(heap, next.key, next.row);) {
            if (next.node >> w->tree->depth) {
                search_leaf(w, next.node - (1U << w->tree->depth), kind, columns);
                break;
            }
            gpc_best_case left = best_case(w, 2 * next.node, kind, columns);
            gpc_best_case right = best_case(w, 2 * next.node + 1, kind, columns);
            if (w->tile_pair->problem.filter.match == GPC_SAME_GROUP) bound_by_plane(w, kind, &left, &right);
            bool right_first = gpc_precedes(right.key, right.row, left.key, left.row);
            next = right_first ? right : left;
            waiting[count] = right_first ? left : right;
            count += gpc_heap_wants(heap, waiting[count].key, waiting[count].row);
        }
    }
}

/* Most points have 2 or 3 columns, so those counts are constants. */
GPC_INLINE void search_by_norm(row_walk *w, gpc_key_kind kind, int columns) {
    if (kind == GPC_KEY_DOT) return;
    if (columns == 2)
        search_nodes(w, kind, 2);
    else if (columns == 3)
        search_nodes(w, kind, 3);
    else
        search_nodes(w, kind, columns);
}

gpc_general_walk GPC_GENERAL_WALK;

uint32_t GPC_GENERAL_WALK(const gpc_tile_pair *tile_pair, const gpc_tree *tree, uint32_t row, gpc_heap heap,
                          gpc_pair_batch *batch) {
    const gpc_problem *problem = &tile_pair->problem;
    gpc_points obs = gpc_tile_points(problem, &tile_pair->obs);
    gpc_topk_entry *list = batch ? NULL : tile_pair->lists + (size_t)row * heap.k;
    int columns = (int)gpc_min(obs.columns, GPC_TREE_MAX_COLUMNS);
    row_walk w;
    w.tile_pair = tile_pair;
    w.tree = tree;
    w.batch = batch;
    w.row = row;
    w.filter = gpc_node_filter_of(tile_pair, row);
    for (int c = 0; c < columns; c++) w.periods[c] = gpc_period_of(&problem->periods, (uint32_t)c);
    if (batch)
        gpc_walk_begin_radius(&w.plain, tile_pair, &obs, row, columns);
    else
        gpc_walk_begin(&w.plain, tile_pair, &obs, row, heap, gpc_topk_threshold(list, problem, tile_pair->use),
                       columns);
#define SEARCH(kind) search_by_norm(&w, kind, columns)
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(problem->metric.id), SEARCH)
    if (!batch) gpc_topk_merge_heap(list, &w.plain.heap, tile_pair->ref.first_row, tile_pair->use, problem);
    return w.plain.exact_pairs;
}
