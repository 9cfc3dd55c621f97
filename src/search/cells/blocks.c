/* On the device a cell's rows count from 0, in their order in REF, so that ties fall the same way; the router gives
 * them their numbers back. For --self the device finds one more neighbour, and the router drops the row itself. */
#include "search/cells/blocks.h"

#include "base/system.h"
#include "search/cells/partition.h"
#include "search/executor.h"

enum { READ_BYTES = 128 << 10, ROWS_GRAIN = 1024 };

/* The rows in a bucket's records, from `first_record` on, as a row source. */
typedef struct bucket_rows {
    gpc_rows rows;
    const gpc_buckets *store;
    uint32_t cell;
    uint64_t first_record;
    size_t record_bytes, row_record_at; /* A border query has its threshold before the row's record. */
    uint64_t *numbers;                  /* If not NULL, reading a row stores its number here. */
} bucket_rows;

static gpc_status read_bucket(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                              gpc_error *err) {
    const bucket_rows *b = (const bucket_rows *)rows;
    char records[READ_BYTES];
    for (size_t done = 0, part; done < count; done += part) {
        part = gpc_min(count - done, sizeof records / b->record_bytes);
        GPC_TRY(gpc_bucket_read(b->store, b->cell, b->first_record + first + done, part, records, err));
        for (size_t i = 0; i < part; i++) {
            const char *record = records + i * b->record_bytes + b->row_record_at;
            if (b->numbers) b->numbers[first + done + i] = gpc_record_row(record);
            to = mempcpy(to, record + sizeof(uint64_t), gpc_rows_row_bytes(rows));
        }
    }
    return GPC_OK;
}

static bucket_rows rows_of(const gpc_buckets *store, const gpc_input *input, size_t row_record_at) {
    static const gpc_rows_ops ops = {.read = read_bucket};
    return (bucket_rows){
        .rows = {.ops = &ops, .name = "a spatial cell", .columns = input->columns, .dtype = input->dtype},
        .store = store,
        .record_bytes = row_record_at + gpc_record_bytes(input),
        .row_record_at = row_record_at};
}

/* The result sink of a cell. It stores each list as a result, and sends a home query on to the cells that it may reach.
 */
typedef struct router {
    gpc_result_sink sink;
    gpc_cells_search *c;
    bool at_home;
    bucket_rows queries, ref;
    uint64_t cell_rows;  /* A cell that has outgrown the plan is searched a part at a time. */
    uint64_t next_query; /* The one whose list comes next. */

    /* The queries whose lists have just come. */
    char *records;
    gpc_tile tile;
    bool *crosses; /* Whether each must be searched in other cells too. */
    const gpc_topk_entry *lists;
    size_t done; /* How many of them come before those in `room`. */
    gpc_bucket_room room;
} router;

static const char *query_record(const router *r, size_t i) { return r->records + i * r->queries.record_bytes; }

static const char *row_record(const router *r, size_t i) { return query_record(r, i) + r->queries.row_record_at; }

/* Gives the entry of `rank` in a query's list, with REF's own row numbers. Unless `to` is NULL, it also writes the
 * whole list there as a result's record. */
static gpc_topk_entry finish_list(const router *r, size_t i, char *to, uint32_t rank) {
    const gpc_problem *asked = &r->c->search->request.problem;
    uint64_t row = gpc_record_row(row_record(r, i));
    const gpc_topk_entry *next = r->lists + i * r->c->plan->problem.k;
    gpc_topk_entry wanted = gpc_missing_entry();
    if (to) to = mempcpy(to, &row, sizeof row);
    for (uint32_t kept = 0; kept < (to ? asked->k : rank + 1); next++) {
        gpc_topk_entry entry = next->row == GPC_NO_ROW ? *next : gpc_make_entry(r->ref.numbers[next->row], next->key);
        if (asked->self && entry.row != GPC_NO_ROW && entry.row == gpc_own_ref_row(asked, row)) continue;
        if (kept++ == rank) wanted = entry;
        if (to) to = mempcpy(to, &entry, sizeof entry);
    }
    return wanted;
}

