/* What a search asks, in the terms that the planner and both back ends share. */
#pragma once

#include "core/distance_limit.h"
#include "core/points.h"

GPC_C_BEGIN

typedef enum gpc_method { GPC_SCAN, GPC_TREE, GPC_SCREEN } gpc_method;
enum { GPC_METHOD_COUNT = GPC_SCREEN + 1 };

/* In the order of their enums, and ended by NULL. */
extern const char *const gpc_metric_names[], *const gpc_method_names[];

enum { GPC_MAX_K = 1 << 24, GPC_MAX_TILE_ROWS = 1 << 30, GPC_TREE_MAX_COLUMNS = GPC_KEY_SUMS };
enum { GPC_SCREEN_MAX_COLUMNS = 1 << 16 };

/* The k nearest rows, or all pairs within the reach, or their count for each row. The last two have k = 1. */
typedef enum gpc_goal { GPC_NEAREST, GPC_PAIRS, GPC_COUNTS } gpc_goal;

typedef struct gpc_problem {
    gpc_metric_params metric;
    gpc_method method;
    uint32_t columns; /* as stored */
    uint32_t k;
    bool self;
    bool portable_kernels; /* not those of one family of cards */
    bool without_slack;    /* only for tests: the screen ignores its rounding errors */
    bool keeps_keys;       /* finished lists have keys, not distances */
    gpc_goal goal;
    gpc_distance_limit limit;
} gpc_problem;

/* The columns of the points that the key compares. */
GPC_INLINE uint32_t gpc_point_columns(const gpc_problem *problem) {
    return problem->metric.id == GPC_HAVERSINE ? 3 : problem->columns;
}

/* The device memory that a back end needs. These are pure, and never fall as the rows grow. */
typedef struct gpc_footprint {
    size_t (*tile)(const gpc_problem *problem, gpc_dtype dtype, uint32_t rows);
    size_t (*index)(const gpc_problem *problem, uint32_t ref_rows);
    size_t (*index_work)(const gpc_problem *problem, uint32_t ref_rows, unsigned threads);
    size_t (*search_work)(const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
    size_t (*haul)(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity); /* in place of lists */
} gpc_footprint;

GPC_C_END
