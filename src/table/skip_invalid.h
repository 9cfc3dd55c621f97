/* A row source without the rows that take no part in a search. */
#pragma once

#include "formats/format.h"
#include "table/skipped_rows.h"

/* Looks for invalid rows, where the options and the input call for that, and adds them to `skipped`. If there are any,
 * it wraps `*rows` in a source that leaves them out, and which `skipped` must outlive. */
gpc_status gpc_skip_invalid(gpc_rows **rows, gpc_skipped_rows *skipped, const gpc_metadata *metadata,
                            const gpc_read_options *options, gpc_error *err);
