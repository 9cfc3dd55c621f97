/* One file as a row source. It owns the open file and its decompressor, and wraps the rows that its format makes. */
#pragma once

#include "formats/format.h"

/* Opens `path` as the format in the request's metadata, or as text if that is NULL. The request's `format` and `source`
 * are filled in here. The caller closes `*rows`, also after a failure. */
gpc_status gpc_file_rows(const char *path, gpc_open_request request, gpc_rows **rows, gpc_error *err);
