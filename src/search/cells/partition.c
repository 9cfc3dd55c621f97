#include "search/cells/partition.h"

#include "base/system.h"
#include "search/cells/saved.h"
#include "search/tiles.h"

enum { SAMPLES_IN_CELL = 256, SAMPLE_BYTES = 256, ROWS_GRAIN = 2048, MAX_BATCH_ROWS = 1 << 20 };

static gpc_status open_host_stream(const gpc_cells_search *c, gpc_backend **cpu, gpc_stream **stream, gpc_error *err) {
    GPC_TRY(gpc_context_backend(c->search->env->context, GPC_DEVICE_CPU, cpu, err));
    return (*cpu)->ops->open_stream(*cpu, (gpc_host){c->search->env->threads}, stream, err);
}

gpc_status gpc_cells_load_on_host(const gpc_cells_search *c, const gpc_tile *tile, uint64_t *bad_row, gpc_error *err) {
    gpc_backend *cpu;
    gpc_stream *stream;
    gpc_counters counters = GPC_EMPTY_COUNTERS;
    GPC_TRY(open_host_stream(c, &cpu, &stream, err));
    cpu->ops->load(stream, &c->search->request.problem, tile);
    gpc_status status = cpu->ops->synchronize(stream, &counters, err);
    cpu->ops->close_stream(stream);
    if (counters.beyond_radians) c->search->beyond_radians = true;
    *bad_row = counters.bad_row;
    return status;
}

typedef struct sampling {
    const gpc_cells_search *c;
    gpc_problem problem;
    const gpc_variant *tree;
    gpc_tile tile;
    void *index, *work;
    size_t first; /* of the samples being read */
} sampling;

static size_t layout_sample(sampling *s, void *memory) {
    uint32_t samples = (uint32_t)s->c->position.samples;
    gpc_arena arena = gpc_arena_at(memory);
    s->tile = gpc_tile_layout(&arena, &s->problem, s->c->search->ref->dtype, samples);
    s->index = gpc_arena_take(&arena, s->tree->index_bytes(&s->problem, samples));
    s->work = gpc_arena_take(&arena, s->tree->index_work_bytes(&s->problem, samples, s->c->search->env->threads.count));
    return arena.used;
}

static uint64_t rows_in_sample(const gpc_cells_search *c) {
    return gpc_max(c->search->ref->rows / gpc_max(c->position.samples, 1), 1);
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
    for (size_t done = 0; done < c->position.samples; done += BETWEEN_LOOKS) {
        GPC_TRY(gpc_report_progress(c->search->env->callbacks, "sampling", (double)done, (double)c->position.samples,
                                    "rows", err));
        s->first = done;
        GPC_TRY(gpc_parallel_try(c->search->env->threads, gpc_min(BETWEEN_LOOKS, c->position.samples - done), 16,
                                 read_samples, s, err));
    }
    uint64_t bad;
    GPC_TRY(gpc_cells_load_on_host(c, &s->tile, &bad, err));
    if (bad != GPC_NO_ROW)
        return gpc_explain_bad_row(c->search, gpc_input_rows(c->search->ref), sampled_row(c, bad), err);
    gpc_backend *cpu;
    gpc_stream *stream;
    GPC_TRY(open_host_stream(c, &cpu, &stream, err));
    cpu->ops->index(stream, s->tree, &s->problem, &s->tile, s->index, s->work);
    cpu->ops->close_stream(stream);
    gpc_arena arena = gpc_arena_at(s->index);
    gpc_tree tree = gpc_tree_layout(&arena, &s->problem, s->tile.rows);
    c->position.cells = 1U << gpc_min(c->plan->cell_levels, tree.depth);
    GPC_TRY(gpc_cell_map_new(&c->map, &s->problem, (uint32_t)c->position.cells, err));
    memcpy(c->map.planes, tree.planes, c->position.cells * sizeof *tree.planes);
    return GPC_OK;
}

static gpc_status make_map(gpc_cells_search *c, gpc_error *err) {
    const gpc_search *search = c->search;
    uint64_t preferred = (uint64_t)SAMPLES_IN_CELL << c->plan->cell_levels;
    c->position.samples = gpc_clamp(gpc_min(preferred, gpc_cells_room(c, GPC_EIGHTHS_SAMPLE) / SAMPLE_BYTES), 1,
                                    gpc_min(search->ref->rows, GPC_MAX_TILE_ROWS));
    sampling s = {.c = c,
                  .problem = {.metric = search->request.problem.metric,
                              .columns = search->request.problem.columns,
                              .k = 1,
                              .even_splits = true}};
    s.tree = gpc_choose_variant(&gpc_cpu_variants, GPC_TREE, (gpc_device_traits){0}, &s.problem);
    size_t bytes = layout_sample(&s, NULL);
    void *memory = gpc_pages_new(bytes);
    if (!memory) return GPC_NO_MEMORY(err);
    layout_sample(&s, memory);
    gpc_status status = map_sample(c, &s, err);
    gpc_pages_free(memory, bytes);
    return status;
}

