#include "search/cells/map.h"

#include <stdlib.h>

gpc_status gpc_cell_map_new(gpc_cell_map *map, const gpc_problem *problem, uint32_t cells, gpc_error *err) {
    *map = (gpc_cell_map){(int)gpc_point_columns(problem), cells, gpc_key_ceiling(problem->metric.id),
                          malloc(cells * sizeof *map->planes), malloc(2 * (size_t)cells * sizeof *map->boxes)};
    if (!map->planes || !map->boxes) return GPC_NO_MEMORY(err);

    gpc_cell_box empty = {.lowest_row = GPC_NO_ROW};
    for (int c = 0; c < map->columns; c++) empty.high[c] = -(empty.low[c] = INFINITY);
    for (uint32_t node = 0; node < 2 * cells; node++) map->boxes[node] = empty;
    return GPC_OK;
}

void gpc_cell_map_free(gpc_cell_map *map) {
    free(map->planes);
    free(map->boxes);
}

uint32_t gpc_cell_of(const gpc_cell_map *map, const double *point, uint32_t tie) {
    uint32_t node = 1;
    while (node < map->cells) node = gpc_tree_child(map->planes, node, point, tie);
    return node - map->cells;
}

static void grow(gpc_cell_box *box, int columns, const double *low, const double *high, uint64_t row) {
    for (int c = 0; c < columns; c++) {
        box->low[c] = gpc_lesser(low[c], box->low[c]);
        box->high[c] = gpc_greater(high[c], box->high[c]);
    }
    box->lowest_row = gpc_min(row, box->lowest_row);
}

void gpc_cell_add(gpc_cell_map *map, uint32_t cell, const double *point, uint64_t row) {
    grow(&map->boxes[map->cells + cell], map->columns, point, point, row);
}

void gpc_cell_map_fit(gpc_cell_map *map) {
    for (uint32_t node = 2 * map->cells - 1; node > 1; node--)
        grow(&map->boxes[node / 2], map->columns, map->boxes[node].low, map->boxes[node].high,
             map->boxes[node].lowest_row);
}

/* No row in the node precedes this. */
static gpc_topk_entry best_case(const gpc_cell_map *map, uint32_t node, const double *point) {
    const gpc_cell_box *box = &map->boxes[node];
    if (box->lowest_row == GPC_NO_ROW) return gpc_missing_entry();
    double gaps[GPC_NARROW_COLUMNS] = {0};
    for (int c = 0; c < map->columns; c++)
        gaps[c] = point[c] - gpc_lesser(gpc_greater(point[c], box->low[c]), box->high[c]);
    return gpc_make_entry(box->lowest_row, gpc_lesser(gpc_sum_squares_of_gaps(gaps, GPC_NARROW_COLUMNS), map->ceiling));
}

/* Where a plane is too far off, that is enough, and cheaper than a box. */
static uint32_t first_within(const gpc_cell_map *map, uint32_t node, uint32_t width, const double *point,
                             gpc_topk_entry threshold, uint32_t from) {
    while (width > 1 && (node + 1) * width > map->cells + from) {
        double gap = point[map->planes[node].axis] - map->planes[node].value;
        if (gap * gap <= threshold.key || threshold.key >= map->ceiling) break;
        node = 2 * node + (gap > 0);
        width /= 2;
    }
    if ((node + 1) * width <= map->cells + from || !gpc_entry_precedes(best_case(map, node, point), threshold))
        return map->cells;
    if (width == 1) return node - map->cells;
    uint32_t found = first_within(map, 2 * node, width / 2, point, threshold, from);
    return found < map->cells ? found : first_within(map, 2 * node + 1, width / 2, point, threshold, from);
}

uint32_t gpc_cell_next_within(const gpc_cell_map *map, const double *point, gpc_topk_entry threshold, uint32_t from) {
    return first_within(map, 1, map->cells, point, threshold, from);
}

static void find_nearest(const gpc_cell_map *map, uint32_t node, const double *point, gpc_topk_entry *best,
                         uint32_t *cell) {
    gpc_topk_entry cases[2] = {best_case(map, 2 * node, point), best_case(map, 2 * node + 1, point)};
    for (uint32_t i = 0, side = gpc_entry_precedes(cases[1], cases[0]); i < 2; i++, side ^= 1) {
        if (!gpc_entry_precedes(cases[side], *best)) return;
        if (2 * node < map->cells) {
            find_nearest(map, 2 * node + side, point, best, cell);
        } else {
            *best = cases[side];
            *cell = 2 * node + side - map->cells;
        }
    }
}

uint32_t gpc_cell_nearest(const gpc_cell_map *map, const double *point) {
    uint32_t cell = gpc_cell_of(map, point, 0);
    gpc_topk_entry best = best_case(map, map->cells + cell, point);
    if (best.key > 0 && map->cells > 1) find_nearest(map, 1, point, &best, &cell);
    return cell;
}
