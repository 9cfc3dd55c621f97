#include "formats/columns.h"

#include "base/numbers.h"
#include "core/key.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { SHOWN_NAMES = 12 };

static bool same_word(gpc_span a, gpc_span b) {
    return gpc_span_size(a) == gpc_span_size(b) && strncasecmp(a.begin, b.begin, gpc_span_size(a)) == 0;
}

bool gpc_span_is(gpc_span span, const char *word) { return same_word(span, gpc_span_of(word)); }

void gpc_column_selection_free(gpc_column_selection *selection) {
    free(selection->columns);
    *selection = (gpc_column_selection){0};
}

/* From `first` to `last`, upwards or downwards. */
static gpc_status append(gpc_column_selection *selection, uint32_t first, uint32_t last, gpc_error *err) {
    size_t count = (size_t)(first < last ? last - first : first - last) + 1;
    if (selection->count + count > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "more than %d columns are chosen, which is the limit", GPC_MAX_COLUMNS);
    uint32_t *grown = realloc(selection->columns, (selection->count + count) * sizeof *grown);
    if (!grown) return GPC_NO_MEMORY(err);
    selection->columns = grown;
    for (uint32_t i = 0; i < count; i++) grown[selection->count++] = first < last ? first + i : first - i;
    return GPC_OK;
}

gpc_status gpc_column_selection_range(gpc_column_selection *selection, uint32_t first, uint32_t end, gpc_error *err) {
    selection->count = 0;
    return first < end ? append(selection, first, end - 1, err) : GPC_OK;
}

gpc_status gpc_column_selection_add(gpc_column_selection *selection, uint32_t column, gpc_error *err) {
    return append(selection, column, column, err);
}

static bool parse_range(gpc_span item, uint64_t *first, uint64_t *last) {
    if (!isdigit((unsigned char)*item.begin)) return false;
    char *end;
    *first = *last = strtoull(item.begin, &end, 10);
    if (*end == '-' && isdigit((unsigned char)end[1])) *last = strtoull(end + 1, &end, 10);
    return end == item.end;
}

static gpc_status unknown_name(gpc_span item, gpc_heading heading, gpc_error *err) {
    gpc_error_set(err, "%s: no column is named '%s'", heading.file, gpc_excerpt(item.begin, item.end).text);
    if (!heading.names)
        gpc_error_append(err, ", as it has no header; give numbers from 1, with --obs-columns or --ref-columns if the "
                              "files differ");
    for (uint32_t c = 0; heading.names && c < gpc_min(heading.width, SHOWN_NAMES); c++)
        gpc_error_append(err, "%s '%s'", c ? "," : "; its header has",
                         gpc_excerpt(heading.names[c].begin, heading.names[c].end).text);
    return GPC_EINPUT;
}

static gpc_status choose_item(gpc_column_selection *selection, gpc_span item, gpc_heading heading, gpc_error *err) {
    if (item.begin == item.end)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the list of columns has an empty item; write it as x,y or 1-3",
                        heading.file);
    uint64_t first = 0, last = 0;
    bool numbered = parse_range(item, &first, &last);
    if (numbered && gpc_min(first, last) >= 1 && gpc_max(first, last) <= heading.width)
        return append(selection, (uint32_t)first - 1, (uint32_t)last - 1, err);
    uint32_t matches = 0, match = 0;
    /* A column named 0 stays out of reach, or 0,1 would mean the first column twice. */
    for (uint32_t c = 0; heading.names && (!numbered || first > 0) && c < heading.width; c++) {
        if (!same_word(item, heading.names[c])) continue;
        matches++;
        match = c;
    }
    if (matches == 1) return append(selection, match, match, err);
    if (matches > 1)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %u columns are named '%s'; choose by number, from 1", heading.file,
                        matches, gpc_excerpt(item.begin, item.end).text);
    if (!numbered) return unknown_name(item, heading, err);
    return GPC_FAIL(err, GPC_EINPUT, "%s: there is no column %s; its columns count from 1 to %u", heading.file,
                    gpc_excerpt(item.begin, item.end).text, heading.width);
}

gpc_status gpc_column_selection_parse(gpc_column_selection *selection, const char *list, gpc_heading heading,
                                      gpc_error *err) {
    selection->count = 0;
    for (;; list++) {
        const char *end = strchrnul(list, ',');
        GPC_TRY(choose_item(selection, gpc_span_trim((gpc_span){list, end}), heading, err));
        list = end;
        if (!*list) return GPC_OK;
    }
}

static void remove_column(gpc_column_selection *selection, uint32_t column) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < selection->count; i++)
        if (selection->columns[i] != column) selection->columns[kept++] = selection->columns[i];
    selection->count = kept;
}

gpc_status gpc_column_selection_remove(gpc_column_selection *selection, const char *const lists[2], gpc_heading heading,
                                       gpc_error *err) {
    gpc_column_selection removed = {0};
    gpc_status status = GPC_OK;
    for (size_t list = 0; list < 2 && status == GPC_OK; list++) {
        if (!lists[list]) continue;
        status = gpc_column_selection_parse(&removed, lists[list], heading, err);
        for (uint32_t i = 0; status == GPC_OK && i < removed.count; i++) remove_column(selection, removed.columns[i]);
        if (status == GPC_OK && !selection->count)
            status =
                GPC_FAIL(err, GPC_EINPUT, "%s: it has no column but the group; choose the coordinates with --columns",
                         heading.file);
    }
    gpc_column_selection_free(&removed);
    return status;
}