static uint32_t result_bucket(const router *r, size_t i) {
    const gpc_cells_position *position = &r->c->position;
    return (uint32_t)((gpc_record_row(row_record(r, i)) - position->round_begin) / position->rows_in_result_bucket);
}

/* The first cell from `from` on that may hold a better row for this query, or the number of cells. */
static uint32_t next_border_cell(const router *r, size_t i, gpc_topk_entry threshold, uint32_t from) {
    const gpc_problem *asked = &r->c->search->request.problem;
    gpc_points points = gpc_tile_points(asked, &r->tile);
    double point[GPC_NARROW_COLUMNS];
    gpc_point_load(&points, (uint32_t)i, points.columns, point);
    threshold = gpc_threshold_within_limit(asked, threshold);
    uint32_t cell = gpc_cell_next_within(&r->c->map, point, threshold, from);
    bool searched = cell == r->ref.cell && r->cell_rows <= r->c->plan->ref.tile_rows;
    return searched ? gpc_cell_next_within(&r->c->map, point, threshold, cell + 1) : cell;
}

static void store_home_span(void *context, size_t begin, size_t end, unsigned thread) {
    const router *r = context;
    uint32_t k = r->c->search->request.problem.k;
    for (size_t i = begin; i < end; i++) {
        gpc_topk_entry threshold = finish_list(r, r->done + i, r->room.records + i * gpc_result_record_bytes(k), k - 1);
        r->room.buckets[i] = result_bucket(r, r->done + i);
        r->crosses[r->done + i] = next_border_cell(r, r->done + i, threshold, 0) < r->c->map.cells;
    }
}

static gpc_status send_to_borders(const router *r, gpc_threads threads, size_t i, gpc_error *err) {
    const gpc_cells_search *c = r->c;
    gpc_topk_entry threshold = finish_list(r, i, NULL, c->search->request.problem.k - 1);
    for (uint32_t cell = next_border_cell(r, i, threshold, 0); cell < c->map.cells;
         cell = next_border_cell(r, i, threshold, cell + 1)) {
        gpc_bucket_room room;
        GPC_TRY(gpc_buckets_reserve(c->stores[GPC_BORDER_QUERIES], threads, 1, &room, err));
        memcpy(mempcpy(room.records, &threshold, sizeof threshold), row_record(r, i), gpc_record_bytes(c->search->obs));
        *room.buckets = cell;
    }
    return GPC_OK;
}

static gpc_status route_home_lists(router *r, gpc_threads threads, size_t rows, gpc_error *err) {
    size_t row_bytes = gpc_rows_row_bytes(&r->queries.rows);
    uint64_t bad_row;
    for (size_t i = 0; i < rows; i++)
        memcpy((char *)r->tile.stored + i * row_bytes, row_record(r, i) + sizeof(uint64_t), row_bytes);
    r->tile.rows = (uint32_t)rows;
    GPC_TRY(gpc_cells_load_on_host(r->c, &r->tile, &bad_row, err));
    for (r->done = 0; r->done < rows; r->done += r->room.count) {
        GPC_TRY(gpc_buckets_reserve(r->c->stores[GPC_RESULTS], threads, rows - r->done, &r->room, err));
        gpc_parallel(threads, r->room.count, ROWS_GRAIN, store_home_span, r);
    }
    for (size_t i = 0; i < rows; i++)
        if (r->crosses[i]) GPC_TRY(send_to_borders(r, threads, i, err));
    return GPC_OK;
}

/* Most border queries find nothing better than they had, and need no record. */
static gpc_status route_border_lists(router *r, gpc_threads threads, size_t rows, gpc_error *err) {
    for (size_t i = 0; i < rows; i++) {
        gpc_topk_entry threshold;
        memcpy(&threshold, query_record(r, i), sizeof threshold);
        if (!gpc_entry_precedes(finish_list(r, i, NULL, 0), threshold)) continue;
        GPC_TRY(gpc_buckets_reserve(r->c->stores[GPC_RESULTS], threads, 1, &r->room, err));
        finish_list(r, i, r->room.records, 0);
        *r->room.buckets = result_bucket(r, i);
    }
    return GPC_OK;
}

