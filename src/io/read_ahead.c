#include "io/read_ahead.h"

#include "base/range.h"

#include <stdlib.h>

/* An input may keep a 16th of the memory, and the reader is likely to need as much again as a piece. */
enum { MEMORY_DIVISOR = 32, MIN_PIECE_BYTES = 64 << 10, MAX_PIECE_BYTES = 256 << 20 };

typedef struct read_ahead {
    gpc_decompressor base;
    const gpc_source *file;
    gpc_range held;
    size_t capacity;
    char piece[];
} read_ahead;

static gpc_status fetch_piece(read_ahead *r, uint64_t offset, gpc_error *err) {
    size_t bytes = gpc_min(r->capacity, r->file->bytes - offset);
    bool failed = r->file->reader.read(r->file->reader.user, offset, r->piece, bytes);
    r->held = (gpc_range){offset, failed ? offset : offset + bytes};
    return failed ? GPC_FAIL(err, GPC_EIO, "%s: its reader failed", r->file->name) : GPC_OK;
}

static gpc_status read_bytes(gpc_decompressor *base, void *to, size_t bytes, uint64_t offset, size_t *got,
                             gpc_error *err) {
    read_ahead *r = (read_ahead *)base;
    for (*got = 0; *got < bytes && offset < r->file->bytes;) {
        if (offset < r->held.first || offset >= r->held.end) GPC_TRY(fetch_piece(r, offset, err));
        size_t part = gpc_min(bytes - *got, r->held.end - offset);
        memcpy((char *)to + *got, r->piece + (offset - r->held.first), part);
        *got += part;
        offset += part;
    }
    return GPC_OK;
}

static void close_read_ahead(gpc_decompressor *base) { free(base); }

gpc_status gpc_read_ahead_open(gpc_source *buffered, const gpc_source *file, uint64_t memory, gpc_error *err) {
    size_t capacity = gpc_min(gpc_clamp(memory / MEMORY_DIVISOR, MIN_PIECE_BYTES, MAX_PIECE_BYTES), file->bytes);
    read_ahead *r = malloc(sizeof *r + capacity);
    if (!r) return GPC_NO_MEMORY(err);
    *r = (read_ahead){.base = {.read = read_bytes, .close = close_read_ahead, .likely_size = file->bytes},
                      .file = file,
                      .capacity = capacity};
    *buffered = (gpc_source){.name = file->name, .fd = -1, .decompressor = &r->base, .bytes = file->bytes};
    return GPC_OK;
}
