#include "search/device_loop.h"

#include "base/system.h"
#include "search/delivery.h"
#include "search/index.h"
#include "search/tiles.h"

#define MAX_LIST_BYTES_ON_CANCEL GPC_GIB /* More would take too long to save. */

/* One pinned tile, and the tiles that stream past it. */
typedef struct pass {
    gpc_round_work *work;
    gpc_search *search;
    const gpc_block *block;
    gpc_search_device *device;
    gpc_range obs_rows;    /* The pinned ones, while REF streams. */
    gpc_work_queue *tiles; /* Gives out the streamed rows, */
    size_t claimant;       /* and knows the device by this number. */
    uint64_t ref_done;     /* The pinned lists have met the REF rows before this; 0 while they cannot be saved. */
} pass;

/* The results of one OBS tile on their way to the sink. */
typedef struct tile_results {
    const pass *pass;
    gpc_worker *worker;
    gpc_range rows;
    uint64_t counted_end; /* The rows before this one have been counted as progress. */
} tile_results;

static void advance(const pass *p, uint64_t obs_rows, uint64_t ref_rows) {
    gpc_search_stage *stage = &p->search->stage;
    double share_of_ref = (double)ref_rows / (double)gpc_range_size(p->block->ref_rows);
    double rows =
        p->work->progress_weight * (stage->counted == GPC_REF ? (double)ref_rows : (double)obs_rows * share_of_ref);
    gpc_stage_advance(stage, rows);
}

/* ---- Delivering and committing results ---- */

static void count_rows_before(void *context, uint64_t end) {
    tile_results *t = context;
    advance(t->pass, end - t->counted_end, gpc_range_size(t->pass->block->ref_rows));
    t->counted_end = end;
}

/* One tile's pairs may take minutes to write, so progress does not wait for its end. */
static gpc_delivery delivery_of(tile_results *t, const void *items, size_t count) {
    const gpc_search_plan *plan = &t->pass->device->plan;
    return (gpc_delivery){.search = t->pass->search,
                          .worker = t->worker,
                          .claim = t->rows,
                          .items = items,
                          .count = count,
                          .first_row = t->rows.first,
                          .pairs_reached =
                              plan->problem.goal == GPC_PAIRS && plan->ref_resident ? count_rows_before : NULL,
                          .context = t};
}

/* Takes items from the device to the sink. It is a gpc_pair_handler too. */
static gpc_status deliver(void *context, gpc_worker *worker, const void *items, size_t count, gpc_error *err) {
    gpc_forest *forest = ((const tile_results *)context)->pass->search->forest;
    if (forest) return gpc_worker_download(worker, items, count, sizeof(gpc_pair), gpc_forest_join_pairs, forest, err);
    return gpc_deliver(delivery_of(context, items, count), err);
}

/* Delivers an OBS tile's lists or counts, and marks its rows as done. Its pairs have left before. */
static gpc_status commit_obs(tile_results *t, gpc_device_tile obs, gpc_error *err) {
    gpc_search *s = t->pass->search;
    gpc_result_sink *sink = &s->results.sink;
    const gpc_problem *problem = &t->pass->device->plan.problem;
    gpc_release_tile(s, t->pass->device, GPC_OBS, &obs.tile);
    if (problem->goal != GPC_PAIRS)
        GPC_TRY(deliver(t, t->worker, obs.fields.refs ? NULL : obs.kept, (size_t)obs.tile.rows * problem->k, err));
    GPC_TRY(gpc_search_await_turn(t->pass->search, t->worker, t->rows, err));
    if (sink->end_rows) sink->end_rows(sink, t->rows.end);
    GPC_TRY(gpc_search_save_if_due(s, err));
    gpc_work_queue_commit(&s->queue, t->rows);
    return GPC_OK;
}

/* ---- Pairs that wait in sorted runs while REF streams ---- */

static gpc_status look_for_cancel(void *worker, const gpc_pair *pairs, size_t count, gpc_error *err) {
    return gpc_worker_check(worker, err);
}

static gpc_status add_to_runs(void *context, gpc_threads threads, const void *pairs, size_t count, gpc_error *err) {
    const tile_results *t = context;
    return gpc_sorted_runs_add(t->pass->device->pair_runs, pairs, count, (gpc_pair_taker){look_for_cancel, t->worker},
                               err);
}

static gpc_status hold_pairs(void *context, gpc_worker *worker, const void *pairs, size_t count, gpc_error *err) {
    return gpc_worker_deliver(worker, pairs, count, sizeof(gpc_pair), add_to_runs, context, err);
}

static gpc_status put_merged_pairs(void *context, const gpc_pair *pairs, size_t count, gpc_error *err) {
    gpc_delivery d = delivery_of(context, NULL, 0);
    return gpc_deliver_from_host(&d, d.worker->threads, pairs, count, err);
}

/* ---- Tasks ---- */

static bool restores_lists(const pass *p) { return p->block->resumes_lists && p->search->split_side == GPC_OBS; }

