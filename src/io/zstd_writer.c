#include "io/zstd_writer.h"

#include "io/zstd.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    LEVEL = 3,
    COMPRESSED_BYTES = ZSTD_COMPRESSBOUND(GPC_FRAME_BYTES),
    ENCODER_BYTES = 1400 << 10,
    TABLE_HEAP_BYTES = 64 << 10,
    MAX_FRAMES = 1 << 27 /* that the format allows */
};

gpc_compressor *gpc_compressor_new(const gpc_output_file *file, gpc_output_stream *stream, size_t memory,
                                   const char *scratch) {
    gpc_compressor *p = malloc(sizeof *p);
    if (!p) return NULL;
    size_t capacity = gpc_clamp(memory / (GPC_FRAME_BYTES + COMPRESSED_BYTES + ENCODER_BYTES), 1, GPC_MAX_PIECES);
    *p = (gpc_compressor){.file = file,
                          .stream = stream,
                          .capacity = capacity,
                          .plain = malloc(capacity * GPC_FRAME_BYTES),
                          .compressed = malloc(capacity * COMPRESSED_BYTES),
                          .table = gpc_spill_buffer_new(scratch, TABLE_HEAP_BYTES)};
    if (p->plain && p->compressed) return p;
    gpc_compressor_free(p);
    return NULL;
}

void gpc_compressor_free(gpc_compressor *p) {
    if (!p) return;
    for (size_t i = 0; i < p->capacity; i++) ZSTD_freeCCtx(p->encoders[i]);
    gpc_spill_buffer_close(&p->table);
    free(p->plain);
    free(p->compressed);
    free(p);
}

typedef struct compression {
    gpc_compressor *compressor;
    gpc_piece pieces[GPC_MAX_PIECES];
    gpc_seek_entry entries[GPC_MAX_PIECES];
} compression;

static gpc_status compress_frame(void *context, size_t begin, size_t end, gpc_error *err) {
    compression *job = context;
    gpc_compressor *p = job->compressor;
    size_t frame = begin / GPC_FRAME_BYTES;
    if (!p->encoders[frame]) p->encoders[frame] = ZSTD_createCCtx();
    ZSTD_CCtx *encoder = p->encoders[frame];
    if (!encoder) return GPC_NO_MEMORY(err);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
    char *to = p->compressed + frame * COMPRESSED_BYTES;
    size_t size = ZSTD_compress2(encoder, to, COMPRESSED_BYTES, p->plain + begin, end - begin);
    if (ZSTD_isError(size)) return GPC_NO_MEMORY(err); /* with room for the worst case, nothing else can fail */
    job->pieces[frame] = (gpc_piece){to, size};
    job->entries[frame] =
        (gpc_seek_entry){(uint32_t)size, (uint32_t)(end - begin), (uint32_t)XXH64(p->plain + begin, end - begin, 0)};
    return GPC_OK;
}

static gpc_status compress_pending(gpc_compressor *p, gpc_threads threads, size_t bytes, gpc_error *err) {
    compression job = {p};
    size_t frames = gpc_ceil_div(bytes, GPC_FRAME_BYTES);
    GPC_TRY(gpc_parallel_try(threads, bytes, GPC_FRAME_BYTES, compress_frame, &job, err));
    GPC_TRY(gpc_output_stream_append(p->stream, p->file, threads, job.pieces, frames, err));
    p->pending -= bytes;
    memmove(p->plain, p->plain + bytes, p->pending);
    return gpc_spill_buffer_append(&p->table, job.entries, frames * sizeof *job.entries, err);
}

gpc_status gpc_compressor_flush(gpc_compressor *p, gpc_threads threads, gpc_error *err) {
    return compress_pending(p, threads, p->pending / GPC_FRAME_BYTES * GPC_FRAME_BYTES, err);
}

gpc_status gpc_compressor_write(gpc_compressor *p, gpc_threads threads, const char *bytes, size_t size,
                                gpc_error *err) {
    for (size_t room = p->capacity * GPC_FRAME_BYTES, done = 0, part; done < size; done += part) {
        part = gpc_min(size - done, room - p->pending);
        memcpy(p->plain + p->pending, bytes + done, part);
        p->pending += part;
        if (p->pending == room) GPC_TRY(gpc_compressor_flush(p, threads, err));
    }
    return GPC_OK;
}

/* Past the format's limit, 64 TiB, the file gets no table, and is a plain one. */
gpc_status gpc_compressor_finish(gpc_compressor *p, gpc_threads threads, gpc_error *err) {
    GPC_TRY(compress_pending(p, threads, p->pending, err));
    const gpc_source *table = &p->table.source;
    if (table->bytes / sizeof(gpc_seek_entry) > MAX_FRAMES) return GPC_OK;
    const uint32_t header[] = {GPC_SEEK_HEADER_MAGIC, (uint32_t)table->bytes + GPC_SEEK_FOOTER_BYTES};
    GPC_TRY(gpc_output_stream_append_bytes(p->stream, p->file, header, sizeof header, err));
    for (size_t done = 0, part; done < table->bytes; done += part) {
        part = gpc_min(table->bytes - done, GPC_FRAME_BYTES);
        GPC_TRY(gpc_source_read(table, p->plain, part, done, err));
        GPC_TRY(gpc_output_stream_append_bytes(p->stream, p->file, p->plain, part, err));
    }
    const uint32_t frames = (uint32_t)(table->bytes / sizeof(gpc_seek_entry)), magic = GPC_SEEK_FOOTER_MAGIC;
    unsigned char footer[GPC_SEEK_FOOTER_BYTES] = {[4] = GPC_SEEK_HAS_CHECKSUMS};
    memcpy(footer, &frames, sizeof frames);
    memcpy(footer + 5, &magic, sizeof magic);
    return gpc_output_stream_append_bytes(p->stream, p->file, footer, sizeof footer, err);
}
