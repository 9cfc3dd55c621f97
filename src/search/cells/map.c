#include "search/cells/map.h"

#include "base/system.h"
#include "cpu/cpu.h"
#include "search/tiles.h"

enum { SAMPLES_IN_CELL = 256, SAMPLE_BYTES = 256 };

typedef struct sampling {
    gpc_cells_search *cells;
    gpc_problem problem;
    const gpc_variant *tree;
    gpc_tile tile;
    void *index, *work;
    size_t first; /* Of the samples that are being read. */
} sampling;

static size_t lay_out_sample(sampling *s, uint32_t samples, void *memory) {
    const gpc_search *search = s->cells->search;
    gpc_arena arena = gpc_arena_at(memory);
    s->tile = gpc_tile_layout(&arena, &s->problem, search->ref->dtype, samples);
    s->index = gpc_arena_take(&arena, s->tree->index_bytes(&s->problem, samples));
    s->work = gpc_arena_take(&arena, s->tree->index_work_bytes(&s->problem, samples, search->env->threads.count));
    return arena.used;
}

static uint64_t sampled_row(const gpc_cells_search *c, uint64_t sample) {
    return sample * c->position.rows_in_sample + gpc_scramble((uint32_t)sample) % c->position.rows_in_sample;
}

static gpc_status read_samples(void *context, size_t begin, size_t end, gpc_error *err) {
    const sampling *s = context;
    gpc_input *ref = s->cells->search->ref;
    for (size_t i = s->first + begin; i < s->first + end; i++)
        GPC_TRY(gpc_input_read(ref, (gpc_threads){NULL, 1}, sampled_row(s->cells, i), 1,
                               (char *)s->tile.stored + i * gpc_input_row_bytes(ref), err));
    return GPC_OK;
}

static gpc_status read_sample(sampling *s, gpc_error *err) {
    enum { BETWEEN_LOOKS = 1024, AT_ONCE = 16 };
    const gpc_env *env = s->cells->search->env;
    for (s->first = 0; s->first < s->tile.rows; s->first += BETWEEN_LOOKS) {
        GPC_TRY(gpc_report_progress(env->callbacks, "sampling", (double)s->first, s->tile.rows, "rows", err));
        GPC_TRY(gpc_parallel_try(env->threads, gpc_min(BETWEEN_LOOKS, s->tile.rows - s->first), AT_ONCE, read_samples,
                                 s, err));
    }
    return GPC_OK;
}

static gpc_status build_tree(const sampling *s, gpc_error *err) {
    gpc_search *search = s->cells->search;
    gpc_backend *cpu;
    gpc_stream *stream;
    gpc_counters counters;
    GPC_TRY(gpc_context_backend(search->env->context, GPC_DEVICE_CPU, &cpu, err));
    GPC_TRY(cpu->ops->open_stream(cpu, (gpc_host){search->env->threads}, &stream, err));
    cpu->ops->load(stream, &s->problem, &s->tile);
    gpc_status status = cpu->ops->synchronize(stream, &counters, err);
    if (status == GPC_OK && counters.bad_row != GPC_NO_ROW)
        status = gpc_explain_bad_row(search, gpc_input_rows(search->ref), sampled_row(s->cells, counters.bad_row), err);
    if (status == GPC_OK) cpu->ops->index(stream, s->tree, &s->problem, &s->tile, s->index, s->work);
    cpu->ops->close_stream(stream);
    return status;
}

static gpc_status map_sample(sampling *s, gpc_error *err) {
    gpc_cells_search *c = s->cells;
    GPC_TRY(read_sample(s, err));
    GPC_TRY(build_tree(s, err));
    gpc_arena arena = gpc_arena_at(s->index);
    gpc_tree tree = gpc_tree_layout(&arena, &s->problem, s->tile.rows);
    c->shape.cells = gpc_min(c->shape.cells, (uint64_t)1 << tree.depth);
    GPC_TRY(gpc_cells_allocate(c, err));
    memcpy(c->tables.map.planes + 1, tree.planes + 1, (c->shape.cells - 1) * sizeof *tree.planes);
    return GPC_OK;
}

gpc_status gpc_make_cell_map(gpc_cells_search *c, gpc_error *err) {
    const gpc_search_request *request = &c->search->request;
    uint64_t samples = gpc_min(SAMPLES_IN_CELL * c->shape.cells, gpc_cells_first_plan(c)->spill_bytes / SAMPLE_BYTES);
    samples = gpc_clamp(samples, 1, gpc_min(request->ref.rows, GPC_MAX_TILE_ROWS));
    c->position.rows_in_sample = request->ref.rows / samples;
    sampling s = {.cells = c,
                  .problem = {.metric = request->problem.metric,
                              .columns = request->problem.columns,
                              .k = 1,
                              .even_splits = true,
                              .periods = request->problem.periods}};
    s.tree = gpc_choose_variant(&gpc_cpu_variants, GPC_TREE, (gpc_device_traits){0}, &s.problem);
    size_t bytes = lay_out_sample(&s, (uint32_t)samples, NULL);
    void *memory = gpc_pages_new(bytes);
    if (!memory) return GPC_NO_MEMORY(err);
    lay_out_sample(&s, (uint32_t)samples, memory);
    gpc_status status = map_sample(&s, err);
    gpc_pages_free(memory, bytes);
    return status;
}

void gpc_fit_cell_map(const gpc_cell_map *map) {
    for (uint32_t node = 2 * map->cells - 1; node > 1; node--) {
        const gpc_cell_box *box = &map->boxes[node];
        gpc_cell_box_grow(&map->boxes[node / 2], box->low, box->high, box->lowest_row, GPC_NARROW_COLUMNS);
    }
}
