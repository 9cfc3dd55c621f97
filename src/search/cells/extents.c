#include "search/cells/extents.h"

#include "runtime/transfer.h"

gpc_stored gpc_stored_cell(const gpc_cells_search *c, const gpc_runs *runs, uint32_t cell, gpc_extent *extents) {
    uint64_t count = gpc_run_count(runs), rows = 0;
    for (uint64_t run = 0; run < count; run++) {
        const uint32_t *start = gpc_starts_of_run(runs, run) + cell;
        rows += start[1] - start[0];
        extents[run] = (gpc_extent){run * runs->room + start[0], rows};
    }
    return (gpc_stored){c->store, runs->areas.rows, extents, count, {0, rows}};
}

size_t gpc_extent_at(const gpc_stored *stored, uint64_t item) {
    size_t low = 0, high = stored->extent_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stored->extents[middle].end <= item)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Some bytes on their way between the host's memory and the store. */
typedef struct move {
    const gpc_stored *stored;
    uint64_t first;
    size_t bytes;
    char *to;         /* For reading. */
    const char *from; /* For writing. */
    XXH3_state_t *hash;
} move;

static gpc_status move_span(const move *m, size_t begin, size_t end, gpc_error *err) {
    const gpc_stored *s = m->stored;
    uint64_t size = s->area.item_bytes, before = s->items.first * size + m->first;
    for (size_t i = gpc_extent_at(s, (before + begin) / size); begin < end; i++) {
        uint64_t offset =
            s->area.offset + s->extents[i].place * size + (before + begin - gpc_extent_begin(s, i) * size);
        size_t bytes = gpc_min(s->extents[i].end * size - before, end) - begin;
        GPC_TRY(m->to ? gpc_store_read(s->store, m->to + begin, bytes, offset, err)
                      : gpc_store_write(s->store, m->from + begin, bytes, offset, err));
        begin += bytes;
    }
    return GPC_OK;
}

/* Job 0 hashes all the bytes, while the other threads move a stripe's worth at a time. */
static gpc_status do_jobs(void *context, size_t begin, size_t end, gpc_error *err) {
    const move *m = context;
    if (begin == 0 && m->hash) XXH3_64bits_update(m->hash, m->from, m->bytes);
    if (end == 1) return GPC_OK;
    return move_span(m, (gpc_max(begin, 1) - 1) * GPC_STRIPE_BYTES, gpc_min((end - 1) * GPC_STRIPE_BYTES, m->bytes),
                     err);
}

static gpc_status move_bytes(move m, gpc_threads threads, gpc_error *err) {
    if (m.bytes <= GPC_STRIPE_BYTES) threads.count = 1;
    return gpc_parallel_try(threads, 1 + gpc_ceil_div(m.bytes, GPC_STRIPE_BYTES), 1, do_jobs, &m, err);
}

gpc_status gpc_read_stored(const gpc_stored *from, gpc_threads threads, uint64_t first, size_t bytes, void *to,
                           gpc_error *err) {
    return move_bytes((move){from, first, bytes, .to = to}, threads, err);
}

gpc_status gpc_write_stored(const gpc_stored *to, gpc_threads threads, uint64_t first, size_t bytes, const void *from,
                            XXH3_state_t *hash, gpc_error *err) {
    return move_bytes((move){to, first, bytes, .from = from, .hash = hash}, threads, err);
}

static gpc_status produce(void *stored, gpc_threads threads, uint64_t first, size_t bytes, void *to, gpc_error *err) {
    return gpc_read_stored(stored, threads, first, bytes, to, err);
}

gpc_status gpc_upload_stored(gpc_worker *worker, void *to, gpc_stored from, gpc_error *err) {
    return gpc_worker_fill(worker, to, 0, gpc_stored_bytes(&from), 1, produce, &from, err);
}

typedef struct writing {
    gpc_stored to;
    uint64_t done;
    XXH3_state_t *hash;
} writing;

static gpc_status consume(void *context, gpc_threads threads, const void *from, size_t bytes, gpc_error *err) {
    writing *w = context;
    w->done += bytes;
    return gpc_write_stored(&w->to, threads, w->done - bytes, bytes, from, w->hash, err);
}

gpc_status gpc_download_stored(gpc_worker *worker, gpc_stored to, const void *from, XXH3_state_t *hash,
                               gpc_error *err) {
    return gpc_worker_download(worker, from, gpc_stored_bytes(&to), 1, consume, &(writing){to, 0, hash}, err);
}
