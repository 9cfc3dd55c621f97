/* One text column of an input, kept as the CSV will have it. */
#pragma once

#include "formats/text/records.h"
#include "io/source.h"

enum { GPC_MAX_LABEL_BYTES = 7000 }; /* as it is read; quoting may double that */

typedef struct gpc_labels {
    gpc_spill_buffer ends, text;
    size_t longest; /* as it is written */
} gpc_labels;

/* Each spool takes `memory` at most. */
gpc_labels gpc_labels_new(const char *scratch, size_t memory);
void gpc_labels_close(gpc_labels *labels);

/* The fields are `stride` apart, as gpc_field_as_written gives them, and none is past the limit. Without
 * `has_quotes`, quotes around one are part of it. */
gpc_status gpc_labels_add(gpc_labels *labels, const gpc_span *fields, size_t stride, size_t count, bool has_quotes,
                          gpc_error *err);
/* Returns the end of what it wrote, or NULL if the scratch file cannot be read. */
char *gpc_labels_write(const gpc_labels *labels, uint64_t row, char *to);
