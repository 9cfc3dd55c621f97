#include "table/export_output.h"

#include <stdlib.h>
#include <sys/file.h>

static gpc_status next_batch(gpc_export *out, const gpc_values **values, size_t *rows, gpc_error *err) {
    return gpc_export_batches_next(((gpc_export_output *)out)->batches, values, rows, err);
}

static gpc_status rewind_batches(gpc_export *out, gpc_error *err) {
    gpc_export_output *e = (gpc_export_output *)out;
    gpc_export_batches_free(e->batches);
    return gpc_export_batches_new(&e->batches, &e->columns, e->table, e->keeping, e->items, out, err);
}

static gpc_status write_bytes(gpc_export *out, const void *bytes, size_t size, uint64_t offset, gpc_error *err) {
    gpc_export_output *output = (gpc_export_output *)out;
    return output->compressor ? gpc_compressor_write(output->compressor, out->threads, bytes, size, err)
                              : gpc_output_file_write(&output->file, bytes, size, offset, err);
}

gpc_status gpc_export_output_new(gpc_export_output **output, const gpc_output_file *file, const gpc_format *format,
                                 const gpc_codec *codec, gpc_error *err) {
    gpc_export_output *e = *output = malloc(sizeof *e);
    if (!e) return GPC_NO_MEMORY(err);
    *e = (gpc_export_output){.out.name = file->name,
                             .format = format,
                             .file = *file,
                             .codec = codec,
                             .stream.earlier = gpc_spill_buffer_new(NULL, 0)};
    e->file.role = "export";
    void *handle;
    gpc_error why;
    if (format->module && gpc_module_load(format->module, &handle, &why) != GPC_OK)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %s", file->name, why.message);
    if ((format->exporter->seeks || format->exporter->opens_by_name) && (codec || !file->seekable))
        return GPC_FAIL(
            err, GPC_EINPUT,
            "%s: .%s is not written in order, so it cannot be compressed or go to a pipe; write a plain file",
            file->name, format->extension);
    return GPC_OK;
}

gpc_status gpc_export_output_plan(gpc_export_output *e, const gpc_table *table, const gpc_keeping *keeping,
                                  gpc_error *err) {
    const gpc_exporter *exporter = e->format->exporter;
    GPC_TRY(gpc_export_columns_find(&e->columns, exporter, e->file.name, table, keeping, err));
    e->out.columns = e->columns.columns;
    e->out.column_count = e->columns.count;
    e->out.obs_rows = table->rows;
    return exporter->check ? exporter->check(&e->out, err) : GPC_OK;
}

static gpc_status create(gpc_export_output *e, const char *scratch, gpc_error *err) {
    e->file.callbacks = e->out.callbacks;
    GPC_TRY(gpc_output_file_create(&e->file, 0, err));
    if (e->codec)
        e->compressor = e->codec->create(&e->file, &e->stream, gpc_min(e->out.memory / 16, 64 * GPC_MIB), scratch);
    if (e->codec && !e->compressor) return GPC_NO_MEMORY(err);
    if (!e->format->exporter->opens_by_name) return GPC_OK;
    GPC_TRY(gpc_output_file_share(&e->file, err));
    flock(e->file.fd, LOCK_UN); /* The library locks it itself. The file of the items still keeps other runs away. */
    e->out.path = e->file.temporary;
    return GPC_OK;
}

gpc_status gpc_export_output_write(gpc_export_output *e, const gpc_table *table, const gpc_keeping *keeping,
                                   const gpc_source *items, const char *scratch, gpc_error *err) {
    e->out.next = next_batch;
    e->out.rewind = rewind_batches;
    e->out.write = write_bytes;
    e->table = table;
    e->keeping = keeping;
    e->items = items;
    GPC_TRY(create(e, scratch, err));
    gpc_status status = rewind_batches(&e->out, err);
    if (status == GPC_OK) status = e->format->exporter->write(&e->out, err);
    gpc_export_batches_free(e->batches);
    GPC_TRY(status);
    if (e->compressor) GPC_TRY(gpc_compressor_finish(e->compressor, e->out.threads, err));
    return gpc_output_file_flush(&e->file, err);
}

void gpc_export_output_free(gpc_export_output *e) {
    if (!e) return;
    gpc_compressor_free(e->compressor);
    gpc_output_stream_close(&e->stream);
    gpc_export_columns_free(&e->columns);
    gpc_output_file_close(&e->file);
    free(e);
}
