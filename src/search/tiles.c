/* The schedules in which every OBS tile meets every REF tile. */
#include "search/ranks.h"

#define MAX_LIST_BYTES_ON_CANCEL GPC_GIB /* more would take too long to save */

/* Some OBS rows against REF from some row on. A resumed search may have two: the rows whose lists it saved, and the
 * rest. */
typedef struct leg {
    gpc_search *search;
    uint64_t obs_begin, obs_end, ref_begin;
    uint64_t block;    /* the first row of the OBS tile that the lanes share, while REF streams */
    uint64_t ref_done; /* for that tile; 0 while its lists are not fit to save */
    gpc_claim claim;   /* that tile, if a crew shares out OBS */
} leg;

static gpc_status prepare_ref(gpc_search *s, gpc_worker *worker, gpc_side ref, gpc_error *err) {
    GPC_TRY(gpc_search_load(s, worker, s->ref, &ref.tile, err));
    return gpc_search_index(s, worker, ref, err);
}

static gpc_status prepare_obs(const leg *l, gpc_worker *worker, gpc_side obs, gpc_error *err) {
    gpc_search *s = l->search;
    if (l->ref_begin) GPC_TRY(gpc_keeper_restore(&s->keeper, worker, obs.tile.first_row, obs.tile.rows, obs.kept, err));
    return gpc_search_load(s, worker, s->obs, &obs.tile, err);
}

static gpc_topk_use use_of(const gpc_search *s, gpc_side ref) {
    return (gpc_topk_use){ref.tile.first_row == 0, ref.tile.first_row + ref.tile.rows == s->ref->rows};
}

/* Pairs have been emitted as they were found, or gathered. */
static gpc_status deliver(gpc_search *s, gpc_worker *worker, gpc_side obs, gpc_error *err) {
    gpc_search *lead = s->lead;
    gpc_goal goal = s->problem.goal;
    uint64_t end = obs.tile.first_row + obs.tile.rows;
    /* The lane's turn comes first, since only that wait ends when an earlier task of its pipeline fails. */
    if (s->member) GPC_TRY(gpc_worker_await_turn(worker, err));
    GPC_TRY(gpc_crew_await_row(s->member, obs.tile.first_row, err));
    size_t cells = (size_t)obs.tile.rows * s->problem.k;
    if (goal != GPC_PAIRS && s->direct) return gpc_search_deliver_direct(s, worker, obs.kept, cells, err);
    if (goal != GPC_PAIRS)
        GPC_TRY(gpc_worker_deliver(worker, obs.kept, cells,
                                   goal == GPC_COUNTS ? sizeof(int64_t) : sizeof(gpc_neighbour), gpc_search_emit, lead,
                                   err));
    if (s->runs) GPC_TRY(gpc_search_merge_pairs(s, worker, err));
    if (goal == GPC_PAIRS) gpc_search_end_pairs(lead, end);
    if (gpc_keeper_due(&lead->keeper)) GPC_TRY(gpc_search_save_rows(lead, err));
    gpc_crew_pass_row(s->member, end);
    return GPC_OK;
}

static void advance(const gpc_search *s, gpc_worker *worker, double streamed_rows, double claimed_rows) {
    if (s->member)
        gpc_crew_advance(s->member->crew, claimed_rows);
    else
        gpc_worker_advance(worker, streamed_rows);
}

typedef struct outlet {
    gpc_search *search;
    gpc_worker *worker;
    uint64_t first_row, reported_row;
} outlet;

/* One tile's pairs may take minutes to write, so progress goes by the rows that they reach. */
static gpc_status emit_pairs(void *context, gpc_threads threads, const void *pairs, size_t count, gpc_error *err) {
    outlet *o = context;
    GPC_TRY(gpc_crew_await_row(o->search->member, o->first_row, err));
    uint64_t row = (uint64_t)((const gpc_pair *)pairs)[count - 1].obs;
    advance(o->search, o->worker, (double)(row - o->reported_row), (double)(row - o->reported_row));
    o->reported_row = row;
    return gpc_search_emit_pairs(o->search->lead, threads, pairs, count, err);
}

static gpc_status compare(gpc_search *s, gpc_worker *worker, gpc_side obs, gpc_side ref, gpc_error *err) {
    if (s->problem.goal != GPC_PAIRS) return gpc_search_pair(s, worker, obs, ref, use_of(s, ref), err);
    if (s->runs) return gpc_search_haul(s, worker, obs, ref, gpc_search_gather_pairs, &(gpc_gathering){s, worker}, err);
    outlet o = {s, worker, obs.tile.first_row, obs.tile.first_row};
    GPC_TRY(gpc_search_haul(s, worker, obs, ref, emit_pairs, &o, err));
    double rest = (double)(obs.tile.first_row + obs.tile.rows - o.reported_row);
    advance(s, worker, rest, rest);
    return GPC_OK;
}

