/* radius's pairs, from a device to the outputs. */
#include "search/search.h"

typedef struct haul {
    gpc_search *search;
    gpc_worker *worker;
    gpc_side obs, ref;
    gpc_consumer *consume;
    void *context;
} haul;

/* What does not fit is searched again in parts, which are cut as if the pairs were spread evenly: by OBS rows, or for
 * one row by REF rows. */
static gpc_status haul_in(const haul *h, gpc_tile obs, gpc_pair_window window, gpc_error *err) {
    const gpc_problem *problem = &h->search->plan.problem;
    gpc_worker *worker = h->worker;
    uint64_t before = worker->counters.pairs_found;
    worker->ops->search(
        worker->stream,
        &(gpc_tile_pair){*problem, obs, h->ref.tile, h->ref.kept, h->obs.kept, {.first = true}, h->obs.work, window});
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    uint64_t found = worker->counters.pairs_found - before;
    if (found <= window.capacity && h->search->direct)
        return gpc_search_deliver_direct(h->search, worker, h->obs.kept, found, err);
    if (found <= window.capacity)
        return gpc_worker_deliver(worker, h->obs.kept, found, sizeof(gpc_pair), h->consume, h->context, err);
    uint64_t parts = gpc_ceil_div(found + found / 4, window.capacity);
    for (uint64_t first = 0, step = gpc_ceil_div(obs.rows, parts); obs.rows > 1 && first < obs.rows; first += step)
        GPC_TRY(haul_in(h, gpc_tile_part(problem, &obs, (uint32_t)first, (uint32_t)gpc_min(step, obs.rows - first)),
                        window, err));
    for (uint64_t first = window.ref_begin, step = gpc_ceil_div(window.ref_end - first, parts);
         obs.rows == 1 && first < window.ref_end; first += step)
        GPC_TRY(haul_in(h, obs, (gpc_pair_window){first, gpc_min(first + step, window.ref_end), window.capacity}, err));
    return GPC_OK;
}

gpc_status gpc_search_haul(gpc_search *s, gpc_worker *worker, gpc_side obs, gpc_side ref, gpc_consumer *consume,
                           void *context, gpc_error *err) {
    return haul_in(&(haul){s, worker, obs, ref, consume, context}, obs.tile, gpc_search_window(s, ref), err);
}

gpc_status gpc_search_emit_pairs(void *search, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    gpc_search *s = search;
    const gpc_pair *pairs = items;
    for (; count && (uint64_t)pairs->obs == s->pairs_row && (uint64_t)pairs->ref < s->pairs_ref; count--) pairs++;
    if (!count) return GPC_OK;
    s->pairs_row = (uint64_t)pairs[count - 1].obs;
    s->pairs_ref = (uint64_t)pairs[count - 1].ref + 1;
    GPC_TRY(gpc_search_emit(s, threads, pairs, count, err));
    return gpc_keeper_due(&s->keeper) ? gpc_search_save_rows(s, err) : GPC_OK;
}

void gpc_search_end_pairs(gpc_search *s, uint64_t rows) {
    s->pairs_row = rows;
    s->pairs_ref = 0;
}

static gpc_status watch(void *worker, const gpc_pair *pairs, size_t count, gpc_error *err) {
    return gpc_worker_check(worker, err);
}

gpc_status gpc_search_gather_pairs(void *context, gpc_threads threads, const void *pairs, size_t count,
                                   gpc_error *err) {
    const gpc_gathering *g = context;
    return gpc_sorted_runs_add(g->search->runs, pairs, count, (gpc_pair_taker){watch, g->worker}, err);
}

static gpc_status emit_merged(void *context, const gpc_pair *pairs, size_t count, gpc_error *err) {
    const gpc_gathering *g = context;
    GPC_TRY(gpc_worker_check(g->worker, err));
    return gpc_search_emit_pairs(g->search->lead, g->worker->threads, pairs, count, err);
}

gpc_status gpc_search_merge_pairs(gpc_search *s, gpc_worker *worker, gpc_error *err) {
    return gpc_sorted_runs_drain(s->runs, (gpc_pair_taker){emit_merged, &(gpc_gathering){s, worker}},
                                 (gpc_pair_taker){watch, worker}, err);
}
