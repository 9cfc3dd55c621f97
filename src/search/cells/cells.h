/* The plan for few columns when neither side fits the device: both are split into spatial cells on scratch disk.
 *
 * Each OBS row is searched in its home cell, and then as a border query in the few other cells that lie within its k-th
 * key. The lists go to buckets by OBS row, where they are merged and put back in order. */
#pragma once

#include "plan/memory_shares.h"
#include "search/cells/map.h"
#include "search/state.h"
#include "spill/buckets.h"

/* The sets of buckets on scratch disk. */
typedef enum gpc_store { GPC_REF_ROWS, GPC_HOME_QUERIES, GPC_BORDER_QUERIES, GPC_RESULTS } gpc_store;
enum { GPC_STORE_COUNT = GPC_RESULTS + 1 };

typedef enum gpc_step { GPC_SPLIT_REF, GPC_SPLIT_OBS, GPC_SEARCH_HOMES, GPC_SEARCH_BORDERS, GPC_MERGE } gpc_step;

/* How far the search has come. A checkpoint holds this as it lies here. */
typedef struct gpc_cells_position {
    uint64_t cells, samples, rows_in_result_bucket;
    uint64_t round_begin, round_end; /* The OBS rows that are in the stores. */
    uint64_t step;
    uint64_t cell, rows; /* What the step has done: whole cells, and rows of the next cell or of the input. */
} gpc_cells_position;

typedef struct gpc_cells_search {
    gpc_search *search;
    const gpc_search_plan *plan;
    gpc_cell_map map;
    gpc_buckets *stores[GPC_STORE_COUNT];
    gpc_cells_position position;
    bool reading_obs; /* OBS has been wound on to where the round begins. */
} gpc_cells_search;

/* The size of a stored row with its number before it. */
static inline size_t gpc_record_bytes(const gpc_input *input) {
    return gpc_row_record_bytes(gpc_input_row_bytes(input));
}

/* The row number that a record starts with. */
static inline uint64_t gpc_record_row(const char *record) {
    uint64_t row;
    memcpy(&row, record, sizeof row);
    return row;
}

/* So many eighths of the host memory that the plan has for moving rows. */
static inline size_t gpc_cells_room(const gpc_cells_search *c, size_t eighths) {
    return gpc_eighths(c->plan->spill_bytes, eighths);
}

/* The most OBS rows whose lists can be merged in memory at once. */
uint64_t gpc_cells_max_merged_rows(const gpc_cells_search *c);

/* The most OBS rows of a round, for which the results' buckets have tables. */
uint64_t gpc_cells_max_round_rows(const gpc_cells_search *c);

/* The number and the size of a store's buckets. */
gpc_buckets_shape gpc_cells_shape(const gpc_cells_search *c, gpc_store store);

/* Opens a store for about so many records, unless a checkpoint has brought it. */
gpc_status gpc_cells_open_store(gpc_cells_search *c, gpc_store store, uint64_t records, gpc_error *err);

/* Closes the stores and frees the map, at any stage. */
void gpc_cells_close(gpc_cells_search *c);
