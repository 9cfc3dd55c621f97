/* Searches cell after cell on the device. There a cell's rows count from 0, in their order in REF, so ties fall the
 * same way; the host gives them their numbers back. For --self the device finds one more, and the host drops it. */
#include "search/cells/cells.h"

#include "base/system.h"

enum { READ_BYTES = 128 << 10, ROWS_GRAIN = 1024 };

typedef struct visiting {
    gpc_cells_search *c;
    bool home;
    const gpc_buckets *guests;
    size_t guest_bytes, record_at; /* a guest's size, and where in it the row's record is */
    uint32_t cell;
    uint64_t first_guest;     /* the earlier ones were done before a resume */
    uint64_t part, cell_rows; /* a cell that outgrew the plan is searched a part at a time */
    uint64_t *ref_rows;       /* of that part */
    char *worker_memory;
    size_t worker_bytes;
} visiting;

/* One OBS tile, on the host. */
typedef struct party {
    const visiting *v;
    char *guests;
    gpc_tile tile;
    bool *travels; /* for each row: whether it must visit other cells */
    size_t done;   /* rows whose lists have come back */
    const gpc_topk_entry *lists;
    gpc_bucket_room room;
} party;

static size_t layout_party(party *p, const visiting *v, void *memory, uint32_t rows) {
    const gpc_search *s = v->c->search;
    gpc_arena arena = gpc_arena_at(memory);
    *p = (party){v, gpc_arena_take(&arena, rows * v->guest_bytes)};
    p->tile = gpc_tile_layout(&arena, &s->problem, s->obs->dtype, rows);
    p->travels = GPC_TAKE(&arena, bool, rows);
    return arena.used;
}

static gpc_status read_ref_rows(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                                gpc_error *err) {
    const visiting *v = context;
    size_t record_bytes = gpc_record_bytes(v->c->search->ref), row_bytes = gpc_input_row_bytes(v->c->search->ref);
    char records[READ_BYTES];
    for (size_t done = 0, part; done < count; done += part) {
        part = gpc_min(count - done, sizeof records / record_bytes);
        GPC_TRY(gpc_bucket_read(v->c->stores[GPC_REF_ROWS], v->cell, v->part + first + done, part, records, err));
        for (size_t i = 0; i < part; i++) {
            v->ref_rows[first + done + i] = gpc_record_row(records + i * record_bytes);
            to = mempcpy(to, records + i * record_bytes + sizeof(uint64_t), row_bytes);
        }
    }
    return GPC_OK;
}

static gpc_side cell_side(const visiting *v, const gpc_worker *worker) {
    return gpc_ref_side(v->c->search, worker->shared, 0, v->cell_rows - v->part);
}

static gpc_status prepare_cell(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const gpc_search *s = ((visiting *)context)->c->search;
    gpc_side ref = cell_side(context, worker);
    GPC_TRY(gpc_worker_fill(worker, ref.tile.stored, 0, ref.tile.rows, gpc_input_row_bytes(s->ref), read_ref_rows,
                            context, err));
    worker->ops->load(worker->stream, &s->plan.problem, &ref.tile);
    return gpc_search_index(s, worker, ref, err);
}

static const char *record_of(const party *p, size_t i) { return p->guests + i * p->v->guest_bytes + p->v->record_at; }

/* Writes the result's record of the i-th list that has just come back, unless `to` is NULL. Returns the entry of
 * `rank`. */
static gpc_topk_entry finish_list(const party *p, size_t i, char *to, uint32_t rank) {
    const gpc_search *s = p->v->c->search;
    uint64_t row = gpc_record_row(record_of(p, p->done + i));
    const gpc_topk_entry *next = p->lists + i * s->plan.problem.k;
    gpc_topk_entry wanted = gpc_missing_entry();
    if (to) to = mempcpy(to, &row, sizeof row);
    for (uint32_t kept = 0; kept < (to ? s->problem.k : rank + 1); next++) {
        gpc_topk_entry entry = next->row == GPC_NO_ROW ? *next : gpc_make_entry(p->v->ref_rows[next->row], next->key);
        if (s->problem.self && entry.row == row) continue;
        if (kept++ == rank) wanted = entry;
        if (to) to = mempcpy(to, &entry, sizeof entry);
    }
    return wanted;
}

