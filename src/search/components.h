/* The search of --components. Its pairs only join rows in a forest, in any order, and the result is written at the end.
 * A checkpoint holds the forest, and counts the OBS rows whose pairs are all in it. */
#pragma once

#include "search/state.h"

/* Makes the search's forest, or takes it from the checkpoint. gpc_components_end must follow. */
gpc_status gpc_components_begin(gpc_search *search, gpc_forest *forest, gpc_error *err);

/* Writes each row's component, once all pairs have been joined, and counts them in the statistics. */
gpc_status gpc_components_write(gpc_search *search, gpc_error *err);

/* Frees the forest, if the search has one. */
void gpc_components_end(gpc_search *search);
