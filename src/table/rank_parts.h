/* A writer that helps another process's: it writes whole rows from some place on. Where the rows' offsets are known,
 * they go straight to the other's file. Else their bytes are held until those before them have been counted. */
#pragma once

#include "table/writer.h"

static inline bool gpc_part_goes_to_file(const gpc_output *output) {
    return gpc_output_file_is_file(&output->file) && !output->compressed;
}

/* In place of gpc_writer_create. */
gpc_status gpc_part_join(gpc_output *output, gpc_shared_file file, gpc_error *err);
/* About how many rows' bytes can be held in memory. */
uint64_t gpc_parts_rows_held(const gpc_writer *writer);

gpc_status gpc_parts_begin(gpc_writer *writer, uint64_t first_place, gpc_error *err);
gpc_status gpc_part_place(const gpc_writer *writer, gpc_output *output, uint64_t offset, gpc_error *err);
/* Does nothing for a writer that does not help. */
gpc_status gpc_parts_sync(const gpc_writer *writer, gpc_error *err);
