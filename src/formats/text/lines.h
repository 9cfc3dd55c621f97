/* Every line of a text is of one kind. Counting them lets us tell the user which were not read as plain rows. */
#pragma once

#include "base/strbuf.h"

typedef enum gpc_line_kind {
    GPC_ROW_LINE,
    GPC_SILENT_LINE, /* blank, or the header */
    GPC_TITLE_LINE,  /* any other text above the table */
    GPC_COUNT_LINE,  /* the number of rows that follow */
    GPC_COMMENT_LINE,
    GPC_QUOTED_LINE,    /* it goes on with a quoted field of the line before */
    GPC_EMPTY_ROW_LINE, /* only separators, read as a row of missing values */
    GPC_SPACER_LINE,    /* only separators, and no row */
    GPC_LINE_KINDS
} gpc_line_kind;

typedef struct gpc_line_count {
    uint64_t count, first; /* how many lines, and the number of the first */
} gpc_line_count;

typedef struct gpc_line_counters {
    gpc_line_count kinds[GPC_LINE_KINDS];
    uint64_t last_empty_rows, last_spacers; /* how many of each come after the last plain row */
} gpc_line_counters;

/* Adds `count` lines that start at `line`, which is below all the earlier ones. */
static inline void gpc_line_counters_add(gpc_line_counters *counters, gpc_line_kind kind, uint64_t line,
                                         uint64_t count) {
    if (!counters->kinds[kind].count) counters->kinds[kind].first = line;
    counters->kinds[kind].count += count;
    if (kind == GPC_ROW_LINE) counters->last_empty_rows = counters->last_spacers = 0;
    if (kind == GPC_EMPTY_ROW_LINE) counters->last_empty_rows += count;
    if (kind == GPC_SPACER_LINE) counters->last_spacers += count;
}

/* Adds the counters of the lines that come next, whose numbers are too low by `shift`. */
void gpc_line_counters_merge(gpc_line_counters *counters, const gpc_line_counters *next, uint64_t shift);
/* Forgets the lines of only separators that end the text, which spreadsheets leave there. */
void gpc_line_counters_end(gpc_line_counters *counters);
/* Describes the lines of one kind: their count, the first of them, and the option that reads them otherwise. False if
 * there is nothing to say. */
bool gpc_line_counters_describe(const gpc_line_counters *counters, gpc_line_kind kind, gpc_strbuf *out);
