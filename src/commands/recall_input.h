/* Another tool's neighbours, for recall: a list of ids for each OBS row, or lines of obs, rank and ref. */
#pragma once

#include "table/input.h"

typedef struct gpc_found {
    gpc_input *reader;
    gpc_threads threads;
    uint64_t obs_rows, ref_rows; /* of the whole files */
    uint64_t width;              /* the longest list */
    uint64_t first, count, next; /* the file's rows in the buffer, and the next to be taken */
    size_t capacity;
    void *buffer;
} gpc_found;

/* Needs the first four fields, and checks the file's shape. It must be closed. */
gpc_status gpc_found_open(gpc_found *found, const gpc_callbacks *callbacks, gpc_error *err);
void gpc_found_close(gpc_found *found);
/* The first k ids of a row, with -1 for none. Rows must rise. */
gpc_status gpc_found_take(gpc_found *found, uint64_t row, uint64_t k, int64_t *ids, gpc_error *err);
