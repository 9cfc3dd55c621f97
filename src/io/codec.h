/* The kinds of compression that may wrap a file of any format, chosen by the last suffix of its name. */
#pragma once

#include "io/signature.h"
#include "io/zstd_writer.h"

typedef struct gpc_codec {
    const char *suffix; /* With its dot. */
    gpc_signature signature;
    bool may_be_plain; /* Browsers decompress such files as they download them, and keep their names. */
    /* Makes `plain` read the content of `compressed`, which must outlive it. `memory` is the whole job's cap. */
    gpc_status (*open)(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err);
    /* Makes a compressor that writes to a stream of a file, or gives NULL when out of memory. It is NULL for a kind
     * that is only read. */
    gpc_compressor *(*create)(const gpc_output_file *file, gpc_output_stream *stream, size_t memory,
                              const char *scratch);
} gpc_codec;

/* The codec at an index of the table, or NULL past its end. */
const gpc_codec *gpc_codec_at(size_t index);

/* The codec that a name's last suffix asks for, in any letter case, or NULL. */
const gpc_codec *gpc_codec_of_path(const char *path);

/* If the file's name, or a pipe's first bytes, say that it is compressed, makes `plain` read its content. Otherwise
 * `plain` gets no decompressor. It must be closed, also after a failure. */
gpc_status gpc_codec_open(gpc_source *plain, const gpc_source *file, const char *path, uint64_t memory, gpc_error *err);

/* Decompresses a whole source to set its size. The bytes are appended to `copy`, unless that is NULL. */
gpc_status gpc_decompress_all(gpc_source *source, gpc_spill_buffer *copy, const gpc_callbacks *callbacks,
                              gpc_error *err);
