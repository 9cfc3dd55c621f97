/* A growing run of bytes that stays in memory up to a limit, and then moves to a scratch file. */
#pragma once

#include "io/source.h"

typedef struct gpc_spill_buffer {
    gpc_source source; /* Reads what has been appended. */
    char *heap;        /* The bytes while they are in memory, else NULL. */
    size_t capacity, limit;
    const char *folder;
} gpc_spill_buffer;

/* An empty buffer that keeps `limit` bytes in memory at most. `folder` is for the scratch file, or NULL. */
gpc_spill_buffer gpc_spill_buffer_new(const char *folder, size_t limit);

/* Adds bytes at the end. */
gpc_status gpc_spill_buffer_append(gpc_spill_buffer *buffer, const void *from, size_t bytes, gpc_error *err);

/* Its size while it is in memory, else 0. */
static inline uint64_t gpc_spill_buffer_held_bytes(const gpc_spill_buffer *buffer) {
    return buffer->heap ? buffer->source.bytes : 0;
}

/* Its size once it is in a scratch file, else 0. */
static inline uint64_t gpc_spill_buffer_scratch_bytes(const gpc_spill_buffer *buffer) {
    return buffer->source.fd >= 0 ? buffer->source.bytes : 0;
}

/* Frees the bytes. The buffer is then empty, and can be used again. */
void gpc_spill_buffer_close(gpc_spill_buffer *buffer);
