#include "search/search.h"

#include "search/cells/rounds.h"
#include "search/components.h"
#include "search/distributed.h"
#include "search/distributed_output.h"
#include "search/tiled.h"

#include <inttypes.h>

static gpc_status open_results(gpc_search *s, const gpc_checkpoint_options *checkpoints, gpc_error *err) {
    const gpc_search_device *first = &s->devices[0];
    gpc_status status = gpc_ranks_is_secondary(s->ranks) ? GPC_OK
                                                         : gpc_checkpointer_open(&s->checkpointer, checkpoints, s->io,
                                                                                 s->env, &first->plan.pipeline, err);
    GPC_TRY(gpc_distributed_join_outputs(s, status, err));
    bool is_final_on_device =
        !gpc_search_is_shared(s) && !first->pair_runs && !first->plan.cell_levels && !s->request.joins_pairs;
    uint64_t neighbours = s->request.problem.goal == GPC_NEAREST ? s->request.obs.rows * s->request.problem.k : 0;
    s->outputs = gpc_output_sink_new(&s->io->writer, is_final_on_device ? first->run.backend : NULL, neighbours);
    gpc_results_init(&s->results, s->scorer ? s->scorer : &s->outputs.sink, &s->request.problem, s->request.obs.rows,
                     &s->checkpointer.start);
    s->beyond_radians = s->checkpointer.start.beyond_radians;
    return s->scorer ? gpc_input_spool(s->obs, s->env->threads, s->env->callbacks, err) : GPC_OK;
}

/* Rank 0 has the other ranks' components only at their own checkpoints. */
static gpc_status save_after_cancel(gpc_search *s, gpc_error *err) {
    if (!s->output_failed && (!s->forest || gpc_ranks_alone(s->ranks))) GPC_TRY(gpc_search_save(s, NULL, err));
    if (s->checkpointer.file.ours)
        gpc_note(s->env->callbacks, "stopped; add --resume to go on from %s", s->checkpointer.file.path);
    return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
}

static gpc_status search_all(gpc_search *s, gpc_error *err) {
    gpc_cells_search cells = gpc_cells_new(s);
    gpc_status status = s->devices[0].plan.cell_levels ? gpc_search_by_cells(&cells, err) : gpc_search_by_tiles(s, err);
    if (status == GPC_ECANCELLED) status = save_after_cancel(s, err);
    gpc_cells_close(&cells);
    GPC_TRY(status);
    uint64_t rows_done = gpc_results_rows_done(&s->results);
    if (rows_done != s->request.obs.rows && !gpc_ranks_is_secondary(s->ranks))
        return GPC_FAIL(err, GPC_EIO,
                        "the search ended after %" PRIu64 " of %" PRIu64 " rows; please report this fault", rows_done,
                        s->request.obs.rows);
    gpc_close_devices(s);
    return s->forest ? gpc_components_write(s, err) : GPC_OK;
}

gpc_status gpc_search_run(gpc_search *s, const gpc_checkpoint_options *checkpoints, gpc_error *err) {
    GPC_TRY(open_results(s, checkpoints, err));
    gpc_forest forest;
    gpc_status status = s->request.joins_pairs ? gpc_components_begin(s, &forest, err) : GPC_OK;
    if (status == GPC_OK) status = search_all(s, err);
    gpc_components_end(s);
    GPC_TRY(status);
    return gpc_distributed_finish(s, err);
}

void gpc_search_close(gpc_search *s) {
    gpc_close_devices(s);
    gpc_checkpointer_close(&s->checkpointer);
}
