#include "core/tile.h"

static size_t derived_in_row(const gpc_problem *problem) {
    switch (gpc_metric_transform(problem->metric.id)) {
    case GPC_AS_STORED: break;
    case GPC_UNIT_LENGTH: return 1;
    case GPC_ON_SPHERE: return 3;
    }
    return problem->periods.count ? problem->columns : 0;
}

gpc_tile gpc_tile_layout(gpc_arena *arena, const gpc_problem *problem, gpc_dtype dtype, uint32_t rows) {
    gpc_tile tile = {.dtype = dtype, .rows = rows};
    tile.stored = gpc_arena_take(arena, (size_t)rows * problem->columns * gpc_dtype_size(dtype));
    if (derived_in_row(problem)) tile.derived = GPC_TAKE(arena, double, derived_in_row(problem) * rows);
    if (problem->filter.match) tile.attributes.groups = GPC_TAKE(arena, uint32_t, rows);
    return tile;
}

void gpc_tile_layout_tags(gpc_arena *arena, const gpc_problem *problem, gpc_side side, gpc_tile *tile) {
    if (!problem->filter.has_tags) return;
    tile->attributes.tag_starts = GPC_TAKE(arena, uint64_t, tile->rows + (size_t)1);
    tile->attributes.tags = GPC_TAKE(arena, uint32_t, gpc_most_tags(problem->filter.tags[side], tile->rows));
}

gpc_tile gpc_tile_part(const gpc_problem *problem, const gpc_tile *tile, uint32_t first, uint32_t rows) {
    gpc_attributes attributes = tile->attributes;
    if (attributes.groups) attributes.groups += first;
    if (attributes.tag_starts) attributes.tag_starts += first;
    return (gpc_tile){.stored = (char *)tile->stored + (size_t)first * problem->columns * gpc_dtype_size(tile->dtype),
                      .derived = tile->derived ? tile->derived + derived_in_row(problem) * first : NULL,
                      .dtype = tile->dtype,
                      .rows = rows,
                      .first_row = tile->first_row + first,
                      .attributes = attributes};
}

size_t gpc_tile_bytes(const gpc_problem *problem, gpc_side side, gpc_dtype dtype, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_tile tile = gpc_tile_layout(&arena, problem, dtype, rows);
    gpc_tile_layout_tags(&arena, problem, side, &tile);
    return arena.used;
}

gpc_points gpc_tile_points(const gpc_problem *problem, const gpc_tile *tile) {
    if (gpc_metric_takes_lat_lon(problem->metric.id) || problem->periods.count)
        return (gpc_points){
            .values = tile->derived, .dtype = GPC_F64, .rows = tile->rows, .columns = gpc_point_columns(problem)};
    return (gpc_points){.values = tile->stored,
                        .scales = tile->derived,
                        .dtype = tile->dtype,
                        .rows = tile->rows,
                        .columns = problem->columns};
}
