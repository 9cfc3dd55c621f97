/* A seekable Zstandard file, decoded in any order by many threads. Each decoder keeps its last frame, since reads
 * seldom end where frames do. */
#include "io/zstd.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

enum { FRAMES_PER_START = 256, MAX_DECODERS = 256, DECODER_BYTES = 160 << 10, MAX_FRAME_BYTES = 64 << 20 };

/* Where a frame starts. Only every FRAMES_PER_START-th is kept, so that memory stays flat. */
typedef struct frame_start {
    uint64_t compressed, plain;
} frame_start;

typedef struct decoder {
    ZSTD_DCtx *context;
    char *bytes;         /* the plain frame, then the compressed one */
    uint64_t first, end; /* of the plain bytes that it holds or is decoding */
    uint64_t last_use;
    bool busy;
} decoder;

typedef struct seekable {
    gpc_decompressor base;
    const gpc_source *compressed;
    uint64_t table_offset, plain_bytes;
    uint32_t frames, entry_bytes, max_compressed;
    frame_start *starts;
    pthread_mutex_t lock;
    pthread_cond_t freed;
    uint64_t uses;
    size_t decoder_count;
    decoder decoders[MAX_DECODERS];
} seekable;

static gpc_status read_entries(const seekable *s, size_t number, gpc_seek_entry *entries, size_t *count,
                               gpc_error *err) {
    char table[FRAMES_PER_START * sizeof *entries];
    size_t first = number * FRAMES_PER_START;
    *count = gpc_min(FRAMES_PER_START, s->frames - first);
    GPC_TRY(
        gpc_source_read(s->compressed, table, *count * s->entry_bytes, s->table_offset + first * s->entry_bytes, err));
    for (size_t i = 0; i < *count; i++) memcpy(&entries[i], table + i * s->entry_bytes, s->entry_bytes);
    return GPC_OK;
}

static gpc_status find_frame(const seekable *s, uint64_t offset, frame_start *start, gpc_seek_entry *entry,
                             gpc_error *err) {
    size_t low = 0, count;
    for (size_t high = gpc_ceil_div(s->frames, FRAMES_PER_START); low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(s->starts[middle].plain <= offset ? &low : &high) = middle;
    }
    gpc_seek_entry entries[FRAMES_PER_START] = {0};
    GPC_TRY(read_entries(s, low, entries, &count, err));
    *start = s->starts[low];
    for (size_t i = 0;
         i < count && entries[i].plain <= s->base.frame_bytes && entries[i].compressed <= s->max_compressed; i++) {
        *entry = entries[i];
        if (offset - start->plain < entry->plain) return GPC_OK;
        *start = (frame_start){start->compressed + entry->compressed, start->plain + entry->plain};
    }
    return gpc_source_changed(s->compressed, err);
}

static gpc_status decode(const seekable *s, decoder *d, frame_start start, gpc_seek_entry entry, gpc_error *err) {
    if (!d->context) d->context = ZSTD_createDCtx();
    if (!d->bytes) d->bytes = malloc(s->base.frame_bytes + s->max_compressed);
    if (!d->context || !d->bytes) return GPC_NO_MEMORY(err);
    char *compressed = d->bytes + s->base.frame_bytes;
    GPC_TRY(gpc_source_read(s->compressed, compressed, entry.compressed, start.compressed, err));
    size_t size = ZSTD_decompressDCtx(d->context, d->bytes, entry.plain, compressed, entry.compressed);
    if (ZSTD_isError(size)) return gpc_zstd_damaged(s->compressed, start.compressed, ZSTD_getErrorName(size), err);
    if (size != entry.plain || (s->entry_bytes == sizeof entry && (uint32_t)XXH64(d->bytes, size, 0) != entry.checksum))
        return gpc_zstd_damaged(s->compressed, start.compressed, "a frame disagrees with the seek table", err);
    return GPC_OK;
}

/* The decoder that has this frame, or else the one that has been idle longest. Under the lock; NULL means wait. */
static decoder *choose(seekable *s, frame_start start) {
    decoder *oldest = NULL;
    for (decoder *d = s->decoders; d < s->decoders + s->decoder_count; d++) {
        if (d->first == start.plain && d->end > d->first) return d->busy ? NULL : d;
        if (!d->busy && (!oldest || d->last_use < oldest->last_use)) oldest = d;
    }
    return oldest;
}

