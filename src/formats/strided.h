/* A row source for values that lie at regular offsets: in a file, in a caller's array or in a spill buffer. */
#pragma once

#include "formats/layout.h"

/* Makes a row source of the columns that the options choose, and describes the layout in the request's metadata. The
 * caller closes `*rows`, also after a failure. */
gpc_status gpc_strided_rows(const gpc_open_request *request, const gpc_layout *layout, gpc_rows **rows, gpc_error *err);

/* Does gpc_layout_find and then gpc_strided_rows, which is all that a plain binary format's `open` needs. */
gpc_status gpc_strided_open(const gpc_open_request *request, gpc_header_parser *parse, gpc_rows **rows, gpc_error *err);

/* Makes a row source of a buffer that holds a copy of the rows of `original`, and takes the buffer over. The new source
 * has the original's name, shape and files, but does not own it. NULL when out of memory. */
gpc_rows *gpc_buffered_rows(gpc_spill_buffer *buffer, const gpc_rows *original);
