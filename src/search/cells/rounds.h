/* A search in spatial cells. OBS goes through them a round at a time, which bounds the scratch space. */
#pragma once

#include "search/cells/cells.h"

/* Starts with no cells. It must be closed. */
static inline gpc_cells_search gpc_cells_new(gpc_search *search) {
    return (gpc_cells_search){.search = search, .plan = &search->devices[0].plan};
}

/* Searches the OBS rows that are left. */
gpc_status gpc_search_by_cells(gpc_cells_search *c, gpc_error *err);
