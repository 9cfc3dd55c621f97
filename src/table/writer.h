/* One interface to every output: a table's items go in, in order, and reach all of a job's files and arrays. */
#pragma once

#include "core/narrowing.h"
#include "formats/format.h"
#include "io/codec.h"
#include "table/export_output.h"

typedef struct gpc_output {
    gpc_output_file file;
    gpc_encoder encoder;
    const gpc_codec *codec; /* Or NULL. */
    gpc_compressor *compressor;
    bool grows;                                  /* Its size is known only at the end. */
    bool is_reserved;                            /* gpc_writer_reserve has locked and created it. */
    gpc_output_stream streams[GPC_MAX_SECTIONS]; /* One for each section. The first has the header too. */
    bool holds;                                  /* Its bytes go to `held`, for another rank: see rank_parts.h. */
    gpc_spill_buffer held;
    gpc_export_output *export; /* Or NULL. With one, `file` only holds the items until the search has ended. */
} gpc_output;

/* The file that the user gets. */
static inline gpc_output_file *gpc_output_target(gpc_output *output) {
    return output->export ? &output->export->file : &output->file;
}

/* A writer starts as zeros, but for its table and `keeping`. */
typedef struct gpc_writer {
    gpc_table table;
    gpc_keeping keeping;
    gpc_output *outputs;
    size_t count;
    char *encoding_buffer;
    size_t encoding_bytes;
    void *renumbered; /* A buffer for renumbering, if the table needs that. */
    const char *scratch;
    uint64_t items_done;
    bool is_secondary; /* It writes parts of another rank's outputs: see rank_parts.h. */
} gpc_writer;

/* Adds an output file, in `format`, or if that is NULL in the one that its name asks for. This checks it, and creates
 * nothing. */
gpc_status gpc_writer_add_file(gpc_writer *writer, const char *path, const gpc_format *format, gpc_error *err);

/* Works out the exports' columns, which opens the inputs again. It fails if no output has room for what is kept. */
gpc_status gpc_writer_plan_exports(gpc_writer *writer, gpc_error *err);

/* Adds an output array, for one of gpc_field_names or, with NULL, for whole items. It sets the array's `field`. */
gpc_status gpc_writer_add_array(gpc_writer *writer, gpc_array *array, const char *field, gpc_error *err);

/* Whether it has files so large that taking their room takes a while. */
bool gpc_writer_has_large_files(const gpc_writer *writer);

/* Locks and creates those files ahead of the steps below, so that a GPU can start meanwhile. It is not for a search
 * that resumes. */
gpc_status gpc_writer_reserve(gpc_writer *writer, gpc_error *err);

/* What a writer may use. */
typedef struct gpc_writer_room {
    size_t encoding_bytes;    /* To encode in; 64 KiB is enough. */
    size_t compression_bytes; /* For each compressed output. */
    uint64_t export_bytes; /* For the exports, which are written one by one when the search has freed its own memory. */
    const char *scratch;
    bool hashed; /* The written bytes are hashed, for checkpoints. */
    const gpc_callbacks *callbacks;
} gpc_writer_room;

/* Takes the writer's memory, and locks the outputs' names against other runs. */
gpc_status gpc_writer_prepare(gpc_writer *writer, gpc_writer_room room, gpc_error *err);

/* Creates the files of a prepared writer, which have no final names yet. */
gpc_status gpc_writer_create(gpc_writer *writer, gpc_error *err);

/* Writes the next `count` items. The caller leaves out missing neighbours and skipped rows, which are added here. */
gpc_status gpc_writer_put(gpc_writer *writer, gpc_threads threads, const void *items, size_t count, gpc_error *err);

/* The GPC_NARROW_ fields that the outputs hold, if they need nothing else; otherwise 0. */
unsigned gpc_writer_narrow_fields(const gpc_writer *writer);

/* Writes the next neighbours, of which a device has narrowed those fields. */
gpc_status gpc_writer_put_narrowed(gpc_writer *writer, gpc_threads threads, const gpc_narrowing *narrowed,
                                   gpc_error *err);

/* Counts `count` items that were written in another way, such as by another rank. */
gpc_status gpc_writer_pass(gpc_writer *writer, gpc_threads threads, uint64_t count, gpc_error *err);

/* Appends bytes that are encoded already to a section of one output. */
gpc_status gpc_output_append(gpc_output *output, size_t section, gpc_threads threads, gpc_piece *pieces, size_t count,
                             gpc_error *err);

/* Finishes all outputs, and puts their files on disk. */
gpc_status gpc_writer_flush(gpc_writer *writer, gpc_threads threads, gpc_error *err);

/* Gives the flushed files their final names. */
gpc_status gpc_writer_publish(gpc_writer *writer, gpc_error *err);

/* Frees a writer at any stage. Files that were not published are removed, unless a checkpoint needs them. */
void gpc_writer_close(gpc_writer *writer);
