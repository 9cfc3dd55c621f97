#include "search/cells/cells.h"

enum { MAX_BUCKET_BYTES = 256 << 20 };

_Static_assert(sizeof(gpc_bucket) + sizeof(uint32_t) <= GPC_BUCKET_TABLE_BYTES &&
                   3 * (size_t)GPC_BUCKET_TABLE_BYTES + sizeof(gpc_plane) + 2 * sizeof(gpc_cell_box) <=
                       GPC_CELL_TABLE_BYTES,
               "the planner counts on these");
_Static_assert(GPC_STORE_COUNT *GPC_BUCKETS_FILES <= GPC_MAX_KEPT_FILES, "a checkpoint keeps all stores");

uint64_t gpc_cells_max_merged_rows(const gpc_cells_search *c) {
    size_t bytes = gpc_min(gpc_cells_room(c, GPC_EIGHTHS_MERGING), MAX_BUCKET_BYTES);
    return gpc_max(bytes / (c->search->request.problem.k * sizeof(gpc_topk_entry)), 1);
}

uint64_t gpc_cells_max_round_rows(const gpc_cells_search *c) {
    return gpc_cells_room(c, GPC_EIGHTHS_RESULT_TABLE) / GPC_BUCKET_TABLE_BYTES * c->position.rows_in_result_bucket;
}

gpc_buckets_shape gpc_cells_shape(const gpc_cells_search *c, gpc_store store) {
    gpc_search *s = c->search;
    gpc_bucket_home home = {s->checkpointer.enabled ? &s->checkpointer.file : NULL, store * GPC_BUCKETS_FILES,
                            s->env->scratch};
    size_t partitioning = gpc_cells_room(c, GPC_EIGHTHS_PARTITIONING), finds = gpc_cells_room(c, GPC_EIGHTHS_FINDS);
    switch (store) {
    case GPC_REF_ROWS: return (gpc_buckets_shape){home, c->map.cells, gpc_record_bytes(s->ref), partitioning};
    case GPC_HOME_QUERIES: return (gpc_buckets_shape){home, c->map.cells, gpc_record_bytes(s->obs), partitioning};
    case GPC_BORDER_QUERIES:
        return (gpc_buckets_shape){home, c->map.cells, gpc_border_record_bytes(gpc_input_row_bytes(s->obs)), finds};
    default:
        return (gpc_buckets_shape){
            home, gpc_ceil_div(c->position.round_end - c->position.round_begin, c->position.rows_in_result_bucket),
            gpc_result_record_bytes(s->request.problem.k), finds};
    }
}

gpc_status gpc_cells_open_store(gpc_cells_search *c, gpc_store store, uint64_t records, gpc_error *err) {
    if (c->stores[store]) return GPC_OK;
    gpc_buckets_shape shape = gpc_cells_shape(c, store);
    return gpc_buckets_open(&c->stores[store], shape, gpc_ceil_div(records, shape.count), err);
}

void gpc_cells_close(gpc_cells_search *c) {
    for (size_t store = 0; store < GPC_STORE_COUNT; store++) gpc_buckets_close(&c->stores[store]);
    gpc_cell_map_free(&c->map);
    c->search->checkpointer.cells = (gpc_checkpoint_body){0};
}
