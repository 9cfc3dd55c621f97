/* A search's operations on the pipeline, in the schedules of gpc_search_plan. */
#pragma once

#include "search/keeper.h"
#include "spill/sorted_runs.h"
#include "table/histogram.h"
#include "table/summary.h"

typedef struct gpc_crew gpc_crew;
typedef struct gpc_ranks gpc_ranks;

typedef struct gpc_search {
    gpc_run *run;
    gpc_problem problem; /* as it was asked; the plan's may differ */
    gpc_search_plan plan;
    gpc_input *obs, *ref; /* one and the same for --self */
    gpc_keeper keeper;
    gpc_summary summary;
    _Atomic bool beyond_radians;
    uint64_t cells_to_skip; /* of a row that a checkpoint cut */
    bool writer_failed;
    bool direct; /* see direct.c */
    gpc_histogram histogram;

    gpc_consumer *score; /* for recall: takes the neighbours in the writer's place */
    void *scorer;

    /* All pairs before this one have been written. */
    uint64_t pairs_row, pairs_ref;
    gpc_sorted_runs *runs; /* while REF streams */

    /* With several devices, each has a search of its own, and only the lead has outputs, a keeper and a crew. */
    struct gpc_search *lead;
    struct gpc_member *member;
    gpc_crew *crew;
    gpc_ranks *ranks; /* under MPI */
    bool ref_ready;   /* a resident REF is, from an earlier round */
} gpc_search;

/* Makes the outputs, or goes on from a checkpoint. After a cancel, it saves a checkpoint. */
gpc_status gpc_search_run(gpc_search *search, gpc_error *err);
/* A search starts as zeros. */
void gpc_search_close(gpc_search *search);

/* ---- What the schedules share ---- */

/* One side's tile, where its plan puts it. */
typedef struct gpc_side {
    gpc_tile tile;
    void *kept, *work;
} gpc_side;

/* As many of the rows from `first` to `end` as a tile holds. */
gpc_side gpc_obs_side(const gpc_search *search, char *memory, uint64_t first, uint64_t end);
gpc_side gpc_ref_side(const gpc_search *search, char *memory, uint64_t first, uint64_t end);
/* Uploads a tile, and checks its rows. */
gpc_status gpc_search_load(gpc_search *search, gpc_worker *worker, gpc_input *reader, const gpc_tile *tile,
                           gpc_error *err);
gpc_status gpc_search_index(const gpc_search *search, gpc_worker *worker, gpc_side ref, gpc_error *err);
gpc_status gpc_search_pair(const gpc_search *search, gpc_worker *worker, gpc_side obs, gpc_side ref, gpc_topk_use use,
                           gpc_error *err);
gpc_pair_window gpc_search_window(const gpc_search *search, gpc_side ref);
/* Says what is wrong with a row that a device has found invalid. */
gpc_status gpc_search_explain(const gpc_search *search, gpc_input *reader, uint64_t row, gpc_error *err);

/* A gpc_consumer of finished cells. */
gpc_status gpc_search_emit(void *search, gpc_threads threads, const void *cells, size_t count, gpc_error *err);
gpc_progress gpc_search_mark(const gpc_search *search);
gpc_status gpc_search_save_rows(gpc_search *search, gpc_error *err);
/* `more_rows` is the worth, in OBS rows, of what the checkpoint holds beyond those written. */
void gpc_search_note_start(gpc_search *search, double more_rows);

/* ---- direct.c ---- */

bool gpc_search_can_go_direct(const gpc_search *search);
gpc_status gpc_search_deliver_direct(gpc_search *search, gpc_worker *worker, const void *cells, size_t count,
                                     gpc_error *err);

/* ---- pairs.c ---- */

/* Searches, and hands the two tiles' pairs to `consume`, in order. */
gpc_status gpc_search_haul(gpc_search *search, gpc_worker *worker, gpc_side obs, gpc_side ref, gpc_consumer *consume,
                           void *context, gpc_error *err);
/* A gpc_consumer of pairs in their last order. The second says that the rows before this one have no more. */
gpc_status gpc_search_emit_pairs(void *search, gpc_threads threads, const void *pairs, size_t count, gpc_error *err);
void gpc_search_end_pairs(gpc_search *search, uint64_t rows);

typedef struct gpc_gathering {
    gpc_search *search;
    gpc_worker *worker;
} gpc_gathering;

/* A gpc_consumer of pairs that must wait for others, with a gpc_gathering. The second emits them. */
gpc_status gpc_search_gather_pairs(void *gathering, gpc_threads threads, const void *pairs, size_t count,
                                   gpc_error *err);
gpc_status gpc_search_merge_pairs(gpc_search *search, gpc_worker *worker, gpc_error *err);

/* ---- The schedules ---- */

/* Whether the plan reads REF more than once, or out of order. */
bool gpc_search_rereads_ref(const gpc_search *search);
/* For spatial cells, and for copies of inputs that can be read only in order. */
uint64_t gpc_search_scratch_bytes(const gpc_search *search);

gpc_status gpc_search_by_tiles(gpc_search *search, gpc_error *err); /* tiles.c */
gpc_status gpc_search_by_cells(gpc_search *search, gpc_error *err); /* cells.c */
