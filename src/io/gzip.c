#include "io/gzip.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

enum { BUFFER_BYTES = 128 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

typedef struct stream {
    gpc_decompressor base;
    const gpc_source *compressed;
    pthread_mutex_t lock;
    z_stream decoder;
    uint64_t compressed_offset, plain_offset;
    bool between_members, ended, failed;
    unsigned char compressed_bytes[BUFFER_BYTES], passed_bytes[BUFFER_BYTES];
} stream;

/* Decodes up to `bytes`, and stops early only at the end. */
static gpc_status decode(stream *s, void *to, uInt bytes, gpc_error *err) {
    z_stream *z = &s->decoder;
    z->next_out = to;
    for (z->avail_out = bytes; z->avail_out;) {
        if (!z->avail_in) {
            z->next_in = s->compressed_bytes;
            z->avail_in = (uInt)gpc_min(BUFFER_BYTES, s->compressed->bytes - s->compressed_offset);
            GPC_TRY(gpc_source_read(s->compressed, s->compressed_bytes, z->avail_in, s->compressed_offset, err));
            s->compressed_offset += z->avail_in;
        }
        s->ended = s->between_members && !z->avail_in;
        if (s->ended) break;
        if (s->between_members && !*z->next_in) { /* Tape and block devices pad a file with zeros. */
            z->next_in++;
            z->avail_in--;
            continue;
        }
        uInt room = z->avail_out;
        int result = inflate(z, Z_NO_FLUSH);
        s->plain_offset += room - z->avail_out;
        s->between_members = result == Z_STREAM_END;
        if (s->between_members) result = inflateReset(z);
        if (result == Z_MEM_ERROR) return GPC_NO_MEMORY(err);
        if (result != Z_OK)
            return GPC_FAIL(err, GPC_EINPUT, "%s: the gzip stream is damaged near byte %" PRIu64 " (%s); copy it again",
                            s->compressed->name, s->compressed_offset - z->avail_in,
                            z->msg ? z->msg : "it is cut short");
    }
    return GPC_OK;
}

static gpc_status decode_at(stream *s, char *to, size_t bytes, uint64_t offset, gpc_error *err) {
    if (offset < s->plain_offset || s->failed) {
        inflateReset(&s->decoder);
        s->compressed_offset = s->plain_offset = s->decoder.avail_in = 0;
        s->between_members = s->ended = false;
    }
    while (s->plain_offset < offset && !s->ended)
        GPC_TRY(decode(s, s->passed_bytes, (uInt)gpc_min(BUFFER_BYTES, offset - s->plain_offset), err));
    for (size_t done = 0; done < bytes && !s->ended; done = s->plain_offset - offset)
        GPC_TRY(decode(s, to + done, (uInt)gpc_min(bytes - done, GPC_GIB), err));
    return GPC_OK;
}

static gpc_status read_stream(gpc_decompressor *decompressor, void *to, size_t bytes, uint64_t offset, size_t *got,
                              gpc_error *err) {
    stream *s = (stream *)decompressor;
    pthread_mutex_lock(&s->lock);
    gpc_status status = decode_at(s, to, bytes, offset, err);
    s->failed = status != GPC_OK;
    *got = gpc_max(s->plain_offset, offset) - offset;
    pthread_mutex_unlock(&s->lock);
    return status;
}

static void close_stream(gpc_decompressor *decompressor) {
    inflateEnd(&((stream *)decompressor)->decoder);
    free(decompressor);
}

gpc_status gpc_gzip_open(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err) {
    *plain = (gpc_source){.name = compressed->name, .fd = -1, .bytes = GPC_UNKNOWN_SIZE};
    stream *s = calloc(1, sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    plain->decompressor = &s->base;
    /* The file's end gives its size only modulo 2^32, and only of its last member. */
    s->base = (gpc_decompressor){
        .read = read_stream, .close = close_stream, .description = "gzip", .likely_size = GPC_UNKNOWN_SIZE};
    s->compressed = compressed;
    pthread_mutex_init(&s->lock, NULL);
    return inflateInit2(&s->decoder, GZIP_WINDOW_BITS) == Z_OK ? GPC_OK : GPC_NO_MEMORY(err);
}
