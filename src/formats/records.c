#include "formats/records.h"

#include "base/numbers.h"

#include <ctype.h>

/* The first of four bytes, one of which must come. Rows and fields are short, so this beats a call of strcspn. */
GPC_INLINE const char *find_any(const char *at, char a, char b, char c, char d) {
    for (;; at += GPC_TEXT_PADDING) {
        char bytes __attribute__((vector_size(GPC_TEXT_PADDING)));
        uint64_t hits[2];
        memcpy(&bytes, at, sizeof bytes);
        bytes = (bytes == a) | (bytes == b) | (bytes == c) | (bytes == d);
        memcpy(hits, &bytes, sizeof hits);
        if (hits[0] | hits[1]) return at + (hits[0] ? __builtin_ctzll(hits[0]) : 64 + __builtin_ctzll(hits[1])) / 8;
    }
}

static const char *find_end_or_quote(const char *at) { return find_any(at, '\n', '\r', '"', 0); }

static bool is_blank(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

static bool is_separator(char c, char separator) { return separator == ' ' ? is_blank(c, ' ') : c == separator; }

static const char *skip_blanks(const char *at, const char *end, char separator) {
    while (at < end && is_blank(*at, separator)) at++;
    return at;
}

/* The quote that closes the one at `open`, or NULL. */
static const char *closing_quote(const char *open, const char *end) {
    for (const char *at = open + 1; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"') return at;
    return NULL;
}

static bool starts_field(const char *record, const char *at, char separator) {
    while (separator != ' ' && at > record && is_blank(at[-1], separator)) at--;
    return at == record || is_separator(at[-1], separator);
}

static bool ends_field(const char *at, const char *end, char separator) {
    if (separator != ' ') at = skip_blanks(at, end, separator);
    return at == end || *at == '\n' || *at == '\r' || is_separator(*at, separator);
}

static uint64_t count_line_ends(const char *at, const char *end) {
    uint64_t count = 0;
    for (; at < end; at++) count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return count;
}

bool gpc_is_remark(gpc_span text) {
    const char *at = skip_blanks(text.begin, text.end, ' ');
    return at < text.end && *at == '#' && (at + 1 == text.end || at[1] == '#' || isspace((unsigned char)at[1]));
}

gpc_scan_result gpc_scan_record(gpc_scanner *scanner, gpc_record *record) {
    const char *begin = scanner->at, *end = scanner->end, *at = begin;
    uint64_t lines = 1;
    if (begin == end) return GPC_NO_WHOLE_RECORD;
    for (at = find_end_or_quote(at); *at == '"'; at = find_end_or_quote(at + 1)) {
        if (!starts_field(begin, at, scanner->separator) || gpc_is_remark((gpc_span){begin, end})) continue;
        const char *close = closing_quote(at, end);
        if (!close) return scanner->final ? GPC_OPEN_QUOTE : GPC_NO_WHOLE_RECORD;
        uint64_t inner = count_line_ends(at, close);
        /* Two stray quotes must not swallow the rows between them. */
        if (inner && !ends_field(close + 1, end, scanner->separator)) return GPC_OPEN_QUOTE;
        lines += inner;
        at = close;
    }
    if (at < end && *at == 0) return GPC_ZERO_BYTE;
    if (!scanner->final && at + (*at == '\r') >= end) return GPC_NO_WHOLE_RECORD;
    *record = (gpc_record){{begin, at}, scanner->line};
    scanner->at = at == end ? end : at + 1 + (at[0] == '\r' && at[1] == '\n');
    scanner->line += lines;
    return GPC_RECORD;
}

bool gpc_is_empty_row(gpc_span text, char separator) {
    const char end_of_file = 0x1A; /* as DOS programs write it */
    for (const char *at = text.begin; at < text.end; at++)
        if (*at != separator && *at != '"' && *at != end_of_file && !is_blank(*at, ' ')) return false;
    return true;
}

bool gpc_next_field(gpc_span *rest, char separator, gpc_span *field) {
    if (!rest->begin) return false;
    const char *begin = skip_blanks(rest->begin, rest->end, separator), *end = rest->end;
    if (begin == end && separator == ' ') return false;
    const char *close = begin < end && *begin == '"' ? closing_quote(begin, end) : NULL, *stop = close ? close : begin;
    while ((stop = find_any(stop, separator, '\t', *end, *end)) < end && !is_separator(*stop, separator)) stop++;
    *field = gpc_span_trim((gpc_span){begin, stop});
    if (close && close + 1 == field->end) *field = gpc_span_trim((gpc_span){begin + 1, close});
    rest->begin = stop < end ? stop + 1 : NULL;
    return true;
}

gpc_span gpc_field_as_written(const char *start, gpc_span rest) {
    return gpc_span_trim((gpc_span){start, rest.begin ? rest.begin - 1 : rest.end});
}

bool gpc_field_unquote(gpc_span *field) {
    if (field->begin == field->end || *field->begin != '"' || closing_quote(field->begin, field->end) != field->end - 1)
        return false;
    *field = (gpc_span){field->begin + 1, field->end - 1};
    return true;
}

bool gpc_field_is_missing(gpc_span field) {
    static const char *const marks[] = {"",    "NA", "N/A", "#N/A", "<NA>",    "null",  "None",
                                        "\\N", "?",  "-",   ".",    "#DIV/0!", "#NUM!", "#VALUE!"};
    for (size_t i = 0; i < GPC_COUNT(marks); i++)
        if (gpc_span_is(field, marks[i])) return true;
    return false;
}

bool gpc_field_number(gpc_span field, bool decimal_comma, double *value) {
    if (!decimal_comma) return gpc_parse_double(field.begin, field.end, value);
    char copy[128];
    size_t length = (size_t)(field.end - field.begin);
    if (length == 0 || length > sizeof copy || field.end[-1] == ',') return false;
    for (size_t i = 0; i < length; i++) {
        if (field.begin[i] == '.') return false;
        copy[i] = (char)(field.begin[i] == ',' ? '.' : field.begin[i]);
    }
    return gpc_parse_double(copy, copy + length, value);
}

bool gpc_field_is_number(gpc_span field) {
    double value;
    return gpc_field_number(field, false, &value) || gpc_field_number(field, true, &value);
}
