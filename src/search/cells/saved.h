/* The spatial cells in a checkpoint. docs/checkpoints.md gives the format. */
#pragma once

#include "search/cells/cells.h"

/* From now on, checkpoints hold the cells. The map must exist. Work since the position last moved may be in the stores
 * too, as doing it again changes nothing. */
void gpc_cells_enter_checkpoints(gpc_cells_search *c);

/* Takes up the cells of the checkpoint that the run began with, if it has any that can be used. */
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err);
