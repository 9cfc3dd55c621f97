#include "search/cells/rounds.h"

#include "search/cells/begin.h"
#include "search/cells/cell_search.h"
#include "search/cells/map.h"
#include "search/cells/merge.h"
#include "search/cells/runs.h"
#include "search/distributed.h"

static bool has_homes(const gpc_cells_search *c) { return c->search->request.problem.goal == GPC_NEAREST; }

static void clear_marks(gpc_cells_search *c, gpc_step step) {
    memset(c->tables.marks[step], 0, gpc_max_tasks(c, step) * sizeof(uint64_t));
}

/* The next step overwrites what the checkpoint on disk relies on, so that one is replaced first. */
static gpc_status replace_checkpoint(gpc_cells_search *c, gpc_error *err) {
    return gpc_distributed_save(c->search, c->search->checkpointer.file.ours, err);
}

static gpc_range next_round(const gpc_cells_search *c) {
    uint64_t end = c->first_unwritten + c->shape.round_runs * c->shape.obs_run_rows;
    return (gpc_range){c->first_unwritten, gpc_min(end, c->search->request.obs.rows)};
}

static void begin_round(gpc_cells_search *c) {
    c->position.round = next_round(c);
    c->position.step = has_homes(c) ? GPC_SPLIT_OBS : GPC_LIST_VISITS;
    c->position.wave = 0;
    for (int step = GPC_SPLIT_OBS; step < GPC_MERGE; step++) clear_marks(c, (gpc_step)step);
    memset(c->tables.listed_rows, 0, c->shape.round_runs * sizeof *c->tables.listed_rows);
    c->pairs.slices.count = 0;
    gpc_pair_log_begin(&c->pairs, c->search->ranks->comm->rank, c->working_ranks);
}

static gpc_status end_round(gpc_cells_search *c, gpc_error *err) {
    c->first_unwritten = c->position.round.first = c->position.round.end;
    return c->first_unwritten < c->search->request.obs.rows ? replace_checkpoint(c, err) : GPC_OK;
}

static gpc_status begin_wave(gpc_cells_search *c, gpc_error *err) {
    c->position.wave++;
    c->position.step = GPC_LIST_VISITS;
    clear_marks(c, GPC_LIST_VISITS);
    clear_marks(c, GPC_SEARCH_VISITS);
    return replace_checkpoint(c, err);
}

static gpc_status end_wave(gpc_cells_search *c, gpc_error *err) {
    gpc_runs runs = gpc_runs_of(c, GPC_LIST_VISITS);
    bool is_last = true;
    for (uint64_t run = 0; run < gpc_run_count(&runs); run++)
        is_last &= c->tables.listed_rows[run] == gpc_range_size(gpc_rows_of_run(&runs, run));
    c->position.step = is_last ? GPC_MERGE : GPC_FOLD_FINDS;
    if (is_last) return GPC_OK;
    if (c->search->request.problem.goal == GPC_PAIRS) return begin_wave(c, err);
    clear_marks(c, GPC_SEARCH_HOMES);
    clear_marks(c, GPC_FOLD_FINDS);
    return replace_checkpoint(c, err);
}

/* Moves an OBS that can be read only in order on to the first run that is still to be read, once. */
static gpc_status wind_obs(gpc_cells_search *c, gpc_error *err) {
    gpc_step step = (gpc_step)c->position.step;
    gpc_runs runs = gpc_runs_of(c, step);
    uint64_t run = 0;
    while (run < gpc_run_count(&runs) && c->tables.marks[step][run]) run++;
    if (run == gpc_run_count(&runs) || c->has_wound_obs) return GPC_OK;
    c->has_wound_obs = true;
    return gpc_input_skip(c->search->obs, gpc_rows_of_run(&runs, run).first, c->search->env->callbacks, err);
}

/* Finishes the present step, and moves on to the next. */
static gpc_status take_step(gpc_cells_search *c, gpc_error *err) {
    bool has_pairs = c->search->request.problem.goal == GPC_PAIRS;
    switch ((gpc_step)c->position.step) {
    case GPC_SPLIT_REF:
        GPC_TRY(gpc_run_step(c, "splitting REF", gpc_split_ref, err));
        gpc_fit_cell_map(&c->tables.map);
        break;
    case GPC_SPLIT_OBS:
        GPC_TRY(wind_obs(c, err));
        GPC_TRY(gpc_run_step(c, "splitting OBS", gpc_split_obs, err));
        break;
    case GPC_SEARCH_HOMES: GPC_TRY(gpc_run_step(c, "searching cells", gpc_search_cell, err)); break;
    case GPC_LIST_VISITS:
        if (!has_homes(c)) GPC_TRY(wind_obs(c, err));
        GPC_TRY(gpc_run_step(c, has_homes(c) ? "finding borders" : "splitting OBS", gpc_list_visits, err));
        break;
    case GPC_SEARCH_VISITS:
        GPC_TRY(gpc_run_step(c, has_homes(c) ? "searching borders" : "searching cells", gpc_search_cell, err));
        return end_wave(c, err);
    case GPC_FOLD_FINDS: GPC_TRY(gpc_run_step(c, "folding", gpc_fold_finds, err)); return begin_wave(c, err);
    case GPC_MERGE:
        gpc_pair_log_sort(&c->pairs);
        GPC_TRY(gpc_run_merge(c, has_pairs ? gpc_merge_pairs : gpc_merge_results, err));
        return end_round(c, err);
    }
    c->position.step++;
    return GPC_OK;
}

/* The worth, in OBS rows, of what the store holds. Each step counts as an equal part of a round's unwritten rows. */
static double rows_in_store(const gpc_cells_search *c) {
    const gpc_cells_position *p = &c->position;
    bool in_round = gpc_range_size(p->round);
    uint64_t end = in_round ? p->round.end : next_round(c).end;
    double steps = in_round ? (double)p->step : p->step != GPC_SPLIT_REF;
    return (double)(end - c->first_unwritten) * (steps + 0.5) / (GPC_MERGE + 1);
}

gpc_status gpc_search_by_cells(gpc_cells_search *c, gpc_error *err) {
    gpc_search *s = c->search;
    GPC_TRY(gpc_cells_begin(c, err));
    gpc_search_note_resume(s, c->is_restored ? rows_in_store(c) : 0);
    while (c->first_unwritten < s->request.obs.rows) {
        if (c->position.step != GPC_SPLIT_REF && !gpc_range_size(c->position.round)) begin_round(c);
        GPC_TRY(take_step(c, err));
    }
    return GPC_OK;
}
