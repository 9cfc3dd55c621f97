#include "runtime/memory_pool.h"

#include "base/system.h"

#include <assert.h>
#include <stdlib.h>

struct gpc_pooled_buffer {
    gpc_pooled_buffer *next;
    gpc_backend *backend;
    gpc_buffer_kind kind;
    void *memory;
    size_t bytes, users;
    bool pageable; /* Ordinary memory stands in for pinned. */
    XXH128_hash_t ref_key;
    bool claimed; /* A job is building the index. */
    gpc_ref_index index;
};

static bool is_on_host(const gpc_backend *backend, gpc_buffer_kind kind) {
    return kind == GPC_BUFFER_PINNED || !backend->is_gpu;
}

static void release(gpc_pooled_buffer **link) {
    gpc_pooled_buffer *b = *link;
    *link = b->next;
    if (b->pageable)
        gpc_pages_free(b->memory, b->bytes);
    else
        (b->kind == GPC_BUFFER_PINNED ? b->backend->ops->release_pinned
                                      : b->backend->ops->release)(b->backend, b->memory, b->bytes);
    free(b);
}

static void keep_idle(gpc_memory_pool *pool, size_t most) {
    for (gpc_pooled_buffer **link = &pool->buffers; *link;) {
        if (!(*link)->users && !most) {
            release(link);
            continue;
        }
        most -= !(*link)->users;
        link = &(*link)->next;
    }
}

