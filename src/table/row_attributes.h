/* What a filter reads of an input's valid rows: their groups and their tags. Each is a row source of one column, whose
 * values are only bits, so that it reaches a device as the rows do. */
#pragma once

#include "base/range.h"
#include "core/filter.h"
#include "io/rows.h"
#include "io/spill_buffer.h"

/* A source that the filter does not need is NULL. */
typedef struct gpc_row_attributes {
    gpc_rows *groups;     /* A uint32_t for each row. */
    gpc_rows *tag_starts; /* A uint64_t for each row, and one more. */
    gpc_rows *tags;       /* A uint32_t each. */
} gpc_row_attributes;

/* Makes such a source of a buffer's values, which are 4 or 8 bytes each. It takes the buffer over. `like` gives it its
 * name and its count of bytes read. */
gpc_status gpc_attribute_rows(gpc_spill_buffer *buffer, size_t value_bytes, const gpc_rows *like, gpc_rows **rows,
                              gpc_error *err);

/* Finds the part of `tags` that belongs to some rows. */
gpc_status gpc_tags_of_rows(const gpc_row_attributes *attributes, gpc_range rows, gpc_range *tags, gpc_error *err);

/* gpc_filter_passes for one pair, on the host. `sides` has OBS's attributes and REF's. */
gpc_status gpc_rows_pass(const gpc_filter *filter, const gpc_row_attributes sides[2], uint64_t obs_row,
                         uint64_t ref_row, bool *passes, gpc_error *err);
