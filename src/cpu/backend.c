#include "base/system.h"
#include "cpu/kernels.h"
#include "cpu/postings.h"
#include "cpu/sort_keys.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { SPAN_VALUES = 1 << 15 };

typedef struct cpu_backend {
    gpc_backend base;
    const gpc_kernels *kernels;
} cpu_backend;

typedef struct cpu_stream {
    gpc_cpu cpu;
    gpc_counters counters;
} cpu_stream;

static const gpc_variant *const variant_rows[] = {&gpc_cpu_bit_scan.base, &gpc_cpu_bit_screen.base, &gpc_cpu_scan.base,
                                                  &gpc_cpu_tree.base,     &gpc_cpu_screen.base,     NULL};
const gpc_variant_table gpc_cpu_variants = {.rows = variant_rows,
                                            .pair_buffer_bytes = gpc_cpu_pair_buffer_bytes,
                                            .sort_work_bytes = gpc_cpu_sort_work_bytes,
                                            .postings_work_bytes = gpc_cpu_postings_work_bytes};

static void close_backend(gpc_backend *backend) { free(backend); }

static gpc_status allocate(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    *memory = gpc_pages_new(bytes);
    return *memory ? GPC_OK : GPC_NO_MEMORY(err);
}

static void release(gpc_backend *backend, void *memory, size_t bytes) { gpc_pages_free(memory, bytes); }

static gpc_status open_stream(gpc_backend *backend, gpc_host host, gpc_stream **stream, gpc_error *err) {
    cpu_stream *s = malloc(sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    *s = (cpu_stream){{((cpu_backend *)backend)->kernels, host}, GPC_EMPTY_COUNTERS};
    *stream = (gpc_stream *)s;
    return GPC_OK;
}

static void close_stream(gpc_stream *stream) { free(stream); }

typedef struct loading {
    cpu_stream *stream;
    const gpc_problem *problem;
    const gpc_tile *tile;
    pthread_mutex_t lock;
} loading;

static void load_span(void *context, size_t begin, size_t end, unsigned thread) {
    loading *l = context;
    gpc_counters found = l->stream->cpu.kernels->load(l->problem, l->tile, (uint32_t)begin, (uint32_t)end);
    pthread_mutex_lock(&l->lock);
    gpc_counters_add(&l->stream->counters, found);
    pthread_mutex_unlock(&l->lock);
}

static void load(gpc_stream *stream, const gpc_problem *problem, const gpc_tile *tile) {
    loading l = {.stream = (cpu_stream *)stream, .problem = problem, .tile = tile, .lock = PTHREAD_MUTEX_INITIALIZER};
    gpc_parallel(l.stream->cpu.host.threads, tile->rows, gpc_ceil_div(SPAN_VALUES, problem->columns), load_span, &l);
}

static void index_ref(gpc_stream *stream, const gpc_variant *variant, const gpc_problem *problem, const gpc_tile *ref,
                      void *index, void *work) {
    const gpc_cpu_variant *row = (const gpc_cpu_variant *)variant;
    if (row->index) row->index(&((cpu_stream *)stream)->cpu, problem, ref, index, work);
}

/* The method and the postings each take some rows, so the lists are started before both and finished after both. */
static uint64_t search_in_two_ways(const gpc_cpu *cpu, const gpc_cpu_variant *variant, gpc_tile_pair tile_pair) {
    gpc_topk_use use = tile_pair.use;
    size_t entries = tile_pair.problem.goal == GPC_NEAREST ? (size_t)tile_pair.obs.rows * tile_pair.problem.k : 0;
    for (size_t i = 0; use.first && i < entries; i++) tile_pair.lists[i] = gpc_missing_entry();
    tile_pair.use = (gpc_topk_use){0};
    uint64_t keys = variant->search(cpu, &tile_pair);
    keys += gpc_cpu_search_postings(cpu, &tile_pair);
    for (size_t i = 0; use.last && i < entries; i++)
        tile_pair.lists[i] = gpc_entry_finish(&tile_pair.problem, tile_pair.lists[i]);
    return keys;
}

static void search(gpc_stream *stream, const gpc_variant *variant, const gpc_tile_pair *tile_pair) {
    cpu_stream *s = (cpu_stream *)stream;
    if (tile_pair->problem.goal != GPC_NEAREST) gpc_pair_buffer_reset(tile_pair);
    const gpc_cpu_variant *row = (const gpc_cpu_variant *)variant;
    s->counters.exact_pairs +=
        tile_pair->posting_rows ? search_in_two_ways(&s->cpu, row, *tile_pair) : row->search(&s->cpu, tile_pair);
    if (tile_pair->problem.goal == GPC_PAIRS) s->counters.pairs_found += gpc_sort_pairs(tile_pair, s->cpu.host.threads);
}

typedef struct generating {
    const gpc_kernels *kernels;
    const gpc_random_params *params;
    uint64_t first;
    char *values;
} generating;

static void generate_span(void *context, size_t begin, size_t end, unsigned thread) {
    const generating *g = context;
    g->kernels->ops->generate(g->params, g->first + begin, end - begin,
                              g->values + begin * gpc_dtype_size(g->params->dtype));
}

static void generate(gpc_stream *stream, const gpc_random_params *params, uint64_t first, size_t count, void *values) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    generating g = {.kernels = cpu->kernels, .params = params, .first = first, .values = values};
    gpc_parallel(cpu->host.threads, count, SPAN_VALUES, generate_span, &g);
}

