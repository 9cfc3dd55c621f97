/* The file that an exporter writes: see formats/export.h. */
#pragma once

#include "io/codec.h"
#include "table/export_batches.h"

typedef struct gpc_export_output {
    gpc_export out;
    const gpc_format *format;
    gpc_output_file file;
    const gpc_codec *codec; /* Or NULL. */
    gpc_export_columns columns;

    /* These last while it is written. */
    const gpc_table *table;
    const gpc_keeping *keeping;
    const gpc_source *items;
    gpc_export_batches *batches;
    gpc_compressor *compressor;
    gpc_output_stream stream;
} gpc_export_output;

/* Checks what it can of a located file, and creates nothing. The caller frees `*output`, also after a failure. */
gpc_status gpc_export_output_new(gpc_export_output **output, const gpc_output_file *file, const gpc_format *format,
                                 const gpc_codec *codec, gpc_error *err);

/* Works out its columns, and lets the exporter check them. */
gpc_status gpc_export_output_plan(gpc_export_output *output, const gpc_table *table, const gpc_keeping *keeping,
                                  gpc_error *err);

/* Writes the file from a table's items, and puts it on disk. `out.threads`, `memory` and `callbacks` must be set. */
gpc_status gpc_export_output_write(gpc_export_output *output, const gpc_table *table, const gpc_keeping *keeping,
                                   const gpc_source *items, const char *scratch, gpc_error *err);

/* Frees it, and removes a file that was not published. It may be NULL. */
void gpc_export_output_free(gpc_export_output *output);
