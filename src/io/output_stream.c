#include "io/output_stream.h"

gpc_status gpc_output_stream_reset_hash(gpc_output_stream *track, gpc_error *err) {
    if (!track->hash) track->hash = XXH3_createState();
    if (!track->hash) return GPC_NO_MEMORY(err);
    XXH3_64bits_reset(track->hash);
    return GPC_OK;
}

void gpc_output_stream_close(gpc_output_stream *track) {
    XXH3_freeState(track->hash);
    track->hash = NULL;
    if (track->earlier.limit) gpc_spill_buffer_close(&track->earlier);
}

gpc_segment gpc_output_stream_segment(const gpc_output_stream *track) {
    return (gpc_segment){track->end - track->begin, XXH3_64bits_digest(track->hash)};
}

gpc_status gpc_output_stream_adopt(gpc_output_stream *track, gpc_segment stretch, gpc_error *err) {
    const gpc_segment both[] = {track->hash ? gpc_output_stream_segment(track) : (gpc_segment){0}, stretch};
    track->begin = track->end += stretch.bytes;
    for (size_t i = 0; track->hash && i < GPC_COUNT(both); i++)
        if (both[i].bytes) GPC_TRY(gpc_spill_buffer_append(&track->earlier, &both[i], sizeof both[i], err));
    return track->hash ? gpc_output_stream_reset_hash(track, err) : GPC_OK;
}

typedef struct appending {
    const gpc_output_stream *track;
    const gpc_output_file *sink;
    const gpc_piece *pieces;
    size_t count;
} appending;

/* Step 0 hashes all the pieces, while the other steps write one each. */
static gpc_status append_step(void *context, size_t step, size_t next, gpc_error *err) {
    const appending *a = context;
    if (step > 0) {
        const gpc_piece *piece = &a->pieces[step - 1];
        return gpc_output_file_write(a->sink, piece->bytes, piece->size, piece->offset, err);
    }
    for (size_t i = 0; a->track->hash && i < a->count; i++)
        XXH3_64bits_update(a->track->hash, a->pieces[i].bytes, a->pieces[i].size);
    return GPC_OK;
}

gpc_status gpc_output_stream_append(gpc_output_stream *track, const gpc_output_file *sink, gpc_threads threads,
                                    gpc_piece *pieces, size_t count, gpc_error *err) {
    for (size_t i = 0; i < count; i++) {
        pieces[i].offset = track->end;
        track->end += pieces[i].size;
    }
    appending a = {track, sink, pieces, count};
    if (!sink->seekable || count < 2) threads.count = 1;
    return gpc_parallel_try(threads, count + 1, 1, append_step, &a, err);
}

gpc_status gpc_output_stream_append_bytes(gpc_output_stream *track, const gpc_output_file *sink, const void *bytes,
                                          size_t size, gpc_error *err) {
    gpc_piece piece = {bytes, size};
    return gpc_output_stream_append(track, sink, (gpc_threads){NULL, 1}, &piece, 1, err);
}
