/* A column is a named array: a table's column, a tensor, or a variable of a grid. */
#pragma once

#include "formats/columns.h"

/* A value of GPC_COLUMN_BOOL is one byte. The types after GPC_COLUMN_F64 are no numbers. */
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
    GPC_COLUMN_TEXT,
    GPC_COLUMN_BYTES,
    GPC_COLUMN_OTHER /* We cannot read it. */
} gpc_column_type;

/* The coordinate that a file declares a column to be. */
typedef enum gpc_axis { GPC_NO_AXIS, GPC_AXIS_X, GPC_AXIS_Y, GPC_AXIS_Z, GPC_LONGITUDE, GPC_LATITUDE } gpc_axis;

enum { GPC_MAX_RANK = 8 };

/* The dimensions of an array, slowest first. */
typedef struct gpc_dimensions {
    uint32_t rank;
    uint64_t sizes[GPC_MAX_RANK];
    const char *names[GPC_MAX_RANK]; /* NULL where the file gives none. */
} gpc_dimensions;

/* Only the first three fields are required. */
typedef struct gpc_column {
    const char *name;
    gpc_column_type type;
    gpc_dimensions dimensions; /* A table's plain column has rank 1, and its list column rank 2. */
    gpc_axis axis;
    bool nullable;        /* Some of its values may be missing. */
    bool is_index;        /* It holds the labels of a pandas table's rows. */
    bool is_all_null;     /* The file gives it no type, as it has no values. */
    uint32_t fixed_bytes; /* Of each text or run of bytes, with zeros after a shorter text; 0 if they vary. */

    /* A geometry or a struct has parts, which are columns of their own, such as "geometry.x". */
    uint32_t first_part, part_count;
    bool is_part; /* Then it is used only when it is asked for. */

    const char *type_name; /* The file's own name for the type, where ours says too little. */
    gpc_span native;       /* A description of the type that the same format's writer understands. */
    bool is_opaque;        /* Its values can be kept only as text, or as bytes for that writer. */
    bool is_rounded;       /* It is opaque, and gpc_dataset_ops.read gives the nearest float64, as for a decimal. */
    bool is_untyped;       /* It is a column of a text file, whose values may all be numbers. */
    bool decimal_comma;    /* Of such numbers. */
    const char *units, *long_name, *calendar; /* As NetCDF's attributes of these names. */
} gpc_column;

/* Whether it is one of the types of numbers. */
static inline bool gpc_column_type_is_number(gpc_column_type type) { return type <= GPC_COLUMN_F64; }

/* Whether it is a floating-point type. */
static inline bool gpc_column_type_is_float(gpc_column_type type) {
    return type >= GPC_COLUMN_F16 && type <= GPC_COLUMN_F64;
}

/* The bytes of one number. */
size_t gpc_column_type_size(gpc_column_type type);

/* A short name, such as "f32". */
const char *gpc_column_type_name(gpc_column_type type);

/* The type that gpc_column_type_name gives this name. There must be one. */
gpc_column_type gpc_column_type_named(const char *name);

/* The dtype that holds a type as it is, or GPC_UNSET. */
int gpc_column_type_dtype(gpc_column_type type);

/* The bytes of one of its values, or 0 if they vary. */
static inline size_t gpc_column_value_bytes(const gpc_column *column) {
    return gpc_column_type_is_number(column->type) ? gpc_column_type_size(column->type) : column->fixed_bytes;
}

/* One number as float64. A 64-bit integer may be rounded. */
double gpc_column_value(const void *values, gpc_column_type type, size_t index);

/* Whether gpc_column_value gives that number exactly. */
bool gpc_column_value_is_exact(const void *values, gpc_column_type type, size_t index);

/* Sets one value of a floating-point type to NaN. It leaves other types alone. */
void gpc_column_set_nan(void *values, gpc_column_type type, size_t index);

/* The number of values in an array, or UINT64_MAX if that overflows. */
uint64_t gpc_dimensions_size(const gpc_dimensions *dimensions);

/* Whether two arrays have the same sizes, whatever their dimensions' names. */
bool gpc_dimensions_agree(const gpc_dimensions *a, const gpc_dimensions *b);
