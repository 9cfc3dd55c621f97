#include "formats/text/records.h"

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

static const char *find_end_or(const char *at, char quote) { return find_any(at, '\n', '\r', quote, 0); }

static bool quotes_are_rare(char separator) { return separator == '\t' || separator == ' '; }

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

bool gpc_is_comment(gpc_span text, gpc_syntax syntax) {
    const char *at = skip_blanks(text.begin, text.end, ' ');
    return syntax.comment && at < text.end && *at == '#' &&
           (at + 1 == text.end || at[1] == '#' || isspace((unsigned char)at[1]));
}

/* Whether a line of the text has several fields, and a number among them. */
static bool holds_a_row(gpc_span text, char separator) {
    for (const char *at = text.begin, *end; at < text.end; at = end + 1) {
        end = find_end_or(at, 0);
        if (end > text.end) end = text.end;
        gpc_field_counts counts = gpc_count_fields((gpc_span){at, end}, (gpc_syntax){separator});
        if (counts.fields > 1 && counts.numbers) return true;
    }
    return false;
}

/* Moves `at` from a quote that starts a field to the one that closes it. An ordinary quote leaves it in place. */
static gpc_scan_result pass_quoted(const gpc_scanner *scanner, const char **at, uint64_t *lines) {
    char separator = scanner->syntax.separator;
    bool may_be_ordinary = quotes_are_rare(separator);
    const char *end = scanner->end, *close = closing_quote(*at, end);
    if (!close && may_be_ordinary && (scanner->final || holds_a_row((gpc_span){*at, end}, separator)))
        return GPC_RECORD;
    if (!close) return scanner->final ? GPC_OPEN_QUOTE : GPC_NO_WHOLE_RECORD;
    bool closes_field = ends_field(close + 1, end, separator);
    if (may_be_ordinary && !closes_field) return GPC_RECORD;
    bool spans_lines = find_end_or(*at + 1, '"') != close && count_line_ends(*at, close);
    if (spans_lines && may_be_ordinary && holds_a_row((gpc_span){*at, close}, separator)) return GPC_RECORD;
    /* Two stray quotes must not swallow the rows between them. */
    if (spans_lines && !closes_field) return GPC_OPEN_QUOTE;
    if (spans_lines) *lines += count_line_ends(*at, close);
    *at = close;
    return GPC_RECORD;
}

gpc_scan_result gpc_scan_record(gpc_scanner *scanner, gpc_record *record) {
    const char *begin = scanner->at, *end = scanner->end, *at = begin;
    gpc_syntax syntax = scanner->syntax;
    uint64_t lines = 1;
    if (begin == end) return GPC_NO_WHOLE_RECORD;
    for (at = find_end_or(at, syntax.quote); *at == '"'; at = find_end_or(at + 1, syntax.quote)) {
        if (!starts_field(begin, at, syntax.separator) || gpc_is_comment((gpc_span){begin, end}, syntax)) continue;
        gpc_scan_result result = pass_quoted(scanner, &at, &lines);
        if (result != GPC_RECORD) return result;
    }
    if (at < end && *at == 0) return GPC_ZERO_BYTE;
    if (!scanner->final && at + (*at == '\r') >= end) return GPC_NO_WHOLE_RECORD;
    *record = (gpc_record){{begin, at}, scanner->line};
    scanner->at = at == end ? end : at + 1 + (at[0] == '\r' && at[1] == '\n');
    scanner->line += lines;
    return GPC_RECORD;
}

bool gpc_is_empty_row(gpc_span text, gpc_syntax syntax) {
    const char end_of_file = 0x1A; /* as DOS programs write it */
    for (const char *at = text.begin; at < text.end; at++)
        if (*at != syntax.separator && *at != syntax.quote && *at != end_of_file && !is_blank(*at, ' ')) return false;
    return true;
}

bool gpc_next_field(gpc_span *rest, gpc_syntax syntax, gpc_span *field) {
    char separator = syntax.separator;
    if (!rest->begin) return false;
    const char *begin = skip_blanks(rest->begin, rest->end, separator), *end = rest->end;
    if (begin == end && separator == ' ') return false;
    const char *close = begin < end && *begin == syntax.quote ? closing_quote(begin, end) : NULL;
    if (close && quotes_are_rare(separator) && !ends_field(close + 1, end, separator)) close = NULL;
    const char *stop = close ? close : begin;
    while ((stop = find_any(stop, separator, '\t', *end, *end)) < end && !is_separator(*stop, separator)) stop++;
    *field = gpc_span_trim((gpc_span){begin, stop});
    if (close && close + 1 == field->end) *field = gpc_span_trim((gpc_span){begin + 1, close});
    rest->begin = stop < end ? stop + 1 : NULL;
    return true;
}

gpc_field_counts gpc_count_fields(gpc_span text, gpc_syntax syntax) {
    gpc_field_counts counts = {0};
    for (gpc_span field; gpc_next_field(&text, syntax, &field);) {
        counts.fields++;
        if (field.begin < field.end) counts.width = counts.fields;
        if (!gpc_field_is_number(field)) continue;
        counts.numbers++;
        counts.number_bytes += (uint64_t)(field.end - field.begin);
        counts.starts_with_number |= counts.fields == 1;
    }
    return counts;
}

gpc_span gpc_field_as_written(const char *start, gpc_span rest) {
    return gpc_span_trim((gpc_span){start, rest.begin ? rest.begin - 1 : rest.end});
}

char *gpc_field_unquote(char *to, gpc_span field) {
    if (field.begin == field.end || *field.begin != '"' || closing_quote(field.begin, field.end) != field.end - 1)
        return mempcpy(to, field.begin, (size_t)(field.end - field.begin));
    for (const char *at = field.begin + 1; at < field.end - 1; at += 1 + (*at == '"')) *to++ = *at;
    return to;
}

bool gpc_field_is_missing(gpc_span field) {
    static const char *const marks[] = {"",    "NA", "N/A", "#N/A", "<NA>",    "null",  "None",
                                        "\\N", "?",  "-",   ".",    "#DIV/0!", "#NUM!", "#VALUE!"};
    for (size_t i = 0; i < GPC_COUNT(marks); i++)
        if (gpc_span_is(field, marks[i])) return true;
    return false;
}

bool gpc_field_number(gpc_span field, bool decimal_comma, double *value) {
    if (!decimal_comma && gpc_parse_double(field.begin, field.end, value)) return true;
    char copy[128];
    size_t length = (size_t)(field.end - field.begin);
    if (length == 0 || length > sizeof copy || field.end[-1] == ',') return false;
    for (size_t i = 0; i < length; i++) {
        copy[i] = field.begin[i];
        if (copy[i] == (decimal_comma ? '.' : ',')) return false;
        if (copy[i] == ',') copy[i] = '.';
        if (copy[i] == 'D' || copy[i] == 'd') copy[i] = 'e';
    }
    return gpc_parse_double(copy, copy + length, value);
}

bool gpc_field_is_number(gpc_span field) {
    double value;
    return gpc_field_number(field, false, &value) || gpc_field_number(field, true, &value);
}
