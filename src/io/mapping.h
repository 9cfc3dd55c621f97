/* A file that is mapped into memory. Any number of threads may use it at once.
 *
 * A page that cannot be read, because the file shrank or the disk failed, raises SIGBUS. The handler puts zeros in the
 * file's place and marks the mapping, so the work goes on safely until gpc_mapping_check fails it. */
#pragma once

#include "base/error.h"

/* How input files are read, in the order of --io's words. */
typedef enum gpc_io_mode { GPC_IO_AUTO, GPC_IO_MAP, GPC_IO_READ } gpc_io_mode;

typedef struct gpc_mapping gpc_mapping;

/* Maps a regular file if the mode asks for that. `*mapping` is NULL for a file that is to be read instead. GPC_IO_AUTO
 * maps nothing until gpc_catch_mapping_faults has installed the handler. */
gpc_status gpc_mapping_open(gpc_mapping **mapping, int fd, const char *name, uint64_t bytes, gpc_io_mode mode,
                            gpc_error *err);

/* Maps an output whose room has been taken, if that makes writing faster; otherwise it gives NULL. It does for a file
 * in memory, where writes would wait for one another and no disk sets the pace. */
gpc_mapping *gpc_mapping_for_output(int fd, const char *name, uint64_t bytes);

/* Unmaps the file, and clears the pointer, which may be NULL already. The caller closes the descriptor after that. */
void gpc_mapping_close(gpc_mapping **mapping);

/* The address of a byte of the file. */
const char *gpc_mapping_at(const gpc_mapping *mapping, uint64_t offset);

/* Brings a range into memory, and asks the disk for what follows it. The range counts as resident until its release. */
void gpc_mapping_fetch(gpc_mapping *mapping, uint64_t offset, size_t bytes);

/* Takes a range out of the resident memory. Its addresses stay valid. */
void gpc_mapping_release(gpc_mapping *mapping, uint64_t offset, size_t bytes);

/* Copies a range, with little of it resident at any time. */
void gpc_mapping_copy(gpc_mapping *mapping, void *to, uint64_t offset, size_t bytes);

/* Copies bytes into an output in the same way. After false they must be written in the usual way, which shows why. */
bool gpc_mapping_store(gpc_mapping *mapping, uint64_t offset, const void *from, size_t bytes);

/* Fails if what was taken from the mapping so far may not be the file's bytes. */
gpc_status gpc_mapping_check(const gpc_mapping *mapping, gpc_error *err);
