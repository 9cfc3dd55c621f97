/* The columns of an export: what they are called, and where their values come from. */
#pragma once

#include "table/kept_columns.h"

/* What the user wants beside a search's results. It is all zeros for other commands. */
typedef struct gpc_keeping {
    gpc_input *inputs[2]; /* OBS and REF. */
    const char *lists[2]; /* Of their columns, or NULL. */
    bool unmatched;
    gpc_metric_params metric;
} gpc_keeping;

/* Whether the user has asked for anything that only an export can give. */
static inline bool gpc_keeps_anything(const gpc_keeping *keeping) {
    return keeping->lists[0] || keeping->lists[1] || keeping->unmatched;
}

typedef enum gpc_origin {
    GPC_FROM_OBS_NUMBER,
    GPC_FROM_RANK,
    GPC_FROM_COUNT,
    GPC_FROM_REF_NUMBER,
    GPC_FROM_DISTANCE,
    GPC_FROM_LABEL,      /* Its index is the role. */
    GPC_FROM_OBS,        /* Its index is that of a kept column. */
    GPC_FROM_REF,        /* These come last, in the order of REF's kept columns. */
    GPC_FROM_COORDINATE, /* Its index is 0, 1 or 2, for a point's x, y or z, which come from the searched values. */
    GPC_FROM_VALUES      /* Its index is the first of the table's columns that it holds. */
} gpc_origin;

typedef struct gpc_column_origin {
    gpc_origin origin;
    uint32_t index;
} gpc_column_origin;

typedef struct gpc_export_columns {
    gpc_export_layout layout;
    gpc_kept_columns kept[2]; /* OBS's and REF's. */
    gpc_column *columns;
    gpc_column_origin *origins;
    uint32_t count;
    bool has_coordinates; /* Some come from GPC_FROM_COORDINATE. */
} gpc_export_columns;

/* Works them out. `name` is the output's. The caller frees them, also after a failure. */
gpc_status gpc_export_columns_find(gpc_export_columns *columns, const gpc_exporter *exporter, const char *name,
                                   const gpc_table *table, const gpc_keeping *keeping, gpc_error *err);

/* Frees them. They may be all zeros. */
void gpc_export_columns_free(gpc_export_columns *columns);
