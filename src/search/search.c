#include "search/ranks.h"

#include <inttypes.h>
#include <stdlib.h>

/* A caller's rows on this very device need no copy. No kernel writes to a tile's stored rows. */
static void *rows_in_place(const gpc_search *s, const gpc_input *reader, uint64_t first) {
    const void *rows = s->plan.cell_levels ? NULL : gpc_input_rows_on_gpu(reader, first);
    bool usable = rows && reader->values->copier.device == s->run->backend && (uintptr_t)rows % GPC_ALIGNMENT == 0;
    return usable ? (void *)rows : NULL;
}

static gpc_side side_at(const gpc_search *s, const gpc_side_plan *plan, const gpc_input *reader, char *memory,
                        uint64_t first, uint64_t end) {
    gpc_arena arena = gpc_arena_at(memory);
    uint32_t rows = (uint32_t)gpc_min(plan->tile_rows, end - first);
    gpc_side side = {gpc_tile_layout(&arena, &s->plan.problem, reader->dtype, rows), memory + plan->tile_bytes,
                     memory + plan->tile_bytes + plan->kept_bytes};
    void *in_place = rows_in_place(s, reader, first);
    if (in_place) side.tile.stored = in_place;
    side.tile.first_row = first;
    return side;
}

gpc_side gpc_obs_side(const gpc_search *s, char *memory, uint64_t first, uint64_t end) {
    return side_at(s, &s->plan.obs, s->obs, memory, first, end);
}

gpc_side gpc_ref_side(const gpc_search *s, char *memory, uint64_t first, uint64_t end) {
    return side_at(s, &s->plan.ref, s->ref, memory, first, end);
}

gpc_status gpc_search_load(gpc_search *s, gpc_worker *worker, gpc_input *reader, const gpc_tile *tile, gpc_error *err) {
    uint64_t bad_row;
    GPC_TRY(gpc_worker_upload(worker, reader, tile->first_row, tile->rows, tile->stored, err));
    worker->ops->load(worker->stream, &s->plan.problem, tile);
    GPC_TRY(gpc_worker_synchronize(worker, &bad_row, err));
    if (worker->counters.beyond_radians) s->lead->beyond_radians = true;
    return bad_row == GPC_NO_ROW ? GPC_OK : gpc_search_explain(s, reader, bad_row, err);
}

gpc_status gpc_search_index(const gpc_search *s, gpc_worker *worker, gpc_side ref, gpc_error *err) {
    worker->ops->index(worker->stream, &s->plan.problem, &ref.tile, ref.kept, ref.work);
    return gpc_worker_synchronize(worker, NULL, err);
}

gpc_pair_window gpc_search_window(const gpc_search *s, gpc_side ref) {
    return (gpc_pair_window){ref.tile.first_row, ref.tile.first_row + ref.tile.rows, s->plan.pair_capacity};
}

gpc_status gpc_search_pair(const gpc_search *s, gpc_worker *worker, gpc_side obs, gpc_side ref, gpc_topk_use use,
                           gpc_error *err) {
    gpc_tile_pair tile_pair = {s->plan.problem, obs.tile, ref.tile, ref.kept,
                               obs.kept,        use,      obs.work, gpc_search_window(s, ref)};
    worker->ops->search(worker->stream, &tile_pair);
    return gpc_worker_synchronize(worker, NULL, err);
}

gpc_status gpc_search_explain(const gpc_search *s, gpc_input *reader, uint64_t row, gpc_error *err) {
    void *values = malloc(gpc_input_row_bytes(reader));
    if (!values) return GPC_NO_MEMORY(err);
    gpc_error cause = {"it changed while it was read; run again"};
    gpc_status status = gpc_input_read(reader, gpc_run_threads(s->run), row, 1, values, err);
    if (status == GPC_OK) status = gpc_skipped_rows_row_at(&reader->skips, row, &row, err);
    if (status == GPC_OK) {
        gpc_row_check(s->problem.metric, values, reader->dtype, reader->columns, &cause);
        status = GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", reader->name, row, cause.message);
    }
    free(values);
    return status;
}

gpc_status gpc_search_emit(void *search, gpc_threads threads, const void *cells, size_t count, gpc_error *err) {
    gpc_search *s = search;
    size_t skipped = gpc_min(s->cells_to_skip, count);
    gpc_writer *writer = &s->run->writer;
    const gpc_neighbour *fresh = (const gpc_neighbour *)cells + skipped;
    s->cells_to_skip -= skipped;
    count -= skipped;
    if (s->score) GPC_TRY(s->score(s->scorer, threads, fresh, count, err));
    if (s->problem.goal == GPC_NEAREST) gpc_histogram_add(&s->histogram, fresh, writer->items_done, count);
    gpc_summary_add(&s->summary, threads, s->problem.goal, fresh, count);
    gpc_status status = gpc_writer_put(writer, threads, fresh, count, err);
    s->writer_failed |= status != GPC_OK;
    return status;
}

