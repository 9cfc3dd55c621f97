#include "formats/text/lines.h"

#include <inttypes.h>

void gpc_line_counters_merge(gpc_line_counters *counters, const gpc_line_counters *next, uint64_t shift) {
    for (size_t kind = 0; kind < GPC_LINE_KINDS; kind++) {
        if (!counters->kinds[kind].count) counters->kinds[kind].first = next->kinds[kind].first + shift;
        counters->kinds[kind].count += next->kinds[kind].count;
    }
    if (next->kinds[GPC_ROW_LINE].count) counters->last_empty_rows = counters->last_spacers = 0;
    counters->last_empty_rows += next->last_empty_rows;
    counters->last_spacers += next->last_spacers;
}

void gpc_line_counters_end(gpc_line_counters *counters) {
    counters->kinds[GPC_EMPTY_ROW_LINE].count -= counters->last_empty_rows;
    counters->kinds[GPC_SPACER_LINE].count -= counters->last_spacers;
    counters->last_empty_rows = counters->last_spacers = 0;
}

bool gpc_line_counters_describe(const gpc_line_counters *counters, gpc_line_kind kind, gpc_strbuf *out) {
    static const char *const fates[GPC_LINE_KINDS] = {
        [GPC_TITLE_LINE] = "passed over as a title; --skip-lines N with --header yes or no says where the table starts",
        [GPC_COUNT_LINE] = "taken for the count of rows, which agrees; --skip-lines passes over it unchecked",
        [GPC_COMMENT_LINE] = "passed over as a comment; --comment none reads such a line as a row",
        [GPC_QUOTED_LINE] = "inside a quoted field; --quote none reads such a line as a row",
        [GPC_EMPTY_ROW_LINE] = "only separators; such a line keeps its row number, as a row of missing values",
        [GPC_SPACER_LINE] = "only separators, and passed over; --skip-invalid numbers such a line if it is a full row",
    };
    gpc_line_count lines = counters->kinds[kind];
    if (!fates[kind] || !lines.count) return false;
    if (lines.count == 1)
        gpc_strbuf_add(out, "1 line, line %" PRIu64 ", is %s", lines.first, fates[kind]);
    else
        gpc_strbuf_add(out, "%" PRIu64 " lines, from line %" PRIu64 " on, are %s", lines.count, lines.first,
                       fates[kind]);
    return true;
}
