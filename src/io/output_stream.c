#include "io/output_stream.h"

gpc_status gpc_output_stream_reset_hash(gpc_output_stream *stream, gpc_error *err) {
    if (!stream->hash) stream->hash = XXH3_createState();
    if (!stream->hash) return GPC_NO_MEMORY(err);
    XXH3_64bits_reset(stream->hash);
    return GPC_OK;
}

void gpc_output_stream_close(gpc_output_stream *stream) {
    XXH3_freeState(stream->hash);
    stream->hash = NULL;
    if (stream->earlier.limit) gpc_spill_buffer_close(&stream->earlier);
}

gpc_segment gpc_output_stream_segment(const gpc_output_stream *stream) {
    return (gpc_segment){stream->end - stream->begin, XXH3_64bits_digest(stream->hash)};
}

gpc_status gpc_output_stream_adopt(gpc_output_stream *stream, gpc_segment segment, gpc_error *err) {
    const gpc_segment both[] = {stream->hash ? gpc_output_stream_segment(stream) : (gpc_segment){0}, segment};
    stream->begin = stream->end += segment.bytes;
    for (size_t i = 0; stream->hash && i < GPC_COUNT(both); i++)
        if (both[i].bytes) GPC_TRY(gpc_spill_buffer_append(&stream->earlier, &both[i], sizeof both[i], err));
    return stream->hash ? gpc_output_stream_reset_hash(stream, err) : GPC_OK;
}

typedef struct appending {
    const gpc_output_stream *stream;
    const gpc_output_file *file;
    const gpc_piece *pieces;
    size_t count;
} appending;

/* Step 0 hashes all the pieces, while the other steps write one each. */
static gpc_status append_step(void *context, size_t step, size_t next, gpc_error *err) {
    const appending *a = context;
    if (step > 0) {
        const gpc_piece *piece = &a->pieces[step - 1];
        return gpc_output_file_write(a->file, piece->bytes, piece->size, piece->offset, err);
    }
    for (size_t i = 0; a->stream->hash && i < a->count; i++)
        XXH3_64bits_update(a->stream->hash, a->pieces[i].bytes, a->pieces[i].size);
    return GPC_OK;
}

gpc_status gpc_output_stream_append(gpc_output_stream *stream, const gpc_output_file *file, gpc_threads threads,
                                    gpc_piece *pieces, size_t count, gpc_error *err) {
    for (size_t i = 0; i < count; i++) {
        pieces[i].offset = stream->end;
        stream->end += pieces[i].size;
    }
    appending a = {stream, file, pieces, count};
    if (!file->seekable || count < 2) threads.count = 1;
    return gpc_parallel_try(threads, count + 1, 1, append_step, &a, err);
}

gpc_status gpc_output_stream_append_bytes(gpc_output_stream *stream, const gpc_output_file *file, const void *bytes,
                                          size_t size, gpc_error *err) {
    gpc_piece piece = {bytes, size};
    return gpc_output_stream_append(stream, file, (gpc_threads){NULL, 1}, &piece, 1, err);
}