/* ---- REF stays, and OBS streams ---- */

static gpc_side shared_ref(const leg *l, const gpc_worker *worker) {
    gpc_side ref = gpc_ref_side(l->search, worker->shared, l->ref_begin, l->search->ref->rows);
    ref.work = worker->spare;
    return ref;
}

static gpc_status prepare_shared_ref(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const leg *l = context;
    return prepare_ref(l->search, worker, shared_ref(l, worker), err);
}

/* Another job may have prepared it. */
static gpc_status obtain_ref(leg *l, gpc_error *err) {
    gpc_search *s = l->search;
    gpc_prepared found;
    GPC_TRY(gpc_lease_claim_ref(&s->run->lease, &found, &s->run->job->callbacks, err));
    if (found.beyond_radians) s->lead->beyond_radians = true;
    if (found.ready) return GPC_OK;
    gpc_status status = gpc_pipeline_run(s->run->pipeline, 1, prepare_shared_ref, l, err);
    gpc_lease_settle_ref(&s->run->lease, (gpc_prepared){status == GPC_OK, s->lead->beyond_radians});
    return status;
}

static gpc_status search_obs_tile(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    const leg *l = context;
    gpc_search *s = l->search;
    gpc_claim claim = {l->obs_begin + tile * s->plan.obs.tile_rows, l->obs_end};
    if (s->member) GPC_TRY(gpc_crew_claim_for(s->member, worker, s->plan.obs.tile_rows, &claim, err));
    if (claim.first == claim.end) return GPC_OK;
    gpc_side obs = gpc_obs_side(s, worker->own, claim.first, claim.end), ref = shared_ref(l, worker);
    GPC_TRY(prepare_obs(l, worker, obs, err));
    GPC_TRY(compare(s, worker, obs, ref, err));
    if (s->member) gpc_crew_searched(s->member, claim);
    GPC_TRY(deliver(s, worker, obs, err));
    if (s->problem.goal != GPC_PAIRS) advance(s, worker, obs.tile.rows, obs.tile.rows);
    return GPC_OK;
}

/* ---- An OBS tile and its lists stay, and REF streams ---- */

static gpc_side shared_obs(const leg *l, const gpc_worker *worker) {
    return gpc_obs_side(l->search, worker->shared, l->block, l->obs_end);
}

static gpc_status prepare_shared_obs(gpc_worker *worker, uint64_t task, void *l, gpc_error *err) {
    return prepare_obs(l, worker, shared_obs(l, worker), err);
}

/* The lists may also hold rows of a tile that was cut short. Merging those again changes nothing. */
static gpc_status save_lists(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const leg *l = context;
    gpc_side obs = shared_obs(l, worker);
    gpc_progress mark = gpc_search_mark(l->search);
    mark.first_list_row = l->block;
    mark.list_rows = obs.tile.rows;
    mark.ref_done = l->ref_done;
    gpc_status status = gpc_keeper_save(&l->search->keeper, worker->threads, mark, worker, obs.kept, err);
    l->search->writer_failed |= status != GPC_OK && status != GPC_ECANCELLED;
    return status;
}

/* Tiles are prepared side by side, and searched in turn: they all merge into the same lists. */
static gpc_status search_ref_tile(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    leg *l = context;
    gpc_search *s = l->search;
    gpc_side ref = gpc_ref_side(s, worker->own, l->ref_begin + tile * s->plan.ref.tile_rows, s->ref->rows);
    gpc_topk_use use = use_of(s, ref);
    GPC_TRY(prepare_ref(s, worker, ref, err));
    GPC_TRY(gpc_worker_await_turn(worker, err));
    if (use.last) l->ref_done = 0; /* its keys turn into distances */
    GPC_TRY(compare(s, worker, shared_obs(l, worker), ref, err));
    advance(s, worker, ref.tile.rows, (double)(l->claim.end - l->claim.first) * ref.tile.rows / (double)s->ref->rows);
    if (use.last || s->problem.goal != GPC_NEAREST || s->member) return GPC_OK;
    l->ref_done = ref.tile.first_row + ref.tile.rows;
    return gpc_keeper_due(&s->keeper) ? save_lists(worker, tile, l, err) : GPC_OK;
}

static gpc_status deliver_shared_obs(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const leg *l = context;
    return deliver(l->search, worker, shared_obs(l, worker), err);
}

static uint64_t obs_tiles(const leg *l) {
    return gpc_ceil_div(l->obs_end - l->obs_begin, l->search->plan.obs.tile_rows);
}

