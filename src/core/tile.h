/* A run of an input's rows on a device: the values as stored, then what the metric derives from them. */
#pragma once

#include "base/arena.h"
#include "core/problem.h"

GPC_C_BEGIN

typedef struct gpc_tile {
    void *stored;
    double *derived; /* GPC_ON_SPHERE: 3 a row; GPC_UNIT_LENGTH: 1 a row; otherwise NULL */
    gpc_dtype dtype;
    uint32_t rows;
    uint64_t first_row;
} gpc_tile;

/* Takes a tile's arrays from the arena. */
gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
/* The bytes that gpc_tile_layout takes. */
size_t gpc_tile_bytes(const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
/* A view of `rows` rows of a tile, starting at its row `first`. */
gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows);
/* The points of a tile that has been loaded. */
gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile);

GPC_C_END
