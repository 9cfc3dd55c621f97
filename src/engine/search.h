/* knn's operations on the pipeline, in the schedules of gpc_search_plan. */
#pragma once

#include "engine/keeper.h"
#include "reduce/summary.h"

typedef struct gpc_search {
    gpc_run *run;
    gpc_question question; /* as it was asked; the plan's may differ */
    gpc_search_plan plan;
    gpc_reader *obs, *ref; /* one and the same for --self */
    gpc_keeper keeper;
    gpc_summary summary;
    _Atomic bool beyond_radians;
    uint64_t cells_to_skip; /* of a row that a checkpoint cut */
    bool writer_failed;
} gpc_search;

/* Makes the outputs, or goes on from a checkpoint. After a cancel, it saves a checkpoint. */
gpc_status gpc_search_run(gpc_search *search, gpc_error *err);

/* ---- What the schedules share ---- */

/* One side's tile, where its plan puts it. */
typedef struct gpc_side {
    gpc_tile tile;
    void *kept, *work;
} gpc_side;

/* As many of the rows from `first` to `end` as a tile holds. */
gpc_side gpc_obs_side(const gpc_search *search, char *memory, uint64_t first, uint64_t end);
gpc_side gpc_ref_side(const gpc_search *search, char *memory, uint64_t first, uint64_t end);
gpc_status gpc_search_index(const gpc_search *search, gpc_lane *lane, gpc_side ref, gpc_error *err);
gpc_status gpc_search_pair(const gpc_search *search, gpc_lane *lane, gpc_side obs, gpc_side ref, gpc_list_use use,
                           gpc_error *err);
/* Says what is wrong with a row that a device has found invalid. */
gpc_status gpc_search_explain(const gpc_search *search, gpc_reader *reader, uint64_t row, gpc_error *err);

/* A gpc_consumer of finished neighbours. */
gpc_status gpc_search_emit(void *search, gpc_team team, const void *cells, size_t count, gpc_error *err);
gpc_mark gpc_search_mark(const gpc_search *search);
/* `more_rows` is the worth, in OBS rows, of what the checkpoint holds beyond those written. */
void gpc_search_note_start(gpc_search *search, double more_rows);

/* Whether the plan reads REF more than once, or out of order. */
bool gpc_search_rereads_ref(const gpc_search *search);

gpc_status gpc_search_by_tiles(gpc_search *search, gpc_error *err); /* tiles.c */
gpc_status gpc_search_by_cells(gpc_search *search, gpc_error *err); /* cells.c */
