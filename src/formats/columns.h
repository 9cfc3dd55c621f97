/* Which columns of a file are used, and in what order. */
#pragma once

#include "base/error.h"

/* A piece of text that need not end in a zero byte. */
typedef struct gpc_span {
    const char *begin, *end;
} gpc_span;

/* The number of its bytes. */
static inline size_t gpc_span_size(gpc_span span) { return (size_t)(span.end - span.begin); }

/* The span of a string. */
static inline gpc_span gpc_span_of(const char *text) {
    gpc_span span = {text, text + strlen(text)};
    return span;
}

typedef struct gpc_column_selection {
    uint32_t *columns; /* from 0 */
    uint32_t count;
} gpc_column_selection;

/* What --columns chooses from. `names` is NULL without a header. */
typedef struct gpc_heading {
    const char *file;
    const gpc_span *names;
    uint32_t width;
} gpc_heading;

/* Replaces the selection by the columns of a list of names, numbers and ranges, as --columns takes it. */
gpc_status gpc_column_selection_parse(gpc_column_selection *selection, const char *list, gpc_heading heading,
                                      gpc_error *err);
/* Replaces the selection by the columns from `first` up to, but not including, `end`. */
gpc_status gpc_column_selection_range(gpc_column_selection *selection, uint32_t first, uint32_t end, gpc_error *err);
/* Adds one column after the others. */
gpc_status gpc_column_selection_add(gpc_column_selection *selection, uint32_t column, gpc_error *err);
/* Takes the columns of up to two lists out of the selection. A list may be NULL. */
gpc_status gpc_column_selection_remove(gpc_column_selection *selection, const char *const lists[2], gpc_heading heading,
                                       gpc_error *err);
/* Frees the selection, and leaves it empty. */
void gpc_column_selection_free(gpc_column_selection *selection);

/* Whether a span is that word, in any letter case. */
bool gpc_span_is(gpc_span span, const char *word);

/* A span without the spaces and tabs at its ends. */
static inline gpc_span gpc_span_trim(gpc_span span) {
    while (span.begin < span.end && (*span.begin == ' ' || *span.begin == '\t')) span.begin++;
    while (span.begin < span.end && (span.end[-1] == ' ' || span.end[-1] == '\t')) span.end--;
    return span;
}
