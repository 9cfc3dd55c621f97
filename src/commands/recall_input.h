/* Another tool's neighbours, for recall: a list of ids for each OBS row, or lines of obs, rank and ref. */
#pragma once

#include "base/range.h"
#include "table/input.h"

typedef struct gpc_recall_input {
    gpc_input *input;
    gpc_threads threads;
    uint64_t obs_rows, ref_rows; /* of the whole files */
    gpc_range searched;          /* OBS's rows under --obs-rows */
    uint64_t first_obs_row;      /* the one that the file's first list is for */
    uint64_t width;              /* the longest list */
    uint64_t first, count, next; /* the file's rows in the buffer, and the next to be taken */
    size_t capacity;
    void *buffer;
} gpc_recall_input;

/* Checks the file's shape, and finds `width`. The caller sets the first five fields, and closes it in any case. */
gpc_status gpc_recall_input_open(gpc_recall_input *found, const gpc_callbacks *callbacks, gpc_error *err);

/* Frees the buffer. */
void gpc_recall_input_close(gpc_recall_input *found);

/* Gives the first k ids of an OBS row, with -1 for none. Rows must be asked for in rising order. */
gpc_status gpc_recall_input_take(gpc_recall_input *found, uint64_t row, uint64_t k, int64_t *ids, gpc_error *err);
