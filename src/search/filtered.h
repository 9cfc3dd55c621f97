/* What a filter adds to the steps of search/tiles.h: a tile's groups and tags are uploaded with it, and its rows are
 * put in order. Without a filter, they only put REF in order, for a variant that always wants that. */
#pragma once

#include "search/tiles.h"

/* Uploads the groups and tags of a tile's rows. */
gpc_status gpc_load_attributes(const gpc_search *search, gpc_worker *worker, gpc_side side, gpc_tile *tile,
                               gpc_error *err);

/* Gives a loaded REF tile its order, and makes its postings. */
gpc_postings gpc_arrange_ref(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile *ref);

/* Gives a loaded OBS tile its order for a search of one REF tile, and finds the rows that go through postings. */
gpc_status gpc_arrange_obs(gpc_worker *worker, const gpc_filter_space *space, gpc_tile_pair *tiles, gpc_error *err);
