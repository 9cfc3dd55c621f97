/* Whole reads and writes, with errors that name the file. */
#pragma once

#include "base/error.h"

/* Says "NAME: cannot ACTION: " and what errno means. A wrong path is bad input; the rest is the system's failure. */
gpc_status gpc_file_error(gpc_error *err, const char *name, const char *action);

/* Reads exactly so many bytes. A file that ends sooner has shrunk, which is an error. */
gpc_status gpc_read_at(int fd, const char *name, void *to, size_t bytes, uint64_t offset, gpc_error *err);

/* Writes exactly so many bytes. */
gpc_status gpc_write_at(int fd, const char *name, const void *from, size_t bytes, uint64_t offset, gpc_error *err);
/* Writes to a file that cannot seek, such as a pipe. It gives up if the job is cancelled while the reader is slow. */
gpc_status gpc_write_stream(int fd, const char *name, const void *from, size_t bytes, const gpc_callbacks *callbacks,
                            gpc_error *err);

/* The folder for temporary files: `folder`, or if that is NULL then $TMPDIR, or /tmp. */
const char *gpc_scratch_folder(const char *folder);

/* Makes a file without a name there, which vanishes when it is closed. */
gpc_status gpc_scratch_open(const char *folder, int *fd, gpc_error *err);
