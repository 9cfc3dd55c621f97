/* The steps that a worker takes with tiles on its device: loading, indexing and searching. */
#pragma once

#include "search/state.h"

/* The tile for some rows of `source`: in the arrays of `room`, or where the rows lie if the device can use
 * them there. */
gpc_tile gpc_tile_of_rows(const gpc_search_device *device, gpc_tile room, gpc_rows *source, gpc_range rows);

/* Lays out a tile for some rows of a side, from `memory` on. It moves no data. `work` replaces the work space that the
 * plan gives it, unless that is NULL. */
gpc_device_tile gpc_place_tile(const gpc_search *search, const gpc_search_device *device, gpc_side side, gpc_range rows,
                               char *memory, void *work);

/* Uploads a tile's rows, checks them and makes their points. */
gpc_status gpc_load_tile(gpc_search *search, const gpc_search_device *device, gpc_worker *worker, gpc_side side,
                         gpc_tile *tile, gpc_error *err);

/* Ends the use of a loaded tile. If its rows lie in a mapped file, they leave the resident memory. */
void gpc_release_tile(const gpc_search *search, const gpc_search_device *device, gpc_side side, const gpc_tile *tile);

/* Indexes a REF tile that has been loaded. */
gpc_status gpc_index_tile(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile ref,
                          gpc_ref_index *index, gpc_error *err);

/* Loads a REF tile and indexes it. */
gpc_status gpc_build_index(gpc_search *search, const gpc_search_device *device, gpc_worker *worker, gpc_device_tile ref,
                           gpc_ref_index *index, gpc_error *err);

/* Merges the nearest rows of a REF tile into an OBS tile's lists, or adds to its counts. */
gpc_status gpc_search_tile(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile obs,
                           const gpc_ref_index *ref, gpc_topk_use use, gpc_error *err);

/* Takes sorted pairs that lie on the worker's device. */
typedef gpc_status gpc_pair_handler(void *context, gpc_worker *worker, const void *pairs, size_t count, gpc_error *err);

/* Finds the pairs of two tiles, and hands them over in order, as many at a time as the pair buffer holds. */
gpc_status gpc_collect_pairs(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile obs,
                             const gpc_ref_index *ref, gpc_pair_handler *handle, void *context, gpc_error *err);

/* Gives the error for a row that a device has found invalid: where it is, and what is wrong with it. */
gpc_status gpc_explain_bad_row(const gpc_search *search, gpc_rows *source, uint64_t row, gpc_error *err);
