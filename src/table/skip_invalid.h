/* Finds the rows that a search leaves out: invalid ones, and those that a filter rules out. */
#pragma once

#include "formats/format.h"
#include "table/skipped_rows.h"

/* One or two arrays with a uint32_t for each row, or NULLs. A row that has GPC_NO_GROUP in each is ruled out. */
typedef struct gpc_selection {
    const gpc_source *groups[2];
} gpc_selection;

/* Lists the rows that the selection rules out, and those of the others that the options have skipped, which it counts
 * in `invalid`. An invalid row that may not be skipped is an error. */
gpc_status gpc_find_skipped(gpc_rows *rows, gpc_selection selection, const gpc_metadata *metadata,
                            const gpc_read_options *options, gpc_skipped_rows *skipped, uint64_t *invalid,
                            gpc_error *err);
