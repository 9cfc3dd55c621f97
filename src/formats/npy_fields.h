/* An .npy array with fields, which NumPy calls structured, as a table. */
#pragma once

#include "formats/dataset.h"

/* Opens one whose header's dictionary has `bytes` from `offset` on, with its list of fields at `fields` in that. */
gpc_status gpc_npy_open_fields(const gpc_source *source, size_t offset, size_t bytes, size_t fields, uint64_t rows,
                               gpc_dataset **dataset, gpc_error *err);
