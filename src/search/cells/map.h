/* Space cut into cells by the top of a k-d tree, and the box that each cell's REF rows fill. As in cpu/tree_walk.h, a
 * box's bound is the key's own arithmetic, and its lowest row prunes ties. */
#pragma once

#include "core/kdtree.h"

typedef struct gpc_cell_box {
    double low[GPC_NARROW_COLUMNS], high[GPC_NARROW_COLUMNS];
    uint64_t lowest_row;
} gpc_cell_box;

typedef struct gpc_cell_map {
    int columns;
    uint32_t cells; /* a power of two; cell c is node cells + c */
    double ceiling;
    gpc_plane *planes;
    gpc_cell_box *boxes;
} gpc_cell_map;

/* The caller fills in the planes. The boxes start empty. The map must be freed. */
gpc_status gpc_cell_map_new(gpc_cell_map *map, const gpc_problem *problem, uint32_t cells, gpc_error *err);

/* Frees its planes and boxes. */
void gpc_cell_map_free(gpc_cell_map *map);

/* The cell that a point falls in. `tie` is the row's place among the sampled rows, which spreads equal points over
 * cells. */
uint32_t gpc_cell_of(const gpc_cell_map *map, const double *point, uint32_t tie);

/* Grows a cell's box to hold a REF row. */
void gpc_cell_add(gpc_cell_map *map, uint32_t cell, const double *point, uint64_t row);

/* Fits the inner nodes' boxes, after the last row is added and before the map is searched. */
void gpc_cell_map_fit(gpc_cell_map *map);

/* A cell that has rows, and whose box is nearest. */
uint32_t gpc_cell_nearest(const gpc_cell_map *map, const double *point);
/* The first cell from `from` on in which a row could precede `threshold`; or the number of cells. */
uint32_t gpc_cell_next_within(const gpc_cell_map *map, const double *point, gpc_topk_entry threshold, uint32_t from);
