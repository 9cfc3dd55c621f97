/* Deals an input's rows into the cells, on the host. */
#include "search/cells/cells.h"

#include "base/system.h"

enum { SAMPLES_IN_CELL = 256, SAMPLE_BYTES = 256, ROWS_GRAIN = 2048, MAX_BATCH_ROWS = 1 << 20 };

static gpc_status open_host_stream(const gpc_cells_search *c, gpc_backend **cpu, gpc_stream **stream, gpc_error *err) {
    GPC_TRY(gpc_context_backend(c->search->run->job->context, GPC_DEVICE_CPU, cpu, err));
    return (*cpu)->ops->open_stream(*cpu, (gpc_host){c->threads}, stream, err);
}

gpc_status gpc_cells_load_on_host(const gpc_cells_search *c, const gpc_tile *tile, uint64_t *bad_row, gpc_error *err) {
    gpc_backend *cpu;
    gpc_stream *stream;
    gpc_counters counters = GPC_EMPTY_COUNTERS;
    GPC_TRY(open_host_stream(c, &cpu, &stream, err));
    cpu->ops->load(stream, &c->search->problem, tile);
    gpc_status status = cpu->ops->synchronize(stream, &counters, err);
    cpu->ops->close_stream(stream);
    if (counters.beyond_radians) c->search->beyond_radians = true;
    *bad_row = counters.bad_row;
    return status;
}

typedef struct sampling {
    const gpc_cells_search *c;
    gpc_problem problem;
    gpc_tile tile;
    void *index, *work;
    size_t first; /* of the samples being read */
} sampling;

static size_t layout_sample(sampling *s, void *memory) {
    uint32_t samples = (uint32_t)s->c->place.samples;
    gpc_arena arena = gpc_arena_at(memory);
    s->tile = gpc_tile_layout(&arena, &s->problem, s->c->search->ref->dtype, samples);
    s->index = gpc_arena_take(&arena, gpc_cpu_footprint.index(&s->problem, samples));
    s->work = gpc_arena_take(&arena, gpc_cpu_footprint.index_work(&s->problem, samples, s->c->threads.count));
    return arena.used;
}

static uint64_t rows_in_sample(const gpc_cells_search *c) {
    return gpc_max(c->search->ref->rows / gpc_max(c->place.samples, 1), 1);
}

static uint64_t sampled_row(const gpc_cells_search *c, uint64_t sample) {
    return sample * rows_in_sample(c) + gpc_scramble((uint32_t)sample) % rows_in_sample(c);
}

static gpc_status read_samples(void *context, size_t begin, size_t end, gpc_error *err) {
    const sampling *s = context;
    gpc_input *ref = s->c->search->ref;
    for (size_t i = s->first + begin; i < s->first + end; i++)
        GPC_TRY(gpc_input_read(ref, (gpc_threads){NULL, 1}, sampled_row(s->c, i), 1,
                               (char *)s->tile.stored + i * gpc_input_row_bytes(ref), err));
    return GPC_OK;
}

static gpc_status map_sample(gpc_cells_search *c, sampling *s, gpc_error *err) {
    enum { BETWEEN_LOOKS = 1024 };
    for (size_t done = 0; done < c->place.samples; done += BETWEEN_LOOKS) {
        GPC_TRY(gpc_report_progress(&c->search->run->job->callbacks, "sampling", (double)done, (double)c->place.samples,
                                    "rows", err));
        s->first = done;
        GPC_TRY(
            gpc_parallel_try(c->threads, gpc_min(BETWEEN_LOOKS, c->place.samples - done), 16, read_samples, s, err));
    }
    uint64_t bad;
    GPC_TRY(gpc_cells_load_on_host(c, &s->tile, &bad, err));
    if (bad != GPC_NO_ROW) return gpc_search_explain(c->search, c->search->ref, sampled_row(c, bad), err);
    gpc_backend *cpu;
    gpc_stream *stream;
    GPC_TRY(open_host_stream(c, &cpu, &stream, err));
    cpu->ops->index(stream, &s->problem, &s->tile, s->index, s->work);
    cpu->ops->close_stream(stream);
    gpc_arena arena = gpc_arena_at(s->index);
    gpc_tree tree = gpc_tree_layout(&arena, &s->problem, s->tile.rows);
    c->place.cells = 1U << gpc_min(c->search->plan.cell_levels, tree.depth);
    GPC_TRY(gpc_cell_map_new(&c->map, &s->problem, (uint32_t)c->place.cells, err));
    memcpy(c->map.planes, tree.planes, c->place.cells * sizeof *tree.planes);
    return GPC_OK;
}

static gpc_status make_map(gpc_cells_search *c, gpc_error *err) {
    const gpc_search *search = c->search;
    uint64_t preferred = (uint64_t)SAMPLES_IN_CELL << search->plan.cell_levels;
    c->place.samples = gpc_clamp(gpc_min(preferred, gpc_cells_room(c, GPC_EIGHTHS_SAMPLE) / SAMPLE_BYTES), 1,
                                 gpc_min(search->ref->rows, GPC_MAX_TILE_ROWS));
    sampling s = {c, {search->problem.metric, GPC_TREE, search->problem.columns, 1}};
    size_t bytes = layout_sample(&s, NULL);
    void *memory = gpc_pages_new(bytes);
    if (!memory) return GPC_NO_MEMORY(err);
    layout_sample(&s, memory);
    gpc_status status = map_sample(c, &s, err);
    gpc_pages_free(memory, bytes);
    return status;
}

