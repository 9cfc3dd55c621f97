/* When a level has WAYS runs, they are merged into one run of the next. So memory is flat, whatever the runs. */
#include "spill/sorted_runs.h"

#include "base/system.h"
#include "io/spill_buffer.h"

#include <stdlib.h>

enum { WAYS = 64, LEVELS = 11, MAX_BUFFERED = 1 << 15 };

typedef struct level {
    gpc_spill_buffer buffer;
    size_t runs;
    uint64_t starts[WAYS + 1]; /* counted in pairs */
} level;

struct gpc_sorted_runs {
    gpc_pair last;
    level levels[LEVELS];
    size_t buffered; /* pairs, for each run and for the merge's result */
    gpc_pair *buffers;
};

static size_t buffer_bytes(const gpc_sorted_runs *r) { return (WAYS + 2) * r->buffered * sizeof(gpc_pair); }

gpc_sorted_runs *gpc_sorted_runs_new(size_t memory, const char *scratch) {
    gpc_sorted_runs *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    for (size_t i = 0; i < LEVELS; i++) r->levels[i].buffer = gpc_spill_buffer_new(scratch, memory >> (i + 2));
    r->buffered = gpc_min(memory / 2 / (WAYS + 2) / sizeof(gpc_pair), MAX_BUFFERED);
    r->buffers = gpc_pages_new(buffer_bytes(r));
    if (r->buffers) return r;
    free(r);
    return NULL;
}

void gpc_sorted_runs_free(gpc_sorted_runs *r) {
    if (!r) return;
    for (size_t i = 0; i < LEVELS; i++) gpc_spill_buffer_close(&r->levels[i].buffer);
    gpc_pages_free(r->buffers, buffer_bytes(r));
    free(r);
}

static bool precedes(const gpc_pair *a, const gpc_pair *b) {
    return a->obs < b->obs || (a->obs == b->obs && a->ref < b->ref);
}

static uint64_t pairs_in(const level *l) { return l->buffer.source.bytes / sizeof(gpc_pair); }

typedef struct cursor {
    gpc_pair *at, *end, *buffer;
    uint64_t next, run_end; /* in the level */
} cursor;

static gpc_status refill(const gpc_sorted_runs *r, const level *l, cursor *c, gpc_error *err) {
    size_t count = gpc_min(c->run_end - c->next, r->buffered);
    c->at = c->buffer;
    c->end = c->at + count;
    c->next += count;
    return gpc_source_read(&l->buffer.source, c->at, count * sizeof *c->at, (c->next - count) * sizeof *c->at, err);
}

static void sink_down(cursor **heap, size_t size, size_t hole) {
    cursor *moved = heap[hole];
    for (size_t child; (child = 2 * hole + 1) < size; hole = child) {
        child += child + 1 < size && precedes(heap[child + 1]->at, heap[child]->at);
        if (!precedes(heap[child]->at, moved->at)) break;
        heap[hole] = heap[child];
    }
    heap[hole] = moved;
}

static gpc_status merge(gpc_sorted_runs *r, level *l, gpc_pair_taker taker, gpc_error *err) {
    cursor cursors[WAYS + 1], *heap[WAYS + 1];
    gpc_pair *merged = r->buffers + (WAYS + 1) * r->buffered;
    size_t size = l->runs, count = 0;
    for (size_t i = size; i--;) {
        cursors[i] = (cursor){
            .buffer = r->buffers + i * r->buffered, l->starts[i], i + 1 < size ? l->starts[i + 1] : pairs_in(l)};
        heap[i] = &cursors[i];
        GPC_TRY(refill(r, l, heap[i], err));
        sink_down(heap, size, i);
    }
    while (size) {
        merged[count++] = *heap[0]->at++;
        if (heap[0]->at == heap[0]->end) GPC_TRY(refill(r, l, heap[0], err));
        if (heap[0]->at == heap[0]->end) heap[0] = heap[--size];
        sink_down(heap, size, 0);
        if (size && count < r->buffered) continue;
        GPC_TRY(taker.take(taker.context, merged, count, err));
        count = 0;
    }
    l->runs = 0;
    gpc_spill_buffer_close(&l->buffer);
    return GPC_OK;
}

typedef struct promotion {
    level *to;
    gpc_pair_taker watch;
} promotion;

static gpc_status take_promoted(void *context, const gpc_pair *pairs, size_t count, gpc_error *err) {
    const promotion *p = context;
    GPC_TRY(p->watch.take(p->watch.context, pairs, count, err));
    return gpc_spill_buffer_append(&p->to->buffer, pairs, count * sizeof *pairs, err);
}

static gpc_status promote(gpc_sorted_runs *r, level *l, gpc_pair_taker watch, gpc_error *err) {
    l[1].starts[l[1].runs++] = pairs_in(&l[1]);
    return merge(r, l, (gpc_pair_taker){take_promoted, &(promotion){l + 1, watch}}, err);
}

gpc_status gpc_sorted_runs_add(gpc_sorted_runs *r, const gpc_pair *pairs, size_t count, gpc_pair_taker watch,
                               gpc_error *err) {
    level *first = r->levels;
    for (size_t begin = 0, end; begin < count; begin = end) {
        if (!first->runs || precedes(&pairs[begin], &r->last)) {
            for (level *l = first; l->runs == WAYS; l++) GPC_TRY(promote(r, l, watch, err));
            first->starts[first->runs++] = pairs_in(first);
        }
        for (end = begin + 1; end < count && !precedes(&pairs[end], &pairs[end - 1]);) end++;
        GPC_TRY(gpc_spill_buffer_append(&first->buffer, pairs + begin, (end - begin) * sizeof *pairs, err));
        r->last = pairs[end - 1];
    }
    return GPC_OK;
}

gpc_status gpc_sorted_runs_drain(gpc_sorted_runs *r, gpc_pair_taker taker, gpc_pair_taker watch, gpc_error *err) {
    level *top = r->levels + LEVELS - 1;
    while (top > r->levels && !top->runs) top--;
    for (level *l = r->levels; l < top; l++)
        if (l->runs) GPC_TRY(promote(r, l, watch, err));
    return merge(r, top, taker, err);
}
