/* The rows that --skip-invalid or a filter leaves out. A search sees only the others, and counts them without gaps.
 * Here a "row" is a number in the file, and an "index" is a number in that count. */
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

/* Goes through the skipped rows in rising order. */
typedef struct gpc_skipped_cursor {
    uint64_t row; /* The present one, or GPC_SKIPPED after the last. */
    const gpc_skipped_rows *skipped;
    uint64_t position, first_read; /* Of the next in the list, and of those in `entries`. */
    uint64_t entries[256];
} gpc_skipped_cursor;

/* Starts at the first skipped row from `row` on. */
gpc_status gpc_skipped_cursor_begin(gpc_skipped_cursor *cursor, const gpc_skipped_rows *skipped, uint64_t row,
                                    gpc_error *err);

/* Moves on to the next. */
gpc_status gpc_skipped_cursor_advance(gpc_skipped_cursor *cursor, gpc_error *err);
