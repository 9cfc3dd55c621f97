/* Renumbers the result of a search that skipped rows or took a slice, so that it has the files' own row numbers. */
#pragma once

#include "base/thread_pool.h"
#include "formats/encoder.h"
#include "table/skipped_rows.h"

enum { GPC_RENUMBERING_BYTES = 1 << 20 };

typedef struct gpc_renumbering {
    const gpc_table *table;
    gpc_threads threads;
    void *buffer; /* of GPC_RENUMBERING_BYTES */
    gpc_status (*put)(void *context, gpc_threads threads, gpc_items items, gpc_error *err);
    void *context;
} gpc_renumbering;

/* Renumbers items, and hands them to `put`. A skipped OBS row gets its empty items just before the next kept row's. */
gpc_status gpc_renumber(const gpc_renumbering *renumbering, gpc_items items, gpc_error *err);

/* Adds the empty items of the skipped OBS rows after the last kept one. `none` is the empty run at the result's end. */
gpc_status gpc_renumber_end(const gpc_renumbering *renumbering, gpc_items none, gpc_error *err);
