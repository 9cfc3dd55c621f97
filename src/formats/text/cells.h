/* A text as a table of columns, each with its fields as they are written, to be kept beside the results. */
#pragma once

#include "formats/format.h"

/* Opens a text for gpc_read_options.for_cells. `*rows` only owns the data set, and cannot be read. */
gpc_status gpc_text_open_cells(const gpc_open_request *request, gpc_rows **rows, gpc_error *err);
