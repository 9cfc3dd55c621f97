/* The planner. It is pure: shapes and budgets go in and a plan comes out, with no I/O and no device. */
#pragma once

#include "plan/variant.h"

enum { GPC_STAGING_BUFFERS = 2 }; /* transfer buffers of each worker */

/* A device, and what a job may take. An override of 0 leaves the choice to the planner. */
typedef struct gpc_budget {
    const gpc_variant_table *variants;
    bool gpu; /* else the device's memory is the host's */
    uint64_t host_bytes, device_bytes;
    unsigned device_sharers; /* `device_bytes` is one of so many equal parts of the cap; 0 means 1 */
    unsigned threads;        /* as if memory were ample: see gpc_budget_threads */
    uint64_t streams, obs_tile, ref_tile;
    uint64_t held_bytes; /* of the host's, already in use */
    unsigned compressed_outputs;
    bool decodes_blocks; /* An input does: see gpc_dataset. */
    bool always_cells;   /* Spatial cells are used wherever they can be. `ref_tile` is then a cell's size. */
    bool without_cells;
    unsigned cell_sharers; /* The devices of all ranks that would share the cells out; 0 means 1. */
    bool stays_on_gpu;     /* OBS and the result do, so there are no transfers to hide */
    gpc_device_traits traits;
} gpc_budget;

/* The device's memory is one allocation: what all workers share, then each worker's own part. */
typedef struct gpc_pipeline_plan {
    unsigned workers, threads;
    size_t staging_bytes, encoding_bytes, compression_bytes;
    size_t workers_offset, worker_bytes, device_bytes;
    uint64_t host_bytes;
    bool run_inline; /* Runs on the caller's thread, since starting one would cost more than the job. */
    bool spins;      /* its threads wait for the device without sleeping, as nothing else needs the cores */
} gpc_pipeline_plan;

typedef struct gpc_shape {
    uint64_t rows;
    gpc_dtype dtype;
} gpc_shape;

/* What a trial of the tree on a sample has found: see search/tree_trial.h. It is all zeros where there was none. */
typedef struct gpc_tree_trial {
    uint32_t rows; /* In the sample of REF. */
    double met;    /* The points that a walk met there, on average. */
    double power;  /* Their number grows as the rows to this power. */
} gpc_tree_trial;

typedef struct gpc_search_request {
    gpc_problem problem;
    gpc_shape obs, ref;
    uint64_t min_ref_tiles; /* if not 0, REF must stream, since devices share it out */
    gpc_tree_trial tree_trial;
    bool ref_is_prepared; /* It lies indexed in memory of its own, which the budget does not count. */
    bool joins_pairs;     /* Pairs only join rows into components, so they are neither stored nor put in order. */
} gpc_search_request;

/* A side's memory is its tile with a filter's arrays, then what it keeps (OBS's lists, REF's index), then its work
 * space. */
typedef struct gpc_side_plan {
    uint32_t tile_rows;
    uint64_t tiles;
    size_t tile_bytes, kept_bytes, work_bytes;
} gpc_side_plan;

/* The sizes of spatial cells and their runs. All devices and ranks use the same, and a checkpoint holds this as it lies
 * here. */
typedef struct gpc_cells_shape {
    uint64_t cells;
    uint64_t ref_run_rows, obs_run_rows;
    uint64_t run_visits; /* The visits that a run of OBS has room for in one wave. */
    uint64_t round_runs; /* The runs of OBS that are in the store at a time. */
} gpc_cells_shape;

/* What a plan with spatial cells has beyond the others. See plan/cell_spaces.h. */
typedef struct gpc_cells_plan {
    gpc_shape obs, ref;
    gpc_cells_shape shape;
    uint32_t sorted_pairs; /* The pairs that a worker can put in order at once. */
    uint64_t store_memory; /* The host memory that is left over, in which runs can stay. */
} gpc_cells_plan;

/* With `ref_resident`, the workers share REF and take OBS tiles. Otherwise they share one OBS tile at a time and
 * take REF tiles, so all of REF passes once for each OBS tile. With `cell_levels`, there are 2 to that power spatial
 * cells, of which each worker searches its own; a side then has only its rows and tiles. */
typedef struct gpc_search_plan {
    gpc_problem problem;
    const gpc_variant *variant; /* The chosen method, and the kernels that run it. */
    const gpc_variant_table *variants;
    bool ref_resident;
    gpc_side_plan obs, ref;
    gpc_pipeline_plan pipeline;
    uint32_t pair_capacity; /* of one search, for GPC_PAIRS */
    uint32_t cell_levels;
    gpc_cells_plan cells;
    size_t spill_bytes; /* of the host, for the cells' tables, or to merge pairs */
    uint64_t scratch_bytes;
    double seconds; /* an estimate, for choosing */
} gpc_search_plan;

typedef struct gpc_tiled_request {
    uint64_t items;
    size_t item_bytes;
    size_t unit_bytes;   /* the least that a transfer can be cut to; 0 is an item */
    size_t tile_bytes;   /* of each tile, beyond its items */
    size_t shared_bytes; /* of all workers */
    uint64_t max_items;  /* in a tile; 0 is any number */
} gpc_tiled_request;

typedef struct gpc_tiled_plan {
    size_t tile_items;
    uint64_t tiles;
    gpc_pipeline_plan pipeline;
} gpc_tiled_plan;

/* Refuses a method that cannot serve the problem, with the reason. GPC_UNSET, for any method, always can. */
gpc_status gpc_method_serves(int method, const gpc_problem *problem, gpc_error *err);

/* Plans a search by `method`, or by the fastest if that is GPC_UNSET. A budget that is too small is refused, with
 * the least that works. */
gpc_status gpc_plan_search(gpc_search_plan *plan, gpc_search_request request, int method, gpc_budget budget,
                           gpc_error *err);
/* Plans a job whose items pass through the device in independent tiles. It refuses a budget as gpc_plan_search does. */
gpc_status gpc_plan_tiled(gpc_tiled_plan *plan, gpc_tiled_request request, gpc_budget budget, gpc_error *err);
