#include "runtime/memory_pool.h"

#include "base/system.h"

#include <stdlib.h>

struct gpc_block {
    gpc_block *next;
    gpc_backend *backend;
    gpc_lent use;
    void *memory;
    size_t bytes, users;
    bool pageable; /* in place of pinned */
    XXH128_hash_t ref_key;
    bool claimed;
    gpc_prepared prepared;
};

static bool is_on_host(const gpc_backend *backend, gpc_lent use) {
    return use == GPC_LENT_PINNED || !backend->ops->upload;
}

static void release(gpc_block **link) {
    gpc_block *b = *link;
    *link = b->next;
    if (b->pageable)
        gpc_pages_free(b->memory, b->bytes);
    else
        (b->use == GPC_LENT_PINNED ? b->backend->ops->release_pinned : b->backend->ops->release)(b->backend, b->memory,
                                                                                                 b->bytes);
    free(b);
}

static void keep_idle(gpc_depot *d, size_t most) {
    for (gpc_block **link = &d->blocks; *link;) {
        if (!(*link)->users && !most) {
            release(link);
            continue;
        }
        most -= !(*link)->users;
        link = &(*link)->next;
    }
}

void gpc_depot_close(gpc_depot *d) { keep_idle(d, 0); }

/* Not all that is free can be had, and a desktop needs some. */
uint64_t gpc_depot_device_limit(const gpc_depot *d, const gpc_backend *backend) {
    return gpc_min(backend->free_bytes / 10 * 9, d->device_limit ? d->device_limit : UINT64_MAX);
}

/* ---- The rest is called under the lock, or takes it ---- */

static bool counts(const gpc_block *b, const gpc_backend *backend, bool host) {
    return is_on_host(b->backend, b->use) == host && (host || b->backend == backend);
}

/* With the lease in full. */
static uint64_t bytes_held(const gpc_lease *l, bool host, bool with_idle) {
    uint64_t bytes = host ? l->depot->loose_bytes + l->loose_bytes : 0;
    for (const gpc_block *b = l->depot->blocks; b; b = b->next)
        if (counts(b, l->backend, host) && (with_idle || b->users)) bytes += b->bytes;
    for (gpc_lent use = 0; use < (int)GPC_LENT_COUNT; use++)
        if (!l->blocks[use] && is_on_host(l->backend, use) == host) bytes += l->bytes[use];
    return bytes;
}

static bool fits(const gpc_lease *l, bool host, bool with_idle) {
    const gpc_depot *d = l->depot;
    if (!d->host_limit) return true;
    return bytes_held(l, host, with_idle) <= (host ? d->host_limit : gpc_depot_device_limit(d, l->backend));
}

static void let_go(gpc_lease *l) {
    for (size_t use = 0; use < GPC_LENT_COUNT; use++) {
        if (l->blocks[use]) l->blocks[use]->users--;
        l->blocks[use] = NULL;
    }
}

/* Takes hold of what is there already. Says whether the rest then fits. */
static bool hold_matches(gpc_lease *l, size_t max_times) {
    for (gpc_block *b = l->depot->blocks; b; b = b->next) {
        size_t wanted = l->bytes[b->use];
        bool serves = b->use == GPC_LENT_REF ? XXH128_isEqual(b->ref_key, l->ref_key) : !b->users;
        if (serves && b->backend == l->backend && b->bytes >= wanted && b->bytes <= max_times * wanted &&
            (!l->blocks[b->use] || b->bytes < l->blocks[b->use]->bytes))
            l->blocks[b->use] = b;
    }
    for (size_t use = 0; use < GPC_LENT_COUNT; use++)
        if (l->blocks[use]) l->blocks[use]->users++;
    if (fits(l, true, false) && fits(l, false, false)) return true;
    let_go(l);
    return false;
}

static void make_room(const gpc_lease *l, bool host) {
    while (!fits(l, host, true)) {
        gpc_block **oldest = NULL;
        for (gpc_block **link = &l->depot->blocks; *link; link = &(*link)->next)
            if (!(*link)->users && counts(*link, l->backend, host)) oldest = link;
        if (!oldest) return;
        release(oldest);
    }
}

