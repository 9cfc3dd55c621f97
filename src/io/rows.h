/* A row source: rows of numbers that can be read by their number. A file and a caller's array are each
 * one, and so is a wrapper around another, such as the one that leaves out invalid rows. */
#pragma once

#include "base/thread_pool.h"
#include "core/dtype.h"
#include "io/file_id.h"
#include "io/mapping.h"

#include <inttypes.h>
#include <stdatomic.h>

typedef struct gpc_rows gpc_rows;

/* Where some rows lie in a mapped file. */
typedef struct gpc_mapped_rows {
    gpc_mapping *mapping; /* NULL if they do not. */
    uint64_t offset;
} gpc_mapped_rows;

/* Only `read` is required. A wrapper's functions deal with its own state alone, since the calls below visit `inner`. */
typedef struct gpc_rows_ops {
    /* Reads `count` rows from `first` on, row after row, in the source's dtype. */
    gpc_status (*read)(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to, gpc_error *err);
    /* See gpc_rows_on_device. */
    const void *(*on_device)(gpc_rows *rows, uint64_t first, const void *device);
    /* See gpc_rows_mapped. */
    gpc_mapped_rows (*mapped)(gpc_rows *rows, uint64_t first);
    /* See gpc_rows_fail_at. It is for a wrapper whose rows the user knows by other numbers. */
    gpc_status (*fail_at)(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err);
    /* See gpc_rows_verify. */
    gpc_status (*verify)(const gpc_rows *rows, gpc_error *err);
    /* See gpc_rows_held_bytes. */
    size_t (*held_bytes)(const gpc_rows *rows);
    /* See gpc_rows_scratch_bytes. */
    uint64_t (*scratch_bytes)(const gpc_rows *rows);
    /* See gpc_rows_end_reading. */
    void (*end_reading)(gpc_rows *rows);
    /* Frees the source and its state. */
    void (*close)(gpc_rows *rows);
} gpc_rows_ops;

/* A source's own state follows these fields. */
struct gpc_rows {
    const gpc_rows_ops *ops;
    gpc_rows *inner; /* The source that this one wraps and owns, or NULL. */
    const char *name;
    uint64_t count;
    uint32_t columns; /* 0 only for an empty file that does not state them. */
    gpc_dtype dtype;
    bool sequential; /* It must be read by one thread at a time, and going back is slow. */

    const gpc_file_id *files; /* What the rows come from; none for an array or a pipe. */
    size_t file_count;
    _Atomic uint64_t *bytes_read; /* The input's count, for --stats. */
};

/* The start of a wrapper around `inner`, with the same name, shape and files. */
static inline gpc_rows gpc_rows_wrapping(gpc_rows *inner, const gpc_rows_ops *ops) {
    gpc_rows rows = *inner;
    rows.ops = ops;
    rows.inner = inner;
    return rows;
}

/* The size of one row, as it is read. */
static inline size_t gpc_rows_row_bytes(const gpc_rows *rows) { return rows->columns * gpc_dtype_size(rows->dtype); }

/* Reads `count` rows from `first` on. Unless the source is sequential, any number of threads may do so at once. */
static inline gpc_status gpc_rows_read(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                                       gpc_error *err) {
    return rows->ops->read(rows, threads, first, count, to, err);
}

/* The address of the rows from `first` on, if they lie on a GPU just as a tile has them; else NULL. `device` is the
 * back end that must hold them, or NULL for any. */
static inline const void *gpc_rows_on_device(gpc_rows *rows, uint64_t first, const void *device) {
    return rows->ops->on_device ? rows->ops->on_device(rows, first, device) : NULL;
}

/* The place of the rows from `first` on, if they lie in a mapped file just as a tile has them. */
static inline gpc_mapped_rows gpc_rows_mapped(gpc_rows *rows, uint64_t first) {
    return rows->ops->mapped ? rows->ops->mapped(rows, first) : (gpc_mapped_rows){0};
}

/* Gives GPC_EINPUT, with a message that says where the user finds this row, and then the cause. */
gpc_status gpc_rows_fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err);

/* Fails if a file has changed since it was opened, or if its end shows it to be damaged. */
gpc_status gpc_rows_verify(const gpc_rows *rows, gpc_error *err);

/* The memory that the source keeps beyond an input's usual share of --memory. */
size_t gpc_rows_held_bytes(const gpc_rows *rows);

/* The bytes that the source keeps in scratch files. */
uint64_t gpc_rows_scratch_bytes(const gpc_rows *rows);

/* Frees the buffers of a source that will not be read again. All the other calls still work. */
void gpc_rows_end_reading(gpc_rows *rows);

/* Closes a source and those that it wraps, and clears the pointer, which may be NULL already. */
void gpc_rows_close(gpc_rows **rows);
