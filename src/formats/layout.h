/* Where an array's values lie among its file's bytes. Most binary formats only parse their header into a layout. */
#pragma once

#include "formats/format.h"

/* Types that files hold and devices do not take. They are read as float64. GPC_SCALED is an int32 that the layout
 * scales and shifts. */
enum { GPC_U32 = GPC_DTYPE_COUNT, GPC_SCALED, GPC_I64, GPC_U64 };

typedef struct gpc_layout {
    uint64_t offset; /* Of the first row. */
    uint64_t rows, columns;
    int type;                            /* A gpc_dtype, or one of the four types above. */
    uint32_t prefix;                     /* Bytes before each row, which hold its column count. */
    uint32_t value_padding, row_padding; /* Bytes after each value, and after each row. */
    bool swapped, by_column;
    bool has_trailer;          /* More may follow the rows, so the header does not give the file's size. */
    double scale[3], shift[3]; /* For GPC_SCALED. */
    const gpc_span *names;     /* Of all columns, or NULL. They are needed only while the file is opened. */

    /* These go to the fields of the same names in gpc_metadata. */
    bool shape_unknown, holds_ids;
    uint64_t grid[2];
} gpc_layout;

/* The size of one value of a layout's type. */
static inline size_t gpc_type_size(int type) {
    return type >= GPC_I64 ? 8 : type >= GPC_U32 ? 4 : gpc_dtype_size((gpc_dtype)type);
}

/* The size of the whole file, or UINT64_MAX if that overflows. */
static inline uint64_t gpc_layout_bytes(const gpc_layout *layout) {
    uint64_t bytes;
    bool overflow =
        __builtin_mul_overflow(layout->columns, gpc_type_size(layout->type) + layout->value_padding, &bytes) ||
        __builtin_add_overflow(bytes, layout->prefix + layout->row_padding, &bytes) ||
        __builtin_mul_overflow(bytes, layout->rows, &bytes) || __builtin_add_overflow(bytes, layout->offset, &bytes);
    return overflow ? UINT64_MAX : bytes;
}

/* Fails, with both sizes, unless the file is as long as its header says. */
gpc_status gpc_layout_check_size(const gpc_source *source, const gpc_layout *layout, gpc_error *err);

/* Parses a file's header, and checks it against the file's size. It may be called twice, so it gives no notes. */
typedef gpc_status gpc_header_parser(const gpc_open_request *request, gpc_layout *layout, gpc_error *err);

/* Runs a header parser. A compressed stream is first measured, if the parser needs its exact size. */
gpc_status gpc_layout_find(const gpc_open_request *request, gpc_header_parser *parse, gpc_layout *layout,
                           gpc_error *err);
