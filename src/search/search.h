/* A search from beginning to end: gpc_open_devices plans it, and this runs it. */
#pragma once

#include "search/devices.h"

/* Creates the outputs or takes them up from a checkpoint, searches every row that is left, and closes the devices.
 * After a cancel it saves a checkpoint. Publishing the outputs is left to the caller. */
gpc_status gpc_search_run(gpc_search *search, const gpc_checkpoint_options *checkpoints, gpc_error *err);

/* Frees what a search holds, at any stage. */
void gpc_search_close(gpc_search *search);
