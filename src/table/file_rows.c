#include "table/file_rows.h"

#include "formats/foreign.h"
#include "io/codec.h"
#include "io/read_ahead.h"

#include <stdlib.h>

typedef struct file_rows {
    gpc_rows rows;
    /* The format's rows. They are not `rows.inner`, as they must be closed before the sources that they read. */
    gpc_rows *content;
    gpc_source file, decompressed;
    gpc_file_id id;
} file_rows;

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    return gpc_rows_read(((file_rows *)rows)->content, threads, first, count, to, err);
}

static gpc_mapped_rows mapped(gpc_rows *rows, uint64_t first) {
    gpc_rows *content = ((file_rows *)rows)->content;
    return content ? gpc_rows_mapped(content, first) : (gpc_mapped_rows){0};
}

static gpc_status verify(const gpc_rows *rows, gpc_error *err) {
    const file_rows *f = (const file_rows *)rows;
    GPC_TRY(gpc_rows_verify(f->content, err));
    return gpc_source_verify(&f->file, err);
}

static size_t held_bytes(const gpc_rows *rows) {
    const file_rows *f = (const file_rows *)rows;
    const gpc_decompressor *decompressor = f->decompressed.decompressor;
    return gpc_rows_held_bytes(f->content) + (decompressor ? decompressor->window_bytes : 0);
}

static uint64_t scratch_bytes(const gpc_rows *rows) {
    const file_rows *f = (const file_rows *)rows;
    bool is_copy_of_pipe = rows->file_count == 0 && f->file.fd >= 0;
    return gpc_rows_scratch_bytes(f->content) + (is_copy_of_pipe ? f->file.bytes : 0);
}

/* The file stays open, to be verified. */
static void end_reading(gpc_rows *rows) {
    file_rows *f = (file_rows *)rows;
    gpc_rows_close(&f->content);
    gpc_source_close(&f->decompressed);
}

static void close_rows(gpc_rows *rows) {
    end_reading(rows);
    gpc_source_close(&((file_rows *)rows)->file);
    free(rows);
}

static const gpc_rows_ops file_ops = {.read = read_rows,
                                      .mapped = mapped,
                                      .verify = verify,
                                      .held_bytes = held_bytes,
                                      .scratch_bytes = scratch_bytes,
                                      .end_reading = end_reading,
                                      .close = close_rows};

/* A user who asks what a file holds cannot know that it is headerless, so control characters make it raw. */
static gpc_status detect_raw(gpc_open_request *request, gpc_error *err) {
    unsigned char start[1024];
    size_t bytes;
    GPC_TRY(gpc_source_read_some(request->source, start, sizeof start, 0, &bytes, err));
    for (size_t i = 0; i < bytes; i++)
        if (start[i] < '\t') request->format = request->metadata->format = gpc_format_named("raw");
    return GPC_OK;
}

/* A text is checked for another format's signature before it is parsed. A binary file is checked only if no header
 * agrees with it, since a count in a header may equal a signature by chance. */
static gpc_status open_content(gpc_open_request *request, gpc_rows **content, gpc_error *err) {
    const gpc_metadata *metadata = request->metadata;
    request->format = metadata->format ? metadata->format : gpc_format_named("text");
    if (request->format->is_text) GPC_TRY(gpc_refuse_foreign(request->source, request->format, err));
    if (!metadata->format && request->options->accept_unknown) GPC_TRY(detect_raw(request, err));
    gpc_status status = request->format->open(request, content, err);
    if (metadata->format_in_doubt && request->options->format != gpc_format_named("raw"))
        GPC_TRY(gpc_refuse_foreign(request->source, request->format, err));
    return status;
}

gpc_status gpc_file_rows(const char *path, const gpc_source *same, gpc_open_request request, gpc_rows **rows,
                         gpc_error *err) {
    const gpc_read_options *options = request.options;
    file_rows *f = malloc(sizeof *f);
    if (!f) return GPC_NO_MEMORY(err);
    *f = (file_rows){.rows.ops = &file_ops, .file = GPC_NO_SOURCE, .decompressed = GPC_NO_SOURCE};
    *rows = &f->rows;
    GPC_TRY(same ? gpc_source_open_same(&f->file, same, err)
                 : gpc_source_open_input(&f->file, path, options->scratch, options->callbacks, err));
    GPC_TRY(gpc_source_map(&f->file, options->io, err));
    GPC_TRY(f->file.reader.read ? gpc_read_ahead_open(&f->decompressed, &f->file, options->memory, err)
                                : gpc_codec_open(&f->decompressed, &f->file, path, options->memory, err));
    const gpc_decompressor *decompressor = f->decompressed.decompressor;
    request.metadata->source = request.source = decompressor ? &f->decompressed : &f->file;
    request.metadata->file = &f->file;
    request.metadata->file_bytes = f->file.bytes;
    request.metadata->compression = decompressor ? decompressor->description : NULL;
    GPC_TRY(open_content(&request, &f->content, err));
    f->id = gpc_source_id(&f->file);
    f->rows = *f->content;
    f->rows.ops = &file_ops;
    f->rows.inner = NULL;
    f->rows.files = &f->id;
    f->rows.file_count = f->id.name != NULL;
    return GPC_OK;
}