typedef struct op_call {
    const gpc_op_kernels *kernels;
    const void *work;
} op_call;

static void tile_op_span(void *context, size_t begin, size_t end, unsigned thread) {
    const op_call *call = context;
    call->kernels->tile_op(call->work, (uint32_t)begin, (uint32_t)end);
}

static void tile_op(gpc_stream *stream, const gpc_tile_op *op) {
    enum { SPAN_ROWS = 8192 };
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    gpc_parallel(cpu->host.threads, op->items, op->id == GPC_OP_FIT_BOXES ? SPAN_ROWS / GPC_BOX_PIECE_ROWS : SPAN_ROWS,
                 tile_op_span, &(op_call){cpu->kernels->ops, op});
}

static void sort_keys(gpc_stream *stream, const gpc_key_sort *sort) {
    gpc_cpu_sort_keys(((cpu_stream *)stream)->cpu.host.threads, sort);
}

static void running_sum(gpc_stream *stream, const gpc_running_sum *sum) {
    for (uint32_t i = 0, total = 0; i < sum->count; i++) sum->values[i] = total += sum->values[i];
}

static void brownian_span(void *context, size_t begin, size_t end, unsigned thread) {
    const op_call *f = context;
    for (size_t particle = begin; particle < end; particle++) f->kernels->brownian_chunk(f->work, particle);
}

static void brownian_chunk(gpc_stream *stream, const gpc_brownian_chunk *s) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    gpc_parallel(cpu->host.threads, s->particles, gpc_ceil_div(SPAN_VALUES, (uint64_t)s->columns * s->steps),
                 brownian_span, &(op_call){cpu->kernels->ops, s});
}

static void filter_span(void *context, size_t begin, size_t end, unsigned thread) {
    ((const op_call *)context)->kernels->image_filter(((const op_call *)context)->work, begin, end);
}

static void filter(gpc_stream *stream, const gpc_image_filter *f) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    gpc_parallel(cpu->host.threads, (size_t)f->rows * f->width, gpc_ceil_div(SPAN_VALUES, (uint64_t)f->size * f->size),
                 filter_span, &(op_call){cpu->kernels->ops, f});
}

static gpc_status synchronize(gpc_stream *stream, gpc_counters *counters, gpc_error *err) {
    cpu_stream *s = (cpu_stream *)stream;
    *counters = s->counters;
    s->counters = GPC_EMPTY_COUNTERS;
    return gpc_cpu_cancelled(&s->cpu) ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

static const gpc_backend_ops ops = {
    .variants = &gpc_cpu_variants,
    .close = close_backend,
    .allocate = allocate,
    .release = release,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .load = load,
    .index = index_ref,
    .search = search,
    .tile_op = tile_op,
    .sort_keys = sort_keys,
    .running_sum = running_sum,
    .generate = generate,
    .brownian_chunk = brownian_chunk,
    .image_filter = filter,
    .synchronize = synchronize,
};

gpc_status gpc_cpu_open(const gpc_kernels *kernels, gpc_backend **backend, gpc_error *err) {
    cpu_backend *cpu = malloc(sizeof *cpu);
    if (!cpu) return GPC_NO_MEMORY(err);
    *cpu = (cpu_backend){{.ops = &ops, .name = "cpu"}, kernels};
    snprintf(cpu->base.description, sizeof cpu->base.description, "%s", kernels->name);
    *backend = &cpu->base;
    return GPC_OK;
}
