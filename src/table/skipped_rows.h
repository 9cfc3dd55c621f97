/* The rows that --skip-invalid leaves out. A search sees only the others, numbered without gaps: their places. */
#pragma once

#include "io/source.h"

enum { GPC_SKIP_FENCES = 1024 };

typedef struct gpc_skipped_rows {
    uint64_t count;
    gpc_spill_buffer list;                        /* for each, how many kept rows come before it */
    uint64_t fence_step, fences[GPC_SKIP_FENCES]; /* a few of those, to spare reads of a list on disk */
} gpc_skipped_rows;

/* In rising order. */
gpc_status gpc_skipped_rows_add(gpc_skipped_rows *skips, const uint64_t *rows, size_t count, gpc_error *err);

gpc_status gpc_skipped_rows_row_at(const gpc_skipped_rows *skips, uint64_t place, uint64_t *row, gpc_error *err);
/* A skipped row has the place GPC_SKIPPED. */
#define GPC_SKIPPED UINT64_MAX
gpc_status gpc_skipped_rows_index_of(const gpc_skipped_rows *skips, uint64_t row, uint64_t *place, gpc_error *err);
