/* Turns the cells of a search that skipped rows into those of the whole files. */
#pragma once

#include "base/thread_pool.h"
#include "formats/encoding.h"

enum { GPC_RENUMBERING_BYTES = 1 << 20 };

typedef struct gpc_renumbering {
    const gpc_table *table;
    gpc_threads threads;
    void *buffer; /* of GPC_RENUMBERING_BYTES */
    gpc_status (*put)(void *context, gpc_threads threads, gpc_items cells, gpc_error *err);
    void *context;
} gpc_renumbering;

/* A skipped OBS row gets its empty cells just before the next kept row's. Those after the last come from the second. */
gpc_status gpc_renumber(const gpc_renumbering *renumbering, gpc_items cells, gpc_error *err);
gpc_status gpc_renumber_end(const gpc_renumbering *renumbering, gpc_items none, gpc_error *err);
