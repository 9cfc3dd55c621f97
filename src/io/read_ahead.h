/* Reads a caller's file in large pieces, since each call of its reader may decode or compute a whole chunk. */
#pragma once

#include "io/source.h"

/* Makes `buffered` a sequential source of the bytes that `file`'s reader gives. `memory` is the whole job's cap. */
gpc_status gpc_read_ahead_open(gpc_source *buffered, const gpc_source *file, uint64_t memory, gpc_error *err);
