/* The tags of an input's rows, from a .spmat. */
#pragma once

#include "table/input.h"

/* Checks `file`, which has been opened as gpc_spmat_tags_format, against `input`, whose skipped rows must be known.
 * Sets the two sources of `attributes`, which `input` then owns unless one is the file's, and counts the tags. */
gpc_status gpc_read_tags(gpc_input *file, gpc_input *input, gpc_row_attributes *attributes, gpc_tag_counts *counts,
                         gpc_error *err);
