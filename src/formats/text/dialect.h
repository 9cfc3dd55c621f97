/* How a table is written, as its first records show. */
#pragma once

#include "table/input.h"

#define GPC_NO_COLUMN UINT32_MAX

typedef struct gpc_dialect {
    gpc_syntax syntax;
    bool decimal_comma;
    bool keeps_empty_rows;       /* one of empty fields only is a row of missing values */
    uint32_t fields;             /* of a usual row */
    uint32_t width;              /* the same, less the empty ones that end every row */
    bool ragged;                 /* the rows differ in their number of fields, and a note has said so */
    uint32_t max_fields;         /* that one of those may have */
    uint32_t numbers_after_word; /* the fewest numbers in a row that starts with a word; 0 if none does */

    gpc_column_selection picks;
    gpc_names names;    /* of the picks, before any reordering */
    uint32_t picks_end; /* one past the last chosen column of the file */
    bool picks_all;     /* so any further value would be lost */
    bool picks_lead;    /* no column before a chosen one is left out */
    bool reordered;     /* by names, in a way that `reading_hash` must show */
    bool has_row_names; /* column 1 is no value, though it may hold numbers */
    uint32_t label_columns[GPC_LABEL_ROLES];
    bool label_follows; /* it comes after the chosen columns */

    uint64_t header_line, count_line; /* each is 0 if there is none */
    uint64_t stated_rows;             /* by the count line */
    uint64_t first_data_line;
    gpc_preview preview;
} gpc_dialect;

/* `start` has the syntax that the options give, with a comma if they give no delimiter. The caller frees the picks and
 * the names, also after a failure. */
gpc_status gpc_dialect_find(gpc_dialect *dialect, const char *name, gpc_scanner start, const gpc_read_options *options,
                            gpc_error *err);

/* For a record above `first_data_line`. */
gpc_line_kind gpc_kind_of_top_line(const gpc_dialect *dialect, gpc_record record);
/* For any other record. */
gpc_line_kind gpc_kind_of_line(const gpc_dialect *dialect, gpc_span text);