static gpc_status search_block(leg *l, gpc_pipeline *pipeline, gpc_error *err) {
    const gpc_search *s = l->search;
    GPC_TRY(gpc_pipeline_run(pipeline, 1, prepare_shared_obs, l, err));
    gpc_status status = gpc_pipeline_run(pipeline, gpc_ceil_div(s->ref->rows - l->ref_begin, s->plan.ref.tile_rows),
                                         search_ref_tile, l, err);
    if (status == GPC_ECANCELLED && l->ref_done && !s->writer_failed &&
        s->plan.obs.kept_bytes <= MAX_LIST_BYTES_ON_CANCEL) {
        gpc_pipeline_stage(pipeline, NULL, 0);
        GPC_TRY(gpc_pipeline_run(pipeline, 1, save_lists, l, err));
    }
    GPC_TRY(status);
    if (s->member) gpc_crew_searched(s->member, l->claim);
    return gpc_pipeline_run(pipeline, 1, deliver_shared_obs, l, err);
}

static gpc_status run_leg(leg *l, gpc_error *err) {
    const gpc_search *s = l->search;
    gpc_pipeline *pipeline = s->run->pipeline;
    if (l->obs_begin == l->obs_end) return GPC_OK;
    if (s->plan.ref_resident) {
        GPC_TRY(obtain_ref(l, err));
        return gpc_pipeline_run(pipeline, obs_tiles(l), search_obs_tile, l, err);
    }
    for (l->block = l->obs_begin; l->block < l->obs_end; l->block += s->plan.obs.tile_rows)
        GPC_TRY(search_block(l, pipeline, err));
    return GPC_OK;
}

gpc_status gpc_search_by_tiles(gpc_search *s, gpc_error *err) {
    const gpc_progress *start = &s->keeper.start;
    uint64_t listed = s->run->shares_ref ? 0 : start->list_rows; /* saved lists would need a part of REF by itself */
    uint64_t first = start->items_done / s->problem.k, border = first + listed;
    leg saved = {s, first, border, listed ? start->ref_done : 0}, rest = {s, border, s->obs->rows};
    bool resident = s->plan.ref_resident;
    gpc_search_note_start(s, (double)listed * (double)start->ref_done / (double)s->ref->rows);
    if (gpc_search_rereads_ref(s))
        GPC_TRY(gpc_input_spool(s->ref, gpc_run_threads(s->run), &s->run->job->callbacks, err));
    GPC_TRY(gpc_input_skip(s->ref, saved.ref_begin, &s->run->job->callbacks, err));
    GPC_TRY(gpc_input_skip(s->obs, first, &s->run->job->callbacks, err));
    double ref_rows = (double)obs_tiles(&saved) * (double)(s->ref->rows - saved.ref_begin) +
                      (double)obs_tiles(&rest) * (double)s->ref->rows;
    gpc_pipeline_stage(s->run->pipeline, resident ? "searching" : "searching REF",
                       resident ? (double)(s->obs->rows - first) : ref_rows);
    gpc_status status = run_leg(&saved, err);
    if (status == GPC_OK) status = run_leg(&rest, err);
    if (status == GPC_ECANCELLED && !s->writer_failed) GPC_TRY(gpc_search_save_rows(s, err));
    return status;
}

static gpc_status take_part(gpc_member *member, gpc_error *err) {
    gpc_search *s = member->search;
    leg l = {s};
    if (s->plan.ref_resident) {
        if (!s->ref_ready) GPC_TRY(obtain_ref(&l, err));
        s->ref_ready = true;
        return gpc_pipeline_run(s->run->pipeline, GPC_ENDLESS, search_obs_tile, &l, err);
    }
    for (;;) {
        l.claim = gpc_crew_claim(member, s->plan.obs.tile_rows);
        if (l.claim.first == l.claim.end) return GPC_OK;
        l.block = l.claim.first;
        l.obs_end = l.claim.end;
        GPC_TRY(search_block(&l, s->run->pipeline, err));
    }
}

/* Lists that a checkpoint holds are not used. */
gpc_status gpc_crew_share_obs(gpc_crew *crew, gpc_error *err) {
    gpc_search *s = crew->lead;
    gpc_search_note_start(s, 0);
    crew->work = take_part;
    crew->stage = "searching";
    crew->claimed = crew->written = s->keeper.start.items_done / s->problem.k;
    crew->end = s->obs->rows;
    crew->total = (double)(crew->end - crew->claimed);
    if (crew->claimed == crew->end) return GPC_OK;
    return s->ranks ? gpc_ranks_share_obs(crew, err) : gpc_crew_run(crew, false, err);
}
