/* A data set: the columns of one file. Formats that have names, such as Parquet and NetCDF, open a file as one, and
 * dataset_rows.h then chooses the coordinates in the same way for all of them. */
#pragma once

#include "formats/read_options.h"
#include "formats/values.h"
#include "io/source.h"

/* A block of an array. Of a table, only whole rows are read, so only the first dimension counts. */
typedef struct gpc_box {
    uint64_t start[GPC_MAX_RANK], count[GPC_MAX_RANK];
} gpc_box;

/* The number of values in a box of an array with these dimensions. */
static inline uint64_t gpc_box_size(const gpc_dimensions *dimensions, const gpc_box *box) {
    uint64_t size = 1;
    for (uint32_t d = 0; d < dimensions->rank; d++) size *= box->count[d];
    return size;
}

/* Where one column's values go in a read. A missing value of a floating-point type is read as NaN. */
typedef struct gpc_column_read {
    uint32_t column;
    void *values;     /* Packed in C order, in the column's type. */
    uint8_t *missing; /* Or NULL. It starts as zeros, and gets a 1 for each missing value. */
} gpc_column_read;

/* Where one column's cells go in a read. A cell is all that a column has for one row. */
typedef struct gpc_cell_read {
    uint32_t column;
    bool as_bytes;      /* For an opaque column: its cells are wanted as bytes, not as text. */
    gpc_values *values; /* The cells are added at its end. */
} gpc_cell_read;

typedef struct gpc_dataset gpc_dataset;

/* Only `close` and one of the two reads are required. */
typedef struct gpc_dataset_ops {
    /* Finds what is too costly to know of every column: a list's length, a text's `fixed_bytes` and `nullable`. It is
     * called for each column before `read` is. */
    gpc_status (*prepare)(gpc_dataset *dataset, uint32_t column, gpc_error *err);
    /* Reads the same box of several columns whose values have a fixed size. They come together so that a format of
     * records decodes each only once. Any number of threads may call it at once. */
    gpc_status (*read)(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads, size_t read_count,
                       const gpc_box *box, gpc_error *err);
    /* Reads a table's columns of any type, to be kept beside the results. Each call starts at or after the row at which
     * the last one ended. */
    gpc_status (*read_cells)(gpc_dataset *dataset, gpc_threads threads, const gpc_cell_read *reads, size_t read_count,
                             uint64_t first, size_t count, gpc_error *err);
    /* Frees the data set and its columns. */
    void (*close)(gpc_dataset *dataset);
} gpc_dataset_ops;

/* A format's own state follows these fields. */
struct gpc_dataset {
    const gpc_dataset_ops *ops;
    const char *name;
    const gpc_column *columns;
    uint32_t column_count;
    bool is_table;          /* Every column's first dimension is the table's rows. */
    bool decodes_blocks;    /* A read must span many blocks to keep many threads busy. */
    uint64_t scratch_bytes; /* What it keeps in scratch files. */
    size_t held_bytes;      /* The memory that its library and its reads take. */
    const char *crs;        /* The name of its coordinate system, or NULL. */
};

/* Opens a file as a data set. `source` can be read in any order. The caller closes `*dataset`, also after a failure. */
typedef gpc_status gpc_dataset_opener(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                                      gpc_error *err);

/* See gpc_dataset_ops.prepare. */
static inline gpc_status gpc_dataset_prepare(gpc_dataset *dataset, uint32_t column, gpc_error *err) {
    return dataset->ops->prepare ? dataset->ops->prepare(dataset, column, err) : GPC_OK;
}

/* Closes a data set and clears the pointer, which may be NULL already. */
static inline void gpc_dataset_close(gpc_dataset **dataset) {
    if (*dataset) (*dataset)->ops->close(*dataset);
    *dataset = NULL;
}
