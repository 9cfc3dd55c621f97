/* Holds another tool's lists against the true ones, a batch of rows at a time. An id that is not in the true list still
 * counts if its row is as near, since the other tool may break ties in another way. */
#pragma once

#include "commands/recall_input.h"
#include "search/state.h"

enum { GPC_WORST_ROWS = 10 };

/* How many of a row's true neighbours were found. */
typedef struct gpc_row_score {
    uint64_t row, right, wanted;
} gpc_row_score;

/* It starts as zeros, but for `search`, `found` and `k`. */
typedef struct gpc_scoring {
    gpc_result_sink sink; /* Takes the true lists from a search. */
    gpc_search *search;
    gpc_recall_input found;
    uint64_t k; /* The ids for each row. */

    uint64_t rows, right, wanted, imperfect_rows; /* So far. */
    gpc_row_score worst[GPC_WORST_ROWS + 1];

    /* The present batch. */
    size_t capacity, items;
    int64_t *true_ids; /* Counted among REF's valid rows, with -1 for none. */
    int64_t *ids;
    gpc_row_score *scores;
    char *obs_values;
} gpc_scoring;

/* Takes the memory for a batch, and adds what scoring needs to `held_bytes`. It must be closed, also after
 * a failure. */
gpc_status gpc_scoring_open(gpc_scoring *scoring, uint64_t *held_bytes, gpc_error *err);

/* Frees it. */
void gpc_scoring_close(gpc_scoring *scoring);

/* Scores all rows against saved lists, in place of a search. */
gpc_status gpc_score_against(gpc_scoring *scoring, gpc_recall_input *truth, gpc_error *err);
