/* Spatial cells in a checkpoint. docs/checkpoints.md gives the format. */
#pragma once

#include "search/cells/cells.h"

/* From now on, each checkpoint holds the cells. */
void gpc_cells_enter_checkpoints(gpc_cells_search *c);

/* Reads the shape of the cells in the checkpoint that is being resumed. GPC_EINPUT means that they must be made
 * again, and the message says why. */
gpc_status gpc_cells_take_shape(gpc_cells_search *c, gpc_error *err);

/* Reads the rest of them, and verifies their store. GPC_EINPUT means the same here. */
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err);
