/* Which columns of a data set are the coordinates. */
#pragma once

#include "base/strbuf.h"
#include "formats/format.h"

typedef struct gpc_dataset_choice {
    gpc_column_selection selection;
    gpc_dimensions
        space; /* The shape that the rows have in the file. A column with one dimension more is a list for each row. */
} gpc_dataset_choice;

/* Follows --columns. Without it, it takes the coordinates that the file declares, or for latitudes and longitudes the
 * names; else the only list or array; else all columns, if they are numbers. It fills in the request's metadata, and
 * gives the notes. The caller frees the selection, also after a failure. */
gpc_status gpc_dataset_choose(const gpc_open_request *request, const gpc_dataset *dataset, gpc_dataset_choice *choice,
                              gpc_error *err);

/* A column's name, type and shape, such as "'weight' (f32, 100 x 8)". */
void gpc_describe_column(const gpc_dataset *dataset, uint32_t column, gpc_strbuf *out);