static uint32_t result_bucket(const party *p, size_t i) {
    const gpc_cells_search *c = p->v->c;
    return (uint32_t)((gpc_record_row(record_of(p, p->done + i)) - c->place.round_begin) /
                      c->place.rows_in_result_bucket);
}

static uint32_t next_visit(const party *p, size_t i, gpc_topk_entry threshold, uint32_t from) {
    const visiting *v = p->v;
    threshold = gpc_threshold_within_limit(&v->c->search->problem, threshold);
    gpc_points points = gpc_tile_points(&v->c->search->problem, &p->tile);
    double point[GPC_TREE_MAX_COLUMNS];
    gpc_point_load(&points, (uint32_t)(p->done + i), points.columns, point);
    uint32_t cell = gpc_cell_next_within(&v->c->map, point, threshold, from);
    bool searched = cell == v->cell && v->cell_rows <= v->c->search->plan.ref.tile_rows;
    return searched ? gpc_cell_next_within(&v->c->map, point, threshold, cell + 1) : cell;
}

static void keep_home_span(void *context, size_t begin, size_t end, unsigned thread) {
    const party *p = context;
    const gpc_search *s = p->v->c->search;
    for (size_t i = begin; i < end; i++) {
        gpc_topk_entry threshold =
            finish_list(p, i, p->room.records + i * gpc_result_record_bytes(s->problem.k), s->problem.k - 1);
        p->room.buckets[i] = result_bucket(p, i);
        p->travels[i] = next_visit(p, i, threshold, 0) < p->v->c->map.cells;
    }
}

static gpc_status send_visits(const party *p, size_t i, gpc_error *err) {
    const gpc_cells_search *c = p->v->c;
    gpc_topk_entry threshold = finish_list(p, i, NULL, c->search->problem.k - 1);
    for (uint32_t cell = next_visit(p, i, threshold, 0); cell < c->map.cells;
         cell = next_visit(p, i, threshold, cell + 1)) {
        gpc_bucket_room room;
        GPC_TRY(gpc_buckets_reserve(c->stores[GPC_VISITS], c->threads, 1, &room, err));
        memcpy(mempcpy(room.records, &threshold, sizeof threshold), record_of(p, p->done + i),
               gpc_record_bytes(c->search->obs));
        *room.buckets = cell;
    }
    return GPC_OK;
}

static gpc_status keep_home_lists(void *context, gpc_threads threads, const void *lists, size_t count, gpc_error *err) {
    party *p = context;
    const gpc_cells_search *c = p->v->c;
    for (p->lists = lists; count; count -= p->room.count) {
        GPC_TRY(gpc_buckets_reserve(c->stores[GPC_RESULTS], threads, count, &p->room, err));
        gpc_parallel(threads, p->room.count, ROWS_GRAIN, keep_home_span, p);
        for (size_t i = 0; i < p->room.count; i++)
            if (p->travels[i]) GPC_TRY(send_visits(p, i, err));
        p->done += p->room.count;
        p->lists += p->room.count * c->search->plan.problem.k;
    }
    return GPC_OK;
}

static gpc_status keep_visit_lists(void *context, gpc_threads threads, const void *lists, size_t count,
                                   gpc_error *err) {
    party *p = context;
    p->lists = lists;
    for (size_t i = 0; i < count; i++) {
        gpc_topk_entry threshold;
        memcpy(&threshold, p->guests + (p->done + i) * p->v->guest_bytes, sizeof threshold);
        if (!gpc_entry_precedes(finish_list(p, i, NULL, 0), threshold)) continue;
        GPC_TRY(gpc_buckets_reserve(p->v->c->stores[GPC_RESULTS], threads, 1, &p->room, err));
        finish_list(p, i, p->room.records, 0);
        *p->room.buckets = result_bucket(p, i);
    }
    p->done += count;
    return GPC_OK;
}

static gpc_status copy_obs_rows(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                                gpc_error *err) {
    const party *p = context;
    size_t row_bytes = gpc_input_row_bytes(p->v->c->search->obs);
    for (size_t i = first; i < first + count; i++) to = mempcpy(to, record_of(p, i) + sizeof(uint64_t), row_bytes);
    return GPC_OK;
}

