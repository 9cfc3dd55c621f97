/* Makes an export's values, a batch at a time: it joins the result's lines with the kept columns. OBS's are read as the
 * lines reach them, and REF's are fetched from a copy. */
#pragma once

#include "table/export_columns.h"

typedef struct gpc_export_batches gpc_export_batches;

/* Starts at the first of a table's `items`. The caller frees `*batches`, also after a failure. */
gpc_status gpc_export_batches_new(gpc_export_batches **batches, const gpc_export_columns *columns,
                                  const gpc_table *table, const gpc_keeping *keeping, const gpc_source *items,
                                  const gpc_export *out, gpc_error *err);

/* See gpc_export.next. */
gpc_status gpc_export_batches_next(gpc_export_batches *batches, const gpc_values **values, size_t *rows,
                                   gpc_error *err);

/* Frees them. They may be NULL. */
void gpc_export_batches_free(gpc_export_batches *batches);
