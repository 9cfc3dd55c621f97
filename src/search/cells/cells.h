/* The state of a search in spatial cells, which serves few columns when neither side fits the device.
 *
 * A device sorts each tile by cell, and the tile goes to the store as a run. A cell is then one slice of each run, and
 * a result lies where its OBS row lay. The search goes in steps, whose tasks any device or rank can take:
 *
 *   Step            A task   What it does
 *   SPLIT_REF       a run    sorts REF's rows, and fits the cells' boxes
 *   SPLIT_OBS       a run    sorts OBS's rows by their home cell
 *   SEARCH_HOMES    a cell   gives each row its list
 *   LIST_VISITS     a run    sends rows on to the other cells that could improve their lists
 *   SEARCH_VISITS   a cell   gives each visit its finds
 *   FOLD_FINDS      a run    merges the finds into the lists, if more visits are waiting for room
 *   MERGE           a run    merges the last finds, and writes the results in the order of OBS
 *
 * A radius search knows its bound from the start, so it has no homes, only visits. The room for a run's visits is
 * fixed, which bounds the scratch; those that do not fit go in further waves. OBS passes in rounds of some runs. */
#pragma once

#include "plan/cell_spaces.h"
#include "search/cells/pair_log.h"
#include "search/state.h"

typedef enum gpc_step {
    GPC_SPLIT_REF,
    GPC_SPLIT_OBS,
    GPC_SEARCH_HOMES,
    GPC_LIST_VISITS,
    GPC_SEARCH_VISITS,
    GPC_FOLD_FINDS,
    GPC_MERGE
} gpc_step;

/* How far the search has come. A checkpoint holds this as it lies here. */
typedef struct gpc_cells_position {
    uint64_t rows_in_sample; /* See gpc_op_assign. */
    gpc_range round;         /* The OBS rows that are in the store. It is empty between rounds. */
    uint64_t step, wave;
} gpc_cells_position;

/* What the host knows of the store. It is one allocation, which a checkpoint holds as it lies. */
typedef struct gpc_cell_tables {
    char *memory;
    size_t bytes;
    gpc_cell_map map;
    uint32_t *ref_starts, *home_starts, *visit_starts; /* A table for each run. */
    uint32_t *listed_rows;                             /* Of each run: the rows whose visits have had their wave. */
    uint64_t *marks[GPC_MERGE]; /* Of each step's tasks: 0, or once it is done, an odd hash of what it wrote. */
} gpc_cell_tables;

/* Some of a cell's rows, as one task of a search. A crowded cell is several tasks. */
typedef struct gpc_cell_task {
    uint32_t cell;
    gpc_range rows;
} gpc_cell_task;

typedef struct gpc_cells_search {
    gpc_search *search;
    gpc_cells_shape shape;
    gpc_cells_position position;
    uint64_t first_unwritten; /* The first OBS row without results, when the round began or was resumed. */
    bool is_restored, has_wound_obs;
    gpc_cell_tables tables;
    gpc_store *store;
    gpc_store_areas areas;
    gpc_pair_log pairs;
    gpc_cell_task *cell_tasks; /* Of the present step. */
    pthread_mutex_t lock;      /* Guards the boxes while REF is split. */

    unsigned working_ranks; /* All, or only rank 0 if they share no scratch folder. */
    bool spans_machines;
    bool hashes; /* A checkpoint may need to verify what the tasks wrote. */
} gpc_cells_search;

/* Starts the state, which must be closed. */
gpc_cells_search gpc_cells_new(gpc_search *search);

/* Allocates empty tables for the shape. */
gpc_status gpc_cells_allocate(gpc_cells_search *c, gpc_error *err);

/* Closes the store and frees the tables, at any stage. */
void gpc_cells_close(gpc_cells_search *c);

/* The first device's plan, whose problem is the one that the cells are searched for. */
static inline const gpc_search_plan *gpc_cells_first_plan(const gpc_cells_search *c) {
    return &c->search->devices[0].plan;
}

/* A set of runs in the store. */
typedef struct gpc_runs {
    gpc_range rows;    /* Of the input. */
    uint64_t run_rows; /* So many of those belong to each run. */
    uint64_t room;     /* Each run has so many places in the areas. */
    uint32_t cells, *starts;
    gpc_run_areas areas;
} gpc_runs;

/* The runs that a step writes or searches. */
gpc_runs gpc_runs_of(const gpc_cells_search *c, gpc_step step);

/* How many there are. */
static inline uint64_t gpc_run_count(const gpc_runs *runs) {
    return gpc_ceil_div(gpc_range_size(runs->rows), runs->run_rows);
}

/* The input's rows that belong to a run. */
static inline gpc_range gpc_rows_of_run(const gpc_runs *runs, uint64_t run) {
    uint64_t first = runs->rows.first + run * runs->run_rows;
    return (gpc_range){first, gpc_min(first + runs->run_rows, runs->rows.end)};
}

/* A run's table. Its last number is the run's length. */
static inline uint32_t *gpc_starts_of_run(const gpc_runs *runs, uint64_t run) {
    return runs->starts + run * (runs->cells + 1);
}

/* The size of a run's table. */
static inline size_t gpc_starts_bytes(const gpc_runs *runs) { return (runs->cells + (size_t)1) * sizeof *runs->starts; }

/* Whether a step's tasks are cells, and not runs. */
static inline bool gpc_step_searches(gpc_step step) { return step == GPC_SEARCH_HOMES || step == GPC_SEARCH_VISITS; }

/* The number of marks that a step has room for. */
uint64_t gpc_max_tasks(const gpc_cells_search *c, gpc_step step);

/* Gives the number of a step's tasks. For a search it also lists them, in `cell_tasks`. */
uint64_t gpc_list_tasks(gpc_cells_search *c, gpc_step step);
