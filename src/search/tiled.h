/* The plans in which every OBS tile meets every REF tile. */
#pragma once

#include "search/state.h"

/* Whether a search with this plan reads REF more than once, or out of order. */
bool gpc_search_rereads_ref(const gpc_search *search, const gpc_search_plan *plan);

/* Cuts the rows that are left into blocks, and executes them. */
gpc_status gpc_search_by_tiles(gpc_search *search, gpc_error *err);
