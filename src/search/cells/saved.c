/* A search in cells, to and from a checkpoint. docs/checkpoints.md gives the format. */
#include "search/cells/cells.h"

_Static_assert(sizeof(gpc_cells_place) == 64 && sizeof(gpc_plane) == 16 && sizeof(gpc_cell_box) == 136,
               "version 1 of the checkpoint");

static gpc_status put_cells(void *context, gpc_error *err) {
    gpc_cells_search *c = context;
    gpc_checkpoint *checkpoint = &c->search->keeper.checkpoint;
    size_t cells = c->map.cells;
    GPC_TRY(gpc_checkpoint_put(checkpoint, &c->place, sizeof c->place, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, c->map.planes + 1, (cells - 1) * sizeof *c->map.planes, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, c->map.boxes + cells, cells * sizeof *c->map.boxes, err));
    for (size_t store = 0; store < GPC_STORE_COUNT; store++)
        GPC_TRY(gpc_buckets_save(c->stores[store], c->threads, checkpoint, err));
    return GPC_OK;
}

gpc_status gpc_cells_save(gpc_cells_search *c, gpc_error *err) {
    gpc_search *s = c->search;
    return gpc_keeper_save_cells(&s->keeper, c->threads, gpc_search_mark(s), put_cells, c, err);
}

gpc_status gpc_cells_save_if_due(gpc_cells_search *c, gpc_error *err) {
    if (!gpc_keeper_due(&c->search->keeper)) return GPC_OK;
    gpc_status status = gpc_cells_save(c, err);
    c->search->writer_failed |= status != GPC_OK;
    return status;
}

static gpc_status take_cells(gpc_cells_search *c, gpc_error *err) {
    const gpc_search *s = c->search;
    gpc_checkpoint *checkpoint = &c->search->keeper.checkpoint;
    const gpc_cells_place *place = &c->place;
    GPC_TRY(gpc_checkpoint_take(checkpoint, &c->place, sizeof c->place, err));
    if (place->cells > gpc_max(gpc_cells_room(c, GPC_EIGHTHS_CELL_TABLES) / GPC_CELL_TABLE_BYTES, s->plan.ref.tiles) ||
        place->rows_in_result_bucket > gpc_cells_max_merged_rows(c) ||
        place->round_end - place->round_begin > gpc_cells_max_round_rows(c))
        return GPC_FAIL(err, GPC_EINPUT, "they need more --memory");
    GPC_TRY(gpc_cell_map_new(&c->map, &s->problem, (uint32_t)place->cells, err));
    GPC_TRY(gpc_checkpoint_take(checkpoint, c->map.planes + 1, (place->cells - 1) * sizeof *c->map.planes, err));
    GPC_TRY(gpc_checkpoint_take(checkpoint, c->map.boxes + place->cells, place->cells * sizeof *c->map.boxes, err));
    gpc_cell_map_fit(&c->map);
    for (size_t store = 0; store < GPC_STORE_COUNT; store++)
        GPC_TRY(
            gpc_buckets_restore(&c->stores[store], gpc_cells_shape(c, (gpc_store)store), &s->run->job->callbacks, err));
    return GPC_OK;
}

/* The search goes on in the scratch folder that it began in. The rows already written do not depend on the cells, so
 * where those cannot be used, only they are made again. */
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err) {
    gpc_keeper *keeper = &c->search->keeper;
    gpc_checkpoint *checkpoint = &keeper->checkpoint;
    if (!gpc_keeper_found_cells(keeper)) return GPC_OK;
    gpc_cells_search fresh = *c;
    char own_stem[PATH_MAX];
    memcpy(own_stem, checkpoint->stem, sizeof own_stem);
    gpc_checkpoint_saved_stem(checkpoint, checkpoint->stem);
    gpc_status status = take_cells(c, err);
    if (status != GPC_EINPUT) return status;
    gpc_note(&c->search->run->job->callbacks, "the checkpoint's spatial cells are made again: %s", err->message);
    gpc_cells_close(c);
    *c = fresh;
    memcpy(checkpoint->stem, own_stem, sizeof own_stem);
    return GPC_OK;
}
