/* Plans a search for each device of --device, or for this rank's, and opens those that are worth using. */
#pragma once

#include "search/state.h"

/* Fills search->devices and the work queue's speeds. They must be closed, even if this fails. */
gpc_status gpc_open_devices(gpc_search *search, gpc_error *err);

/* Adds their work to the statistics, and gives their memory back. Closing them again does nothing. */
void gpc_close_devices(gpc_search *search);