typedef struct partitioning {
    gpc_cells_search *c;
    gpc_input *input;
    bool is_ref;
    gpc_tile tile;
    gpc_points points;
    size_t first; /* the tile's row that goes first into `room` */
    gpc_bucket_room room;
} partitioning;

static void partition_span(void *context, size_t begin, size_t end, unsigned thread) {
    const partitioning *p = context;
    size_t row_bytes = gpc_input_row_bytes(p->input), record_bytes = gpc_record_bytes(p->input);
    for (size_t i = begin; i < end; i++) {
        double point[GPC_NARROW_COLUMNS];
        uint64_t row = p->tile.first_row + p->first + i;
        gpc_point_load(&p->points, (uint32_t)(p->first + i), p->points.columns, point);
        p->room.buckets[i] = p->is_ref ? gpc_cell_of(&p->c->map, point, (uint32_t)(row / rows_in_sample(p->c)))
                                       : gpc_cell_nearest(&p->c->map, point);
        memcpy(mempcpy(p->room.records + i * record_bytes, &row, sizeof row),
               (const char *)p->tile.stored + (p->first + i) * row_bytes, row_bytes);
    }
}

static gpc_status partition_tile(partitioning *p, gpc_buckets *buckets, gpc_error *err) {
    gpc_cells_search *c = p->c;
    uint64_t bad;
    GPC_TRY(gpc_input_read(p->input, c->search->env->threads, p->tile.first_row, p->tile.rows, p->tile.stored, err));
    GPC_TRY(gpc_cells_load_on_host(c, &p->tile, &bad, err));
    if (bad != GPC_NO_ROW) return gpc_explain_bad_row(c->search, gpc_input_rows(p->input), bad, err);
    p->points = gpc_tile_points(&c->search->request.problem, &p->tile);
    for (p->first = 0; p->first < p->tile.rows; p->first += p->room.count) {
        GPC_TRY(gpc_buckets_reserve(buckets, c->search->env->threads, p->tile.rows - p->first, &p->room, err));
        gpc_parallel(c->search->env->threads, p->room.count, ROWS_GRAIN, partition_span, p);
        for (size_t i = 0; p->is_ref && i < p->room.count; i++) {
            double point[GPC_NARROW_COLUMNS];
            gpc_point_load(&p->points, (uint32_t)(p->first + i), p->points.columns, point);
            gpc_cell_add(&c->map, p->room.buckets[i], point, p->tile.first_row + p->first + i);
        }
    }
    c->position.rows += p->tile.rows;
    return gpc_search_save_if_due(c->search, NULL, err);
}

static gpc_status partition(partitioning p, uint64_t begin, uint64_t end, gpc_error *err) {
    gpc_cells_search *c = p.c;
    const gpc_problem *problem = &c->search->request.problem;
    gpc_store store = p.is_ref ? GPC_REF_ROWS : GPC_HOME_QUERIES;
    GPC_TRY(gpc_cells_open_store(c, store, end - begin, err));
    size_t most = gpc_cells_room(c, GPC_EIGHTHS_READING) / (gpc_input_row_bytes(p.input) + 3 * sizeof(double));
    uint32_t step = (uint32_t)gpc_clamp(gpc_min(most, end - begin), 1, MAX_BATCH_ROWS);
    size_t bytes = gpc_tile_bytes(problem, p.input->dtype, step);
    gpc_arena arena = gpc_arena_at(gpc_pages_new(bytes));
    if (!arena.base) return GPC_NO_MEMORY(err);
    p.tile = gpc_tile_layout(&arena, problem, p.input->dtype, step);
    gpc_status status = GPC_OK;
    for (p.tile.first_row = begin + c->position.rows; p.tile.first_row < end && status == GPC_OK;
         p.tile.first_row += step) {
        p.tile.rows = (uint32_t)gpc_min(step, end - p.tile.first_row);
        status = gpc_report_progress(c->search->env->callbacks, p.is_ref ? "splitting REF" : "splitting OBS",
                                     (double)(p.tile.first_row - begin), (double)(end - begin), "rows", err);
        if (status == GPC_OK) status = partition_tile(&p, c->stores[store], err);
    }
    gpc_pages_free(arena.base, bytes);
    return status;
}

gpc_status gpc_cells_partition_ref(gpc_cells_search *c, gpc_error *err) {
    gpc_input *ref = c->search->ref;
    GPC_TRY(gpc_input_spool(ref, c->search->env->threads, c->search->env->callbacks, err));
    if (!c->map.cells) GPC_TRY(make_map(c, err));
    gpc_cells_enter_checkpoints(c);
    GPC_TRY(partition((partitioning){c, ref, true}, 0, ref->rows, err));
    gpc_cell_map_fit(&c->map);
    return GPC_OK;
}

gpc_status gpc_cells_partition_obs(gpc_cells_search *c, gpc_error *err) {
    const gpc_cells_position *position = &c->position;
    gpc_input *obs = c->search->obs;
    if (!c->reading_obs)
        GPC_TRY(gpc_input_skip(obs, position->round_begin + position->rows, c->search->env->callbacks, err));
    c->reading_obs = true;
    return partition((partitioning){c, obs}, position->round_begin, position->round_end, err);
}
