/* A part of an output that only grows at its end. */
#pragma once

#include "base/thread_pool.h"
#include "io/output_file.h"

#include <xxhash.h>

/* Hashes cannot be joined, so where several processes write, each stretch of bytes keeps its own. */
typedef struct gpc_segment {
    uint64_t bytes, hash;
} gpc_segment;

typedef struct gpc_output_stream {
    uint64_t begin, end;      /* of the last stretch */
    XXH3_state_t *hash;       /* of that, if a checkpoint may need it */
    gpc_spill_buffer earlier; /* the stretches before it */
} gpc_output_stream;

typedef struct gpc_piece {
    const char *bytes;
    size_t size;
    uint64_t offset; /* set by gpc_output_stream_append */
} gpc_piece;

enum { GPC_MAX_PIECES = 256 };

/* Gives the track the hash of no bytes. It must then be closed. */
gpc_status gpc_output_stream_reset_hash(gpc_output_stream *track, gpc_error *err);
void gpc_output_stream_close(gpc_output_stream *track);
gpc_segment gpc_output_stream_segment(const gpc_output_stream *track);
/* Goes on after bytes that another process has written at its end. */
gpc_status gpc_output_stream_adopt(gpc_output_stream *track, gpc_segment stretch, gpc_error *err);
gpc_status gpc_output_stream_append(gpc_output_stream *track, const gpc_output_file *sink, gpc_threads threads,
                                    gpc_piece *pieces, size_t count, gpc_error *err);
gpc_status gpc_output_stream_append_bytes(gpc_output_stream *track, const gpc_output_file *sink, const void *bytes,
                                          size_t size, gpc_error *err);
