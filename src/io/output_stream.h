/* A part of an output that only grows at its end. */
#pragma once

#include "base/thread_pool.h"
#include "io/output_file.h"
#include "io/spill_buffer.h"

#include <xxhash.h>

/* Hashes cannot be joined, so where several processes write, each segment of bytes keeps its own. */
typedef struct gpc_segment {
    uint64_t bytes, hash;
} gpc_segment;

typedef struct gpc_output_stream {
    uint64_t begin, end;      /* of the last segment */
    XXH3_state_t *hash;       /* of that, if a checkpoint may need it */
    gpc_spill_buffer earlier; /* the segments before it */
} gpc_output_stream;

typedef struct gpc_piece {
    const char *bytes;
    size_t size;
    uint64_t offset; /* set by gpc_output_stream_append */
} gpc_piece;

enum { GPC_MAX_PIECES = 256 };

/* Gives the stream the hash of no bytes. It must then be closed. */
gpc_status gpc_output_stream_reset_hash(gpc_output_stream *stream, gpc_error *err);

/* Frees what it holds. */
void gpc_output_stream_close(gpc_output_stream *stream);

/* The size and the hash of its last segment. */
gpc_segment gpc_output_stream_segment(const gpc_output_stream *stream);
/* Goes on after bytes that another process has written at its end. */
gpc_status gpc_output_stream_adopt(gpc_output_stream *stream, gpc_segment segment, gpc_error *err);

/* Writes pieces at its end, on several threads if the file can seek. */
gpc_status gpc_output_stream_append(gpc_output_stream *stream, const gpc_output_file *file, gpc_threads threads,
                                    gpc_piece *pieces, size_t count, gpc_error *err);

/* Writes one piece at its end. */
gpc_status gpc_output_stream_append_bytes(gpc_output_stream *stream, const gpc_output_file *file, const void *bytes,
                                          size_t size, gpc_error *err);
