/* The bytes of an input: in a file, in memory, or unpacked from another source. Any number of threads may read. */
#pragma once

#include "base/error.h"
#include "io/file_id.h"

#include <sys/stat.h>

#define GPC_UNKNOWN_SIZE UINT64_MAX

typedef struct gpc_decompressor gpc_decompressor;

/* An unpacker's own state follows these fields. */
struct gpc_decompressor {
    /* Gives fewer bytes than asked for only at the end. */
    gpc_status (*read)(gpc_decompressor *decompressor, void *to, size_t bytes, uint64_t offset, size_t *got,
                       gpc_error *err);
    void (*close)(gpc_decompressor *decompressor);
    size_t frame_bytes;   /* what it decodes at a time; 0 if it goes back only by starting again */
    size_t window_bytes;  /* memory beyond a reader's share */
    uint64_t likely_size; /* or GPC_UNKNOWN_SIZE */
};

/* For memory on a GPU; else zeros. It copies either way, and waits. */
typedef struct gpc_copier {
    gpc_status (*copy)(void *device, void *to, const void *from, size_t bytes, gpc_error *err);
    void *device;
} gpc_copier;

typedef struct gpc_source {
    const char *name;
    int fd; /* or -1 */
    const char *memory;
    gpc_decompressor *decompressor;
    uint64_t bytes; /* a packed stream's may be GPC_UNKNOWN_SIZE */
    struct stat opened;
    uint64_t sample_hash; /* of an input file: a few pieces of its content, as it was opened */
    bool is_stdin;        /* so `name` is no path */
    gpc_copier copier;
} gpc_source;

#define GPC_NO_SOURCE ((gpc_source){.fd = -1})

gpc_status gpc_source_open(gpc_source *source, const char *path, gpc_error *err);
/* Also takes a pipe, and "-" for standard input. Those are copied to a scratch file, and have no `opened`. */
gpc_status gpc_source_open_input(gpc_source *source, const char *path, const char *scratch,
                                 const gpc_callbacks *callbacks, gpc_error *err);
void gpc_source_close(gpc_source *source);
gpc_status gpc_source_read(const gpc_source *source, void *to, size_t bytes, uint64_t offset, gpc_error *err);
gpc_status gpc_source_read_some(const gpc_source *source, void *to, size_t bytes, uint64_t offset, size_t *got,
                                gpc_error *err);
/* Of an input file, as it was opened; zeros for any other source. */
gpc_file_id gpc_source_id(const gpc_source *source);
/* Fails if an input file was written since it was opened. */
gpc_status gpc_source_verify(const gpc_source *source, gpc_error *err);

static inline gpc_status gpc_source_changed(const gpc_source *source, gpc_error *err) {
    return GPC_FAIL(err, GPC_EIO, "%s: the file changed while it was read; run again", source->name);
}

/* Bytes that become a source: in memory up to a limit, then in a scratch file. */
typedef struct gpc_spill_buffer {
    gpc_source source;
    char *heap;
    size_t capacity, limit;
    const char *folder;
} gpc_spill_buffer;

gpc_spill_buffer gpc_spill_buffer_new(const char *folder, size_t limit);
gpc_status gpc_spill_buffer_append(gpc_spill_buffer *spool, const void *from, size_t bytes, gpc_error *err);
static inline size_t gpc_spill_buffer_held_bytes(const gpc_spill_buffer *spool) {
    return spool->heap ? spool->source.bytes : 0;
}
/* Leaves it empty, and usable. */
void gpc_spill_buffer_close(gpc_spill_buffer *spool);
