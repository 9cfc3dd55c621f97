/* A REF that is prepared once, in memory of its own, and then serves any number of searches at once. */
#pragma once

#include "search/state.h"

/* It starts as zeros. Once it is built, it is only read. */
struct gpc_kept_ref {
    gpc_backend *backend;
    char *memory;
    size_t bytes;
    gpc_ref_index index;
    gpc_method method;
    gpc_tree_trial tree_trial;
    uint64_t host_room, device_room; /* What the budgets leave for searches. */
};

/* Prepares the REF of a search that has no OBS, on the first of its devices. `kept` must be freed, also after a
 * failure. */
gpc_status gpc_keep_ref(gpc_search *search, gpc_kept_ref *kept, gpc_error *err);

/* Frees its memory. */
void gpc_kept_ref_free(gpc_kept_ref *kept);
