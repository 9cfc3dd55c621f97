/* What a search asks, in the terms that the planner and both back ends share. How it is answered is in plan/plan.h. */
#pragma once

#include "core/distance_limit.h"
#include "core/filter.h"
#include "core/periods.h"
#include "core/points.h"

enum { GPC_MAX_K = 1 << 24, GPC_MAX_TILE_ROWS = 1 << 30, GPC_TREE_MAX_COLUMNS = 32 };
enum { GPC_SCREEN_MAX_COLUMNS = 1 << 16 };

/* Points of at most so many columns are narrow. The CPU's tree is compiled for each such width. Spatial cells
 * serve only narrow points. */
enum { GPC_NARROW_COLUMNS = GPC_KEY_SUMS };

/* The result that is wanted. GPC_PAIRS and GPC_COUNTS have k = 1. */
typedef enum gpc_goal {
    GPC_NEAREST, /* The k nearest REF rows of each OBS row. */
    GPC_PAIRS,   /* All pairs within the distance limit. */
    GPC_COUNTS   /* The number of those pairs for each OBS row. */
} gpc_goal;

/* Whether the screen uses int8. Only tests and the selftest ask for anything but the first. */
typedef enum gpc_int8_use { GPC_INT8_WHERE_IT_PAYS, GPC_INT8_ALWAYS, GPC_INT8_NEVER } gpc_int8_use;

typedef struct gpc_problem {
    gpc_metric_params metric;
    uint32_t columns; /* Of the rows as they are stored. */
    uint32_t k;
    bool self;             /* OBS and REF are rows of one input, and no row is its own neighbour. */
    bool once;             /* Of a radius search of one input: only pairs whose REF row comes after their OBS row. */
    bool without_slack;    /* Only for tests: the screen and the tree ignore rounding errors. */
    bool keeps_keys;       /* Finished lists hold keys, not distances. */
    bool even_splits;      /* A tree splits at exact medians, even amid copies of one row. Spatial cells need that. */
    bool has_few_obs_rows; /* The planner sets it where preparing REF takes longer than the search. */
    bool is_kept; /* REF is prepared once for many searches, so its index must not depend on k, the goal or OBS. */
    gpc_int8_use int8_use;
    gpc_goal goal;
    gpc_distance_limit limit;
    int64_t self_shift; /* With `self`, OBS's row i is REF's row i + self_shift, as they may be different slices. */
    gpc_filter filter;
    gpc_periods periods;
} gpc_problem;

/* The REF row that is the same as an OBS row under `self`. It may lie outside REF. */
GPC_INLINE uint64_t gpc_own_ref_row(const gpc_problem *problem, uint64_t obs_row) {
    return obs_row + (uint64_t)problem->self_shift;
}

/* Whether `self` or `once` leaves a pair out. */
GPC_INLINE bool gpc_self_excludes(const gpc_problem *problem, uint64_t obs_row, uint64_t ref_row) {
    int64_t ahead = (int64_t)(ref_row - gpc_own_ref_row(problem, obs_row));
    return (problem->self && ahead == 0) || (problem->once && ahead <= 0);
}

/* The columns of the points that the key compares. */
GPC_INLINE uint32_t gpc_point_columns(const gpc_problem *problem) {
    return gpc_metric_takes_lat_lon(problem->metric.id) ? 3 : problem->columns;
}
