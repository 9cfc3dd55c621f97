/* A data set: the named arrays of one file. Formats that have names, such as PLY and safetensors, open a file as one,
 * and dataset_rows.h then chooses the coordinates in the same way for all of them. */
#pragma once

#include "base/thread_pool.h"

/* A value of GPC_COLUMN_BOOL is one byte. GPC_COLUMN_OTHER is whatever is no number that we know. */
typedef enum gpc_column_type {
    GPC_COLUMN_BOOL,
    GPC_COLUMN_I8,
    GPC_COLUMN_U8,
    GPC_COLUMN_I16,
    GPC_COLUMN_U16,
    GPC_COLUMN_I32,
    GPC_COLUMN_U32,
    GPC_COLUMN_I64,
    GPC_COLUMN_U64,
    GPC_COLUMN_F16,
    GPC_COLUMN_BF16,
    GPC_COLUMN_F32,
    GPC_COLUMN_F64,
    GPC_COLUMN_OTHER
} gpc_column_type;

/* The coordinate that a file declares a column to be. */
typedef enum gpc_axis { GPC_NO_AXIS, GPC_AXIS_X, GPC_AXIS_Y, GPC_AXIS_Z } gpc_axis;

enum { GPC_MAX_RANK = 8 };

/* The dimensions of an array, slowest first. */
typedef struct gpc_dimensions {
    uint32_t rank;
    uint64_t sizes[GPC_MAX_RANK];
} gpc_dimensions;

typedef struct gpc_column {
    const char *name;
    gpc_column_type type;
    gpc_dimensions dimensions; /* A table's plain column has rank 1, and its list column rank 2. */
    gpc_axis axis;
} gpc_column;

/* Where one column's values go in a read. */
typedef struct gpc_column_read {
    uint32_t column;
    void *values; /* Packed, in the column's type. */
} gpc_column_read;

typedef struct gpc_dataset gpc_dataset;

/* Positions count a column's values in C order. A table's list column is read only in whole rows. Any number of threads
 * may read at once. */
typedef struct gpc_dataset_ops {
    /* Reads the same range of several columns of numbers, which all have as many values. They come together so that a
     * format of records decodes each only once. */
    gpc_status (*read)(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads, size_t read_count,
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
    uint64_t scratch_bytes; /* What it keeps in scratch files. */
};

/* The bytes of one number. */
size_t gpc_column_type_size(gpc_column_type type);

/* A short name, such as "f32". */
const char *gpc_column_type_name(gpc_column_type type);

/* One number as float64. A 64-bit integer may be rounded. */
double gpc_column_value(const void *values, gpc_column_type type, size_t index);

/* The number of values in an array, or UINT64_MAX if that overflows. */
uint64_t gpc_dimensions_size(const gpc_dimensions *dimensions);

/* Closes a data set and clears the pointer, which may be NULL already. */
void gpc_dataset_close(gpc_dataset **dataset);
