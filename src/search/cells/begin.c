#include "search/cells/begin.h"

#include "plan/cells.h"
#include "search/cells/exchange.h"
#include "search/cells/map.h"
#include "search/cells/saved.h"

static bool fits_everywhere(const gpc_search *s, const gpc_cells_shape *shape) {
    bool fits = true;
    for (size_t i = 0; i < s->device_count; i++) fits &= gpc_cells_shape_fits(&s->devices[i].plan, shape);
    return !gpc_ranks_any(s->ranks, !fits);
}

/* The lowest value that any device of any rank has planned for a field of the shape. */
static uint64_t lowest_planned(const gpc_search *s, size_t field) {
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < s->device_count; i++)
        lowest = gpc_min(lowest, *(const uint64_t *)((const char *)&s->devices[i].plan.cells.shape + field));
    return gpc_ranks_min(s->ranks, lowest);
}

#define LOWEST_PLANNED(s, field) lowest_planned(s, offsetof(gpc_cells_shape, field))

/* Runs are as short as the smallest device needs. Its cells are the best too, since it would search larger ones in
 * several tiles, but the others may have no room for their tables. */
static gpc_status agree_on_shape(const gpc_cells_search *c, gpc_cells_shape *shape, gpc_error *err) {
    const gpc_search *s = c->search;
    uint64_t most_cells = 0;
    for (size_t i = 0; i < s->device_count; i++) most_cells = gpc_max(most_cells, s->devices[i].plan.cells.shape.cells);
    *shape = (gpc_cells_shape){.cells = gpc_ranks_max(s->ranks, most_cells), .round_runs = 1};
    shape->ref_run_rows = LOWEST_PLANNED(s, ref_run_rows);
    shape->obs_run_rows = LOWEST_PLANNED(s, obs_run_rows);
    shape->run_visits = LOWEST_PLANNED(s, run_visits);
    while (shape->cells && (shape->cells > shape->run_visits || !fits_everywhere(s, shape))) shape->cells /= 2;
    if (!shape->cells)
        return GPC_FAIL(
            err, GPC_EINPUT,
            "the devices' memories are too unlike to share spatial cells; raise --memory, or name fewer devices");
    gpc_fit_round(gpc_cells_first_plan(c), shape);
    shape->round_runs = gpc_ranks_min(s->ranks, shape->round_runs);
    return GPC_OK;
}

/* Ranks share the store through its files, so it can stay in memory only for a process that works alone. */
static gpc_status make_cells(gpc_cells_search *c, gpc_cells_shape shape, gpc_error *err) {
    gpc_search *s = c->search;
    gpc_store_options options = {s->checkpointer.enabled ? &s->checkpointer.file : NULL, s->env->scratch,
                                 gpc_store_areas_of(gpc_cells_first_plan(c), &shape).pairs.offset};
    for (size_t i = 0; i < s->device_count && gpc_ranks_alone(s->ranks); i++)
        options.memory_bytes += s->devices[i].plan.cells.store_memory;
    c->shape = shape;
    GPC_TRY(gpc_store_create(&c->store, options, err));
    GPC_TRY(gpc_input_spool(s->ref, s->env->threads, s->env->callbacks, err));
    return gpc_make_cell_map(c, err);
}

/* Rank 0 reads the shape, and all must have room for it. */
static gpc_status restore_cells(gpc_cells_search *c, gpc_error *err) {
    gpc_ranks *ranks = c->search->ranks;
    gpc_status status = gpc_ranks_is_secondary(ranks) ? GPC_OK : gpc_cells_take_shape(c, err);
    if (gpc_ranks_any(ranks, status != GPC_OK)) return status;
    if (!gpc_ranks_alone(ranks)) ranks->comm->broadcast(&c->shape, sizeof c->shape, 0);
    bool fits = fits_everywhere(c->search, &c->shape);
    if (gpc_ranks_is_secondary(ranks)) return GPC_OK;
    return fits ? gpc_cells_restore(c, err) : GPC_FAIL(err, GPC_EINPUT, "they need more --memory or --device-memory");
}

/* The rows already written do not depend on the cells, so where those cannot be used, only they are made again. */
static gpc_status make_or_restore(gpc_cells_search *c, gpc_error *err) {
    gpc_search *s = c->search;
    gpc_cells_shape shape;
    GPC_TRY(agree_on_shape(c, &shape, err));
    if (gpc_ranks_any(s->ranks, gpc_checkpointer_found_cells(&s->checkpointer))) {
        gpc_status status = restore_cells(c, err);
        if (status != GPC_EINPUT) return status;
        gpc_note(s->env->callbacks, "the checkpoint's spatial cells are made again: %s", err->message);
        gpc_cells_close(c);
    }
    return gpc_ranks_is_secondary(s->ranks) ? GPC_OK : make_cells(c, shape, err);
}

gpc_status gpc_cells_begin(gpc_cells_search *c, gpc_error *err) {
    gpc_search *s = c->search;
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    gpc_status status = make_or_restore(c, err);
    c->hashes = s->checkpointer.enabled;
    GPC_TRY(gpc_cells_share(c, status, err));
    s->stats->ref_tiles = c->shape.cells;
    gpc_cells_enter_checkpoints(c);
    gpc_pair_log_begin(&c->pairs, s->ranks->comm->rank, c->working_ranks);
    c->first_unwritten = gpc_results_rows_done(&s->results);
    if (c->position.step == GPC_SPLIT_REF) GPC_TRY(gpc_input_spool(s->ref, s->env->threads, s->env->callbacks, err));
    return gpc_search_is_shared(s) ? gpc_input_spool(s->obs, s->env->threads, s->env->callbacks, err) : GPC_OK;
}
