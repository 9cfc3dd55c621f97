#include "search/cells/rounds.h"

#include "search/cells/blocks.h"
#include "search/cells/merge.h"
#include "search/cells/partition.h"
#include "search/cells/saved.h"

static gpc_status seal(gpc_cells_search *c, gpc_store store, gpc_error *err) {
    for (uint64_t left, total = 0;;) {
        GPC_TRY(gpc_buckets_seal_some(c->stores[store], c->search->env->threads, &left, err));
        if (!left) return GPC_OK;
        total = gpc_max(total, left);
        GPC_TRY(gpc_search_save_if_due(c->search, NULL, err));
        GPC_TRY(gpc_report_progress(c->search->env->callbacks, "sorting", (double)(total - left), (double)total, "rows",
                                    err));
    }
}

/* Each round indexes the cells anew, so it takes more rows than REF has. */
static void begin_round(gpc_cells_search *c, gpc_step step) {
    const gpc_search *s = c->search;
    gpc_cells_position *position = &c->position;
    *position = (gpc_cells_position){position->cells, position->samples,
                                     .round_begin = gpc_results_rows_done(&s->results), .step = step};
    position->rows_in_result_bucket = gpc_min(gpc_cells_max_merged_rows(c), 4 * (uint64_t)c->plan->ref.tile_rows);
    uint64_t most = gpc_min(GPC_ROUND_ROWS_FOR_EACH_REF_ROW * s->ref->rows, gpc_cells_max_round_rows(c));
    uint64_t left = s->obs->rows - position->round_begin;
    position->round_end = position->round_begin + (left ? gpc_ceil_div(left, gpc_ceil_div(left, most)) : 0);
}

/* Each step reads the store that an earlier one has filled. All but REF's are then spent. */
static gpc_status run_step(gpc_cells_search *c, gpc_error *err) {
    gpc_cells_position *position = &c->position;
    uint64_t rows = position->round_end - position->round_begin;
    gpc_store read = (gpc_store)(position->step - GPC_SPLIT_OBS);
    if (position->step != GPC_SPLIT_REF) GPC_TRY(seal(c, read, err));
    if (position->step == GPC_MERGE && position->round_end == c->search->obs->rows)
        gpc_buckets_close(&c->stores[GPC_REF_ROWS]);
    /* Files that are spent go only with the checkpoint that keeps them, and until then they load the disk. */
    if (c->search->checkpointer.file.kept_files) GPC_TRY(gpc_search_save(c->search, NULL, err));
    switch (position->step) {
    case GPC_SPLIT_REF: GPC_TRY(gpc_cells_partition_ref(c, err)); break;
    case GPC_SPLIT_OBS: GPC_TRY(gpc_cells_partition_obs(c, err)); break;
    case GPC_SEARCH_HOMES:
        GPC_TRY(gpc_cells_open_store(c, GPC_BORDER_QUERIES, rows / 4 + 1, err));
        GPC_TRY(gpc_cells_open_store(c, GPC_RESULTS, rows, err));
        GPC_TRY(gpc_cells_search_queries(c, GPC_HOME_QUERIES, err));
        break;
    case GPC_SEARCH_BORDERS: GPC_TRY(gpc_cells_search_queries(c, GPC_BORDER_QUERIES, err)); break;
    default: GPC_TRY(gpc_cells_merge(c, err));
    }
    if (position->step > GPC_SPLIT_OBS) gpc_buckets_close(&c->stores[read]);
    position->cell = position->rows = 0;
    if (position->step++ == GPC_MERGE) begin_round(c, GPC_SPLIT_OBS);
    return GPC_OK;
}

/* The worth of the round's unfinished work in OBS rows, by the usual shares of its steps in the time. */
static double rows_saved(const gpc_cells_search *c) {
    static const double before[] = {0, 0.12, 0.24, 0.75, 0.9, 1};
    const gpc_cells_position *position = &c->position;
    double rows = (double)(position->round_end - position->round_begin);
    double written = (double)(gpc_results_rows_done(&c->search->results) - position->round_begin),
           share = written / gpc_greater(rows, 1);
    if (position->step < GPC_MERGE) share = (double)position->cell / gpc_greater((double)position->cells, 1);
    if (position->step < GPC_SEARCH_HOMES)
        share = (double)position->rows / (position->step == GPC_SPLIT_REF ? (double)c->search->ref->rows : rows + 1);
    return rows * (before[position->step] + share * (before[position->step + 1] - before[position->step])) - written;
}

gpc_status gpc_search_by_cells(gpc_cells_search *c, gpc_error *err) {
    begin_round(c, GPC_SPLIT_REF);
    GPC_TRY(gpc_cells_restore(c, err));
    gpc_search_note_resume(c->search, rows_saved(c));
    while (gpc_results_rows_done(&c->search->results) < c->search->obs->rows) GPC_TRY(run_step(c, err));
    return GPC_OK;
}
