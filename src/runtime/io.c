#include "runtime/io.h"

void gpc_io_close(gpc_io *io) {
    gpc_writer_close(&io->writer);
    gpc_output_file_close(&io->stats_file);
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) gpc_input_close(&io->inputs[i]);
}

gpc_status gpc_io_check_output(const gpc_io *io, const gpc_output_file *file, size_t earlier, gpc_error *err) {
    for (size_t i = 0; i <= GPC_MAX_INPUTS; i++) {
        gpc_input *input = i < GPC_MAX_INPUTS ? io->inputs[i] : io->kept_ref;
        const gpc_rows *rows = input ? gpc_input_rows(input) : NULL;
        for (size_t j = 0; rows && j < rows->file_count; j++)
            if (gpc_output_file_would_replace(file, &rows->files[j]))
                return GPC_FAIL(err, GPC_EINPUT, "%s: this output is also the input %s; choose another name",
                                file->name, rows->files[j].name);
    }
    for (size_t i = 0; i < earlier; i++)
        if (gpc_output_files_collide(file, gpc_output_target(&io->writer.outputs[i])))
            return GPC_FAIL(err, GPC_EINPUT, "%s: two outputs go here; choose another name for one", file->name);
    return GPC_OK;
}

gpc_status gpc_io_prepare_outputs(gpc_io *io, const gpc_env *env, const gpc_pipeline_plan *plan, bool hashed,
                                  gpc_error *err) {
    gpc_writer_room room = {.encoding_bytes = plan->encoding_bytes,
                            .compression_bytes = plan->compression_bytes,
                            .export_bytes = env->reading_bytes,
                            .scratch = env->scratch,
                            .hashed = hashed,
                            .callbacks = env->callbacks};
    return gpc_writer_prepare(&io->writer, room, err);
}

gpc_status gpc_io_create_outputs(gpc_io *io, const gpc_env *env, const gpc_pipeline_plan *plan, gpc_error *err) {
    GPC_TRY(gpc_io_prepare_outputs(io, env, plan, false, err));
    return gpc_writer_create(&io->writer, err);
}

gpc_status gpc_io_verify_inputs(const gpc_io *io, gpc_error *err) {
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++)
        if (io->inputs[i]) GPC_TRY(gpc_input_verify(io->inputs[i], err));
    return GPC_OK;
}

uint64_t gpc_io_bytes_read(const gpc_io *io) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) bytes += io->inputs[i] ? io->inputs[i]->bytes_read : 0;
    return bytes;
}

gpc_status gpc_io_publish(gpc_io *io, gpc_threads threads, gpc_checkpoint *checkpoint, gpc_error *err) {
    GPC_TRY(gpc_writer_flush(&io->writer, threads, err));
    GPC_TRY(gpc_io_verify_inputs(io, err));
    /* In this order, a kill in between costs time, but leaves no checkpoint without its partial outputs. */
    if (checkpoint) gpc_checkpoint_discard(checkpoint);
    return gpc_writer_publish(&io->writer, err);
}
