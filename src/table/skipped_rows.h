/* The rows that --skip-invalid leaves out. A search sees only the others, and counts them without gaps. Here a "row" is
 * a number in the file, and an "index" is a number in that count. */
#pragma once

#include "io/spill_buffer.h"

enum { GPC_SKIP_FENCES = 1024 };

#define GPC_SKIPPED UINT64_MAX

typedef struct gpc_skipped_rows {
    uint64_t count;
    gpc_spill_buffer list; /* For each skipped row, how many kept rows come before it. */
    /* Every `fence_step`-th entry of the list, which narrows a search of it once it is on disk. */
    uint64_t fence_step, fences[GPC_SKIP_FENCES];
} gpc_skipped_rows;

/* Adds rows, which must come in rising order. */
gpc_status gpc_skipped_rows_add(gpc_skipped_rows *skipped, const uint64_t *rows, size_t count, gpc_error *err);

/* Finds the row that has an index. */
gpc_status gpc_skipped_rows_row_at(const gpc_skipped_rows *skipped, uint64_t index, uint64_t *row, gpc_error *err);

/* Counts the kept rows before a row. */
gpc_status gpc_skipped_rows_kept_before(const gpc_skipped_rows *skipped, uint64_t row, uint64_t *count, gpc_error *err);

/* Finds the index of a row, which is GPC_SKIPPED if the row is skipped. */
gpc_status gpc_skipped_rows_index_of(const gpc_skipped_rows *skipped, uint64_t row, uint64_t *index, gpc_error *err);
