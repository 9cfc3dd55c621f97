/* Sets a search in spatial cells up, afresh or from a checkpoint. */
#pragma once

#include "search/cells/cells.h"

/* Gives every rank the shape, the position, the tables and the store. */
gpc_status gpc_cells_begin(gpc_cells_search *c, gpc_error *err);
