/* Where an array's values lie among its file's bytes, and how each binary format tells that. */
#pragma once

#include "formats/format.h"
#include "io/source.h"

/* Types that files hold and devices do not take. They are read as float64. */
enum { GPC_U32 = GPC_DTYPE_COUNT, GPC_SCALED /* int32 */, GPC_I64, GPC_U64 };

typedef struct gpc_layout {
    uint64_t offset, rows, columns;
    int type;        /* a gpc_dtype, or one of the four above */
    uint32_t prefix; /* bytes before each row, which hold the column count */
    bool swapped, by_column;
    bool unknown;                        /* it has no header, and nobody said what it holds */
    bool neighbours;                     /* its values are the ids in a result */
    uint32_t value_padding, row_padding; /* bytes after each */
    double scale[3], shift[3];           /* for GPC_SCALED */
    uint64_t grid[2]; /* of an array that ends in (H, W, F, F), which is read as rows of F * F; else zeros */
} gpc_layout;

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

/* What the user said of a file that does not describe itself. */
typedef struct gpc_layout_hints {
    uint64_t dim;             /* or 0 */
    int dtype;                /* or GPC_UNSET */
    const char *command_line; /* or NULL: a file whose columns are unknown is then `unknown` */
    const char *prefix;       /* of the option for `dim`, or NULL */
} gpc_layout_hints;

/* Fails, with both sizes, unless the file is as long as its header says. */
gpc_status gpc_layout_check_size(const gpc_source *source, const gpc_layout *layout, gpc_error *err);

gpc_status gpc_bin_layout(const gpc_source *source, const gpc_format *format, gpc_layout_hints hints,
                          gpc_layout *layout, gpc_error *err);
gpc_status gpc_vecs_layout(const gpc_source *source, const gpc_format *format, gpc_layout *layout, gpc_error *err);
gpc_status gpc_npy_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err);
gpc_status gpc_pgm_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err);
gpc_status gpc_las_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err);
/* The ids, whether or not distances follow them. */
gpc_status gpc_truth_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err);

enum { GPC_MAX_HEADER_BYTES = 256 };

#define GPC_NEIGHBOUR_DESCR "[('ref', '<i8'), ('distance', '<f8')]"
#define GPC_ONE_DIMENSION UINT64_MAX

/* `descr` is a Python literal. Returns the header's size, which with GPC_ONE_DIMENSION for `columns` does not depend on
 * the rows. */
size_t gpc_npy_header(char header[GPC_MAX_HEADER_BYTES], const char *descr, uint64_t rows, uint64_t columns);
const char *gpc_npy_descr(gpc_dtype dtype);
/* Takes three characters, such as <f4. */
bool gpc_npy_type(const char *text, gpc_layout *layout);