static gpc_status read_in_frame(seekable *s, char *to, size_t bytes, uint64_t offset, size_t *got, gpc_error *err) {
    frame_start start;
    gpc_seek_entry entry;
    GPC_TRY(find_frame(s, offset, &start, &entry, err));
    pthread_mutex_lock(&s->lock);
    decoder *d;
    while (!(d = choose(s, start))) pthread_cond_wait(&s->freed, &s->lock);
    bool ready = d->first == start.plain && d->end > d->first;
    d->first = start.plain;
    d->end = start.plain + entry.plain;
    d->last_use = ++s->uses;
    d->busy = true;
    pthread_mutex_unlock(&s->lock);

    gpc_status status = ready ? GPC_OK : decode(s, d, start, entry, err);
    *got = gpc_min(bytes, start.plain + entry.plain - offset);
    if (status == GPC_OK) memcpy(to, d->bytes + (offset - start.plain), *got);

    pthread_mutex_lock(&s->lock);
    if (status != GPC_OK) d->end = d->first;
    d->busy = false;
    pthread_cond_broadcast(&s->freed);
    pthread_mutex_unlock(&s->lock);
    return status;
}

static gpc_status read_frames(gpc_decompressor *decompressor, void *to, size_t bytes, uint64_t offset, size_t *got,
                              gpc_error *err) {
    seekable *s = (seekable *)decompressor;
    *got = offset < s->plain_bytes ? gpc_min(bytes, s->plain_bytes - offset) : 0;
    for (size_t done = 0, part; done < *got; done += part)
        GPC_TRY(read_in_frame(s, (char *)to + done, *got - done, offset + done, &part, err));
    return GPC_OK;
}

static void close_frames(gpc_decompressor *decompressor) {
    seekable *s = (seekable *)decompressor;
    for (size_t i = 0; i < s->decoder_count; i++) {
        ZSTD_freeDCtx(s->decoders[i].context);
        free(s->decoders[i].bytes);
    }
    free(s->starts);
    free(s);
}

/* Leaves `decoder_count` at 0 unless the table covers the whole file, with frames that fit. */
static gpc_status read_table(seekable *s, uint64_t memory, gpc_error *err) {
    size_t starts = gpc_ceil_div(s->frames, FRAMES_PER_START), count;
    s->starts = malloc((starts + 1) * sizeof *s->starts);
    if (!s->starts) return GPC_NO_MEMORY(err);
    frame_start next = {0};
    for (size_t number = 0; number < starts; number++) {
        gpc_seek_entry entries[FRAMES_PER_START];
        GPC_TRY(read_entries(s, number, entries, &count, err));
        s->starts[number] = next;
        for (size_t i = 0; i < count; i++) {
            next = (frame_start){next.compressed + entries[i].compressed, next.plain + entries[i].plain};
            s->base.frame_bytes = gpc_max(s->base.frame_bytes, entries[i].plain);
            s->max_compressed = (uint32_t)gpc_max(s->max_compressed, entries[i].compressed);
        }
    }
    s->plain_bytes = next.plain;
    if (next.compressed + GPC_SEEK_HEADER_BYTES == s->table_offset && next.plain &&
        s->base.frame_bytes <= MAX_FRAME_BYTES)
        s->decoder_count =
            gpc_min(memory / 20 / (s->base.frame_bytes + s->max_compressed + DECODER_BYTES), MAX_DECODERS);
    return GPC_OK;
}

gpc_status gpc_zstd_open_seekable(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err) {
    unsigned char footer[GPC_SEEK_FOOTER_BYTES];
    uint32_t frames, magic, header[2];
    if (compressed->bytes < sizeof header + sizeof footer) return GPC_OK;
    GPC_TRY(gpc_source_read(compressed, footer, sizeof footer, compressed->bytes - sizeof footer, err));
    memcpy(&frames, footer, sizeof frames);
    memcpy(&magic, footer + 5, sizeof magic);
    uint32_t entry_bytes = footer[4] & GPC_SEEK_HAS_CHECKSUMS ? 12 : 8;
    uint64_t table_bytes = (uint64_t)frames * entry_bytes + sizeof footer;
    if (magic != GPC_SEEK_FOOTER_MAGIC || table_bytes + sizeof header > compressed->bytes) return GPC_OK;
    GPC_TRY(gpc_source_read(compressed, header, sizeof header, compressed->bytes - table_bytes - sizeof header, err));
    if (header[0] != GPC_SEEK_HEADER_MAGIC || header[1] != table_bytes) return GPC_OK;

    seekable *s = malloc(sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    *s = (seekable){.base = {.read = read_frames, .close = close_frames, .description = "seekable zstd"},
                    .compressed = compressed,
                    .table_offset = compressed->bytes - table_bytes,
                    .frames = frames,
                    .entry_bytes = entry_bytes,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .freed = PTHREAD_COND_INITIALIZER};
    gpc_status status = read_table(s, memory, err);
    if (s->decoder_count) {
        plain->decompressor = &s->base;
        plain->bytes = s->plain_bytes;
    } else {
        close_frames(&s->base);
    }
    return status;
}
