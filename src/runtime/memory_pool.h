/* Gives device runs their memory. Where several jobs share a pool, each waits until its whole plan fits the limits, so
 * that none can hold a part and wait for the rest. Memory that comes back serves the next job, and so does a REF that
 * was prepared in it. */
#pragma once

#include "backend/backend.h"
#include "runtime/ref_index.h"

#include <pthread.h>
#include <xxhash.h>

typedef struct gpc_pooled_buffer gpc_pooled_buffer;

typedef struct gpc_memory_pool {
    uint64_t host_limit;   /* 0 means that there is none, and that jobs never wait. */
    uint64_t device_limit; /* 0 means most of what is free. */
    size_t max_idle;       /* How many unused buffers it keeps. */

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    gpc_pooled_buffer *buffers; /* The last used comes first. */
    uint64_t unpooled_bytes, peak_device_bytes;
    size_t reservations;
} gpc_memory_pool;

/* Makes an empty pool. It must be closed. */
gpc_memory_pool gpc_memory_pool_new(uint64_t host_limit, uint64_t device_limit, size_t max_idle);

/* Frees all buffers, after the last reservation has ended. */
void gpc_memory_pool_close(gpc_memory_pool *pool);

/* How much of a device's memory the pool's jobs may take together. */
uint64_t gpc_memory_pool_device_limit(const gpc_memory_pool *pool, const gpc_backend *backend);

typedef enum gpc_buffer_kind {
    GPC_BUFFER_REF, /* Device memory for a prepared REF, which jobs with the same key share. */
    GPC_BUFFER_DEVICE,
    GPC_BUFFER_PINNED
} gpc_buffer_kind;
enum { GPC_BUFFER_KIND_COUNT = GPC_BUFFER_PINNED + 1 };

/* The memory of one device run. */
typedef struct gpc_reservation {
    gpc_memory_pool *pool;
    gpc_backend *backend;
    size_t bytes[GPC_BUFFER_KIND_COUNT]; /* Each may be 0. */
    uint64_t unpooled_bytes;             /* Host memory that the job allocates itself, and that counts too. */
    XXH128_hash_t ref_key;               /* A hash of all that decides the prepared REF's bytes. */

    /* gpc_reservation_take fills the rest. */
    bool taken;
    gpc_pooled_buffer *buffers[GPC_BUFFER_KIND_COUNT];
    char *memory[GPC_BUFFER_KIND_COUNT];
    bool is_pageable; /* Ordinary memory stands in for the pinned buffer. */
} gpc_reservation;

/* Waits for room and takes the memory. GPC_ENOMEM means that a smaller reservation might work. It must be ended, even
 * if this fails. */
gpc_status gpc_reservation_take(gpc_reservation *reservation, const gpc_callbacks *callbacks, gpc_error *err);

/* Gives the memory back. It does nothing for a reservation that was never taken. */
void gpc_reservation_end(gpc_reservation *reservation);

/* Gives the index in the REF buffer, after waiting for any job that is building it. If it is not ready, the caller
 * must build it and then call gpc_reservation_publish_index. */
gpc_status gpc_reservation_claim_index(gpc_reservation *reservation, gpc_ref_index *index,
                                       const gpc_callbacks *callbacks, gpc_error *err);

/* Ends a claim. If the index is still not ready, the next job builds it. */
void gpc_reservation_publish_index(gpc_reservation *reservation, const gpc_ref_index *index);