gpc_memory_pool gpc_memory_pool_new(uint64_t host_limit, uint64_t device_limit, size_t max_idle) {
    return (gpc_memory_pool){.host_limit = host_limit,
                             .device_limit = device_limit,
                             .max_idle = max_idle,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
}

void gpc_memory_pool_close(gpc_memory_pool *pool) { keep_idle(pool, 0); }

/* Not all that is free can be had, and a desktop needs some. */
uint64_t gpc_memory_pool_device_limit(const gpc_memory_pool *pool, const gpc_backend *backend) {
    return gpc_min(backend->free_bytes / 10 * 9, pool->device_limit ? pool->device_limit : UINT64_MAX);
}

/* From here on, static functions are called under the lock. */

static bool counts(const gpc_pooled_buffer *b, const gpc_backend *backend, bool host) {
    return is_on_host(b->backend, b->kind) == host && (host || b->backend == backend);
}

/* The bytes that the pool would hold on the host or on the device, once the reservation is filled. */
static uint64_t bytes_held(const gpc_reservation *r, bool host, bool with_idle) {
    uint64_t bytes = host ? r->pool->unpooled_bytes + r->unpooled_bytes : 0;
    for (const gpc_pooled_buffer *b = r->pool->buffers; b; b = b->next)
        if (counts(b, r->backend, host) && (with_idle || b->users)) bytes += b->bytes;
    for (gpc_buffer_kind kind = 0; kind < (int)GPC_BUFFER_KIND_COUNT; kind++)
        if (!r->buffers[kind] && is_on_host(r->backend, kind) == host) bytes += r->bytes[kind];
    return bytes;
}

static bool fits(const gpc_reservation *r, bool host, bool with_idle) {
    const gpc_memory_pool *pool = r->pool;
    if (!pool->host_limit) return true;
    return bytes_held(r, host, with_idle) <= (host ? pool->host_limit : gpc_memory_pool_device_limit(pool, r->backend));
}

static void drop_buffers(gpc_reservation *r) {
    for (size_t kind = 0; kind < GPC_BUFFER_KIND_COUNT; kind++) {
        if (r->buffers[kind]) r->buffers[kind]->users--;
        r->buffers[kind] = NULL;
    }
}

/* Takes buffers that are there already and at most `max_times` as large as wanted, if the rest then fits. */
static bool reuse_buffers(gpc_reservation *r, size_t max_times) {
    for (gpc_pooled_buffer *b = r->pool->buffers; b; b = b->next) {
        size_t wanted = r->bytes[b->kind];
        bool serves = b->kind == GPC_BUFFER_REF ? XXH128_isEqual(b->ref_key, r->ref_key) : !b->users;
        if (serves && b->backend == r->backend && b->bytes >= wanted && b->bytes <= max_times * wanted &&
            (!r->buffers[b->kind] || b->bytes < r->buffers[b->kind]->bytes))
            r->buffers[b->kind] = b;
    }
    for (size_t kind = 0; kind < GPC_BUFFER_KIND_COUNT; kind++)
        if (r->buffers[kind]) r->buffers[kind]->users++;
    if (fits(r, true, false) && fits(r, false, false)) return true;
    drop_buffers(r);
    return false;
}

static void make_room(const gpc_reservation *r, bool host) {
    while (!fits(r, host, true)) {
        gpc_pooled_buffer **oldest = NULL;
        for (gpc_pooled_buffer **link = &r->pool->buffers; *link; link = &(*link)->next)
            if (!(*link)->users && counts(*link, r->backend, host)) oldest = link;
        if (!oldest) return;
        release(oldest);
    }
}

static gpc_status allocate(gpc_reservation *r, gpc_buffer_kind kind, gpc_error *err) {
    gpc_memory_pool *pool = r->pool;
    const gpc_backend_ops *ops = r->backend->ops;
    gpc_pooled_buffer *b = malloc(sizeof *b);
    if (!b) return GPC_NO_MEMORY(err);
    *b = (gpc_pooled_buffer){
        .backend = r->backend, .kind = kind, .bytes = r->bytes[kind], .users = 1, .ref_key = r->ref_key};
    gpc_status status = GPC_ENOMEM;
    for (int tries = 0; status == GPC_ENOMEM && tries < (pool->max_idle ? 2 : 1); tries++) {
        if (tries) keep_idle(pool, 0);
        status =
            (kind == GPC_BUFFER_PINNED ? ops->allocate_pinned : ops->allocate)(r->backend, b->bytes, &b->memory, err);
    }
    /* Some systems pin little or nothing. Pageable staging buffers are slower, but work as well. */
    b->pageable = status == GPC_ENOMEM && kind == GPC_BUFFER_PINNED && (b->memory = gpc_pages_new(b->bytes));
    if (status != GPC_OK && !b->pageable) {
        free(b);
        return status;
    }
    b->next = pool->buffers;
    r->buffers[kind] = pool->buffers = b;
    return GPC_OK;
}

/* Asks the progress callback now and then, so that a cancel is seen. */
static gpc_status await_change(gpc_memory_pool *pool, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_wait_until(&pool->changed, &pool->lock, gpc_now() + 0.1);
    pthread_mutex_unlock(&pool->lock);
    gpc_status status = gpc_report_progress(callbacks, "waiting", 0, 0, "bytes", err);
    pthread_mutex_lock(&pool->lock);
    return status;
}

static gpc_status take(gpc_reservation *r, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_memory_pool *pool = r->pool;
    while (!reuse_buffers(r, 2) && !reuse_buffers(r, 1) && pool->reservations)
        GPC_TRY(await_change(pool, callbacks, err));
    make_room(r, true);
    make_room(r, false);
    pool->peak_device_bytes = gpc_max(pool->peak_device_bytes, bytes_held(r, false, true));
    pool->unpooled_bytes += r->unpooled_bytes;
    pool->reservations++;
    r->taken = true;
    for (gpc_buffer_kind kind = 0; kind < (int)GPC_BUFFER_KIND_COUNT; kind++) {
        if (r->bytes[kind] && !r->buffers[kind]) GPC_TRY(allocate(r, kind, err));
        r->memory[kind] = r->buffers[kind] ? r->buffers[kind]->memory : NULL;
    }
    r->is_pageable = r->buffers[GPC_BUFFER_PINNED] && r->buffers[GPC_BUFFER_PINNED]->pageable;
    return GPC_OK;
}

gpc_status gpc_reservation_take(gpc_reservation *r, const gpc_callbacks *callbacks, gpc_error *err) {
    pthread_mutex_lock(&r->pool->lock);
    gpc_status status = take(r, callbacks, err);
    pthread_mutex_unlock(&r->pool->lock);
    return status;
}

static void move_to_front(gpc_memory_pool *pool, gpc_pooled_buffer *b) {
    gpc_pooled_buffer **link = &pool->buffers;
    while (*link != b) link = &(*link)->next;
    *link = b->next;
    b->next = pool->buffers;
    pool->buffers = b;
}

void gpc_reservation_end(gpc_reservation *r) {
    gpc_memory_pool *pool = r->pool;
    if (!r->taken) return;
    pthread_mutex_lock(&pool->lock);
    for (size_t kind = GPC_BUFFER_KIND_COUNT; kind--;)
        if (r->buffers[kind]) move_to_front(pool, r->buffers[kind]);
    drop_buffers(r);
    keep_idle(pool, pool->max_idle);
    pool->unpooled_bytes -= r->unpooled_bytes;
    pool->reservations--;
    r->taken = false;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

gpc_status gpc_reservation_claim_index(gpc_reservation *r, gpc_ref_index *index, const gpc_callbacks *callbacks,
                                       gpc_error *err) {
    gpc_pooled_buffer *b = r->buffers[GPC_BUFFER_REF];
    gpc_status status = GPC_OK;
    *index = (gpc_ref_index){0};
    if (!b) return GPC_OK;
    pthread_mutex_lock(&r->pool->lock);
    while (b->claimed && status == GPC_OK) status = await_change(r->pool, callbacks, err);
    if (status == GPC_OK) b->claimed = !b->index.ready;
    *index = b->index;
    pthread_mutex_unlock(&r->pool->lock);
    return status;
}

void gpc_reservation_publish_index(gpc_reservation *r, const gpc_ref_index *index) {
    gpc_pooled_buffer *b = r->buffers[GPC_BUFFER_REF];
    if (!b) return;
    pthread_mutex_lock(&r->pool->lock);
    assert(b->claimed);
    b->claimed = false;
    b->index = *index;
    pthread_cond_broadcast(&r->pool->changed);
    pthread_mutex_unlock(&r->pool->lock);
}
