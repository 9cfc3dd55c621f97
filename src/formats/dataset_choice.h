/* Which columns of a data set are the coordinates. */
#pragma once

#include "base/strbuf.h"
#include "formats/format.h"

/* Follows --columns. Without it, it takes the coordinates that the file declares, or for latitudes and longitudes the
 * names; else the only list or array; else all columns, if they are numbers. It prepares the chosen columns, fills in
 * the request's metadata with their names and their space, and gives the notes. The caller frees the selection, also
 * after a failure. */
gpc_status gpc_dataset_choose(const gpc_open_request *request, gpc_dataset *dataset, gpc_column_selection *selection,
                              gpc_error *err);

/* Replaces a selection by the columns of a list, as --columns takes it. */
gpc_status gpc_dataset_find_columns(const gpc_dataset *dataset, const char *list, gpc_column_selection *selection,
                                    gpc_error *err);

/* A column's name, cut short for a message. */
static inline gpc_short_text gpc_column_name(const gpc_column *column) { return gpc_excerpt_of(column->name); }

/* A column's name, type and shape, such as "'weight' (f32, 100 x 8)". */
void gpc_describe_column(const gpc_dataset *dataset, uint32_t column, gpc_strbuf *out);
