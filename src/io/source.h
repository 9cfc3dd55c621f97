/* The bytes of an input: in a file, in memory, or decompressed from another source. Any number of threads may read,
 * unless it is sequential. */
#pragma once

#include "base/error.h"
#include "io/file_id.h"
#include "io/mapping.h"

#include <sys/stat.h>

#define GPC_UNKNOWN_SIZE UINT64_MAX

typedef struct gpc_decompressor gpc_decompressor;

/* What a codec gives for reading, and io/read_ahead.h too. Its own state follows these fields. */
struct gpc_decompressor {
    /* Reads decompressed bytes. It gives fewer than were asked for only at the end. */
    gpc_status (*read)(gpc_decompressor *decompressor, void *to, size_t bytes, uint64_t offset, size_t *got,
                       gpc_error *err);
    /* Frees the decompressor. */
    void (*close)(gpc_decompressor *decompressor);
    const char *description; /* For `info`, such as "seekable zstd". */
    size_t frame_bytes;      /* How much it decodes at a time, or 0 if it can go back only by starting again. */
    size_t window_bytes;     /* The memory that it takes beyond an input's usual share. */
    uint64_t likely_size;    /* The decompressed size that the file's start suggests, or GPC_UNKNOWN_SIZE. */
};

/* Copies to or from memory on a GPU, and waits for the copy. It is all zeros for host memory. */
typedef struct gpc_copier {
    gpc_status (*copy)(void *device, void *to, const void *from, size_t bytes, gpc_error *err);
    void *device;
} gpc_copier;

/* A caller's function that gives a file's bytes. */
typedef struct gpc_reader {
    gpc_read_callback *read;
    void *user;
} gpc_reader;

typedef struct gpc_source {
    const char *name;
    int fd;               /* Or -1. */
    gpc_mapping *mapping; /* Of `fd`, or NULL. */
    const char *memory;
    gpc_decompressor *decompressor;
    uint64_t bytes;       /* A compressed stream's size may be GPC_UNKNOWN_SIZE. */
    struct stat opened;   /* A named file's status when it was opened; else zeros. */
    uint64_t sample_hash; /* Of a few pieces of an input file, as it was opened. */
    bool is_stdin;        /* Then `name` is not a path. */
    gpc_copier copier;
    gpc_reader reader;                /* If it is set, the bytes are read through io/read_ahead.h. */
    struct gpc_imported_table *table; /* Or a caller's table, which the Arrow module holds, and which has no bytes. */
} gpc_source;

#define GPC_NO_SOURCE ((gpc_source){.fd = -1})

/* Opens a regular file. The source must be closed, even after a failure. */
gpc_status gpc_source_open(gpc_source *source, const char *path, gpc_error *err);

/* Opens a regular file, a pipe, or "-" for standard input. A pipe is first copied to a scratch file. */
gpc_status gpc_source_open_input(gpc_source *source, const char *path, const char *scratch,
                                 const gpc_callbacks *callbacks, gpc_error *err);

/* Opens the file of another source again, be that the copy of a pipe, a reader or a table. */
gpc_status gpc_source_open_same(gpc_source *source, const gpc_source *other, gpc_error *err);

/* Maps the file, if the mode asks for that. Large reads then go through the mapping. */
static inline gpc_status gpc_source_map(gpc_source *source, gpc_io_mode mode, gpc_error *err) {
    if (source->fd < 0) return GPC_OK;
    return gpc_mapping_open(&source->mapping, source->fd, source->name, source->bytes, mode, err);
}

/* Closes the file or the decompressor. Closing twice does no harm. */
void gpc_source_close(gpc_source *source);

/* Reads exactly `bytes`, and fails if the source ends before that. */
gpc_status gpc_source_read(const gpc_source *source, void *to, size_t bytes, uint64_t offset, gpc_error *err);

/* Reads up to `bytes`. `got` is smaller only at the end of the source. */
gpc_status gpc_source_read_some(const gpc_source *source, void *to, size_t bytes, uint64_t offset, size_t *got,
                                gpc_error *err);

/* Whether it is best read in order, as a compressed stream or a caller's reader is. */
static inline bool gpc_source_is_sequential(const gpc_source *source) {
    return source->decompressor && !source->decompressor->frame_bytes;
}

/* The identity of an input file, as it was opened; zeros for any other source. */
gpc_file_id gpc_source_id(const gpc_source *source);

/* Fails if an input file was written since it was opened. */
gpc_status gpc_source_verify(const gpc_source *source, gpc_error *err);

/* The same for a file that is no longer open. It also fails if the file has been moved. */
gpc_status gpc_file_id_verify(const gpc_file_id *id, gpc_error *err);

/* Gives the error for an input that changed during the run. */
static inline gpc_status gpc_file_changed(const char *name, gpc_error *err) {
    return GPC_FAIL(err, GPC_EIO, "%s: the file changed while it was read; run again", name);
}

/* Gives that error for a source. */
static inline gpc_status gpc_source_changed(const gpc_source *source, gpc_error *err) {
    return gpc_file_changed(source->name, err);
}
