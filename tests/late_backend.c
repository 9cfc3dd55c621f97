#include "late_backend.h"

#include "support.h"

#include <stdlib.h>
#include <unistd.h>

typedef enum action {
    COPY,
    LOAD,
    INDEX,
    SEARCH,
    TILE_OP,
    SORT_KEYS,
    RUNNING_SUM,
    GENERATE,
    BROWNIAN,
    FILTER,
    SPLIT_FIELDS,
    NARROW
} action;

typedef struct order {
    action action;
    gpc_tile_pair tile_pair;
    const gpc_variant *variant;
    gpc_random_params params;
    void *to;
    const void *from;
    uint64_t first, count;
    gpc_brownian_chunk brownian_chunk;
    gpc_image_filter filter;
    gpc_field_split split;
    gpc_narrowing narrowing;
    gpc_tile_op tile_op;
    gpc_key_sort sort;
    gpc_running_sum sum;
} order;

enum { MAX_ORDERS = 16 };

typedef struct late_stream {
    late_backend *backend;
    gpc_stream *inner;
    order orders[MAX_ORDERS];
    size_t queued, done, transfer_end[GPC_STAGING_BUFFERS];
    bool broken;
} late_stream;

static bool fails_now(late_backend *late) { return ++late->calls == late->fail_at; }

static void close_late(gpc_backend *backend) {
    late_backend *late = (late_backend *)backend;
    late->cpu->ops->close(late->cpu);
    free(late);
}

static gpc_status allocate_any(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    late_backend *late = (late_backend *)backend;
    if (fails_now(late)) return GPC_NO_MEMORY(err);
    *memory = aligned_alloc(GPC_ALIGNMENT, bytes);
    if (!*memory) abort();
    memset(*memory, 0xFF, bytes); /* NaN, so that nothing can rely on zeros */
    late->held++;
    return GPC_OK;
}

static gpc_status allocate_pinned(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    return ((late_backend *)backend)->cannot_pin ? GPC_NO_MEMORY(err) : allocate_any(backend, bytes, memory, err);
}

static gpc_status allocate(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    late_backend *late = (late_backend *)backend;
    if (bytes > late->grantable) return GPC_NO_MEMORY(err);
    GPC_TRY(allocate_any(backend, bytes, memory, err));
    late->device_bytes += bytes;
    late->peak_device_bytes = gpc_max(late->peak_device_bytes, late->device_bytes);
    return GPC_OK;
}

static void release_pinned(gpc_backend *backend, void *memory, size_t bytes) {
    free(memory);
    ((late_backend *)backend)->held--;
}

static void release(gpc_backend *backend, void *memory, size_t bytes) {
    release_pinned(backend, memory, bytes);
    ((late_backend *)backend)->device_bytes -= bytes;
}

static gpc_status open_stream(gpc_backend *backend, gpc_host host, gpc_stream **stream, gpc_error *err) {
    late_backend *late = (late_backend *)backend;
    gpc_stream *inner;
    if (fails_now(late)) return GPC_FAIL(err, GPC_EDEVICE, "injected failure");
    GPC_TRY(late->cpu->ops->open_stream(late->cpu, host, &inner, err));
    late_stream *s = must_allocate(sizeof *s);
    *s = (late_stream){late, inner};
    *stream = (gpc_stream *)s;
    late->held++;
    return GPC_OK;
}

static void split_fields_now(const gpc_field_split *u) {
    for (size_t i = 0; i < u->count * u->words; i++)
        if (u->fields[i % u->words]) u->fields[i % u->words][i / u->words] = ((const uint64_t *)u->items)[i];
}

static void narrow_now(const gpc_narrowing *n) {
    for (uint32_t part = 0; part < GPC_NARROWING_SUMMARIES; part++) n->summaries[part] = gpc_empty_summary();
    for (uint32_t item = 0; item < n->count; item++) gpc_narrow(n, item, n->summaries + item % GPC_NARROWING_SUMMARIES);
}

static void catch_up(late_stream *s, size_t end) {
    const gpc_backend_ops *ops = s->backend->cpu->ops;
    if (gpc_scramble((uint32_t)s->backend->calls) % 16 == 0) usleep(200);
    for (; s->done < end && !s->broken; s->done++) {
        const order *o = &s->orders[s->done % MAX_ORDERS];
        const gpc_tile_pair *tile_pair = &o->tile_pair;
        switch (o->action) {
        case COPY: memcpy(o->to, o->from, o->count); break;
        case LOAD: ops->load(s->inner, &tile_pair->problem, &tile_pair->ref); break;
        case INDEX:
            ops->index(s->inner, o->variant, &tile_pair->problem, &tile_pair->ref, tile_pair->index, tile_pair->work);
            break;
        case SEARCH: ops->search(s->inner, o->variant, tile_pair); break;
        case TILE_OP: ops->tile_op(s->inner, &o->tile_op); break;
        case SORT_KEYS: ops->sort_keys(s->inner, &o->sort); break;
        case RUNNING_SUM: ops->running_sum(s->inner, &o->sum); break;
        case GENERATE: ops->generate(s->inner, &o->params, o->first, o->count, o->to); break;
        case BROWNIAN: ops->brownian_chunk(s->inner, &o->brownian_chunk); break;
        case SPLIT_FIELDS: split_fields_now(&o->split); break;
        case NARROW: narrow_now(&o->narrowing); break;
        case FILTER: ops->image_filter(s->inner, &o->filter); break;
        }
    }
}

