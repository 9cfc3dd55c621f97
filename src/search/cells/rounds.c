/* Takes OBS through the cells a round at a time, and merges each round's results back into order. */
#include "search/cells/cells.h"

#include "base/system.h"

enum { READ_BYTES = 256 << 10, MAX_BUCKET_BYTES = 256 << 20, CELLS_GRAIN = 1 << 15 };

_Static_assert(sizeof(gpc_bucket) + sizeof(uint32_t) <= GPC_BUCKET_TABLE_BYTES &&
                   3 * (size_t)GPC_BUCKET_TABLE_BYTES + sizeof(gpc_plane) + 2 * sizeof(gpc_cell_box) <=
                       GPC_CELL_TABLE_BYTES,
               "the planner counts on these");
_Static_assert(GPC_STORE_COUNT *GPC_BUCKETS_FILES <= GPC_MAX_KEPT_FILES, "a checkpoint keeps all stores");

uint64_t gpc_cells_max_merged_rows(const gpc_cells_search *c) {
    size_t bytes = gpc_min(gpc_cells_room(c, GPC_EIGHTHS_MERGING), MAX_BUCKET_BYTES);
    return gpc_max(bytes / (c->search->problem.k * sizeof(gpc_topk_entry)), 1);
}

uint64_t gpc_cells_max_round_rows(const gpc_cells_search *c) {
    return gpc_cells_room(c, GPC_EIGHTHS_RESULT_TABLE) / GPC_BUCKET_TABLE_BYTES * c->place.rows_in_result_bucket;
}

