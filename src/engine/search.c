#include "engine/search.h"

#include <inttypes.h>
#include <stdlib.h>

static gpc_side side_at(const gpc_search *s, const gpc_side_plan *plan, gpc_dtype dtype, char *memory, uint64_t first,
                        uint64_t end) {
    gpc_arena arena = gpc_arena_at(memory);
    gpc_side side = {gpc_tile_carve(&arena, &s->plan.question, dtype, (uint32_t)gpc_min(plan->tile_rows, end - first)),
                     memory + plan->tile_bytes, memory + plan->tile_bytes + plan->kept_bytes};
    side.tile.first_row = first;
    return side;
}

gpc_side gpc_obs_side(const gpc_search *s, char *memory, uint64_t first, uint64_t end) {
    return side_at(s, &s->plan.obs, s->obs->dtype, memory, first, end);
}

gpc_side gpc_ref_side(const gpc_search *s, char *memory, uint64_t first, uint64_t end) {
    return side_at(s, &s->plan.ref, s->ref->dtype, memory, first, end);
}

gpc_status gpc_search_index(const gpc_search *s, gpc_lane *lane, gpc_side ref, gpc_error *err) {
    lane->ops->index(lane->stream, &s->plan.question, &ref.tile, ref.kept, ref.work);
    return gpc_lane_drain(lane, NULL, err);
}

gpc_status gpc_search_pair(const gpc_search *s, gpc_lane *lane, gpc_side obs, gpc_side ref, gpc_list_use use,
                           gpc_error *err) {
    gpc_pairing pairing = {s->plan.question, obs.tile, ref.tile, ref.kept, obs.kept, use, obs.work};
    lane->ops->search(lane->stream, &pairing);
    return gpc_lane_drain(lane, NULL, err);
}

gpc_status gpc_search_explain(const gpc_search *s, gpc_reader *reader, uint64_t row, gpc_error *err) {
    void *values = malloc(gpc_reader_row_bytes(reader));
    if (!values) return GPC_NO_MEMORY(err);
    gpc_error cause = {"it changed while it was read; run again"};
    gpc_status status = gpc_reader_read(reader, gpc_run_team(s->run), row, 1, values, err);
    if (status == GPC_OK) {
        gpc_row_check(s->question.measure, values, reader->dtype, reader->columns, &cause);
        status = GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", reader->name, row, cause.message);
    }
    free(values);
    return status;
}

gpc_status gpc_search_emit(void *search, gpc_team team, const void *cells, size_t count, gpc_error *err) {
    gpc_search *s = search;
    size_t skipped = gpc_min(s->cells_to_skip, count);
    const gpc_neighbour *fresh = (const gpc_neighbour *)cells + skipped;
    s->cells_to_skip -= skipped;
    gpc_summary_add(&s->summary, team, fresh, count - skipped);
    gpc_status status = gpc_writer_put(&s->run->writer, team, fresh, count - skipped, err);
    s->writer_failed |= status != GPC_OK;
    return status;
}

bool gpc_search_rereads_ref(const gpc_search *s) {
    return s->question.self || s->plan.cell_levels || (!s->plan.ref_resident && s->plan.obs.tiles > 1) ||
           (s->keeper.start.list_rows &&
            (s->keeper.start.list_rows > s->plan.obs.tile_rows || s->keeper.lists_end < s->obs->rows));
}

gpc_mark gpc_search_mark(const gpc_search *s) {
    return (gpc_mark){s->run->writer.cells_done, s->summary.count, s->summary.sum, s->summary.largest,
                      s->beyond_radians};
}

void gpc_search_note_start(gpc_search *s, double more_rows) {
    if (!s->keeper.resumed) return;
    s->run->resumed_fraction =
        ((double)s->keeper.start.cells_done / s->question.k + more_rows) / (double)gpc_max(s->obs->rows, 1);
    gpc_note(&s->run->job->listener, "resuming at %.1f%%", 100 * s->run->resumed_fraction);
}

gpc_status gpc_search_run(gpc_search *s, gpc_error *err) {
    const gpc_mark *start = &s->keeper.start;
    GPC_TRY(gpc_keeper_open(&s->keeper, s->run, err));
    s->summary = (gpc_summary){start->summary_count, start->summary_sum, start->summary_largest};
    s->beyond_radians = start->beyond_radians;
    s->cells_to_skip = start->cells_done % s->question.k;
    gpc_status status = s->plan.cell_levels ? gpc_search_by_cells(s, err) : gpc_search_by_tiles(s, err);
    if (status == GPC_ECANCELLED && s->keeper.checkpoint.ours)
        gpc_note(&s->run->job->listener, "stopped; add --resume to go on from %s", s->keeper.checkpoint.path);
    return status;
}
