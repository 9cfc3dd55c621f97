#include "base/system.h"
#include "cpu/sweep.h"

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
    gpc_tally tally;
} cpu_stream;

extern const gpc_kernels gpc_kernels_c, gpc_kernels_avx2, gpc_kernels_avx512;

const gpc_kernels *gpc_cpu_kernels_at(size_t index) {
    if (index == 0) return &gpc_kernels_c;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return NULL;
    if (index == 1) return &gpc_kernels_avx2;
    if (index == 2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        return &gpc_kernels_avx512;
#endif
    return NULL;
}

const gpc_kernels *gpc_cpu_best_kernels(void) {
    size_t index = 0;
    while (gpc_cpu_kernels_at(index + 1)) index++;
    return gpc_cpu_kernels_at(index);
}

const char *gpc_cpu_kernels_name(const gpc_kernels *kernels) { return kernels->name; }

static const gpc_sweeper *sweeper_of(const gpc_question *question) {
    return question->method == GPC_SCREEN ? &gpc_screen_sweeper : &gpc_scan_sweeper;
}

static size_t index_bytes(const gpc_question *question, uint32_t rows) {
    if (question->method == GPC_SCREEN) return gpc_cpu_screen_index_bytes(question, rows);
    gpc_arena arena = gpc_arena_at(NULL);
    if (question->method == GPC_TREE) gpc_tree_carve(&arena, question, rows);
    return arena.used;
}

static size_t index_work_bytes(const gpc_question *question, uint32_t rows, unsigned threads) {
    return question->method == GPC_TREE ? gpc_cpu_tree_build_work(question, rows, threads) : 0;
}

static size_t search_work_bytes(const gpc_question *question, uint32_t rows, unsigned threads) {
    return question->method == GPC_TREE ? gpc_cpu_tree_search_work(question, rows, threads)
                                        : gpc_sweep_work(sweeper_of(question), question, rows, threads);
}

const gpc_footprint gpc_cpu_footprint = {gpc_tile_bytes, index_bytes, index_work_bytes, search_work_bytes,
                                         gpc_cpu_haul_bytes};

static void close_backend(gpc_backend *backend) { free(backend); }

static gpc_status allocate(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    *memory = gpc_pages_new(bytes);
    return *memory ? GPC_OK : GPC_NO_MEMORY(err);
}

static void release(gpc_backend *backend, void *memory, size_t bytes) { gpc_pages_free(memory, bytes); }

static gpc_status open_stream(gpc_backend *backend, gpc_host host, gpc_stream **stream, gpc_error *err) {
    cpu_stream *s = malloc(sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    *s = (cpu_stream){{((cpu_backend *)backend)->kernels, host}, GPC_EMPTY_TALLY};
    *stream = (gpc_stream *)s;
    return GPC_OK;
}

static void close_stream(gpc_stream *stream) { free(stream); }

typedef struct loading {
    cpu_stream *stream;
    const gpc_question *question;
    const gpc_tile *tile;
    pthread_mutex_t lock;
} loading;

static void load_span(void *context, size_t begin, size_t end, unsigned worker) {
    loading *l = context;
    gpc_tally found = l->stream->cpu.kernels->load(l->question, l->tile, (uint32_t)begin, (uint32_t)end);
    pthread_mutex_lock(&l->lock);
    gpc_tally_add(&l->stream->tally, found);
    pthread_mutex_unlock(&l->lock);
}

static void load(gpc_stream *stream, const gpc_question *question, const gpc_tile *tile) {
    loading l = {(cpu_stream *)stream, question, tile, PTHREAD_MUTEX_INITIALIZER};
    gpc_parallel(l.stream->cpu.host.team, tile->rows, gpc_ceil_div(SPAN_VALUES, question->columns), load_span, &l);
}

static void index_ref(gpc_stream *stream, const gpc_question *question, const gpc_tile *ref, void *index, void *work) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    if (question->method == GPC_TREE) gpc_cpu_tree_build(cpu, question, ref, index, work);
    if (question->method == GPC_SCREEN) gpc_cpu_screen_index(cpu, question, ref, index);
}

static void search(gpc_stream *stream, const gpc_pairing *pairing) {
    cpu_stream *s = (cpu_stream *)stream;
    if (pairing->question.goal != GPC_NEAREST) gpc_haul_begin(pairing);
    s->tally.exact_pairs += pairing->question.method == GPC_TREE
                                ? gpc_cpu_tree_search(&s->cpu, pairing)
                                : gpc_sweep(sweeper_of(&pairing->question), &s->cpu, pairing);
    if (pairing->question.goal == GPC_PAIRS) s->tally.pairs_found += gpc_haul_end(pairing, s->cpu.host.team);
}

typedef struct generating {
    const gpc_kernels *kernels;
    const gpc_recipe *recipe;
    uint64_t first;
    char *values;
} generating;

static void generate_span(void *context, size_t begin, size_t end, unsigned worker) {
    const generating *g = context;
    g->kernels->fill->generate(g->recipe, g->first + begin, end - begin,
                               g->values + begin * gpc_dtype_size(g->recipe->dtype));
}

static void generate(gpc_stream *stream, const gpc_recipe *recipe, uint64_t first, size_t count, void *values) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    generating g = {cpu->kernels, recipe, first, values};
    gpc_parallel(cpu->host.team, count, SPAN_VALUES, generate_span, &g);
}

typedef struct filling {
    const gpc_fill_kernels *kernels;
    const void *work;
} filling;

static void stroll_span(void *context, size_t begin, size_t end, unsigned worker) {
    const filling *f = context;
    for (size_t particle = begin; particle < end; particle++) f->kernels->stroll(f->work, particle);
}

static void stroll(gpc_stream *stream, const gpc_stroll *s) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    gpc_parallel(cpu->host.team, s->particles, gpc_ceil_div(SPAN_VALUES, (uint64_t)s->columns * s->steps), stroll_span,
                 &(filling){cpu->kernels->fill, s});
}

static void filter_span(void *context, size_t begin, size_t end, unsigned worker) {
    ((const filling *)context)->kernels->filter(((const filling *)context)->work, begin, end);
}

static void filter(gpc_stream *stream, const gpc_filtering *f) {
    const gpc_cpu *cpu = &((cpu_stream *)stream)->cpu;
    gpc_parallel(cpu->host.team, (size_t)f->rows * f->width, gpc_ceil_div(SPAN_VALUES, (uint64_t)f->size * f->size),
                 filter_span, &(filling){cpu->kernels->fill, f});
}

static gpc_status drain(gpc_stream *stream, gpc_tally *tally, gpc_error *err) {
    cpu_stream *s = (cpu_stream *)stream;
    *tally = s->tally;
    s->tally = GPC_EMPTY_TALLY;
    return gpc_cpu_cancelled(&s->cpu) ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

static const gpc_backend_ops ops = {
    .footprint = &gpc_cpu_footprint,
    .close = close_backend,
    .allocate = allocate,
    .release = release,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .load = load,
    .index = index_ref,
    .search = search,
    .generate = generate,
    .stroll = stroll,
    .filter = filter,
    .drain = drain,
};

gpc_status gpc_cpu_open(const gpc_kernels *kernels, gpc_backend **backend, gpc_error *err) {
    cpu_backend *cpu = malloc(sizeof *cpu);
    if (!cpu) return GPC_NO_MEMORY(err);
    *cpu = (cpu_backend){{.ops = &ops, .name = "cpu"}, kernels};
    snprintf(cpu->base.description, sizeof cpu->base.description, "%s", kernels->name);
    *backend = &cpu->base;
    return GPC_OK;
}