static gpc_status load_obs(const pass *p, gpc_worker *worker, gpc_device_tile *obs, gpc_error *err) {
    gpc_saved_lists lists = {.obs_rows = {obs->tile.first_row, obs->tile.first_row + obs->tile.rows},
                             .entries = obs->kept,
                             .worker = worker};
    if (restores_lists(p)) GPC_TRY(gpc_checkpointer_restore(&p->search->checkpointer, &lists, err));
    return gpc_load_tile(p->search, p->device, worker, GPC_OBS, &obs->tile, err);
}

/* Whether this REF tile is the last that the lists will meet, so that their keys can turn into distances. */
static bool finishes_lists(const pass *p, const gpc_tile *ref) {
    return p->search->split_side == GPC_OBS && ref->first_row + ref->rows == p->block->ref_rows.end;
}

/* The part of the sink's arrays in which a search can store the lists from `first_row` on, if there is one. Short
 * lists would be scattered in pieces of less than a memory sector, which costs more than splitting them afterwards. */
static gpc_list_fields fields_from(const pass *p, uint64_t first_row) {
    gpc_list_fields all = p->search->results.sink.fields;
    uint64_t first = first_row * p->device->plan.problem.k;
    enum { MIN_K = 4 };
    if (!all.refs || p->device->plan.problem.k < MIN_K || !p->device->plan.variant->writes_fields ||
        p->device->plan.problem.filter.has_tags)
        return (gpc_list_fields){0};
    return (gpc_list_fields){all.refs + first, all.distances + first};
}

static gpc_status search_obs_tile(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const pass *p = context;
    const gpc_ref_index *ref = &p->device->index;
    double began = gpc_now();
    tile_results t = {.pass = p, .worker = worker, .rows = worker->rows, .counted_end = worker->rows.first};
    gpc_device_tile obs = gpc_place_tile(p->search, p->device, GPC_OBS, t.rows, worker->own, NULL);
    gpc_topk_use use = {.first = !restores_lists(p), .last = finishes_lists(p, &ref->tile)};
    if (use.last) obs.fields = fields_from(p, t.rows.first);
    GPC_TRY(load_obs(p, worker, &obs, err));
    GPC_TRY(p->device->plan.problem.goal == GPC_PAIRS ? gpc_collect_pairs(p->device, worker, obs, ref, deliver, &t, err)
                                                      : gpc_search_tile(p->device, worker, obs, ref, use, err));
    gpc_work_queue_measure(p->tiles, p->claimant, t.rows, gpc_now() - began);
    GPC_TRY(commit_obs(&t, obs, err));
    count_rows_before(&t, t.rows.end);
    return GPC_OK;
}

static gpc_status pin_obs(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    pass *p = context;
    p->device->pinned_obs = gpc_place_tile(p->search, p->device, GPC_OBS, p->obs_rows, worker->shared, NULL);
    GPC_TRY(load_obs(p, worker, &p->device->pinned_obs, err));
    p->device->has_obs = true;
    p->device->has_lists = restores_lists(p);
    return GPC_OK;
}

/* A checkpoint holds lists only for the rows that come right after the written ones. */
static bool can_save_lists(const pass *p) {
    return p->ref_done && gpc_ranks_alone(p->search->ranks) &&
           gpc_work_queue_is_next(&p->search->queue, p->obs_rows.first);
}

/* The lists may also hold rows of a tile that was cut short. Merging those again changes nothing. */
static gpc_status save_lists(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const pass *p = context;
    gpc_saved_lists lists = {
        .obs_rows = p->obs_rows, .ref_done = p->ref_done, .entries = p->device->pinned_obs.kept, .worker = worker};
    return gpc_search_save(p->search, &lists, err);
}

/* Where REF is split, no one device has the lists, so a checkpoint has to wait for the end of the round. */
static gpc_status commit_ref(pass *p, gpc_worker *worker, bool finished, gpc_error *err) {
    gpc_search *s = p->search;
    gpc_work_queue_commit(p->tiles, worker->rows);
    if (s->split_side == GPC_REF && gpc_checkpoint_is_due(&s->checkpointer)) gpc_work_queue_pause(p->tiles);
    if (s->split_side == GPC_REF || finished || s->request.problem.goal != GPC_NEAREST) return GPC_OK;
    p->ref_done = worker->rows.end;
    return can_save_lists(p) && gpc_checkpoint_is_due(&s->checkpointer) ? save_lists(worker, worker->task, p, err)
                                                                        : GPC_OK;
}

