#include "search/tiled.h"

#include "base/system.h"
#include "search/executor.h"

bool gpc_search_rereads_ref(const gpc_search *s, const gpc_search_plan *plan) {
    const gpc_checkpointer *checkpointer = &s->checkpointer;
    uint64_t listed = checkpointer->start.list_rows;
    return s->request.problem.self || s->scorer || gpc_search_is_shared(s) || plan->cell_levels ||
           (!plan->ref_resident && plan->obs.tiles > 1) ||
           (listed && (listed > plan->obs.tile_rows || checkpointer->lists_end < s->request.obs.rows));
}

/* The OBS rows whose lists go on from the checkpoint's. Ranks that split OBS cannot use those, as only rank 0 has them;
 * nor can a job whose prepared REF is shared, as they need a part of REF by itself. */
static uint64_t rows_with_lists(const gpc_search *s) {
    bool usable = !s->devices[0].run.plan.caches_ref && (s->split_side == GPC_REF || gpc_ranks_alone(s->ranks));
    return usable ? s->checkpointer.start.list_rows : 0;
}

/* The OBS rows that pass over REF together. Where REF is split, every device of every rank must hold them. */
static uint64_t pinned_rows(const gpc_search *s) {
    uint64_t rows = GPC_MAX_TILE_ROWS;
    for (size_t i = 0; i < s->device_count; i++) rows = gpc_min(rows, s->devices[i].plan.obs.tile_rows);
    return s->split_side == GPC_REF ? gpc_ranks_min(s->ranks, rows) : rows;
}

/* While REF streams past the same OBS rows on all devices, progress is counted in REF's rows, over all passes. */
static void begin_stage(gpc_search *s, const gpc_block blocks[2], uint64_t pinned) {
    bool counts_ref = s->split_side == GPC_REF || (!gpc_search_is_shared(s) && !s->devices[0].plan.ref_resident);
    double total = 0;
    for (const gpc_block *block = blocks; block < blocks + 2; block++) {
        uint64_t obs_rows = gpc_range_size(block->obs_rows);
        total += counts_ref ? (double)gpc_ceil_div(obs_rows, pinned) * (double)gpc_range_size(block->ref_rows)
                            : (double)obs_rows;
    }
    gpc_executor_begin_stage(s, counts_ref ? "searching REF" : "searching", counts_ref ? GPC_REF : GPC_OBS, total);
}

static gpc_status execute_in_parts(gpc_search *s, gpc_block block, uint64_t part_rows, gpc_error *err) {
    for (gpc_range left = block.obs_rows; gpc_range_size(left); left.first = block.obs_rows.end) {
        block.obs_rows = (gpc_range){left.first, left.first + gpc_min(part_rows, gpc_range_size(left))};
        GPC_TRY(gpc_execute(s, &block, err));
    }
    return GPC_OK;
}

/* An input that can be read only in order is copied to scratch if the plan needs another order, or else wound on. */
static gpc_status prepare_inputs(gpc_search *s, uint64_t first_obs, uint64_t first_ref, gpc_error *err) {
    const gpc_env *env = s->env;
    if (gpc_search_is_shared(s)) GPC_TRY(gpc_input_spool(s->obs, env->threads, env->callbacks, err));
    if (gpc_search_rereads_ref(s, &s->devices[0].plan))
        GPC_TRY(gpc_input_spool(s->ref, env->threads, env->callbacks, err));
    GPC_TRY(gpc_input_skip(s->ref, first_ref, env->callbacks, err));
    GPC_TRY(gpc_input_skip(s->obs, first_obs, env->callbacks, err));
    return gpc_ranks_agree_on_status(s->ranks, GPC_OK, err);
}

gpc_status gpc_search_by_tiles(gpc_search *s, gpc_error *err) {
    uint64_t obs_rows = s->request.obs.rows, ref_rows = s->request.ref.rows, listed = rows_with_lists(s);
    uint64_t first = gpc_results_rows_done(&s->results), ref_done = listed ? s->checkpointer.start.ref_done : 0;
    gpc_search_note_resume(s, (double)listed * (double)ref_done / (double)ref_rows);
    GPC_TRY(prepare_inputs(s, first, ref_done, err));

    uint64_t pinned = pinned_rows(s);
    size_t list_bytes = s->split_side == GPC_REF ? 2 * pinned * s->request.problem.k * sizeof(gpc_topk_entry) : 0;
    gpc_block rest = {.obs_rows = {first + listed, obs_rows},
                      .ref_rows = {0, ref_rows},
                      .host_lists = list_bytes ? gpc_pages_new(list_bytes) : NULL};
    if (list_bytes && !rest.host_lists) return GPC_NO_MEMORY(err);
    gpc_block blocks[2] = {rest, rest};
    blocks[0].obs_rows = (gpc_range){first, first + listed};
    blocks[0].ref_rows.first = ref_done;
    blocks[0].resumes_lists = true;

    begin_stage(s, blocks, pinned);
    gpc_status status = GPC_OK;
    for (size_t i = 0; i < GPC_COUNT(blocks) && status == GPC_OK; i++)
        status = execute_in_parts(s, blocks[i], s->split_side == GPC_REF ? pinned : UINT64_MAX, err);
    gpc_pages_free(rest.host_lists, list_bytes);
    return status;
}
