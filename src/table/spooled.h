/* Spooling: a sequential row source is copied once, so that it can then be read in any order and by many threads. */
#pragma once

#include "io/rows.h"

/* Replaces `*rows` by a wrapper that reads a copy of it. The copy stays in memory up to `memory` bytes, and else goes
 * to a file in `scratch`. After a failure, `*rows` is as it was. */
gpc_status gpc_spool_rows(gpc_rows **rows, const char *scratch, size_t memory, gpc_threads threads,
                          const gpc_callbacks *callbacks, gpc_error *err);