typedef struct dealing {
    gpc_cells_search *c;
    gpc_input *reader;
    bool is_ref;
    gpc_tile tile;
    gpc_points points;
    size_t first; /* the tile's row that goes first into `room` */
    gpc_bucket_room room;
} dealing;

static void deal_span(void *context, size_t begin, size_t end, unsigned thread) {
    const dealing *d = context;
    size_t row_bytes = gpc_input_row_bytes(d->reader), record_bytes = gpc_record_bytes(d->reader);
    for (size_t i = begin; i < end; i++) {
        double point[GPC_TREE_MAX_COLUMNS];
        uint64_t row = d->tile.first_row + d->first + i;
        gpc_point_load(&d->points, (uint32_t)(d->first + i), d->points.columns, point);
        d->room.buckets[i] = d->is_ref ? gpc_cell_of(&d->c->map, point, (uint32_t)(row / rows_in_sample(d->c)))
                                       : gpc_cell_nearest(&d->c->map, point);
        memcpy(mempcpy(d->room.records + i * record_bytes, &row, sizeof row),
               (const char *)d->tile.stored + (d->first + i) * row_bytes, row_bytes);
    }
}

static gpc_status deal_tile(dealing *d, gpc_buckets *buckets, gpc_error *err) {
    gpc_cells_search *c = d->c;
    uint64_t bad;
    GPC_TRY(gpc_input_read(d->reader, c->threads, d->tile.first_row, d->tile.rows, d->tile.stored, err));
    GPC_TRY(gpc_cells_load_on_host(c, &d->tile, &bad, err));
    if (bad != GPC_NO_ROW) return gpc_search_explain(c->search, d->reader, bad, err);
    d->points = gpc_tile_points(&c->search->problem, &d->tile);
    for (d->first = 0; d->first < d->tile.rows; d->first += d->room.count) {
        GPC_TRY(gpc_buckets_reserve(buckets, c->threads, d->tile.rows - d->first, &d->room, err));
        gpc_parallel(c->threads, d->room.count, ROWS_GRAIN, deal_span, d);
        for (size_t i = 0; d->is_ref && i < d->room.count; i++) {
            double point[GPC_TREE_MAX_COLUMNS];
            gpc_point_load(&d->points, (uint32_t)(d->first + i), d->points.columns, point);
            gpc_cell_add(&c->map, d->room.buckets[i], point, d->tile.first_row + d->first + i);
        }
    }
    c->place.rows += d->tile.rows;
    return gpc_cells_save_if_due(c, err);
}

static gpc_status deal(dealing d, uint64_t begin, uint64_t end, gpc_error *err) {
    gpc_cells_search *c = d.c;
    const gpc_job *job = c->search->run->job;
    const gpc_problem *problem = &c->search->problem;
    gpc_store store = d.is_ref ? GPC_REF_ROWS : GPC_HOMES;
    GPC_TRY(gpc_cells_open_store(c, store, end - begin, err));
    size_t most = gpc_cells_room(c, GPC_EIGHTHS_READING) / (gpc_input_row_bytes(d.reader) + 3 * sizeof(double));
    uint32_t step = (uint32_t)gpc_clamp(gpc_min(most, end - begin), 1, MAX_BATCH_ROWS);
    size_t bytes = gpc_tile_bytes(problem, d.reader->dtype, step);
    gpc_arena arena = gpc_arena_at(gpc_pages_new(bytes));
    if (!arena.base) return GPC_NO_MEMORY(err);
    d.tile = gpc_tile_layout(&arena, problem, d.reader->dtype, step);
    gpc_status status = GPC_OK;
    for (d.tile.first_row = begin + c->place.rows; d.tile.first_row < end && status == GPC_OK;
         d.tile.first_row += step) {
        d.tile.rows = (uint32_t)gpc_min(step, end - d.tile.first_row);
        status = gpc_report_progress(&job->callbacks, d.is_ref ? "splitting REF" : "splitting OBS",
                                     (double)(d.tile.first_row - begin), (double)(end - begin), "rows", err);
        if (status == GPC_OK) status = deal_tile(&d, c->stores[store], err);
    }
    gpc_pages_free(arena.base, bytes);
    return status;
}

gpc_status gpc_cells_split_ref(gpc_cells_search *c, gpc_error *err) {
    gpc_input *ref = c->search->ref;
    GPC_TRY(gpc_input_spool(ref, c->threads, &c->search->run->job->callbacks, err));
    if (!c->map.cells) GPC_TRY(make_map(c, err));
    GPC_TRY(deal((dealing){c, ref, true}, 0, ref->rows, err));
    gpc_cell_map_fit(&c->map);
    return GPC_OK;
}

gpc_status gpc_cells_split_obs(gpc_cells_search *c, gpc_error *err) {
    const gpc_cells_place *place = &c->place;
    gpc_input *obs = c->search->obs;
    if (!c->reading_obs)
        GPC_TRY(gpc_input_skip(obs, place->round_begin + place->rows, &c->search->run->job->callbacks, err));
    c->reading_obs = true;
    return deal((dealing){c, obs}, place->round_begin, place->round_end, err);
}
