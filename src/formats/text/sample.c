#include "formats/text/sample.h"

#include <ctype.h>

enum { SAMPLE_BYTES = 256 << 10, MIN_SAMPLE_ROWS = 8, MAX_COUNT_DIGITS = 18 };

/* How well a separator fits. The first two count only the rows that it splits. */
typedef struct evidence {
    uint64_t number_bytes, number_rows;
    bool has_words; /* in a row that has numbers too */
} evidence;

static evidence sample_with(gpc_sample *s, gpc_scanner scanner, char separator) {
    const char *start = scanner.at;
    scanner.syntax.separator = separator;
    *s = (gpc_sample){.syntax = scanner.syntax};
    evidence found = {0};
    gpc_record record, comment = {0};
    while (s->count < GPC_SAMPLE_ROWS && (s->count < MIN_SAMPLE_ROWS || scanner.at - start < SAMPLE_BYTES) &&
           gpc_scan_record(&scanner, &record) == GPC_RECORD) {
        if (gpc_is_comment(record.text, s->syntax)) comment = record;
        if (comment.line == record.line || gpc_is_empty_row(record.text, s->syntax)) continue;
        gpc_field_counts counts = gpc_count_fields(record.text, s->syntax);
        s->rows[s->count++] = (gpc_sampled){record, comment, counts};
        if (counts.fields > 1) found.number_bytes += counts.number_bytes;
        found.number_rows += counts.fields > 1 && counts.numbers;
        found.has_words |= counts.numbers && counts.numbers < counts.width;
        comment = (gpc_record){0};
    }
    return found;
}

/* Samples with the separator under which the most bytes parse as numbers. Spaces are common in names, so they need a
 * clearer case: no words, or numbers in far more rows. */
static void sample_with_best(gpc_sample *best, gpc_scanner start) {
    gpc_sample other;
    evidence max = sample_with(best, start, ',');
    for (const char *separator = ";\t| "; *separator; separator++) {
        evidence found = sample_with(&other, start, *separator);
        bool better = found.number_bytes > max.number_bytes &&
                      (*separator != ' ' || !found.has_words || found.number_rows > 2 * max.number_rows);
        bool only_header =
            best->count == 1 && other.count == 1 && !max.number_bytes && best->rows[0].counts.fields == 1;
        if (!better && !(only_header && other.rows[0].counts.fields > 1)) continue;
        *best = other;
        max = found;
    }
}

/* The most common field count among the rows from `first` on that hold a number. */
static void find_width(gpc_sample *s, uint32_t first) {
    uint32_t max = 0;
    s->fields = s->rows[first].counts.fields;
    s->width = 0;
    for (uint32_t i = first; i < s->count; i++) {
        uint32_t votes = 0, fields = s->rows[i].counts.fields;
        for (uint32_t j = i; s->rows[i].counts.numbers && j < s->count; j++)
            votes += s->rows[j].counts.numbers && s->rows[j].counts.fields == fields;
        if (votes > max) s->fields = fields;
        max = (uint32_t)gpc_max(max, votes);
    }
    for (uint32_t i = first; i < s->count; i++)
        if (s->rows[i].counts.fields == s->fields) s->width = (uint32_t)gpc_max(s->width, s->rows[i].counts.width);
}

bool gpc_sample_fits(const gpc_sample *s, const gpc_sampled *row) {
    bool padded_title = row->counts.width == 1 && s->width > 1 && !row->counts.numbers;
    return !padded_title && (row->counts.fields == s->fields || row->counts.width == s->width);
}

static bool read_whole_number(gpc_span field, uint64_t *value) {
    if (field.begin == field.end || field.end - field.begin > MAX_COUNT_DIGITS) return false;
    for (const char *at = field.begin; at < field.end; at++) {
        if (!isdigit((unsigned char)*at)) return false;
        *value = 10 * *value + (uint64_t)(*at - '0');
    }
    return true;
}

/* The first line with a number is a count if it has one or two whole numbers, and is too narrow to be a row. A second,
 * after a space, must be the number of values in a row, which may have a word before them. */
static bool take_count_line(gpc_sample *s) {
    uint32_t at = 0;
    while (at < s->count && !s->rows[at].counts.numbers) at++;
    if (at + 1 >= s->count || s->rows[at].counts.fields > 2) return false;
    gpc_sampled line = s->rows[at];
    uint64_t stated[2] = {0}, *next = stated;
    for (gpc_span rest = line.record.text, field; gpc_next_field(&rest, s->syntax, &field);)
        if (!read_whole_number(field, next++)) return false;
    find_width(s, at + 1);
    if (s->width <= line.counts.fields) return false;
    bool counts_values = s->syntax.separator == ' ' && (stated[1] == s->width || stated[1] + 1 == s->width);
    if (line.counts.fields == 2 && !counts_values) return false;
    s->count_line = line.record.line;
    s->stated_rows = stated[0];
    s->stated_columns = stated[1];
    memmove(s->rows + at, s->rows + at + 1, (--s->count - at) * sizeof *s->rows);
    if (!s->rows[at].comment.line) s->rows[at].comment = line.comment;
    return true;
}

void gpc_sample_take(gpc_sample *sample, gpc_scanner start, bool find_separator) {
    if (find_separator)
        sample_with_best(sample, start);
    else
        sample_with(sample, start, start.syntax.separator);
    if (sample->count && !take_count_line(sample)) find_width(sample, 0);
}
