/* Any Zstandard file, decoded in order by one thread. */
#include "io/zstd.h"

#include <pthread.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { BUFFER_BYTES = 128 << 10, MAX_HEADER_BYTES = 18 };

typedef struct stream {
    gpc_decompressor base;
    const gpc_source *compressed;
    pthread_mutex_t lock;
    ZSTD_DCtx *decoder;
    ZSTD_inBuffer input;
    uint64_t compressed_offset, plain_offset;
    bool mid_frame, ended, failed;
    char compressed_bytes[BUFFER_BYTES], passed_bytes[BUFFER_BYTES];
} stream;

static gpc_status decode(stream *s, ZSTD_outBuffer *output, gpc_error *err) {
    while (output->pos < output->size && !s->ended) {
        if (s->input.pos == s->input.size) {
            s->input = (ZSTD_inBuffer){s->compressed_bytes,
                                       gpc_min(BUFFER_BYTES, s->compressed->bytes - s->compressed_offset)};
            GPC_TRY(gpc_source_read(s->compressed, s->compressed_bytes, s->input.size, s->compressed_offset, err));
            s->compressed_offset += s->input.size;
        }
        s->ended = s->input.size == 0 && !s->mid_frame && s->compressed_offset > 0;
        if (s->ended) break;
        size_t before = output->pos, result = ZSTD_decompressStream(s->decoder, output, &s->input);
        uint64_t position = s->compressed_offset - (s->input.size - s->input.pos);
        if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: its window needs more than a quarter of the memory; give more "
                            "--memory, or pack it without --long",
                            s->compressed->name);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) return GPC_NO_MEMORY(err);
        if (ZSTD_isError(result)) return gpc_zstd_damaged(s->compressed, position, ZSTD_getErrorName(result), err);
        if (s->input.size == 0 && output->pos == before && result)
            return gpc_zstd_damaged(s->compressed, position, "it is cut short", err);
        s->mid_frame = result != 0;
        s->plain_offset += output->pos - before;
    }
    return GPC_OK;
}

static gpc_status decode_at(stream *s, ZSTD_outBuffer *output, uint64_t offset, gpc_error *err) {
    if (offset < s->plain_offset || s->failed) {
        ZSTD_DCtx_reset(s->decoder, ZSTD_reset_session_only);
        s->input = (ZSTD_inBuffer){0};
        s->compressed_offset = s->plain_offset = 0;
        s->mid_frame = s->ended = false;
    }
    while (s->plain_offset < offset && !s->ended) {
        ZSTD_outBuffer passed = {s->passed_bytes, gpc_min(BUFFER_BYTES, offset - s->plain_offset)};
        GPC_TRY(decode(s, &passed, err));
    }
    return decode(s, output, err);
}

static gpc_status read_stream(gpc_decompressor *decompressor, void *to, size_t bytes, uint64_t offset, size_t *got,
                              gpc_error *err) {
    stream *s = (stream *)decompressor;
    ZSTD_outBuffer output = {to, bytes};
    pthread_mutex_lock(&s->lock);
    gpc_status status = decode_at(s, &output, offset, err);
    s->failed = status != GPC_OK;
    s->base.window_bytes = ZSTD_sizeof_DCtx(s->decoder);
    pthread_mutex_unlock(&s->lock);
    *got = output.pos;
    return status;
}

static void close_stream(gpc_decompressor *decompressor) {
    ZSTD_freeDCtx(((stream *)decompressor)->decoder);
    free(decompressor);
}

gpc_status gpc_zstd_open(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err) {
    *plain = (gpc_source){.name = compressed->name, .fd = -1, .bytes = GPC_UNKNOWN_SIZE};
    GPC_TRY(gpc_zstd_open_seekable(plain, compressed, memory, err));
    if (plain->decompressor) return GPC_OK;
    stream *s = calloc(1, sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    plain->decompressor = &s->base;
    s->base = (gpc_decompressor){
        .read = read_stream, .close = close_stream, .description = "plain zstd", .likely_size = GPC_UNKNOWN_SIZE};
    s->compressed = compressed;
    pthread_mutex_init(&s->lock, NULL);
    s->decoder = ZSTD_createDCtx();
    if (!s->decoder) return GPC_NO_MEMORY(err);
    ZSTD_DCtx_setParameter(s->decoder, ZSTD_d_windowLogMax,
                           (int)gpc_clamp((uint64_t)log2((double)memory / 4 + 1), 10, 31));
    size_t header_bytes = gpc_min(MAX_HEADER_BYTES, compressed->bytes);
    GPC_TRY(gpc_source_read(compressed, s->compressed_bytes, header_bytes, 0, err));
    unsigned long long first_frame = ZSTD_getFrameContentSize(s->compressed_bytes, header_bytes);
    if (first_frame < ZSTD_CONTENTSIZE_ERROR) s->base.likely_size = first_frame;
    return GPC_OK;
}
