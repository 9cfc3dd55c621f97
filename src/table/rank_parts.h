/* Outputs that several ranks write together. A secondary writer writes whole rows, from some row on. Where their
 * offsets are known, they go straight to rank 0's file. Otherwise their bytes are held until those before them are
 * counted. */
#pragma once

#include "table/writer.h"

/* Whether each rank can write its own part of this output. If not, the parts are sent to rank 0. */
static inline bool gpc_part_goes_to_file(const gpc_output *output) {
    return gpc_output_file_is_file(&output->file) && !output->codec;
}

/* Opens rank 0's file for a secondary writer's output, in place of gpc_writer_create. */
gpc_status gpc_part_join(gpc_output *output, gpc_shared_file file, gpc_error *err);

/* About how many rows' bytes can be held in memory. */
uint64_t gpc_parts_rows_held(const gpc_writer *writer);

/* Starts a new part of every output, at the OBS row with that index among the kept rows. */
gpc_status gpc_parts_begin(gpc_writer *writer, uint64_t first_index, gpc_error *err);

/* Writes an output's held bytes to its file, once their offset is known. */
gpc_status gpc_part_write_held(const gpc_writer *writer, gpc_output *output, uint64_t offset, gpc_error *err);

/* Puts a secondary writer's parts on disk. It does nothing for rank 0's writer. */
gpc_status gpc_parts_sync(const gpc_writer *writer, gpc_error *err);
