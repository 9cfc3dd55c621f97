/* The order of the steps of a search in spatial cells. */
#pragma once

#include "search/cells/cells.h"

/* Runs the whole search, from where a checkpoint left it. */
gpc_status gpc_search_by_cells(gpc_cells_search *c, gpc_error *err);
