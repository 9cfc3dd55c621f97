/* Space cut into cells by the top of a k-d tree, and the box that each cell's REF rows fill. As in cpu/tree_walk.h, a
 * box's bound is the key's own arithmetic, and its lowest row prunes ties. */
#pragma once

#include "core/kdtree.h"

typedef struct gpc_cell_box {
    double low[GPC_NARROW_COLUMNS], high[GPC_NARROW_COLUMNS];
    uint64_t lowest_row;
} gpc_cell_box;

/* Its arrays lie on the host or on a device. Functions take the number of columns as an argument, so that it can be
 * a constant. */
typedef struct gpc_cell_map {
    uint32_t cells; /* A power of two. Cell c is node cells + c. */
    gpc_key_kind kind;
    double ceiling;      /* No key is larger. */
    gpc_plane *planes;   /* Of each inner node. */
    gpc_cell_box *boxes; /* Of each node. */
    gpc_periods periods;
} gpc_cell_map;

/* A map for a problem, as yet without its arrays. */
GPC_INLINE gpc_cell_map gpc_cell_map_for(const gpc_problem *problem, uint32_t cells) {
    gpc_metric metric = problem->metric.id;
    gpc_cell_map map = {.cells = cells,
                        .kind = gpc_metric_key_kind(metric),
                        .ceiling = gpc_key_ceiling(metric),
                        .periods = problem->periods};
    return map;
}

/* The box of no rows. */
GPC_INLINE gpc_cell_box gpc_empty_cell_box(void) {
    gpc_cell_box box;
    GPC_UNROLL
    for (int c = 0; c < GPC_NARROW_COLUMNS; c++) box.high[c] = -(box.low[c] = (double)INFINITY);
    box.lowest_row = GPC_NO_ROW;
    return box;
}

/* Grows a box to hold another, which may be a single point. */
GPC_INLINE void gpc_cell_box_grow(gpc_cell_box *box, const double *low, const double *high, uint64_t lowest_row,
                                  int columns) {
    GPC_UNROLL
    for (int c = 0; c < columns; c++) {
        box->low[c] = gpc_lesser(low[c], box->low[c]);
        box->high[c] = gpc_greater(high[c], box->high[c]);
    }
    box->lowest_row = gpc_min(lowest_row, box->lowest_row);
}

/* The cell that a point falls in. `tie` is the row's place among the sampled rows, which spreads equal points over
 * cells. */
GPC_INLINE uint32_t gpc_cell_of(const gpc_cell_map *map, const double *point, uint32_t tie) {
    uint32_t node = 1;
    while (node < map->cells) node = gpc_tree_child(map->planes, node, point, tie);
    return node - map->cells;
}

/* No REF row in the node precedes this entry. */
GPC_INLINE gpc_topk_entry gpc_cell_best_case(const gpc_cell_map *map, uint32_t node, const double *point, int columns) {
    const gpc_cell_box *box = &map->boxes[node];
    if (box->lowest_row == GPC_NO_ROW) return gpc_missing_entry();
    double gaps[GPC_NARROW_COLUMNS] = {0};
    GPC_UNROLL
    for (int c = 0; c < columns; c++)
        gaps[c] = gpc_least_gap(point[c], box->low[c], box->high[c], gpc_period_of(&map->periods, (uint32_t)c));
    return gpc_make_entry(box->lowest_row, gpc_lesser(gpc_total_of_gaps(map->kind, gaps, columns), map->ceiling));
}

/* A walk over the cells in which a row could precede a threshold, in rising order. It needs no stack. */
typedef struct gpc_cell_walk {
    uint32_t top;  /* All such cells are under this node. */
    uint32_t node; /* The next to look at, or 0 at the end. */
} gpc_cell_walk;

/* Begins a walk. A plane that is too far off rules out its other side, which is cheaper than a box, unless a pair could
 * meet across a wall. */
GPC_INLINE gpc_cell_walk gpc_cell_walk_begin(const gpc_cell_map *map, const double *point, gpc_topk_entry threshold,
                                             int columns) {
    uint32_t node = 1;
    double bounded = map->periods.count ? gpc_wall_key(map->kind, &map->periods, point, columns) : map->ceiling;
    while (node < map->cells && threshold.key < bounded) {
        double gap = point[map->planes[node].axis] - map->planes[node].value;
        if (gpc_total_of_gaps(map->kind, &gap, 1) <= threshold.key) break;
        node = 2 * node + (gap > 0);
    }
    gpc_cell_walk walk = {node, node};
    return walk;
}

/* Gives the walk's next cell, or the number of cells at its end. The threshold may fall between calls. */
GPC_INLINE uint32_t gpc_cell_walk_next(const gpc_cell_map *map, gpc_cell_walk *walk, const double *point,
                                       gpc_topk_entry threshold, int columns) {
    while (walk->node) {
        uint32_t node = walk->node, done = node;
        bool is_within = gpc_entry_precedes(gpc_cell_best_case(map, node, point, columns), threshold);
        if (is_within && node < map->cells) {
            walk->node = 2 * node;
            continue;
        }
        while (done != walk->top && done % 2) done /= 2;
        walk->node = done == walk->top ? 0 : done + 1;
        if (is_within) return node - map->cells;
    }
    return map->cells;
}

/* An OBS point's home: a cell that has rows, and whose box is nearest. */
GPC_INLINE uint32_t gpc_home_cell(const gpc_cell_map *map, const double *point, int columns) {
    uint32_t home = gpc_cell_of(map, point, 0);
    gpc_topk_entry best = gpc_cell_best_case(map, map->cells + home, point, columns);
    if (!(best.key > 0)) return home;
    gpc_cell_walk walk = gpc_cell_walk_begin(map, point, best, columns);
    for (uint32_t cell; (cell = gpc_cell_walk_next(map, &walk, point, best, columns)) < map->cells; home = cell)
        best = gpc_cell_best_case(map, map->cells + cell, point, columns);
    return home;
}
