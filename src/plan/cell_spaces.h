/* Where a search in spatial cells keeps things: on a worker's part of the device, in the store, and in tables on the
 * host. The planner measures with the same functions that the search lays its memory out with. */
#pragma once

#include "core/tile_op.h"
#include "plan/plan.h"

/* The arrays of a sort. */
typedef struct gpc_sort_space {
    gpc_keyed from, to;
    void *work;
} gpc_sort_space;

/* For sending a tile's rows to cells as one run. */
typedef struct gpc_run_space {
    gpc_cell_map map;
    gpc_tile tile;
    gpc_sort_space sort;
    void *rows;       /* The run's. */
    uint32_t *groups; /* Of those rows, if the problem has any. */
    uint32_t *starts; /* The run's table. */

    gpc_cell_box *boxes; /* Only for REF: see gpc_op_fit_boxes. */

    /* Only for visits: see gpc_op_visits. */
    gpc_topk_entry *lists;
    uint32_t *home_starts, *counts;
    gpc_visit_tally *tally;
} gpc_run_space;

/* A tile of a cell, with what gpc_row_numbers needs. */
typedef struct gpc_cell_tile_space {
    gpc_tile tile;
    void *kept, *work; /* As in gpc_side_plan. */
    uint32_t *places, *starts;
    uint32_t max_runs; /* `starts` has room for so many. */
} gpc_cell_tile_space;

/* For searching a cell. */
typedef struct gpc_cell_space {
    gpc_cell_tile_space ref, obs;
    void *earlier; /* The results of the cell's earlier tiles of REF. */
} gpc_cell_space;

/* For folding the finds of a run's visits into its lists or counts. */
typedef struct gpc_fold_space {
    void *results;
    void *finds; /* Once they are folded in, the finished lists go here. */
    uint32_t *places;
    gpc_sort_space sort;
} gpc_fold_space;

/* For putting a run's pairs in order. */
typedef struct gpc_pair_space {
    gpc_pair *found, *sorted;
    gpc_sort_space sort;
    uint32_t *count;
} gpc_pair_space;

/* Each of these takes its arrays from the arena. */
gpc_run_space gpc_ref_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape);
gpc_run_space gpc_home_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape);
gpc_run_space gpc_visit_run_space(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape);
gpc_cell_space gpc_cell_space_of(gpc_arena *arena, const gpc_search_plan *plan);
gpc_fold_space gpc_fold_space_of(gpc_arena *arena, const gpc_search_plan *plan, const gpc_cells_shape *shape);
gpc_pair_space gpc_pair_space_of(gpc_arena *arena, const gpc_search_plan *plan);

/* The most that a worker needs for a run of REF, and for one of OBS. */
size_t gpc_ref_run_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape);
size_t gpc_obs_run_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape);

/* The rows whose visits are counted at a time. Little is counted in vain where the room ends, no launch takes long even
 * if each row visits every cell, and the counts' sum fits. */
static inline uint32_t gpc_rows_counted_together(const gpc_cells_shape *shape) {
    return (uint32_t)gpc_min(gpc_ceil_div(shape->obs_run_rows, 8), gpc_ceil_div((uint64_t)1 << 28, shape->cells));
}

/* The size of a row's list or count. Pairs are kept apart, so for them it is 0. */
static inline size_t gpc_cell_result_bytes(const gpc_problem *problem) {
    if (problem->goal == GPC_NEAREST) return problem->k * sizeof(gpc_topk_entry);
    return problem->goal == GPC_COUNTS ? sizeof(uint64_t) : 0;
}

/* An array in the store. */
typedef struct gpc_area {
    uint64_t offset;
    size_t item_bytes;
} gpc_area;

/* The arrays of a set of runs. Run r lies at r times the run's length in each, so every task knows its place
 * beforehand. */
typedef struct gpc_run_areas {
    gpc_area rows, places, groups, results;
} gpc_run_areas;

typedef struct gpc_store_areas {
    gpc_run_areas ref, homes, visits;
    gpc_area pairs; /* It comes last, and grows. */
} gpc_store_areas;

/* The store's layout. It is `pairs.offset` bytes long, without the pairs. */
gpc_store_areas gpc_store_areas_of(const gpc_search_plan *plan, const gpc_cells_shape *shape);

/* The number of REF's runs. */
static inline uint64_t gpc_ref_runs(const gpc_search_plan *plan, const gpc_cells_shape *shape) {
    return gpc_ceil_div(plan->cells.ref.rows, shape->ref_run_rows);
}

/* The host memory for the map, and the tables of REF's runs and of a round's. */
uint64_t gpc_cell_table_bytes(const gpc_search_plan *plan, const gpc_cells_shape *shape);

/* Whether a plan has the memory for cells of a shape that need not be its own. */
bool gpc_cells_shape_fits(const gpc_search_plan *plan, const gpc_cells_shape *shape);