bool gpc_search_rereads_ref(const gpc_search *s) {
    return s->problem.self || s->score || s->member || s->plan.cell_levels ||
           (!s->plan.ref_resident && s->plan.obs.tiles > 1) ||
           (s->keeper.start.list_rows &&
            (s->keeper.start.list_rows > s->plan.obs.tile_rows || s->keeper.lists_end < s->obs->rows));
}

static uint64_t spool_bytes(const gpc_input *reader) {
    return gpc_input_streams(reader) ? reader->rows * gpc_input_row_bytes(reader) : 0;
}

uint64_t gpc_search_scratch_bytes(const gpc_search *s) {
    bool rereads_obs = s->obs != s->ref && (s->score || s->member);
    return s->plan.scratch_bytes + (gpc_search_rereads_ref(s) ? spool_bytes(s->ref) : 0) +
           (rereads_obs ? spool_bytes(s->obs) : 0);
}

gpc_progress gpc_search_mark(const gpc_search *s) {
    return (gpc_progress){s->problem.goal == GPC_PAIRS ? s->pairs_row : s->run->writer.items_done,
                          s->summary.count,
                          s->summary.sum,
                          s->summary.largest,
                          s->beyond_radians,
                          .ref_done = s->pairs_ref};
}

gpc_status gpc_search_save_rows(gpc_search *s, gpc_error *err) {
    gpc_status status = gpc_keeper_save(&s->keeper, gpc_run_threads(s->run), gpc_search_mark(s), NULL, NULL, err);
    s->writer_failed |= status != GPC_OK;
    return status;
}

void gpc_search_note_start(gpc_search *s, double more_rows) {
    if (!s->keeper.resumed) return;
    s->run->resumed_fraction =
        ((double)s->keeper.start.items_done / s->problem.k + more_rows) / (double)gpc_max(s->obs->rows, 1);
    gpc_note(&s->run->job->callbacks, "resuming at %.1f%%", 100 * s->run->resumed_fraction);
}

static gpc_status make_runs(gpc_search *s, gpc_error *err) {
    if (s->problem.goal != GPC_PAIRS || !s->plan.spill_bytes) return GPC_OK;
    s->runs = gpc_sorted_runs_new(s->plan.spill_bytes, s->run->job->settings.scratch);
    return s->runs ? GPC_OK : GPC_NO_MEMORY(err);
}

/* Members read in any order. */
static gpc_status run_crew(gpc_search *s, gpc_error *err) {
    for (size_t i = 1; i < s->crew->count; i++) GPC_TRY(make_runs(s->crew->members[i].search, err));
    GPC_TRY(gpc_input_spool(s->obs, gpc_run_threads(s->run), &s->run->job->callbacks, err));
    GPC_TRY(gpc_input_spool(s->ref, gpc_run_threads(s->run), &s->run->job->callbacks, err));
    if (s->ranks) GPC_TRY(gpc_ranks_confer(s->ranks, GPC_OK, err));
    gpc_status status = (s->crew->shares_ref ? gpc_crew_share_ref : gpc_crew_share_obs)(s->crew, err);
    if (status == GPC_ECANCELLED && !s->writer_failed) GPC_TRY(gpc_search_save_rows(s, err));
    return status;
}

gpc_status gpc_search_run(gpc_search *s, gpc_error *err) {
    const gpc_progress *start = &s->keeper.start;
    GPC_TRY(s->ranks ? gpc_ranks_open(s, err) : gpc_keeper_open(&s->keeper, s->run, err));
    s->summary = (gpc_summary){start->summary_count, start->summary_sum, start->summary_largest};
    s->histogram = (gpc_histogram){s->obs->rows, s->problem.k};
    if (s->problem.goal == GPC_PAIRS) {
        s->pairs_row = start->items_done;
        s->pairs_ref = start->ref_done;
    }
    GPC_TRY(make_runs(s, err));
    s->direct = gpc_search_can_go_direct(s);
    if (s->score) GPC_TRY(gpc_input_spool(s->obs, gpc_run_threads(s->run), &s->run->job->callbacks, err));
    s->beyond_radians = start->beyond_radians;
    s->cells_to_skip = start->items_done % s->problem.k;
    gpc_status status =
        s->plan.cell_levels ? gpc_search_by_cells(s, err) : (s->crew ? run_crew : gpc_search_by_tiles)(s, err);
    if (status == GPC_ECANCELLED && s->keeper.checkpoint.ours)
        gpc_note(&s->run->job->callbacks, "stopped; add --resume to go on from %s", s->keeper.checkpoint.path);
    uint64_t rows_done = gpc_search_mark(s).items_done / s->problem.k;
    if (status != GPC_OK || s->run->is_secondary || rows_done == s->obs->rows) return status;
    return GPC_FAIL(err, GPC_EIO, "the search ended after %" PRIu64 " of %" PRIu64 " rows; please report this fault",
                    rows_done, s->obs->rows);
}

void gpc_search_close(gpc_search *s) {
    gpc_keeper_close(&s->keeper);
    gpc_sorted_runs_free(s->runs);
}