static void close_stream(gpc_stream *stream) {
    late_stream *s = (late_stream *)stream;
    catch_up(s, s->queued);
    s->backend->cpu->ops->close_stream(s->inner);
    s->backend->held--;
    free(s);
}

static void enqueue(gpc_stream *stream, order o) {
    late_stream *s = (late_stream *)stream;
    s->broken |= fails_now(s->backend);
    if (!s->broken && s->queued - s->done == MAX_ORDERS) abort();
    s->orders[s->queued++ % MAX_ORDERS] = o;
}

static void transfer(gpc_stream *stream, void *to, const void *from, size_t bytes, int buffer) {
    late_stream *s = (late_stream *)stream;
    enqueue(stream, (order){COPY, .to = to, .from = from, .count = bytes});
    s->transfer_end[buffer] = s->queued;
}

static void download_narrowed(gpc_stream *stream, const gpc_narrowing *narrowing, int buffer) {
    late_stream *s = (late_stream *)stream;
    enqueue(stream, (order){NARROW, .narrowing = *narrowing});
    s->transfer_end[buffer] = s->queued;
    s->backend->narrowed += narrowing->count;
}

static gpc_status await(late_stream *s, size_t end, gpc_error *err) {
    catch_up(s, end);
    s->broken |= fails_now(s->backend);
    return s->broken ? GPC_FAIL(err, GPC_EDEVICE, "injected failure") : GPC_OK;
}

static gpc_status await_transfer(gpc_stream *stream, int buffer, gpc_error *err) {
    return await((late_stream *)stream, ((late_stream *)stream)->transfer_end[buffer], err);
}

static gpc_status synchronize(gpc_stream *stream, gpc_counters *counters, gpc_error *err) {
    late_stream *s = (late_stream *)stream;
    GPC_TRY(await(s, s->queued, err));
    return s->backend->cpu->ops->synchronize(s->inner, counters, err);
}

static void load_tile(gpc_stream *stream, const gpc_problem *problem, const gpc_tile *tile) {
    enqueue(stream, (order){LOAD, {*problem, .ref = *tile}});
}

static void index_tile(gpc_stream *stream, const gpc_variant *variant, const gpc_problem *problem, const gpc_tile *ref,
                       void *index, void *work) {
    enqueue(stream, (order){INDEX, {*problem, .ref = *ref, .index = index, .work = work}, variant});
}

static void search(gpc_stream *stream, const gpc_variant *variant, const gpc_tile_pair *tile_pair) {
    enqueue(stream, (order){SEARCH, *tile_pair, variant});
}

static void tile_op(gpc_stream *stream, const gpc_tile_op *asked) {
    enqueue(stream, (order){TILE_OP, .tile_op = *asked});
}

static void sort_keys(gpc_stream *stream, const gpc_key_sort *asked) {
    enqueue(stream, (order){SORT_KEYS, .sort = *asked});
}

static void running_sum(gpc_stream *stream, const gpc_running_sum *asked) {
    enqueue(stream, (order){RUNNING_SUM, .sum = *asked});
}

static void generate(gpc_stream *stream, const gpc_random_params *params, uint64_t first, size_t count, void *values) {
    enqueue(stream, (order){GENERATE, .params = *params, .to = values, .first = first, .count = count});
}

static void brownian_chunk(gpc_stream *stream, const gpc_brownian_chunk *asked) {
    enqueue(stream, (order){BROWNIAN, .brownian_chunk = *asked});
}

static void filter(gpc_stream *stream, const gpc_image_filter *asked) {
    enqueue(stream, (order){FILTER, .filter = *asked});
}

static void split_fields(gpc_stream *stream, const gpc_field_split *asked) {
    enqueue(stream, (order){SPLIT_FIELDS, .split = *asked});
}

static gpc_status copy(void *backend, void *to, const void *from, size_t bytes, gpc_error *err) {
    ((late_backend *)backend)->copied_bytes += bytes;
    if (bytes) memcpy(to, from, bytes);
    return GPC_OK;
}

static const gpc_backend_ops late_ops = {
    .variants = &gpc_cpu_variants,
    .close = close_late,
    .allocate = allocate,
    .release = release,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .upload = transfer,
    .download = transfer,
    .download_narrowed = download_narrowed,
    .await_transfer = await_transfer,
    .copy = copy,
    .split_fields = split_fields,
    .load = load_tile,
    .index = index_tile,
    .search = search,
    .tile_op = tile_op,
    .sort_keys = sort_keys,
    .running_sum = running_sum,
    .generate = generate,
    .brownian_chunk = brownian_chunk,
    .image_filter = filter,
    .synchronize = synchronize,
};

late_backend *install_late_backend(gpc_context *owner) {
    late_backend *late = must_allocate(sizeof *late);
    gpc_error err;
    *late = (late_backend){
        .base = {.ops = &late_ops, .name = "gpu:0", .description = "a stand-in", .free_bytes = GPC_GIB, .is_gpu = true},
        .grantable = SIZE_MAX};
    cr_assert_eq(gpc_cpu_open(owner->kernels, &late->cpu, &err), GPC_OK);
    owner->gpus[0] = &late->base;
    return late;
}
