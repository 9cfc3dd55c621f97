/* How a table is written, as its first records show. */
#pragma once

#include "formats/metadata.h"
#include "formats/text/records.h"

#define GPC_NO_COLUMN UINT32_MAX

typedef struct gpc_dialect {
    gpc_syntax syntax;
    bool decimal_comma;
    bool keeps_empty_rows;       /* a line of only empty fields is a row of missing values */
    uint32_t fields;             /* of a usual row */
    uint32_t width;              /* the same, less the empty ones that end every row */
    bool ragged;                 /* the rows differ in their number of fields, and a note has said so */
    uint32_t max_fields;         /* the most that such a row may have */
    uint32_t numbers_after_word; /* the fewest numbers in a row that starts with a word; 0 if none does */

    gpc_column_selection selection;
    gpc_names names;        /* of the chosen columns, before any reordering */
    uint32_t selection_end; /* one past the last chosen column of the file */
    bool selects_all;       /* no columns were named, so a further field would be a lost value */
    bool selection_leads;   /* no column before a chosen one is left out */
    bool reordered;         /* by names, in a way that `reading_hash` must show */
    bool has_row_names;     /* column 1 is no value, though it may hold numbers */
    uint32_t label_columns[GPC_LABEL_ROLES];
    bool label_follows; /* a label comes after the chosen columns */

    uint64_t header_line, count_line; /* each is 0 if there is none */
    uint64_t stated_rows;             /* by the count line */
    uint64_t first_data_line;
    gpc_preview preview;
    char *heading; /* Only for `for_cells`: each column's name, or else its number, with a zero byte after each. */
} gpc_dialect;

/* Finds the dialect from the records at `start`, whose syntax is what the options give, with a comma if they give no
 * delimiter. The caller frees it, also after a failure. */
gpc_status gpc_dialect_find(gpc_dialect *dialect, const char *name, gpc_scanner start, const gpc_read_options *options,
                            gpc_error *err);

/* Frees what a dialect holds. */
void gpc_dialect_free(gpc_dialect *dialect);

/* The kind of a record above `first_data_line`. */
gpc_line_kind gpc_kind_of_top_line(const gpc_dialect *dialect, gpc_record record);
/* The kind of a record from `first_data_line` on. */
gpc_line_kind gpc_kind_of_line(const gpc_dialect *dialect, gpc_span text);