/* REF tiles are prepared side by side, but searched in turn, since all merge into the same lists. */
static gpc_status search_ref_tile(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    pass *p = context;
    double began = gpc_now();
    gpc_ref_index ref;
    gpc_device_tile obs = p->device->pinned_obs,
                    placed = gpc_place_tile(p->search, p->device, GPC_REF, worker->rows, worker->own, NULL);
    GPC_TRY(gpc_build_index(p->search, p->device, worker, placed, &ref, err));
    GPC_TRY(gpc_worker_await_turn(worker, err));
    gpc_topk_use use = {.first = !p->device->has_lists, .last = finishes_lists(p, &ref.tile)};
    if (use.last) p->ref_done = 0;
    tile_results t = {.pass = p, .worker = worker};
    GPC_TRY(p->device->plan.problem.goal == GPC_PAIRS
                ? gpc_collect_pairs(p->device, worker, obs, &ref, p->device->pair_runs ? hold_pairs : deliver, &t, err)
                : gpc_search_tile(p->device, worker, obs, &ref, use, err));
    p->device->has_lists = true;
    gpc_release_tile(p->search, p->device, GPC_REF, &ref.tile);
    gpc_work_queue_measure(p->tiles, p->claimant, worker->rows, gpc_now() - began);
    advance(p, obs.tile.rows, ref.tile.rows);
    return commit_ref(p, worker, use.last, err);
}

static gpc_status commit_pinned_obs(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const pass *p = context;
    tile_results t = {.pass = p, .worker = worker, .rows = p->obs_rows};
    if (p->device->pair_runs)
        GPC_TRY(gpc_sorted_runs_drain(p->device->pair_runs, (gpc_pair_taker){put_merged_pairs, &t},
                                      (gpc_pair_taker){look_for_cancel, worker}, err));
    return commit_obs(&t, p->device->pinned_obs, err);
}

static gpc_status merge_lists_on_host(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const pass *p = context;
    uint32_t k = p->device->plan.problem.k;
    size_t entries = gpc_range_size(p->obs_rows) * k;
    gpc_topk_entry *merged = p->block->host_lists, *own = merged + entries;
    gpc_device_tile obs = p->device->pinned_obs;
    gpc_release_tile(p->search, p->device, GPC_OBS, &obs.tile);
    pthread_mutex_lock(&p->work->merge_lock);
    gpc_status status = gpc_worker_copy_out(worker, own, obs.kept, entries * sizeof *own, err);
    for (size_t at = 0; status == GPC_OK && at < entries; at += k) gpc_topk_merge(merged + at, own + at, k);
    pthread_mutex_unlock(&p->work->merge_lock);
    return status;
}

/* ---- The loop ---- */

static gpc_range claim_tile(void *context) {
    return gpc_work_queue_claim(((pass *)context)->tiles, ((pass *)context)->claimant);
}

static gpc_status run_once(pass *p, gpc_worker_task *task, gpc_error *err) {
    return gpc_pipeline_run(p->device->run.pipeline, 1, task, p, err);
}

static gpc_status pin_and_stream(pass *p, gpc_error *err) {
    gpc_search_device *device = p->device;
    bool pins_ref = device->plan.ref_resident;
    if (pins_ref) GPC_TRY(gpc_obtain_index(p->search, device, p->block->ref_rows, err));
    if (!pins_ref && !device->has_obs) GPC_TRY(run_once(p, pin_obs, err));
    return gpc_pipeline_run_claims(device->run.pipeline, gpc_work_queue_max_claims(p->tiles), claim_tile,
                                   pins_ref ? search_obs_tile : search_ref_tile, p, err);
}

/* Streams all of the block's REF past OBS rows that this device has claimed for itself. */
static gpc_status search_claimed_obs(pass p, gpc_range claim, gpc_error *err) {
    gpc_search *s = p.search;
    size_t number = p.claimant;
    double began = gpc_now();
    gpc_work_queue ref_tiles;
    gpc_work_queue_init(&ref_tiles);
    gpc_work_queue_add_device(&ref_tiles, p.device->plan.ref.tile_rows, 1);
    gpc_work_queue_reset(&ref_tiles, p.block->ref_rows);
    p.obs_rows = claim;
    p.tiles = &ref_tiles;
    p.claimant = 0;
    p.device->has_obs = false;
    gpc_status status = pin_and_stream(&p, err);
    if (status == GPC_ECANCELLED && can_save_lists(&p) && !s->output_failed &&
        p.device->plan.obs.kept_bytes <= MAX_LIST_BYTES_ON_CANCEL) {
        gpc_pipeline_begin_stage(p.device->run.pipeline, NULL, NULL, 0); /* Saving must not be cancelled too. */
        GPC_TRY(run_once(&p, save_lists, err));
    }
    GPC_TRY(status);
    gpc_work_queue_measure(&s->queue, number, claim, gpc_now() - began);
    return run_once(&p, commit_pinned_obs, err);
}

gpc_status gpc_run_device_loop(gpc_round_work *work, size_t number, gpc_error *err) {
    gpc_search *s = work->search;
    pass p = {.work = work,
              .search = s,
              .block = work->block,
              .device = &s->devices[number],
              .obs_rows = work->block->obs_rows,
              .tiles = &s->queue,
              .claimant = number};
    if (p.device->plan.ref_resident) return pin_and_stream(&p, err);
    if (s->split_side == GPC_REF) {
        GPC_TRY(pin_and_stream(&p, err));
        return p.device->has_lists ? run_once(&p, merge_lists_on_host, err) : GPC_OK;
    }
    for (gpc_range claim; gpc_range_size(claim = claim_tile(&p));) GPC_TRY(search_claimed_obs(p, claim, err));
    return GPC_OK;
}
