/* A copy of REF's kept columns, in memory or on scratch, from which rows can be fetched in any order. Each row is one
 * record, so that it takes one read. For each value, a record has a byte that says whether it is missing, then its
 * size as uint32_t if sizes vary, and then its bytes. */
#pragma once

#include "table/kept_columns.h"

/* It must be closed once gpc_kept_store_fill has been called. */
typedef struct gpc_kept_store {
    const gpc_kept_columns *kept;
    gpc_spill_buffer records;
    gpc_spill_buffer starts; /* Where each record starts and the last one ends, as uint64_t, if their sizes vary. */
    size_t longest_record;
    gpc_values buffer;
} gpc_kept_store;

/* Copies the rows of the input's slice. It keeps a quarter of `memory` at most, and reads `batch_bytes` at a time. */
gpc_status gpc_kept_store_fill(gpc_kept_store *store, const gpc_kept_columns *kept, gpc_threads threads,
                               uint64_t memory, size_t batch_bytes, gpc_error *err);

/* Adds the cells of some rows to each column's values. A negative row has missing values. */
gpc_status gpc_kept_store_fetch(gpc_kept_store *store, gpc_threads threads, const int64_t *rows, size_t count,
                                gpc_values *values, gpc_error *err);

/* Frees it. */
void gpc_kept_store_close(gpc_kept_store *store);