static gpc_status search_guests(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    const visiting *v = context;
    const gpc_search *s = v->c->search;
    uint64_t first = v->first_guest + tile * s->plan.obs.tile_rows, bad;
    gpc_side obs = gpc_obs_side(s, worker->own, first, gpc_bucket_size(v->guests, v->cell));
    party p;
    layout_party(&p, v, v->worker_memory + worker->number * v->worker_bytes, obs.tile.rows);
    GPC_TRY(gpc_bucket_read(v->guests, v->cell, first, obs.tile.rows, p.guests, err));
    GPC_TRY(gpc_worker_fill(worker, obs.tile.stored, 0, obs.tile.rows, gpc_input_row_bytes(s->obs), copy_obs_rows, &p,
                            err));
    worker->ops->load(worker->stream, &s->plan.problem, &obs.tile);
    GPC_TRY(gpc_search_pair(s, worker, obs, cell_side(v, worker), (gpc_topk_use){.first = true}, err));
    if (v->home) {
        GPC_TRY(copy_obs_rows(&p, worker->threads, 0, p.tile.rows, p.tile.stored, err));
        GPC_TRY(gpc_cells_load_on_host(v->c, &p.tile, &bad, err));
    }
    GPC_TRY(gpc_worker_deliver(worker, obs.kept, obs.tile.rows, s->plan.problem.k * sizeof(gpc_topk_entry),
                               v->home ? keep_home_lists : keep_visit_lists, &p, err));
    if (v->part == 0) gpc_worker_advance(worker, obs.tile.rows);
    if (v->home || v->part + s->plan.ref.tile_rows >= v->cell_rows) v->c->place.rows = first + obs.tile.rows;
    return gpc_cells_save_if_due(v->c, err);
}

static gpc_status visit_all(visiting *v, gpc_error *err) {
    gpc_cells_search *c = v->c;
    const gpc_search_plan *plan = &c->search->plan;
    gpc_pipeline *pipeline = c->search->run->pipeline;
    double total = -(double)c->place.rows;
    for (size_t cell = c->place.cell; cell < c->map.cells; cell++) total += (double)gpc_bucket_size(v->guests, cell);
    gpc_pipeline_stage(pipeline, v->home ? "searching cells" : "searching borders", total);
    for (; c->place.cell < c->map.cells; c->place.cell++, c->place.rows = 0) {
        v->cell = (uint32_t)c->place.cell;
        v->first_guest = c->place.rows;
        uint64_t tiles = gpc_ceil_div(gpc_bucket_size(v->guests, v->cell) - v->first_guest, plan->obs.tile_rows);
        v->cell_rows = gpc_bucket_size(c->stores[GPC_REF_ROWS], v->cell);
        for (v->part = 0; tiles && v->part < (v->home ? 1 : v->cell_rows); v->part += plan->ref.tile_rows) {
            GPC_TRY(gpc_pipeline_run(pipeline, 1, prepare_cell, v, err));
            GPC_TRY(gpc_pipeline_run(pipeline, tiles, search_guests, v, err));
        }
    }
    return GPC_OK;
}

gpc_status gpc_cells_visit(gpc_cells_search *c, bool home, gpc_error *err) {
    const gpc_search_plan *plan = &c->search->plan;
    visiting v = {c, home, home ? c->stores[GPC_HOMES] : c->stores[GPC_VISITS],
                  .record_at = home ? 0 : sizeof(gpc_topk_entry)};
    party sizing;
    v.guest_bytes = v.record_at + gpc_record_bytes(c->search->obs);
    v.worker_bytes = layout_party(&sizing, &v, NULL, plan->obs.tile_rows);
    size_t bytes = plan->pipeline.workers * v.worker_bytes + plan->ref.tile_rows * sizeof *v.ref_rows;
    v.worker_memory = gpc_pages_new(bytes);
    if (!v.worker_memory) return GPC_NO_MEMORY(err);
    v.ref_rows = (uint64_t *)(v.worker_memory + plan->pipeline.workers * v.worker_bytes);
    gpc_status status = visit_all(&v, err);
    gpc_pages_free(v.worker_memory, bytes);
    return status;
}