static gpc_status allocate(gpc_lease *l, gpc_lent use, gpc_error *err) {
    gpc_depot *d = l->depot;
    const gpc_backend_ops *ops = l->backend->ops;
    gpc_block *b = malloc(sizeof *b);
    if (!b) return GPC_NO_MEMORY(err);
    *b = (gpc_block){NULL, l->backend, use, NULL, l->bytes[use], 1, .ref_key = l->ref_key};
    gpc_status status = GPC_ENOMEM;
    for (int tries = 0; status == GPC_ENOMEM && tries < (d->max_idle ? 2 : 1); tries++) {
        if (tries) keep_idle(d, 0);
        status = (use == GPC_LENT_PINNED ? ops->allocate_pinned : ops->allocate)(l->backend, b->bytes, &b->memory, err);
    }
    /* Some systems pin little or nothing. Pageable slots are slower, and as right. */
    b->pageable = status == GPC_ENOMEM && use == GPC_LENT_PINNED && (b->memory = gpc_pages_new(b->bytes));
    if (status != GPC_OK && !b->pageable) {
        free(b);
        return status;
    }
    b->next = d->blocks;
    l->blocks[use] = d->blocks = b;
    return GPC_OK;
}

/* Asks the listener now and then, so that a cancel is seen. */
static gpc_status await_change(gpc_depot *d, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_wait_until(&d->changed, &d->lock, gpc_now() + 0.1);
    pthread_mutex_unlock(&d->lock);
    gpc_status status = gpc_report_progress(callbacks, "waiting", 0, 0, "bytes", err);
    pthread_mutex_lock(&d->lock);
    return status;
}

static gpc_status take(gpc_lease *l, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_depot *d = l->depot;
    while (!hold_matches(l, 2) && !hold_matches(l, 1) && d->leases) GPC_TRY(await_change(d, callbacks, err));
    make_room(l, true);
    make_room(l, false);
    d->peak_device_bytes = gpc_max(d->peak_device_bytes, bytes_held(l, false, true));
    d->loose_bytes += l->loose_bytes;
    d->leases++;
    l->taken = true;
    for (gpc_lent use = 0; use < (int)GPC_LENT_COUNT; use++) {
        if (l->bytes[use] && !l->blocks[use]) GPC_TRY(allocate(l, use, err));
        l->memory[use] = l->blocks[use] ? l->blocks[use]->memory : NULL;
    }
    return GPC_OK;
}

gpc_status gpc_lease_take(gpc_lease *l, const gpc_callbacks *callbacks, gpc_error *err) {
    pthread_mutex_lock(&l->depot->lock);
    gpc_status status = take(l, callbacks, err);
    pthread_mutex_unlock(&l->depot->lock);
    return status;
}

static void move_to_front(gpc_depot *d, gpc_block *b) {
    gpc_block **link = &d->blocks;
    while (*link != b) link = &(*link)->next;
    *link = b->next;
    b->next = d->blocks;
    d->blocks = b;
}

void gpc_lease_end(gpc_lease *l) {
    gpc_depot *d = l->depot;
    if (!l->taken) return;
    pthread_mutex_lock(&d->lock);
    for (size_t use = GPC_LENT_COUNT; use--;)
        if (l->blocks[use]) move_to_front(d, l->blocks[use]);
    let_go(l);
    keep_idle(d, d->max_idle);
    d->loose_bytes -= l->loose_bytes;
    d->leases--;
    l->taken = false;
    pthread_cond_broadcast(&d->changed);
    pthread_mutex_unlock(&d->lock);
}

gpc_status gpc_lease_claim_ref(gpc_lease *l, gpc_prepared *found, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_block *b = l->blocks[GPC_LENT_REF];
    gpc_status status = GPC_OK;
    *found = (gpc_prepared){0};
    if (!b) return GPC_OK;
    pthread_mutex_lock(&l->depot->lock);
    while (b->claimed && status == GPC_OK) status = await_change(l->depot, callbacks, err);
    if (status == GPC_OK) b->claimed = !b->prepared.ready;
    *found = b->prepared;
    pthread_mutex_unlock(&l->depot->lock);
    return status;
}

void gpc_lease_settle_ref(gpc_lease *l, gpc_prepared outcome) {
    gpc_block *b = l->blocks[GPC_LENT_REF];
    if (!b) return;
    pthread_mutex_lock(&l->depot->lock);
    b->claimed = false;
    b->prepared = outcome;
    pthread_cond_broadcast(&l->depot->changed);
    pthread_mutex_unlock(&l->depot->lock);
}
