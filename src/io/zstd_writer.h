/* Writes seekable Zstandard. Frames hold a fixed number of plain bytes, so no tiling can change the file. */
#pragma once

#include "io/output_stream.h"

enum { GPC_FRAME_BYTES = 512 << 10 };

typedef struct gpc_compressor {
    const gpc_output_file *file;
    gpc_output_stream *stream;
    size_t capacity; /* how many frames it compresses at once */
    char *plain, *compressed;
    size_t pending;         /* bytes in `plain` */
    gpc_spill_buffer table; /* the seek table's entries */
    struct ZSTD_CCtx_s *encoders[GPC_MAX_PIECES];
} gpc_compressor;

/* Makes a compressor that appends to `stream`, or gives NULL when out of memory. `memory` decides only how many threads
 * can work at once. */
gpc_compressor *gpc_compressor_new(const gpc_output_file *file, gpc_output_stream *stream, size_t memory,
                                   const char *scratch);

/* Frees a compressor, which may be NULL, and writes nothing. */
void gpc_compressor_free(gpc_compressor *compressor);

/* Takes the next plain bytes, and writes frames whenever its buffer is full. */
gpc_status gpc_compressor_write(gpc_compressor *compressor, gpc_threads threads, const char *bytes, size_t size,
                                gpc_error *err);

/* Writes all whole frames, which leaves less than one pending. */
gpc_status gpc_compressor_flush(gpc_compressor *compressor, gpc_threads threads, gpc_error *err);

/* Writes the last frame and the seek table. */
gpc_status gpc_compressor_finish(gpc_compressor *compressor, gpc_threads threads, gpc_error *err);
