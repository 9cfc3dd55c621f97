/* --obs-rows and --ref-rows: a row source of some consecutive rows of another. */
#pragma once

#include "formats/read_options.h"
#include "io/rows.h"

/* Wraps `*rows` if the slice leaves any out. `first` gets the number of its first row. */
gpc_status gpc_slice_rows(gpc_rows **rows, gpc_slice slice, uint64_t *first, gpc_error *err);
