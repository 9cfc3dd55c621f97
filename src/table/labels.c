#include "table/labels.h"

#include <ctype.h>

enum { BATCH_LABELS = 2048, BATCH_BYTES = 64 << 10, MAX_WRITTEN_BYTES = 2 * GPC_MAX_LABEL_BYTES + 3 };

gpc_labels gpc_labels_new(const char *scratch, size_t memory) {
    return (gpc_labels){gpc_spill_buffer_new(scratch, memory), gpc_spill_buffer_new(scratch, memory)};
}

void gpc_labels_close(gpc_labels *labels) {
    gpc_spill_buffer_close(&labels->ends);
    gpc_spill_buffer_close(&labels->text);
}

/* Spreadsheets may pass over spaces first. They take -5 as the number that it is. */
static bool would_run(gpc_span text) {
    if (text.begin < text.end && (*text.begin == '\t' || *text.begin == '\r')) return true;
    while (text.begin < text.end && isspace((unsigned char)*text.begin)) text.begin++;
    if (text.begin == text.end || !strchr("=+-@", *text.begin)) return false;
    for (const char *at = text.begin; at < text.end; at++)
        if (*at == 'D' || *at == 'd') return true; /* they know no Fortran exponent */
    return !isdigit((unsigned char)text.end[-1]) || !gpc_field_is_number(text);
}

static char *escape(char *to, gpc_span field, bool has_quotes) {
    static const bool special[256] = {[','] = 1, ['"'] = 1, ['\n'] = 1, ['\r'] = 1, [';'] = 1, ['\t'] = 1};
    bool was_quoted = has_quotes && gpc_field_unquote(&field);
    bool quoted = field.begin < field.end && (*field.begin == ' ' || field.end[-1] == ' ');
    for (const char *at = field.begin; at < field.end; at++) quoted |= special[(unsigned char)*at];
    if (quoted) *to++ = '"';
    if (would_run(field)) *to++ = '\'';
    if (!quoted) return mempcpy(to, field.begin, (size_t)(field.end - field.begin));
    for (const char *at = field.begin; at < field.end; at++) {
        if (*at == '"' && !was_quoted) *to++ = '"';
        *to++ = *at;
    }
    *to++ = '"';
    return to;
}

gpc_status gpc_labels_add(gpc_labels *labels, const gpc_span *fields, size_t stride, size_t count, bool has_quotes,
                          gpc_error *err) {
    char text[BATCH_BYTES + MAX_WRITTEN_BYTES];
    uint64_t ends[BATCH_LABELS];
    for (size_t done = 0, part; done < count; done += part) {
        char *to = text;
        for (part = 0; done + part < count && part < BATCH_LABELS && to < text + BATCH_BYTES; part++) {
            char *begin = to;
            to = escape(to, fields[(done + part) * stride], has_quotes);
            labels->longest = gpc_max(labels->longest, (size_t)(to - begin));
            ends[part] = labels->text.source.bytes + (size_t)(to - text);
        }
        GPC_TRY(gpc_spill_buffer_append(&labels->text, text, (size_t)(to - text), err));
        GPC_TRY(gpc_spill_buffer_append(&labels->ends, ends, part * sizeof *ends, err));
    }
    return GPC_OK;
}

char *gpc_labels_write(const gpc_labels *labels, uint64_t row, char *to) {
    const uint64_t *held = (const uint64_t *)labels->ends.heap;
    if (held && labels->text.heap)
        return mempcpy(to, labels->text.heap + (row ? held[row - 1] : 0), held[row] - (row ? held[row - 1] : 0));
    uint64_t ends[2] = {0};
    size_t known = row == 0;
    gpc_error ignored;
    bool read = gpc_source_read(&labels->ends.source, ends + known, (2 - known) * sizeof *ends,
                                (row + known - 1) * sizeof *ends, &ignored) == GPC_OK &&
                gpc_source_read(&labels->text.source, to, ends[1] - ends[0], ends[0], &ignored) == GPC_OK;
    return read ? to + (ends[1] - ends[0]) : NULL;
}
