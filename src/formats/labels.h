/* One text column of an input, kept for the output. Labels are stored as they are meant, without quoting. */
#pragma once

#include "formats/columns.h"
#include "io/spill_buffer.h"

enum { GPC_MAX_LABEL_BYTES = 7000 }; /* As the input has it. */

typedef struct gpc_labels {
    gpc_spill_buffer text; /* All labels, one after the other. */
    gpc_spill_buffer ends; /* Where each ends in `text`, as uint64_t. */
    size_t longest_in_csv; /* The longest label once it is escaped, which bounds the length of a line. */
} gpc_labels;

/* No labels yet. Each of the two buffers keeps `memory` bytes in memory at most. */
gpc_labels gpc_labels_new(const char *scratch, size_t memory);

/* Frees the labels. */
void gpc_labels_close(gpc_labels *labels);

/* Appends the labels of `count` rows, from fields that lie `stride` apart and are within the limit. `decode` copies a
 * field without its file's quoting, and returns the end; NULL takes the fields as they are. */
gpc_status gpc_labels_add(gpc_labels *labels, const gpc_span *fields, size_t stride, size_t count,
                          char *(*decode)(char *to, gpc_span field), gpc_error *err);

/* Sets `label` to that of a row, which may lie in `buffer`. False if the scratch file cannot be read. */
bool gpc_labels_get(const gpc_labels *labels, uint64_t row, char buffer[GPC_MAX_LABEL_BYTES], gpc_span *label);
