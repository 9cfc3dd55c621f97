/* A run of an input's rows on a device: the values as stored, then what the metric derives from them. */
#pragma once

#include "base/arena.h"
#include "core/problem.h"

GPC_C_BEGIN

typedef struct gpc_tile {
    void *stored;
    double *derived; /* haversine: 3 a row; cosine: 1 a row; else NULL */
    gpc_dtype dtype;
    uint32_t rows;
    uint64_t first_row;
} gpc_tile;

gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
size_t gpc_tile_bytes(const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows);
gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile);

GPC_C_END
