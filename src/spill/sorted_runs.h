/* Puts pairs that come in sorted runs into one order, by OBS row and then REF row, through scratch if need be. */
#pragma once

#include "io/source.h"

typedef struct gpc_sorted_runs gpc_sorted_runs;

typedef struct gpc_pair_taker {
    gpc_status (*take)(void *context, const gpc_pair *pairs, size_t count, gpc_error *err);
    void *context;
} gpc_pair_taker;

/* `memory` is at least 1 MiB. NULL when out of memory. */
gpc_sorted_runs *gpc_sorted_runs_new(size_t memory, const char *scratch);

/* Frees them. They may be NULL. */
void gpc_sorted_runs_free(gpc_sorted_runs *runs);

/* A pair that precedes the last starts a run. Adding may merge older runs, and `watch` sees those pass, to cancel. */
gpc_status gpc_sorted_runs_add(gpc_sorted_runs *runs, const gpc_pair *pairs, size_t count, gpc_pair_taker watch,
                               gpc_error *err);
/* Hands over all pairs, and leaves none. */
gpc_status gpc_sorted_runs_drain(gpc_sorted_runs *runs, gpc_pair_taker taker, gpc_pair_taker watch, gpc_error *err);
