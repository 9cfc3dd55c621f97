/* The file formats, by extension. */
#pragma once

#include "core/dtype.h"

typedef enum gpc_container {
    GPC_TEXT,
    GPC_NPY,
    GPC_BIN,  /* uint32 rows and columns, then the values; plain .bin may lack that header */
    GPC_VECS, /* an int32 column count before each row */
    GPC_RAW,
    GPC_LAS,
    GPC_PGM,
    GPC_TRUTH /* big-ann ground truth */
} gpc_container;

typedef struct gpc_format {
    const char *extension;
    gpc_container container;
    int dtype; /* a gpc_dtype, or GPC_UNSET where the extension leaves it open */
} gpc_format;

/* Both ignore letter case, and give NULL for an unknown one. */
const gpc_format *gpc_format_named(const char *extension);
const gpc_format *gpc_format_of_path(const char *path);

/* Whether the name ends in .zst. The format then goes by what comes before that. */
bool gpc_is_compressed(const char *path);

/* The type to write to this file for values of `input`: the format's own, or else the nearest that it holds. */
gpc_dtype gpc_format_dtype_for(const char *path, gpc_dtype input);
