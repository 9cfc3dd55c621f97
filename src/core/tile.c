#include "core/tile.h"

static size_t derived_in_row(const gpc_problem *problem) {
    switch (gpc_metric_transform(problem->metric.id)) {
    case GPC_AS_STORED: break;
    case GPC_UNIT_LENGTH: return 1;
    case GPC_ON_SPHERE: return 3;
    }
    return 0;
}

gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows) {
    gpc_tile tile = {.dtype = dtype, .rows = rows};
    tile.stored = gpc_arena_take(arena, (size_t)rows * problem->columns * gpc_dtype_size(dtype));
    if (derived_in_row(problem)) tile.derived = GPC_TAKE(arena, double, derived_in_row(problem) * rows);
    return tile;
}

gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows) {
    return (gpc_tile){.stored = (char *)tile->stored + (size_t)first * problem->columns * gpc_dtype_size(tile->dtype),
                      .derived = tile->derived ? tile->derived + derived_in_row(problem) * first : NULL,
                      .dtype = tile->dtype,
                      .rows = rows,
                      .first_row = tile->first_row + first};
}

size_t gpc_tile_bytes(const gpc_problem *problem, gpc_dtype dtype, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_tile_layout(&arena, problem, dtype, rows);
    return arena.used;
}

gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile) {
    if (gpc_metric_takes_lat_lon(problem->metric.id))
        return (gpc_points){.values = tile->derived, .dtype = GPC_F64, .rows = tile->rows, .columns = 3};
    return (gpc_points){.values = tile->stored,
                        .scales = tile->derived,
                        .dtype = tile->dtype,
                        .rows = tile->rows,
                        .columns = problem->columns};
}
