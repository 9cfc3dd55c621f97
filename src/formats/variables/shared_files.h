/* All readers of one file share one handle of its library. With two, HDF5 keeps a pointer to the one that was closed
 * first in each variable of texts. The caller of both functions holds the lock that library.h asks for. */
#pragma once

#include "formats/variables/library.h"

/* As gpc_variable_library.open, but `*file` is set only on success. */
gpc_status gpc_shared_file_open(const gpc_variable_library *library, const char *path, const gpc_source *source,
                                size_t cache_bytes, gpc_variable_file **file, gpc_error *err);

/* Closes the file once its last reader has called this. It may be NULL. */
void gpc_shared_file_close(const gpc_variable_file *file);