gpc_buckets_shape gpc_cells_shape(const gpc_cells_search *c, gpc_store store) {
    gpc_search *s = c->search;
    gpc_bucket_home home = {s->run->checkpoint, store * GPC_BUCKETS_FILES, s->run->job->settings.scratch};
    size_t dealing = gpc_cells_room(c, GPC_EIGHTHS_DEALING), finds = gpc_cells_room(c, GPC_EIGHTHS_FINDS);
    switch (store) {
    case GPC_REF_ROWS: return (gpc_buckets_shape){home, c->map.cells, gpc_record_bytes(s->ref), dealing};
    case GPC_HOMES: return (gpc_buckets_shape){home, c->map.cells, gpc_record_bytes(s->obs), dealing};
    case GPC_VISITS:
        return (gpc_buckets_shape){home, c->map.cells, gpc_visit_record_bytes(gpc_input_row_bytes(s->obs)), finds};
    default:
        return (gpc_buckets_shape){
            home, gpc_ceil_div(c->place.round_end - c->place.round_begin, c->place.rows_in_result_bucket),
            gpc_result_record_bytes(s->problem.k), finds};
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
}

static uint64_t rows_written(const gpc_search *s) { return s->run->writer.items_done / s->problem.k; }

typedef struct merging {
    gpc_cells_search *c;
    gpc_topk_entry *lists, *fresh; /* a bucket's lists, and room for one more */
    char *records;
    size_t records_at_once;
} merging;

static void to_distances(void *context, size_t begin, size_t end, unsigned thread) {
    const merging *m = context;
    for (size_t i = begin; i < end; i++) m->lists[i] = gpc_entry_finish(&m->c->search->problem, m->lists[i]);
}

static gpc_status merge_bucket(merging *m, uint64_t first, gpc_error *err) {
    const gpc_cells_search *c = m->c;
    size_t bucket = (first - c->place.round_begin) / c->place.rows_in_result_bucket;
    size_t k = c->search->problem.k, record_bytes = gpc_result_record_bytes(c->search->problem.k);
    size_t cells = gpc_min(c->place.rows_in_result_bucket, c->place.round_end - first) * k;
    for (size_t i = 0; i < cells; i++) m->lists[i] = gpc_missing_entry();
    for (uint64_t done = 0, total = gpc_bucket_size(c->stores[GPC_RESULTS], bucket), part; done < total; done += part) {
        part = gpc_min(total - done, m->records_at_once);
        GPC_TRY(gpc_bucket_read(c->stores[GPC_RESULTS], bucket, done, part, m->records, err));
        for (const char *record = m->records; record < m->records + part * record_bytes; record += record_bytes) {
            gpc_topk_entry *list = m->lists + (gpc_record_row(record) - first) * k;
            memcpy(m->fresh, record + sizeof(uint64_t), k * sizeof *list);
            gpc_topk_merge(list, m->fresh, (uint32_t)k);
        }
    }
    gpc_parallel(c->threads, cells, CELLS_GRAIN, to_distances, m);
    GPC_TRY(gpc_search_emit(c->search, c->threads, m->lists, cells, err));
    return gpc_cells_save_if_due(m->c, err);
}

static gpc_status merge_results(gpc_cells_search *c, gpc_error *err) {
    size_t k = c->search->problem.k, entries = (c->place.rows_in_result_bucket + 1) * k;
    merging m = {c, .records_at_once = gpc_ceil_div(READ_BYTES, gpc_result_record_bytes(c->search->problem.k))};
    size_t bytes = entries * sizeof(gpc_topk_entry) + m.records_at_once * gpc_result_record_bytes(c->search->problem.k);
    m.lists = gpc_pages_new(bytes);
    if (!m.lists) return GPC_NO_MEMORY(err);
    m.fresh = m.lists + entries - k;
    m.records = (char *)(m.lists + entries);
    gpc_status status = GPC_OK;
    for (uint64_t first = rows_written(c->search); first < c->place.round_end && status == GPC_OK;
         first += c->place.rows_in_result_bucket) {
        status = gpc_report_progress(&c->search->run->job->callbacks, "merging", (double)(first - c->place.round_begin),
                                     (double)(c->place.round_end - c->place.round_begin), "rows", err);
        if (status == GPC_OK) status = merge_bucket(&m, first, err);
    }
    gpc_pages_free(m.lists, bytes);
    return status;
}

static gpc_status seal(gpc_cells_search *c, gpc_store store, gpc_error *err) {
    for (uint64_t left, total = 0;;) {
        GPC_TRY(gpc_buckets_seal_some(c->stores[store], c->threads, &left, err));
        if (!left) return GPC_OK;
        total = gpc_max(total, left);
        GPC_TRY(gpc_cells_save_if_due(c, err));
        GPC_TRY(gpc_report_progress(&c->search->run->job->callbacks, "sorting", (double)(total - left), (double)total,
                                    "rows", err));
    }
}

/* Each round indexes the cells anew, so it takes more rows than REF has. */
static void begin_round(gpc_cells_search *c, gpc_step step) {
    const gpc_search *s = c->search;
    gpc_cells_place *place = &c->place;
    *place = (gpc_cells_place){place->cells, place->samples, .round_begin = rows_written(s), .step = step};
    place->rows_in_result_bucket = gpc_min(gpc_cells_max_merged_rows(c), 4 * (uint64_t)s->plan.ref.tile_rows);
    uint64_t most = gpc_min(GPC_ROUND_ROWS_FOR_EACH_REF_ROW * s->ref->rows, gpc_cells_max_round_rows(c));
    uint64_t left = s->obs->rows - place->round_begin;
    place->round_end = place->round_begin + (left ? gpc_ceil_div(left, gpc_ceil_div(left, most)) : 0);
}

/* Each step reads the store that an earlier one has filled. All but REF's are then spent. */
static gpc_status run_step(gpc_cells_search *c, gpc_error *err) {
    gpc_cells_place *place = &c->place;
    uint64_t rows = place->round_end - place->round_begin;
    gpc_store read = (gpc_store)(place->step - GPC_SPLIT_OBS);
    if (place->step != GPC_SPLIT_REF) GPC_TRY(seal(c, read, err));
    if (place->step == GPC_MERGE && place->round_end == c->search->obs->rows)
        gpc_buckets_close(&c->stores[GPC_REF_ROWS]);
    /* Files that are spent go only with the checkpoint that keeps them, and until then they load the disk. */
    if (c->search->keeper.checkpoint.kept_files) GPC_TRY(gpc_cells_save(c, err));
    switch (place->step) {
    case GPC_SPLIT_REF: GPC_TRY(gpc_cells_split_ref(c, err)); break;
    case GPC_SPLIT_OBS: GPC_TRY(gpc_cells_split_obs(c, err)); break;
    case GPC_SEARCH_HOMES:
        GPC_TRY(gpc_cells_open_store(c, GPC_VISITS, rows / 4 + 1, err));
        GPC_TRY(gpc_cells_open_store(c, GPC_RESULTS, rows, err));
        GPC_TRY(gpc_cells_visit(c, true, err));
        break;
    case GPC_SEARCH_BORDERS: GPC_TRY(gpc_cells_visit(c, false, err)); break;
    default: GPC_TRY(merge_results(c, err));
    }
    if (place->step > GPC_SPLIT_OBS) gpc_buckets_close(&c->stores[read]);
    place->cell = place->rows = 0;
    if (place->step++ == GPC_MERGE) begin_round(c, GPC_SPLIT_OBS);
    return GPC_OK;
}

/* The round's rows, by the usual shares of its steps in the time. */
static double rows_saved(const gpc_cells_search *c) {
    static const double before[] = {0, 0.12, 0.24, 0.75, 0.9, 1};
    const gpc_cells_place *place = &c->place;
    double rows = (double)(place->round_end - place->round_begin);
    double written = (double)(rows_written(c->search) - place->round_begin), share = written / gpc_greater(rows, 1);
    if (place->step < GPC_MERGE) share = (double)place->cell / gpc_greater((double)place->cells, 1);
    if (place->step < GPC_SEARCH_HOMES)
        share = (double)place->rows / (place->step == GPC_SPLIT_REF ? (double)c->search->ref->rows : rows + 1);
    return rows * (before[place->step] + share * (before[place->step + 1] - before[place->step])) - written;
}

static gpc_status run_steps(gpc_cells_search *c, gpc_error *err) {
    begin_round(c, GPC_SPLIT_REF);
    GPC_TRY(gpc_cells_restore(c, err));
    gpc_search_note_start(c->search, rows_saved(c));
    gpc_status status = GPC_OK;
    while (status == GPC_OK && rows_written(c->search) < c->search->obs->rows) status = run_step(c, err);
    if (status != GPC_ECANCELLED || !c->map.cells || c->search->writer_failed) return status;

    GPC_TRY(gpc_cells_save(c, err));
    return status;
}

gpc_status gpc_search_by_cells(gpc_search *search, gpc_error *err) {
    gpc_cells_search c = {search, {search->run->job->context->pool, search->plan.pipeline.threads}};
    gpc_status status = run_steps(&c, err);
    gpc_cells_close(&c);
    return status;
}
