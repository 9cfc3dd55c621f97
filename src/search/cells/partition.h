/* Sorts an input's rows into the spatial cells, on the host. */
#pragma once

#include "search/cells/cells.h"

/* Makes the map from a sample of REF, and stores each REF row in its cell. */
gpc_status gpc_cells_partition_ref(gpc_cells_search *c, gpc_error *err);

/* Stores each OBS row of the round in its home cell. */
gpc_status gpc_cells_partition_obs(gpc_cells_search *c, gpc_error *err);

/* Checks a tile that lies in host memory, and makes its points. `bad_row` gets the lowest invalid row, or GPC_NO_ROW.
 */
gpc_status gpc_cells_load_on_host(const gpc_cells_search *c, const gpc_tile *tile, uint64_t *bad_row, gpc_error *err);
