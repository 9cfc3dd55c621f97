/* The schedule for few columns when neither side fits the device: both are split into spatial cells on scratch disk.
 *
 * Each OBS row is searched in its home cell, and then visits the few others that lie within its k-th key. The lists
 * go to buckets by OBS row, where they are merged and put back in order. */
#pragma once

#include "plan/memory_shares.h"
#include "search/cells/map.h"
#include "search/search.h"
#include "spill/buckets.h"

typedef enum gpc_store { GPC_REF_ROWS, GPC_HOMES, GPC_VISITS, GPC_RESULTS } gpc_store;
enum { GPC_STORE_COUNT = GPC_RESULTS + 1 };

typedef enum gpc_step { GPC_SPLIT_REF, GPC_SPLIT_OBS, GPC_SEARCH_HOMES, GPC_SEARCH_BORDERS, GPC_MERGE } gpc_step;

/* How far the search has come. A checkpoint holds this as it lies here. */
typedef struct gpc_cells_place {
    uint64_t cells, samples, rows_in_result_bucket;
    uint64_t round_begin, round_end; /* the OBS rows in the stores */
    uint64_t step;
    uint64_t cell, rows; /* that the step has done: whole cells, and rows of the next or of the input */
} gpc_cells_place;

typedef struct gpc_cells_search {
    gpc_search *search;
    gpc_threads threads;
    gpc_cell_map map;
    gpc_buckets *stores[GPC_STORE_COUNT];
    gpc_cells_place place;
    bool reading_obs;
} gpc_cells_search;

static inline size_t gpc_record_bytes(const gpc_input *reader) {
    return gpc_row_record_bytes(gpc_input_row_bytes(reader));
}

static inline uint64_t gpc_record_row(const char *record) {
    uint64_t row;
    memcpy(&row, record, sizeof row);
    return row;
}

static inline size_t gpc_cells_room(const gpc_cells_search *c, size_t eighths) {
    return gpc_eighths(c->search->plan.spill_bytes, eighths);
}

/* cells.c */
uint64_t gpc_cells_max_merged_rows(const gpc_cells_search *c);
uint64_t gpc_cells_max_round_rows(const gpc_cells_search *c);
gpc_buckets_shape gpc_cells_shape(const gpc_cells_search *c, gpc_store store);
/* For about so many records, unless a checkpoint has brought the store. */
gpc_status gpc_cells_open_store(gpc_cells_search *c, gpc_store store, uint64_t records, gpc_error *err);
void gpc_cells_close(gpc_cells_search *c);

/* cells_saved.c. Work since the place was last moved may be in the stores too: doing it again changes nothing. */
gpc_status gpc_cells_save(gpc_cells_search *c, gpc_error *err);
gpc_status gpc_cells_save_if_due(gpc_cells_search *c, gpc_error *err);
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err);

/* cells_split.c. The first makes the map and deals REF; the second deals the round's rows to their homes. */
gpc_status gpc_cells_split_ref(gpc_cells_search *c, gpc_error *err);
gpc_status gpc_cells_split_obs(gpc_cells_search *c, gpc_error *err);
/* Checks a tile on the host, and makes its points. */
gpc_status gpc_cells_load_on_host(const gpc_cells_search *c, const gpc_tile *tile, uint64_t *bad_row, gpc_error *err);

/* cells_visit.c: searches the rows at home, which makes the visits, or else those. Both add to the results. */
gpc_status gpc_cells_visit(gpc_cells_search *c, bool home, gpc_error *err);
