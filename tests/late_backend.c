#include "late_backend.h"

#include "support.h"

#include <stdlib.h>
#include <unistd.h>

typedef enum action { COPY, LOAD, INDEX, SEARCH, GENERATE, STROLL, FILTER, UNZIP } action;

typedef struct order {
    action action;
    gpc_pairing pairing;
    gpc_recipe recipe;
    void *to;
    const void *from;
    uint64_t first, count;
    gpc_stroll stroll;
    gpc_filtering filtering;
    gpc_unzipping unzipping;
} order;

enum { MOST_ORDERS = 16 };

typedef struct late_stream {
    late_backend *backend;
    gpc_stream *inner;
    order orders[MOST_ORDERS];
    size_t queued, done, slot_end[GPC_SLOTS];
    bool broken;
} late_stream;

static bool fails_now(late_backend *late) { return ++late->calls == late->fail_at; }

static void close_late(gpc_backend *backend) {
    late_backend *late = (late_backend *)backend;
    late->cpu->ops->close(late->cpu);
    free(late);
}

static gpc_status allocate_pinned(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    late_backend *late = (late_backend *)backend;
    if (fails_now(late)) return GPC_NO_MEMORY(err);
    *memory = aligned_alloc(GPC_ALIGNMENT, bytes);
    if (!*memory) abort();
    memset(*memory, 0xFF, bytes); /* NaN, so that nothing can rely on zeros */
    late->held++;
    return GPC_OK;
}

static gpc_status allocate(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    late_backend *late = (late_backend *)backend;
    if (bytes > late->grantable) return GPC_NO_MEMORY(err);
    GPC_TRY(allocate_pinned(backend, bytes, memory, err));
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

static void unzip_now(const gpc_unzipping *u) {
    for (size_t i = 0; i < u->count * u->words; i++)
        if (u->fields[i % u->words]) u->fields[i % u->words][i / u->words] = ((const uint64_t *)u->cells)[i];
}

static void catch_up(late_stream *s, size_t end) {
    const gpc_backend_ops *ops = s->backend->cpu->ops;
    if (gpc_scramble((uint32_t)s->backend->calls) % 16 == 0) usleep(200);
    for (; s->done < end && !s->broken; s->done++) {
        const order *o = &s->orders[s->done % MOST_ORDERS];
        const gpc_pairing *pairing = &o->pairing;
        switch (o->action) {
        case COPY: memcpy(o->to, o->from, o->count); break;
        case LOAD: ops->load(s->inner, &pairing->question, &pairing->ref); break;
        case INDEX: ops->index(s->inner, &pairing->question, &pairing->ref, pairing->index, pairing->work); break;
        case SEARCH: ops->search(s->inner, pairing); break;
        case GENERATE: ops->generate(s->inner, &o->recipe, o->first, o->count, o->to); break;
        case STROLL: ops->stroll(s->inner, &o->stroll); break;
        case UNZIP: unzip_now(&o->unzipping); break;
        case FILTER: ops->filter(s->inner, &o->filtering); break;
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
    if (!s->broken && s->queued - s->done == MOST_ORDERS) abort();
    s->orders[s->queued++ % MOST_ORDERS] = o;
}

static void transfer(gpc_stream *stream, void *to, const void *from, size_t bytes, int slot) {
    late_stream *s = (late_stream *)stream;
    enqueue(stream, (order){COPY, .to = to, .from = from, .count = bytes});
    s->slot_end[slot] = s->queued;
}

static gpc_status await(late_stream *s, size_t end, gpc_error *err) {
    catch_up(s, end);
    s->broken |= fails_now(s->backend);
    return s->broken ? GPC_FAIL(err, GPC_EDEVICE, "injected failure") : GPC_OK;
}

static gpc_status await_slot(gpc_stream *stream, int slot, gpc_error *err) {
    return await((late_stream *)stream, ((late_stream *)stream)->slot_end[slot], err);
}

static gpc_status drain(gpc_stream *stream, gpc_tally *tally, gpc_error *err) {
    late_stream *s = (late_stream *)stream;
    GPC_TRY(await(s, s->queued, err));
    return s->backend->cpu->ops->drain(s->inner, tally, err);
}

static void load_tile(gpc_stream *stream, const gpc_question *question, const gpc_tile *tile) {
    enqueue(stream, (order){LOAD, {*question, .ref = *tile}});
}

static void index_tile(gpc_stream *stream, const gpc_question *question, const gpc_tile *ref, void *index, void *work) {
    enqueue(stream, (order){INDEX, {*question, .ref = *ref, .index = index, .work = work}});
}

static void search(gpc_stream *stream, const gpc_pairing *pairing) { enqueue(stream, (order){SEARCH, *pairing}); }

static void generate(gpc_stream *stream, const gpc_recipe *recipe, uint64_t first, size_t count, void *values) {
    enqueue(stream, (order){GENERATE, .recipe = *recipe, .to = values, .first = first, .count = count});
}

static void stroll(gpc_stream *stream, const gpc_stroll *asked) { enqueue(stream, (order){STROLL, .stroll = *asked}); }

static void filter(gpc_stream *stream, const gpc_filtering *asked) {
    enqueue(stream, (order){FILTER, .filtering = *asked});
}

static void unzip(gpc_stream *stream, const gpc_unzipping *asked) {
    enqueue(stream, (order){UNZIP, .unzipping = *asked});
}

static gpc_status copy(void *backend, void *to, const void *from, size_t bytes, gpc_error *err) {
    ((late_backend *)backend)->copied_bytes += bytes;
    if (bytes) memcpy(to, from, bytes);
    return GPC_OK;
}

static const gpc_backend_ops late_ops = {
    &gpc_cpu_footprint, close_late, allocate, release,    open_stream, close_stream, allocate_pinned,
    release_pinned,     transfer,   transfer, await_slot, copy,        unzip,        load_tile,
    index_tile,         search,     generate, stroll,     filter,      drain};

late_backend *install_late_backend(gpc_context *owner) {
    late_backend *late = must_allocate(sizeof *late);
    gpc_error err;
    *late = (late_backend){{&late_ops, "gpu:0", "a stand-in", GPC_GIB}, .grantable = SIZE_MAX};
    cr_assert_eq(gpc_cpu_open(owner->kernels, &late->cpu, &err), GPC_OK);
    owner->gpus[0] = &late->base;
    return late;
}
