/* An export is an output that is written once the search has ended, from columns: the results, and beside them the
 * columns that are kept of the inputs. Until then the results wait in a plain file, so resuming and sharing a search
 * among ranks work alike for all such formats. */
#pragma once

#include "base/thread_pool.h"
#include "formats/values.h"

typedef enum gpc_export_layout {
    /* The CSV's columns, with a row for each neighbour or pair. A column's dimensions are those of one cell. */
    GPC_EXPORT_LINES,
    /* The same, but with a row for each OBS row: its own numbers, and then `distance` and `ref`. */
    GPC_EXPORT_POINTS,
    /* A row for each OBS row, in float64: the distance of its nearest, and for places and points its x and y. */
    GPC_EXPORT_NEAREST,
    /* `ref` and `distance` as arrays of shape (rows, k). A column's dimensions are those of the whole array. */
    GPC_EXPORT_LISTS,
    /* The same, but in OBS's own dimensions, with `rank` if k > 1, and with the kept columns. */
    GPC_EXPORT_GRID
} gpc_export_layout;

/* Whether a layout has room for kept columns. */
static inline bool gpc_layout_keeps_columns(gpc_export_layout layout) {
    return layout != GPC_EXPORT_LISTS && layout != GPC_EXPORT_NEAREST;
}

/* How a format wants the cells of opaque and of untyped columns: see gpc_column. */
typedef enum gpc_cell_form {
    GPC_CELLS_AS_TEXT,
    GPC_CELLS_PLAIN, /* As numbers where they are, and else as text. */
    GPC_CELLS_NATIVE /* Opaque cells as bytes, with the description of their type. */
} gpc_cell_form;

/* What an exporter is given. Before the search, only the fields above `next` are set. */
typedef struct gpc_export {
    const char *name;
    const gpc_column *columns; /* Their texts vary in size. */
    uint32_t column_count;
    uint64_t obs_rows;
    const gpc_callbacks *callbacks;

    /* Gives the next values of each column, which last until the next call. `rows` is 0 at the end. */
    gpc_status (*next)(struct gpc_export *self, const gpc_values **values, size_t *rows, gpc_error *err);
    /* Makes `next` start again. */
    gpc_status (*rewind)(struct gpc_export *self, gpc_error *err);
    /* Writes bytes. Unless the exporter `seeks`, each write must start where the last one ended. */
    gpc_status (*write)(struct gpc_export *self, const void *bytes, size_t size, uint64_t offset, gpc_error *err);
    const char *path; /* Of an empty file, for an exporter that `opens_by_name`. */
    gpc_threads threads;
    uint64_t memory; /* The job's cap, of which the exporter may take half. */
} gpc_export;

/* Writes the whole file. */
typedef gpc_status gpc_export_function(gpc_export *out, gpc_error *err);

typedef struct gpc_exporter {
    unsigned contents; /* What it can hold, as gpc_format.writes. */
    gpc_export_layout layout;
    gpc_cell_form form;
    bool seeks, opens_by_name;
    /* For GPC_EXPORT_POINTS: the columns that it needs of OBS. NULL stands for x, y, z and all its other numbers. */
    const char *point_columns;
    /* Optional: refuses columns that it cannot write, before the search. */
    gpc_status (*check)(const gpc_export *out, gpc_error *err);
    gpc_export_function *write;
} gpc_exporter;
