/* How a table is written, as its first records show. */
#pragma once

#include "formats/reader.h"

#define GPC_NO_COLUMN UINT32_MAX

typedef struct gpc_dialect {
    char separator;
    bool decimal_comma;
    bool keeps_empty_rows; /* one of empty fields only is a row of missing values */
    uint32_t fields;       /* of a usual row */
    uint32_t width;        /* the same, less the empty ones that end every row */
    gpc_picks picks;
    bool picks_all; /* so any further value would be lost */
    uint32_t label_columns[GPC_LABEL_ROLES];
    uint64_t first_data_line;
    gpc_outline outline;
} gpc_dialect;

gpc_status gpc_dialect_find(gpc_dialect *dialect, const char *name, gpc_scanner start, const gpc_read_options *options,
                            gpc_error *err);
