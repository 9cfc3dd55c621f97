/* A data set whose values lie uncompressed at regular offsets: each array in one piece, or all columns in records. */
#pragma once

#include "formats/dataset.h"
#include "io/spill_buffer.h"

typedef struct gpc_stored_dataset {
    gpc_dataset dataset;
    const gpc_source *source;
    gpc_spill_buffer copy; /* For a format that first converts its values. `source` then points into it. */
    char *header;          /* The header's text, in which the columns' names lie. */
    bool swapped;          /* The values are big-endian. */
    uint64_t first_record; /* Its offset. */
    size_t record_bytes;   /* Or 0, if each array lies in one piece. */

    gpc_column *columns;
    uint64_t *offsets; /* Of each column: within a record, or else in the source. */
    size_t capacity;
} gpc_stored_dataset;

/* Makes one without columns, with a copy of some of the source as its `header`, ended by a zero byte. The caller closes
 * `*dataset`, which is the start of a gpc_stored_dataset, also after a failure. */
gpc_status gpc_stored_dataset_new(const gpc_source *source, uint64_t header_offset, size_t header_bytes,
                                  gpc_dataset **dataset, gpc_error *err);

/* Adds a column. */
gpc_status gpc_stored_dataset_add(gpc_stored_dataset *stored, const gpc_column *column, uint64_t offset,
                                  gpc_error *err);
