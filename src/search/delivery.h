/* Takes a claim's final results from a device to the search's sink, in the claim's turn. */
#pragma once

#include "search/state.h"

/* Some results of one claim, which lie on the worker's device. */
typedef struct gpc_delivery {
    gpc_search *search;
    gpc_worker *worker;
    gpc_range claim;
    const void *items;
    size_t count;
    uint64_t first_row; /* Of OBS, for lists and counts. */
    /* Optional: learns, while pairs leave, that the OBS rows before `row` have no more. */
    void (*pairs_reached)(void *context, uint64_t row);
    void *context;
} gpc_delivery;

/* Delivers them. Neighbours are narrowed on a GPU if no output needs more. */
gpc_status gpc_deliver(gpc_delivery delivery, gpc_error *err);

/* Puts items that the host has already into the sink. It is a gpc_consumer, whose context is a gpc_delivery. */
gpc_status gpc_deliver_from_host(void *delivery, gpc_threads threads, const void *items, size_t count, gpc_error *err);
