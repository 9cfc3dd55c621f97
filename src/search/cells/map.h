/* Cuts space into cells that hold about equal parts of REF. */
#pragma once

#include "search/cells/cells.h"

/* Takes the planes from a tree of a sample of REF, and allocates the tables. A small sample may lower the shape's
 * cells. */
gpc_status gpc_make_cell_map(gpc_cells_search *c, gpc_error *err);

/* Fits the inner nodes' boxes, once REF is split. */
void gpc_fit_cell_map(const gpc_cell_map *map);
