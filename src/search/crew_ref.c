/* A crew shares out REF. Each device holds the same block of OBS, with lists of its own, and takes REF's next tile.
 * For a checkpoint, and at the end, all lists are merged on the host, and under MPI among the ranks. */
#include "search/ranks.h"

#include "base/system.h"

enum { CELLS_AT_ONCE = 1 << 20 };

typedef struct block {
    uint64_t first, end;
    bool loaded;
    pthread_mutex_t lock;          /* of the rest */
    gpc_topk_entry *lists, *fresh; /* the block's, and one member's */
    size_t received;
} block;

static gpc_side block_on(const gpc_member *member, const gpc_worker *worker) {
    const block *b = member->crew->context;
    return gpc_obs_side(member->search, worker->shared, b->first, b->end);
}

static gpc_status load_block(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    gpc_member *member = context;
    gpc_side obs = block_on(member, worker);
    member->has_lists = false;
    return gpc_search_load(member->search, worker, member->search->obs, &obs.tile, err);
}

static gpc_status search_claim(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    gpc_member *member = context;
    gpc_search *s = member->search;
    gpc_claim claim;
    GPC_TRY(gpc_crew_claim_for(member, worker, s->plan.ref.tile_rows, &claim, err));
    if (claim.first == claim.end) return GPC_OK;
    gpc_side ref = gpc_ref_side(s, worker->own, claim.first, claim.end);
    GPC_TRY(gpc_search_load(s, worker, s->ref, &ref.tile, err));
    GPC_TRY(gpc_search_index(s, worker, ref, err));
    GPC_TRY(gpc_worker_await_turn(worker, err));
    GPC_TRY(
        gpc_search_pair(s, worker, block_on(member, worker), ref, (gpc_topk_use){.first = !member->has_lists}, err));
    member->has_lists = true;
    gpc_crew_searched(member, claim);
    gpc_crew_advance(member->crew, ref.tile.rows);
    return GPC_OK;
}

static gpc_status receive(void *context, gpc_threads threads, const void *entries, size_t count, gpc_error *err) {
    block *b = context;
    memcpy(b->fresh + b->received, entries, count * sizeof *b->fresh);
    b->received += count;
    return GPC_OK;
}

static gpc_status merge_lists(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const gpc_member *member = context;
    block *b = member->crew->context;
    size_t k = member->search->problem.k, cells = (b->end - b->first) * k;
    pthread_mutex_lock(&b->lock);
    b->received = 0;
    gpc_status status =
        gpc_worker_deliver(worker, block_on(member, worker).kept, cells, sizeof(gpc_topk_entry), receive, b, err);
    for (size_t at = 0; status == GPC_OK && at < cells; at += k)
        gpc_topk_merge(b->lists + at, b->fresh + at, (uint32_t)k);
    pthread_mutex_unlock(&b->lock);
    return status;
}

static gpc_status take_part(gpc_member *member, gpc_error *err) {
    const block *b = member->crew->context;
    gpc_pipeline *pipeline = member->search->run->pipeline;
    if (!b->loaded) GPC_TRY(gpc_pipeline_run(pipeline, 1, load_block, member, err));
    GPC_TRY(gpc_pipeline_run(pipeline, GPC_ENDLESS, search_claim, member, err));
    return member->has_lists ? gpc_pipeline_run(pipeline, 1, merge_lists, member, err) : GPC_OK;
}

static gpc_status emit_block(gpc_search *s, block *b, gpc_error *err) {
    for (size_t cells = (b->end - b->first) * s->problem.k, done = 0, part; done < cells; done += part) {
        part = gpc_min(cells - done, CELLS_AT_ONCE);
        for (gpc_topk_entry *entry = b->lists + done; entry < b->lists + done + part; entry++)
            *entry = gpc_entry_finish(&s->problem, *entry);
        GPC_TRY(gpc_search_emit(s, gpc_run_threads(s->run), b->lists + done, part, err));
    }
    return gpc_keeper_due(&s->keeper) ? gpc_search_save_rows(s, err) : GPC_OK;
}