static gpc_status route(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count, gpc_error *err) {
    router *r = (router *)sink;
    size_t rows = count / r->c->plan->problem.k;
    GPC_TRY(gpc_bucket_read(r->queries.store, r->queries.cell, r->next_query, rows, r->records, err));
    r->next_query += rows;
    r->lists = items;
    return (r->at_home ? route_home_lists : route_border_lists)(r, threads, rows, err);
}

/* A home query meets only its cell's first part, and a border query all of them. */
static bool is_last_part(const router *r) {
    return r->at_home || r->ref.first_record + r->ref.rows.count == r->cell_rows;
}

static void end_rows(gpc_result_sink *sink, uint64_t end) {
    const router *r = (const router *)sink;
    if (is_last_part(r)) r->c->position.rows = end;
}

static gpc_status search_cell(router *r, uint32_t cell, gpc_error *err) {
    gpc_cells_search *c = r->c;
    r->queries.cell = r->ref.cell = cell;
    r->queries.rows.count = gpc_bucket_size(r->queries.store, cell);
    r->cell_rows = gpc_bucket_size(r->ref.store, cell);
    gpc_block block = {.obs = &r->queries.rows,
                       .ref = &r->ref.rows,
                       .obs_rows = {c->position.rows, r->queries.rows.count},
                       .sink = &r->sink};
    for (r->ref.first_record = 0;; r->ref.first_record += r->ref.rows.count, block.is_repeat = true) {
        block.ref_rows.end = r->ref.rows.count = gpc_min(r->cell_rows - r->ref.first_record, c->plan->ref.tile_rows);
        r->next_query = block.obs_rows.first;
        GPC_TRY(gpc_execute(c->search, &block, err));
        if (is_last_part(r)) return GPC_OK;
    }
}

static size_t lay_out(router *r, void *memory) {
    const gpc_search_plan *plan = r->c->plan;
    gpc_arena arena = gpc_arena_at(memory);
    r->ref.numbers = GPC_TAKE(&arena, uint64_t, plan->ref.tile_rows);
    r->records = gpc_arena_take(&arena, plan->obs.tile_rows * r->queries.record_bytes);
    r->tile = gpc_tile_layout(&arena, &plan->problem, r->queries.rows.dtype, plan->obs.tile_rows);
    r->crosses = GPC_TAKE(&arena, bool, plan->obs.tile_rows);
    return arena.used;
}

static gpc_status search_cells(router *r, gpc_error *err) {
    gpc_cells_search *c = r->c;
    double total = -(double)c->position.rows;
    for (size_t cell = c->position.cell; cell < c->map.cells; cell++)
        total += (double)gpc_bucket_size(r->queries.store, cell);
    gpc_executor_begin_stage(c->search, r->at_home ? "searching cells" : "searching borders", GPC_OBS, total);
    for (; c->position.cell < c->map.cells; c->position.cell++, c->position.rows = 0)
        GPC_TRY(search_cell(r, (uint32_t)c->position.cell, err));
    return GPC_OK;
}

gpc_status gpc_cells_search_queries(gpc_cells_search *c, gpc_store queries, gpc_error *err) {
    bool at_home = queries == GPC_HOME_QUERIES;
    router r = {.sink = {.put = route, .end_rows = end_rows, .takes_lists = true},
                .c = c,
                .at_home = at_home,
                .queries = rows_of(c->stores[queries], c->search->obs, at_home ? 0 : sizeof(gpc_topk_entry)),
                .ref = rows_of(c->stores[GPC_REF_ROWS], c->search->ref, 0)};
    size_t bytes = lay_out(&r, NULL);
    void *memory = gpc_pages_new(bytes);
    if (!memory) return GPC_NO_MEMORY(err);
    lay_out(&r, memory);
    gpc_status status = search_cells(&r, err);
    gpc_pages_free(memory, bytes);
    return status;
}
