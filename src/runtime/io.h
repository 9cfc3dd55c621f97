/* A job's inputs and outputs, and the rules between them: no output replaces an input or another output, and nothing is
 * published if an input has changed. */
#pragma once

#include "runtime/env.h"
#include "spill/checkpoint_file.h"
#include "table/input.h"

/* A search's inputs come after OBS and REF. Groups and tags have one for each side. */
enum {
    GPC_FOUND_INPUT = 2,
    GPC_TRUTH_INPUT,
    GPC_GROUPS_INPUT,
    GPC_TAGS_INPUT = GPC_GROUPS_INPUT + 2,
    GPC_MAX_INPUTS = GPC_TAGS_INPUT + 2
};

typedef struct gpc_io {
    gpc_input *inputs[GPC_MAX_INPUTS]; /* Any of them may be NULL. */
    gpc_input *kept_ref;               /* An index's REF, which no output may replace either; or NULL. */
    gpc_writer writer;
    gpc_output_file stats_file;
} gpc_io;

#define GPC_NO_IO ((gpc_io){.stats_file = GPC_NO_OUTPUT_FILE})

/* Closes the inputs, and removes the outputs that were not published. */
void gpc_io_close(gpc_io *io);

/* Refuses a file that is also an input, or one of the first `earlier` outputs. */
gpc_status gpc_io_check_output(const gpc_io *io, const gpc_output_file *file, size_t earlier, gpc_error *err);

/* Gives the writer the memory that `plan` has for it, and locks the outputs' names. Checkpoints need `hashed`. */
gpc_status gpc_io_prepare_outputs(gpc_io *io, const gpc_env *env, const gpc_pipeline_plan *plan, bool hashed,
                                  gpc_error *err);

/* Prepares the outputs and creates them, for a job without checkpoints. */
gpc_status gpc_io_create_outputs(gpc_io *io, const gpc_env *env, const gpc_pipeline_plan *plan, gpc_error *err);

/* Fails if an input has changed since it was opened. */
gpc_status gpc_io_verify_inputs(const gpc_io *io, gpc_error *err);

/* The bytes that have been read from all inputs. */
uint64_t gpc_io_bytes_read(const gpc_io *io);

/* Puts the outputs on disk and gives them their names. `checkpoint` is then of no use and is removed; it may
 * be NULL. */
gpc_status gpc_io_publish(gpc_io *io, gpc_threads threads, gpc_checkpoint *checkpoint, gpc_error *err);
