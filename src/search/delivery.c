#include "search/delivery.h"

#include "base/arena.h"

gpc_status gpc_deliver_from_host(void *delivery, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    const gpc_delivery *d = delivery;
    GPC_TRY(gpc_search_await_turn(d->search, d->worker, d->claim, err));
    GPC_TRY(gpc_search_put(d->search, threads, items, count, err));
    if (d->pairs_reached) d->pairs_reached(d->context, (uint64_t)((const gpc_pair *)items)[count - 1].obs);
    return GPC_OK;
}

/* ---- Narrowed neighbours ---- */

/* Lays out the transfer of some of the items in a staging buffer. */
static gpc_narrowing narrowing_of(const gpc_delivery *d, gpc_range part, gpc_arena *arena) {
    const gpc_search *s = d->search;
    unsigned fields = gpc_writer_narrow_fields(&s->io->writer);
    uint64_t first = d->first_row * s->results.k + part.first, step = gpc_histogram_step(&s->results.histogram);
    gpc_narrowing n = {.from = (const gpc_neighbour *)d->items + part.first,
                       .count = (uint32_t)gpc_range_size(part),
                       .first_sample = gpc_round_up(first, step) - first,
                       .sample_step = step};
    n.sample_count = (uint32_t)(gpc_ceil_div(first + n.count, step) - gpc_ceil_div(first, step));
    n.summaries = GPC_TAKE(arena, gpc_summary, GPC_NARROWING_SUMMARIES);
    n.samples = GPC_TAKE(arena, gpc_neighbour, GPC_HISTOGRAM_SAMPLES);
    if (fields & GPC_NARROW_IDS) n.ids = GPC_TAKE(arena, uint32_t, n.count);
    if (fields & GPC_NARROW_DISTANCES) n.distances = GPC_TAKE(arena, float, n.count);
    return n;
}

static void start_narrowed(void *delivery, gpc_range part, int buffer) {
    const gpc_delivery *d = delivery;
    gpc_arena arena = gpc_arena_at(d->worker->staging[buffer]);
    gpc_narrowing narrowing = narrowing_of(d, part, &arena);
    d->worker->ops->download_narrowed(d->worker->stream, &narrowing, buffer);
}

static gpc_status put_narrowed(void *delivery, gpc_range part, int buffer, gpc_error *err) {
    const gpc_delivery *d = delivery;
    gpc_search *s = d->search;
    gpc_arena arena = gpc_arena_at(d->worker->staging[buffer]);
    gpc_narrowing narrowing = narrowing_of(d, part, &arena);
    GPC_TRY(gpc_search_await_turn(s, d->worker, d->claim, err));
    gpc_results_count_narrowed(&s->results, &narrowing);
    gpc_status status = gpc_writer_put_narrowed(&s->io->writer, d->worker->threads, &narrowing, err);
    if (status != GPC_OK) s->output_failed = true;
    return status;
}

/* The neighbours that a staging buffer holds once they are narrowed, or 0 if they must stay as they are. A list that a
 * checkpoint has cut is left to the sink, which knows what to pass over. */
static size_t narrowed_in_buffer(const gpc_delivery *d) {
    const gpc_search *s = d->search;
    unsigned fields = gpc_writer_narrow_fields(&s->io->writer);
    uint64_t written = s->checkpointer.start.items_done;
    if (!d->worker->backend->is_gpu || d->worker->is_pageable) return 0;
    if (s->scorer || !fields || d->first_row * s->results.k < written) return 0;
    gpc_arena fixed = gpc_arena_at(NULL);
    narrowing_of(d, (gpc_range){0}, &fixed);
    if (d->worker->staging_bytes < 2 * fixed.used) return 0;
    size_t room = (d->worker->staging_bytes - fixed.used) / (size_t)__builtin_popcount(fields);
    return room / GPC_ALIGNMENT * GPC_ALIGNMENT / sizeof(uint32_t);
}

gpc_status gpc_deliver(gpc_delivery d, gpc_error *err) {
    gpc_result_sink *sink = &d.search->results.sink;
    if (sink->put_device) {
        GPC_TRY(gpc_search_await_turn(d.search, d.worker, d.claim, err));
        return sink->put_device(sink, d.worker, d.items, d.count, err);
    }
    size_t step = narrowed_in_buffer(&d);
    if (step)
        return gpc_worker_download_parts(d.worker, (gpc_download){d.count, step, start_narrowed, put_narrowed, &d},
                                         err);
    return gpc_worker_deliver(d.worker, d.items, d.count, gpc_result_item_bytes(d.search->request.problem.goal),
                              gpc_deliver_from_host, &d, err);
}
