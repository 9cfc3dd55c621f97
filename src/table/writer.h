/* One interface to every output: a table's cells go in, in order, and reach all of a job's files. */
#pragma once

#include "formats/encoding.h"
#include "formats/pgm.h"
#include "io/zstd_writer.h"

typedef struct gpc_output {
    gpc_output_file file;
    gpc_encoding encoding;
    bool compressed;
    bool grows; /* its size is known only at the end */
    gpc_compressor *compressor;
    gpc_picture picture;
    gpc_output_stream streams[2]; /* one a section; the first has the header too */
    bool holds;                   /* its bytes for another process: see parts.h */
    gpc_spill_buffer held;
} gpc_output;

typedef struct gpc_writer {
    gpc_table table;
    gpc_output *outputs;
    size_t count;
    char *encoding_buffer;
    size_t encoding_bytes;
    void *renumbered; /* if the table has skips */
    uint64_t items_done;
    bool is_secondary; /* see parts.h */
} gpc_writer;

/* A writer starts as zeros but for its table. Adding an output checks it, and creates nothing. */
gpc_status gpc_writer_add_file(gpc_writer *writer, const char *path, gpc_error *err);
/* Takes one of gpc_field_names, or NULL, and sets the array's field. */
gpc_status gpc_writer_add_array(gpc_writer *writer, gpc_array *array, const char *field, gpc_error *err);

typedef struct gpc_writer_room {
    size_t encoding_bytes;    /* to encode in; 64 KiB is enough */
    size_t compression_bytes; /* for each packed output */
    const char *scratch;
    bool hashed; /* for checkpoints */
    const gpc_callbacks *callbacks;
} gpc_writer_room;

/* The first takes the memory and locks the names; the second makes the files. */
gpc_status gpc_writer_prepare(gpc_writer *writer, gpc_writer_room room, gpc_error *err);
gpc_status gpc_writer_create(gpc_writer *writer, gpc_error *err);
/* The next `count` cells. Of neighbours, only the filled ones come, and of skipped rows none. */
gpc_status gpc_writer_put(gpc_writer *writer, gpc_threads threads, const void *cells, size_t count, gpc_error *err);
/* For cells that other processes have encoded. The first counts them; the second takes bytes that they cannot write. */
gpc_status gpc_writer_pass(gpc_writer *writer, gpc_threads threads, uint64_t count, gpc_error *err);
gpc_status gpc_output_append(gpc_output *output, size_t section, gpc_threads threads, gpc_piece *pieces, size_t count,
                             gpc_error *err);
/* The first puts all files on disk; the second gives them their names. */
gpc_status gpc_writer_flush(gpc_writer *writer, gpc_threads threads, gpc_error *err);
gpc_status gpc_writer_publish(gpc_writer *writer, gpc_error *err);
void gpc_writer_close(gpc_writer *writer);
