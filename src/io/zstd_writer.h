/* Writes seekable Zstandard. Frames hold a fixed number of plain bytes, so no tiling can change the file. */
#pragma once

#include "io/output_stream.h"

enum { GPC_FRAME_BYTES = 512 << 10 };

typedef struct gpc_compressor {
    const gpc_output_file *sink;
    gpc_output_stream *track;
    size_t capacity; /* frames that it packs at once */
    char *plain, *packed;
    size_t pending;         /* bytes in `plain` */
    gpc_spill_buffer table; /* the seek table's entries */
    struct ZSTD_CCtx_s *encoders[GPC_MAX_PIECES];
} gpc_compressor;

/* `memory` decides only how many threads can help. NULL when out of memory. */
gpc_compressor *gpc_compressor_new(const gpc_output_file *sink, gpc_output_stream *track, size_t memory,
                                   const char *scratch);
void gpc_compressor_free(gpc_compressor *compressor);

gpc_status gpc_compressor_write(gpc_compressor *compressor, gpc_threads threads, const char *bytes, size_t size,
                                gpc_error *err);
/* Writes the whole frames, which leaves less than one pending. */
gpc_status gpc_compressor_flush(gpc_compressor *compressor, gpc_threads threads, gpc_error *err);
gpc_status gpc_compressor_finish(gpc_compressor *compressor, gpc_threads threads, gpc_error *err);
