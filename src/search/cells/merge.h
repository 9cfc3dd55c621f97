/* The last step of a round of spatial cells. */
#pragma once

#include "search/cells/cells.h"

/* Merges each OBS row's lists from all its cells, and delivers them in order. */
gpc_status gpc_cells_merge(gpc_cells_search *c, gpc_error *err);
