#include "core/tile.h"

static size_t derived_in_row(const gpc_problem *problem) {
    return problem->metric.id == GPC_HAVERSINE ? 3 : problem->metric.id == GPC_COSINE;
}

gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows) {
    gpc_tile tile = {.dtype = dtype, .rows = rows};
    tile.stored = gpc_arena_take(arena, (size_t)rows * problem->columns * gpc_dtype_size(dtype));
    if (derived_in_row(problem)) tile.derived = GPC_TAKE(arena, double, derived_in_row(problem) * rows);
    return tile;
}

gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows) {
    return (gpc_tile){(char *)tile->stored + (size_t)first * problem->columns * gpc_dtype_size(tile->dtype),
                      tile->derived ? tile->derived + derived_in_row(problem) * first : NULL, tile->dtype, rows,
                      tile->first_row + first};
}

size_t gpc_tile_bytes(const gpc_problem *problem, gpc_dtype dtype, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_tile_layout(&arena, problem, dtype, rows);
    return arena.used;
}

gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile) {
    if (problem->metric.id == GPC_HAVERSINE) return (gpc_points){tile->derived, NULL, GPC_F64, tile->rows, 3};
    return (gpc_points){tile->stored, tile->derived, tile->dtype, tile->rows, problem->columns};
}