static gpc_status save_block(gpc_search *s, const block *b, uint64_t ref_done, gpc_error *err) {
    if (!ref_done || ref_done == s->ref->rows) return GPC_OK;
    gpc_progress mark = gpc_search_mark(s);
    mark.first_list_row = b->first;
    mark.list_rows = b->end - b->first;
    mark.ref_done = ref_done;
    return gpc_keeper_save(&s->keeper, gpc_run_threads(s->run), mark, NULL, b->lists, err);
}

static gpc_status search_with_devices(gpc_crew *crew, block *b, uint64_t ref_done, gpc_error *err) {
    for (crew->claimed = ref_done; crew->claimed < crew->end; b->loaded = true) {
        if (crew->cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
        GPC_TRY(gpc_crew_run(crew, true, err));
        GPC_TRY(save_block(crew->lead, b, crew->claimed, err));
    }
    return GPC_OK;
}

static gpc_status search_with_ranks(gpc_crew *crew, block *b, uint64_t ref_done, gpc_error *err) {
    gpc_search *s = crew->lead;
    for (gpc_round round; ref_done < s->ref->rows; b->loaded = true) {
        GPC_TRY(gpc_ranks_cut(crew, ref_done, s->ref->rows, UINT64_MAX, &round, err));
        gpc_status status = gpc_ranks_work(crew, round, err);
        if (status != GPC_OK && status != GPC_ECANCELLED) return status;
        if (status == GPC_OK) ref_done = round.end;
        if (!gpc_ranks_any(s->ranks, status != GPC_OK || ref_done == s->ref->rows || gpc_keeper_due(&s->keeper)))
            continue;
        s->ranks->comm->unite(b->lists, b->end - b->first, s->problem.k);
        GPC_TRY(save_block(s, b, ref_done, err));
        GPC_TRY(status);
    }
    return GPC_OK;
}

static gpc_status search_block(gpc_crew *crew, block *b, uint64_t ref_done, gpc_error *err) {
    gpc_search *s = crew->lead;
    uint64_t rows = b->end - b->first;
    for (size_t i = 0; i < rows * s->problem.k; i++) b->lists[i] = gpc_missing_entry();
    if (ref_done && !s->run->is_secondary) GPC_TRY(gpc_keeper_restore(&s->keeper, NULL, b->first, rows, b->lists, err));
    crew->done += (double)ref_done;
    b->loaded = false;
    GPC_TRY((s->ranks ? search_with_ranks : search_with_devices)(crew, b, ref_done, err));
    return s->run->is_secondary ? GPC_OK : emit_block(s, b, err);
}

gpc_status gpc_crew_share_ref(gpc_crew *crew, gpc_error *err) {
    gpc_search *s = crew->lead;
    const gpc_progress *start = &s->keeper.start;
    uint64_t k = s->problem.k, first = start->items_done / k, border = first + start->list_rows,
             rows = GPC_MAX_TILE_ROWS;
    for (size_t i = 0; i < crew->count; i++) rows = gpc_min(rows, crew->members[i].search->plan.obs.tile_rows);
    if (s->ranks) rows = s->ranks->comm->lowest(rows);
    size_t bytes = 2 * rows * k * sizeof(gpc_topk_entry);
    block b = {.end = first, .lock = PTHREAD_MUTEX_INITIALIZER, gpc_pages_new(bytes)};
    if (!b.lists) return GPC_NO_MEMORY(err);
    b.fresh = b.lists + rows * k;
    gpc_search_note_start(s, (double)start->list_rows * (double)start->ref_done / (double)s->ref->rows);
    crew->work = take_part;
    crew->context = &b;
    crew->stage = "searching REF";
    crew->end = s->ref->rows;
    crew->total =
        (double)(gpc_ceil_div(border - first, rows) + gpc_ceil_div(s->obs->rows - border, rows)) * (double)crew->end;
    gpc_status status = GPC_OK;
    while (status == GPC_OK && b.end < s->obs->rows) {
        b.first = b.end;
        b.end = gpc_min(b.first + rows, b.first < border ? border : s->obs->rows);
        status = search_block(crew, &b, b.first < border ? start->ref_done : 0, err);
    }
    gpc_pages_free(b.lists, bytes);
    return status;
}
