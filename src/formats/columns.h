/* Which columns of a file are used, and in what order. */
#pragma once

#include "base/error.h"

typedef struct gpc_span {
    const char *begin, *end;
} gpc_span;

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

/* Each replaces what `picks` held. */
gpc_status gpc_column_selection_parse(gpc_column_selection *picks, const char *list, gpc_heading heading,
                                      gpc_error *err);
gpc_status gpc_column_selection_range(gpc_column_selection *picks, uint32_t first, uint32_t end, gpc_error *err);
/* Adds one column after the others. */
gpc_status gpc_column_selection_add(gpc_column_selection *picks, uint32_t column, gpc_error *err);
/* Leaves `picks` empty. */
void gpc_column_selection_free(gpc_column_selection *picks);

/* Ignoring letter case. */
bool gpc_span_is(gpc_span span, const char *word);

static inline gpc_span gpc_span_trim(gpc_span span) {
    while (span.begin < span.end && (*span.begin == ' ' || *span.begin == '\t')) span.begin++;
    while (span.begin < span.end && (span.end[-1] == ' ' || span.end[-1] == '\t')) span.end--;
    return span;
}
