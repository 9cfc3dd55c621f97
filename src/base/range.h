/* A run of rows. */
#pragma once

#include "base/portable.h"

/* From `first` up to, but not including, `end`. */
typedef struct gpc_range {
    uint64_t first, end;
} gpc_range;

/* The number of rows in it. */
static inline uint64_t gpc_range_size(gpc_range range) { return range.end - range.first; }
