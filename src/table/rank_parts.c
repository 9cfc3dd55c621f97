#include "table/rank_parts.h"

gpc_status gpc_part_join(gpc_output *output, gpc_shared_file file, gpc_error *err) {
    /* A name such as /dev/null may be another thing on each machine, and the first process's counts. */
    output->file.seekable = file.exists;
    output->holds = output->grows || !file.exists;
    return gpc_part_goes_to_file(output) ? gpc_output_file_join(&output->file, file, err) : GPC_OK;
}

uint64_t gpc_parts_rows_held(const gpc_writer *writer) {
    uint64_t rows = UINT64_MAX;
    for (const gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        if (output->holds) rows = gpc_min(rows, output->held.limit / (output->encoder.bytes / writer->table.rows + 1));
    return rows;
}

static gpc_status restart(gpc_output_stream *stream, uint64_t offset, gpc_error *err) {
    stream->begin = stream->end = offset;
    return gpc_output_stream_reset_hash(stream, err);
}

gpc_status gpc_parts_begin(gpc_writer *writer, uint64_t first_index, gpc_error *err) {
    const gpc_table *table = &writer->table;
    /* Skipped rows are written with the next kept one. */
    uint64_t row_before = first_index - 1;
    if (table->obs_skipped && first_index)
        GPC_TRY(gpc_skipped_rows_row_at(table->obs_skipped, first_index - 1, &row_before, err));
    writer->items_done = first_index * table->filled;
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        const gpc_encoder *encoder = &output->encoder;
        uint64_t row_bytes = (encoder->bytes - encoder->header_bytes) / encoder->section_count / table->rows;
        gpc_spill_buffer_close(&output->held);
        for (size_t i = 0; i < encoder->section_count; i++)
            GPC_TRY(restart(&output->streams[i], encoder->sections[i].offset + (row_before + 1) * row_bytes, err));
    }
    return GPC_OK;
}

gpc_status gpc_part_write_held(const gpc_writer *writer, gpc_output *output, uint64_t offset, gpc_error *err) {
    const gpc_source *held = &output->held.source;
    GPC_TRY(restart(output->streams, offset, err));
    for (uint64_t done = 0, size; done < held->bytes; done += size) {
        size = gpc_min(held->bytes - done, writer->encoding_bytes);
        GPC_TRY(gpc_source_read(held, writer->encoding_buffer, size, done, err));
        GPC_TRY(gpc_output_stream_append_bytes(output->streams, &output->file, writer->encoding_buffer, size, err));
    }
    return GPC_OK;
}

gpc_status gpc_parts_sync(const gpc_writer *writer, gpc_error *err) {
    for (size_t i = 0; writer->is_secondary && i < writer->count; i++)
        if (writer->outputs[i].file.fd >= 0) GPC_TRY(gpc_output_file_sync(&writer->outputs[i].file, err));
    return GPC_OK;
}
