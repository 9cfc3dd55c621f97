/* Moves blocks between the store and a device. Some extents of an area, end to end, make one array there. */
#pragma once

#include "search/cells/cells.h"

#include <xxhash.h>

typedef struct gpc_extent {
    uint64_t place; /* Of its first item in the area. */
    uint64_t end;   /* The number of items in this extent and those before it. */
} gpc_extent;

/* Some items of the array that extents make. */
typedef struct gpc_stored {
    gpc_store *store;
    gpc_area area;
    const gpc_extent *extents;
    size_t extent_count;
    gpc_range items;
} gpc_stored;

/* All the items of one extent. */
static inline gpc_stored gpc_stored_extent(const gpc_cells_search *c, gpc_area area, const gpc_extent *extent) {
    return (gpc_stored){c->store, area, extent, 1, {0, extent->end}};
}

/* The same items of another area. */
static inline gpc_stored gpc_stored_in(gpc_stored stored, gpc_area area) {
    stored.area = area;
    return stored;
}

/* The extent of a run that its table describes. */
static inline gpc_extent gpc_extent_of_run(const gpc_runs *runs, uint64_t run) {
    return (gpc_extent){run * runs->room, gpc_starts_of_run(runs, run)[runs->cells]};
}

/* The extent with a place for each of the input's rows that belong to a run. */
static inline gpc_extent gpc_extent_of_rows(const gpc_runs *runs, uint64_t run) {
    return (gpc_extent){run * runs->room, gpc_range_size(gpc_rows_of_run(runs, run))};
}

/* All rows of a cell. `extents` gets the slice of each run. */
gpc_stored gpc_stored_cell(const gpc_cells_search *c, const gpc_runs *runs, uint32_t cell, gpc_extent *extents);

/* The extent that holds an item. */
size_t gpc_extent_at(const gpc_stored *stored, uint64_t item);

/* The number of items before an extent. */
static inline uint64_t gpc_extent_begin(const gpc_stored *stored, size_t extent) {
    return extent ? stored->extents[extent - 1].end : 0;
}

/* Reads the items into device memory. */
gpc_status gpc_upload_stored(gpc_worker *worker, void *to, gpc_stored from, gpc_error *err);

/* Writes the items from device memory, and adds their bytes to `hash` unless that is NULL. */
gpc_status gpc_download_stored(gpc_worker *worker, gpc_stored to, const void *from, XXH3_state_t *hash, gpc_error *err);

/* Reads some bytes of the items into host memory. `first` counts from the first of the items. */
gpc_status gpc_read_stored(const gpc_stored *from, gpc_threads threads, uint64_t first, size_t bytes, void *to,
                           gpc_error *err);

/* Writes them from host memory, and adds them to `hash` unless that is NULL. */
gpc_status gpc_write_stored(const gpc_stored *to, gpc_threads threads, uint64_t first, size_t bytes, const void *from,
                            XXH3_state_t *hash, gpc_error *err);

/* The size of the items. */
static inline uint64_t gpc_stored_bytes(const gpc_stored *stored) {
    return gpc_range_size(stored->items) * stored->area.item_bytes;
}
