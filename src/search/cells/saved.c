#include "search/cells/saved.h"

_Static_assert(sizeof(gpc_cells_position) == 64 && sizeof(gpc_plane) == 16 && sizeof(gpc_cell_box) == 136,
               "version 1 of the checkpoint");

static gpc_status put_cells(void *context, gpc_error *err) {
    gpc_cells_search *c = context;
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    size_t cells = c->map.cells;
    GPC_TRY(gpc_checkpoint_put(checkpoint, &c->position, sizeof c->position, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, c->map.planes + 1, (cells - 1) * sizeof *c->map.planes, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, c->map.boxes + cells, cells * sizeof *c->map.boxes, err));
    for (size_t store = 0; store < GPC_STORE_COUNT; store++)
        GPC_TRY(gpc_buckets_save(c->stores[store], c->search->env->threads, checkpoint, err));
    return GPC_OK;
}

void gpc_cells_enter_checkpoints(gpc_cells_search *c) {
    c->search->checkpointer.cells = (gpc_checkpoint_body){put_cells, c};
}

static gpc_status take_cells(gpc_cells_search *c, gpc_error *err) {
    const gpc_search *s = c->search;
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    const gpc_cells_position *position = &c->position;
    GPC_TRY(gpc_checkpoint_take(checkpoint, &c->position, sizeof c->position, err));
    if (position->cells >
            gpc_max(gpc_cells_room(c, GPC_EIGHTHS_CELL_TABLES) / GPC_CELL_TABLE_BYTES, c->plan->ref.tiles) ||
        position->rows_in_result_bucket > gpc_cells_max_merged_rows(c) ||
        position->round_end - position->round_begin > gpc_cells_max_round_rows(c))
        return GPC_FAIL(err, GPC_EINPUT, "they need more --memory");
    GPC_TRY(gpc_cell_map_new(&c->map, &s->request.problem, (uint32_t)position->cells, err));
    GPC_TRY(gpc_checkpoint_take(checkpoint, c->map.planes + 1, (position->cells - 1) * sizeof *c->map.planes, err));
    GPC_TRY(
        gpc_checkpoint_take(checkpoint, c->map.boxes + position->cells, position->cells * sizeof *c->map.boxes, err));
    gpc_cell_map_fit(&c->map);
    for (size_t store = 0; store < GPC_STORE_COUNT; store++)
        GPC_TRY(gpc_buckets_restore(&c->stores[store], gpc_cells_shape(c, (gpc_store)store), s->env->callbacks, err));
    return GPC_OK;
}

/* The search goes on in the scratch folder that it began in. The rows already written do not depend on the cells, so
 * where those cannot be used, only they are made again. */
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err) {
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    if (!gpc_checkpointer_found_cells(&c->search->checkpointer)) return GPC_OK;
    gpc_cells_search fresh = *c;
    char own_stem[PATH_MAX];
    memcpy(own_stem, checkpoint->stem, sizeof own_stem);
    gpc_checkpoint_saved_stem(checkpoint, checkpoint->stem);
    gpc_status status = take_cells(c, err);
    if (status == GPC_OK) gpc_cells_enter_checkpoints(c);
    if (status != GPC_EINPUT) return status;
    gpc_note(c->search->env->callbacks, "the checkpoint's spatial cells are made again: %s", err->message);
    gpc_cells_close(c);
    *c = fresh;
    memcpy(checkpoint->stem, own_stem, sizeof own_stem);
    return GPC_OK;
}
