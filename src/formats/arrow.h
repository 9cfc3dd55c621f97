/* A caller's table, which comes through the Arrow C stream interface. */
#pragma once

#include "base/error.h"

/* The batches of a stream, where they lie. The module's own state follows this field. */
typedef struct gpc_imported_table {
    /* Releases the batches, and frees the table. */
    void (*close)(struct gpc_imported_table *table);
} gpc_imported_table;

/* Reads a stream to its end. The stream is released, unless the module is missing. */
typedef gpc_status gpc_table_importer(struct ArrowArrayStream *stream, gpc_imported_table **table, gpc_error *err);
gpc_table_importer gpc_import_table;

/* Opens a source whose `table` is one of those. It is not in the table of formats, since no file has it. */
extern const struct gpc_format gpc_imported_table_format;
