/* A run of an input's rows on a device: the values as stored, then what the metric derives from them. */
#pragma once

#include "core/keyed.h"
#include "core/problem.h"

GPC_C_BEGIN

/* See core/filter_ops.h. */
typedef struct gpc_postings {
    gpc_keyed sorted; /* The keys are tags, and the places are rows. */
    uint32_t count;
} gpc_postings;

#define GPC_NO_POSTINGS UINT32_MAX

typedef struct gpc_tile {
    void *stored;
    double *derived; /* GPC_ON_SPHERE: 3 a row; GPC_UNIT_LENGTH: 1 a row; periodic space: the wrapped rows; else NULL */
    gpc_dtype dtype;
    uint32_t rows;
    uint64_t first_row;
    gpc_attributes attributes;
    gpc_keyed order; /* Its rows as a method takes them, or NULLs: see core/filter_ops.h. */
} gpc_tile;

/* The row at a place of the tile's order. */
GPC_INLINE uint32_t gpc_row_in_order(const gpc_tile *tile, uint32_t place) {
    return tile->order.places ? tile->order.places[place] : place;
}

/* Takes a tile's arrays from the arena, but for its tags and its order. */
gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
/* Takes the arrays for its tags, if the problem has any. */
void gpc_tile_layout_tags(gpc_arena *arena, const gpc_problem *problem, gpc_side side, gpc_tile *tile);
/* The bytes that those two take. */
size_t gpc_tile_bytes(const gpc_problem *problem, gpc_side side, gpc_dtype dtype, uint32_t rows);
/* A view of `rows` rows of a tile, starting at its row `first`. It has no order. */
gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows);
/* The points of a tile that has been loaded. */
gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile);

GPC_C_END
