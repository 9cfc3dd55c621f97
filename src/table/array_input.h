/* A caller's array as a row source. */
#pragma once

#include "formats/format.h"

/* A two-dimensional array in host or GPU memory, as the public functions describe it. */
typedef struct gpc_view {
    const void *values;
    uint64_t shape[2];
    gpc_dtype dtype;    /* Of a dense array in row order. */
    char type[4];       /* Or NumPy's code for the type, such as <f4, */
    int64_t strides[2]; /* with the bytes from one row to the next, and from one column to the next. */
} gpc_view;

/* Sets the view's `type`, or fails if the code is not that of a real number. */
gpc_status gpc_view_set_type(gpc_view *view, const char *type, gpc_error *err);

/* Fails if the view cannot be read. On a GPU, its values must have no gaps between them. */
gpc_status gpc_view_check(const gpc_view *view, bool on_gpu, gpc_error *err);

/* Makes a row source of a checked view. The request's `source` is filled in here. The caller closes `*rows`, also after
 * a failure. */
gpc_status gpc_array_rows(const char *name, const gpc_view *view, gpc_copier copier, gpc_open_request request,
                          gpc_rows **rows, gpc_error *err);
