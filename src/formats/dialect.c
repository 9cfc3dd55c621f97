/* Finds a table's separator, header, columns and decimal mark. Where in doubt it says so, and never guesses. */
#include "formats/dialect.h"

#include "base/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 256, SAMPLE_BYTES = 256 << 10, LEAST_SAMPLE_ROWS = 8 };

typedef struct sampled {
    gpc_record record;
    gpc_span remark; /* the one just above, if any */
    uint32_t fields, width, numbers;
} sampled;

typedef struct sample {
    char separator;
    uint32_t count;
    uint64_t numeric_bytes; /* in rows that the separator splits */
    bool all_numbers;       /* in each row that has any */
    sampled rows[SAMPLE_ROWS];
} sample;

typedef struct finder {
    gpc_dialect *dialect;
    const char *name;
    const gpc_read_options *options;
    sample sample;
    gpc_span *cells; /* the fields of one row; `width` of them */
} finder;

static uint64_t measure_row(sampled *row, char separator) {
    uint64_t numeric_bytes = 0;
    for (gpc_span rest = row->record.text, field; gpc_next_field(&rest, separator, &field);) {
        row->fields++;
        if (field.begin < field.end) row->width = row->fields;
        if (!gpc_field_is_number(field)) continue;
        row->numbers++;
        numeric_bytes += (uint64_t)(field.end - field.begin);
    }
    return numeric_bytes;
}

static void take_sample(sample *s, gpc_scanner scanner, char separator) {
    const char *start = scanner.at;
    s->separator = scanner.separator = separator;
    s->count = 0;
    s->numeric_bytes = 0;
    s->all_numbers = true;
    gpc_span remark = {0};
    gpc_record record;
    while (s->count < SAMPLE_ROWS && (s->count < LEAST_SAMPLE_ROWS || scanner.at - start < SAMPLE_BYTES) &&
           gpc_scan_record(&scanner, &record) == GPC_RECORD) {
        if (gpc_is_remark(record.text)) remark = record.text;
        if (gpc_is_remark(record.text) || gpc_is_empty_row(record.text, separator)) continue;
        sampled *row = &s->rows[s->count++];
        *row = (sampled){record, remark};
        uint64_t numeric_bytes = measure_row(row, separator);
        if (row->fields > 1) s->numeric_bytes += numeric_bytes;
        if (row->numbers && row->numbers < row->width) s->all_numbers = false;
        remark = (gpc_span){0};
    }
}

/* The separator that lays bare the most digits. Spaces are common in names, so they need a clearer case. */
static void find_separator(sample *best, gpc_scanner start) {
    sample other;
    take_sample(best, start, ',');
    for (const char *separator = ";\t| "; *separator; separator++) {
        take_sample(&other, start, *separator);
        bool better = other.numeric_bytes > best->numeric_bytes;
        if (*separator == ' ' && best->numeric_bytes) better = better && other.all_numbers;
        bool only_header = best->count == 1 && other.count == 1 && !best->numeric_bytes && best->rows[0].fields == 1;
        if (better || (only_header && other.rows[0].fields > 1)) *best = other;
    }
}

/* The most common field count among the rows that hold a number. */
static void find_width(const sample *s, gpc_dialect *dialect) {
    uint32_t most = 0;
    dialect->fields = s->rows[0].fields;
    for (uint32_t i = 0; i < s->count; i++) {
        uint32_t votes = 0;
        for (uint32_t j = i; s->rows[i].numbers && j < s->count; j++)
            votes += s->rows[j].numbers && s->rows[j].fields == s->rows[i].fields;
        if (votes > most) dialect->fields = s->rows[i].fields;
        most = (uint32_t)gpc_max(most, votes);
    }
    for (uint32_t i = 0; i < s->count; i++)
        if (s->rows[i].fields == dialect->fields) dialect->width = (uint32_t)gpc_max(dialect->width, s->rows[i].width);
}

/* Returns the number of fields up to the last that is not empty. */
static uint32_t split(finder *f, gpc_span text) {
    uint32_t count = 0, width = 0;
    for (uint32_t c = 0; c < f->dialect->width; c++) f->cells[c] = (gpc_span){text.end, text.end};
    for (gpc_span field; gpc_next_field(&text, f->dialect->separator, &field); count++) {
        if (count < f->dialect->width) f->cells[count] = field;
        if (field.begin < field.end) width = count + 1;
    }
    return width;
}

/* NumPy writes "# x,y,z", and CloudCompare "//X,Y,Z". */
static uint32_t split_names(finder *f, gpc_span text) {
    text.begin += strspn(text.begin, " ");
    size_t marks = strspn(text.begin, "#/");
    if (text.begin[marks] != f->dialect->separator || f->dialect->separator == ' ') text.begin += marks;
    return split(f, text);
}

static bool counts_from_zero(const gpc_span *cells, uint32_t count) {
    for (uint32_t c = 0; c < count; c++) {
        char number[GPC_NUMBER_CHARS + 1];
        *gpc_write_integer(number, c) = 0;
        if (!gpc_span_is(cells[c], number)) return false;
    }
    return count > 0;
}

static bool has_index_column(const finder *f) {
    return f->dialect->width > 1 && (gpc_span_is(f->cells[0], "") || gpc_span_is(f->cells[0], "Unnamed: 0"));
}

static gpc_status pick_labels(finder *f, gpc_heading heading, gpc_error *err) {
    gpc_dialect *dialect = f->dialect;
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) {
        if (!f->options->labels[i]) continue;
        GPC_TRY(gpc_picks_parse(&dialect->picks, f->options->labels[i], heading, err));
        if (dialect->picks.count > 1)
            return GPC_FAIL(err, GPC_EINPUT, "%s: a label is one column; name only one", f->name);
        dialect->label_columns[i] = dialect->picks.columns[0];
    }
    return GPC_OK;
}

/* All but the labels, and an index. */
static gpc_status pick_the_rest(finder *f, bool named, gpc_error *err) {
    gpc_dialect *dialect = f->dialect;
    gpc_picks *picks = &dialect->picks;
    uint32_t kept = 0;
    dialect->picks_all = true;
    GPC_TRY(gpc_picks_range(picks, named && has_index_column(f) && f->options->purpose != GPC_TO_DESCRIBE,
                            dialect->width, err));
    for (uint32_t i = 0; i < picks->count; i++)
        if (picks->columns[i] != dialect->label_columns[0] && picks->columns[i] != dialect->label_columns[1])
            picks->columns[kept++] = picks->columns[i];
    picks->count = kept;
    if (kept) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: it has no column but the label; choose the values with --columns", f->name);
}

static gpc_status choose_picks(finder *f, gpc_heading heading, gpc_error *err) {
    gpc_dialect *dialect = f->dialect;
    gpc_error ignored;
    dialect->picks_all = false;
    GPC_TRY(pick_labels(f, heading, err));
    if (f->options->columns) return gpc_picks_parse(&dialect->picks, f->options->columns, heading, err);
    if (heading.names && f->options->measure.metric == GPC_HAVERSINE) {
        GPC_TRY(gpc_picks_place(&dialect->picks, heading, err));
        if (dialect->picks.count) return GPC_OK;
    }
    dialect->outline.ranked = f->options->purpose == GPC_TO_SCORE &&
                              gpc_picks_parse(&dialect->picks, "obs,rank,ref", heading, &ignored) == GPC_OK;
    return dialect->outline.ranked ? GPC_OK : pick_the_rest(f, heading.names, err);
}

/* With `named`, f->cells holds the header. */
static gpc_status pick_columns(finder *f, bool named, gpc_error *err) {
    gpc_dialect *dialect = f->dialect;
    GPC_TRY(choose_picks(f, (gpc_heading){f->name, named ? f->cells : NULL, dialect->width}, err));
    for (uint32_t i = 0; i < gpc_min(dialect->picks.count, GPC_OUTLINED_COLUMNS); i++) {
        gpc_span name = f->cells[dialect->picks.columns[i]];
        dialect->outline.names[i] = gpc_excerpt(name.begin, named ? name.end : name.begin);
    }
    return GPC_OK;
}

static void outline_rows(finder *f, uint32_t first) {
    gpc_dialect *dialect = f->dialect;
    dialect->outline.separator = dialect->separator;
    dialect->outline.decimal_comma = dialect->decimal_comma;
    for (uint32_t row = 0; row < GPC_OUTLINED_ROWS && first + row < f->sample.count; row++) {
        split(f, f->sample.rows[first + row].record.text);
        for (uint32_t i = 0; i < gpc_min(dialect->picks.count, GPC_OUTLINED_COLUMNS); i++)
            dialect->outline.cells[row][i] =
                gpc_excerpt(f->cells[dialect->picks.columns[i]].begin, f->cells[dialect->picks.columns[i]].end);
    }
}

static bool lacks_all_values(const finder *f) {
    const gpc_picks *picks = &f->dialect->picks;
    for (uint32_t i = 0; i < picks->count; i++)
        if (!gpc_field_is_missing(f->cells[picks->columns[i]])) return false;
    return true;
}

static bool is_header(finder *f, const sampled *row) {
    gpc_error ignored;
    split_names(f, row->record.text);
    if (f->options->header == true) return true;
    if (!row->numbers) return pick_columns(f, true, &ignored) != GPC_OK || !lacks_all_values(f);
    if (has_index_column(f) && counts_from_zero(f->cells + 1, f->dialect->width - 1)) return true;
    if (pick_columns(f, true, &ignored) != GPC_OK) return false;
    for (uint32_t i = 0; i < f->dialect->picks.count; i++)
        if (gpc_field_is_number(f->cells[f->dialect->picks.columns[i]])) return false;
    /* Empty values in the first row do not make it a header. */
    return !gpc_span_is(f->cells[f->dialect->picks.columns[0]], "") && !lacks_all_values(f);
}

static bool is_table_row(const gpc_dialect *dialect, const sampled *row) {
    bool padded_title = row->width == 1 && dialect->width > 1 && !row->numbers;
    return !padded_title && (row->fields == dialect->fields || row->width == dialect->width);
}

/* Without a header below it, only a line that cannot be a damaged row or header is a title. */
static bool is_plain_title(const gpc_dialect *dialect, const sampled *row) {
    if (row->record.text.begin[0] == '#') return !is_table_row(dialect, row);
    return !row->numbers && !is_table_row(dialect, row) &&
           (row->width == 1 || (dialect->separator == ' ' && row->width + 1 != dialect->width));
}

static bool holds(gpc_span span, const char *any) {
    for (const char *at = span.begin; at < span.end; at++)
        if (strchr(any, *at)) return true;
    return false;
}

/* pandas names columns 0,1,2, and writes every float with a decimal mark or an exponent. */
static gpc_status check_numbered_header(finder *f, uint32_t first, gpc_error *err) {
    const sample *s = &f->sample;
    uint32_t width = f->dialect->width;
    split(f, s->rows[first].record.text);
    if (f->options->header != GPC_UNSET || first + 1 == s->count || !counts_from_zero(f->cells, width)) return GPC_OK;
    bool floats = width > 1;
    for (uint32_t i = first + 1; floats && i < s->count; i++) {
        split(f, s->rows[i].record.text);
        for (uint32_t c = 0; c < width; c++) floats &= holds(f->cells[c], ".,eE");
    }
    uint64_t line = s->rows[first].record.line;
    if (floats)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %" PRIu64 ": 0, 1, ... could be a header, as pandas writes it, or a row; give "
                        "--header yes or --header no",
                        f->name, line);
    if (width > 2)
        gpc_note(f->options->listener,
                 "%s: line %" PRIu64 " is read as a row; if it names the columns, give --header yes", f->name, line);
    return GPC_OK;
}

/* One name above "1,5" and "2,25" is more likely a header of one column than a title of two. */
static gpc_status check_lone_column(finder *f, uint32_t first, gpc_error *err) {
    const sample *s = &f->sample;
    if (first == 0 || s->rows[first - 1].fields > 1 || s->separator != ',' || f->dialect->fields != 2) return GPC_OK;
    for (uint32_t i = first; i < s->count; i++)
        if (!gpc_field_is_number(gpc_span_trim(s->rows[i].record.text))) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: line %" PRIu64 ": this could be one column with decimal commas, or two under a title; write "
                    "decimal points, or start the title with '# '",
                    f->name, s->rows[first].record.line);
}

static gpc_status use_no_header(finder *f, uint32_t *first_data, gpc_error *err) {
    const sample *s = &f->sample;
    uint32_t first = 0;
    while (f->options->header != false && first + 1 < s->count && is_plain_title(f->dialect, &s->rows[first])) first++;
    *first_data = first;
    GPC_TRY(check_numbered_header(f, first, err));
    GPC_TRY(check_lone_column(f, first, err));
    gpc_span remark = s->rows[first].remark;
    bool named = f->options->header != false && remark.begin && split_names(f, remark) == f->dialect->width;
    return pick_columns(f, named && !has_index_column(f), err);
}

static gpc_status find_header(finder *f, uint32_t *first_data, gpc_error *err) {
    const sample *s = &f->sample;
    uint32_t top = 0;
    while (top < s->count && !is_table_row(f->dialect, &s->rows[top]) &&
           (f->options->header == true || s->rows[top].numbers < s->rows[top].width))
        top++;
    if (f->options->header == false || top == s->count || !is_header(f, &s->rows[top]))
        return use_no_header(f, first_data, err);
    *first_data = top + 1;
    GPC_TRY(pick_columns(f, true, err));
    if (!f->dialect->picks_all) return GPC_OK;
    if (has_index_column(f) && f->options->purpose != GPC_TO_DESCRIBE && f->dialect->label_columns[0] &&
        f->dialect->label_columns[1])
        gpc_note(f->options->listener, "%s: column 1 has no name, so it is left out as an index", f->name);
    if (f->options->measure.metric == GPC_HAVERSINE && gpc_span_is(f->cells[f->dialect->picks.columns[0]], "x"))
        gpc_note(f->options->listener, "%s: x is read as the latitude; if it is the longitude, give --columns y,x",
                 f->name);
    return GPC_OK;
}

/* As "1,234" and "-12,345". */
static bool could_group_thousands(gpc_span field) {
    if (field.end - field.begin < 5 || field.end[-4] != ',') return false;
    field.begin += *field.begin == '-' || *field.begin == '+';
    return field.end - field.begin >= 5 && field.end - field.begin <= 7 && *field.begin != '0';
}

static gpc_status find_decimal_mark(finder *f, uint32_t first, gpc_error *err) {
    const sampled *doubtful = NULL;
    gpc_span example = {0};
    for (const sampled *row = f->sample.rows + first; row < f->sample.rows + f->sample.count; row++) {
        split(f, row->record.text);
        for (uint32_t i = 0; i < f->dialect->picks.count; i++) {
            gpc_span cell = f->cells[f->dialect->picks.columns[i]];
            if (!holds(cell, ".,") || !gpc_field_is_number(cell)) continue;
            if (holds(cell, ".")) return GPC_OK;
            f->dialect->decimal_comma = f->dialect->separator == ';' || !could_group_thousands(cell);
            if (f->dialect->decimal_comma) return GPC_OK;
            if (doubtful) continue;
            doubtful = row;
            example = cell;
        }
    }
    if (!doubtful) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: line %" PRIu64 ": the comma in '%s' could mark decimals or thousands; save the numbers with "
                    "decimal points and no thousands marks",
                    f->name, doubtful->record.line, gpc_excerpt(example.begin, example.end).text);
}

gpc_status gpc_dialect_find(gpc_dialect *dialect, const char *name, gpc_scanner start, const gpc_read_options *options,
                            gpc_error *err) {
    finder f = {dialect, name, options};
    find_separator(&f.sample, start);
    *dialect = (gpc_dialect){.separator = f.sample.separator,
                             .keeps_empty_rows = options->skip_invalid,
                             .label_columns = {GPC_NO_COLUMN, GPC_NO_COLUMN}};
    if (f.sample.count == 0) return GPC_OK;
    find_width(&f.sample, dialect);
    if (dialect->width > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %u columns are past the limit of %d; is it transposed?", name,
                        dialect->width, GPC_MAX_COLUMNS);
    f.cells = calloc(dialect->width + 1, sizeof *f.cells);
    if (!f.cells) return GPC_NO_MEMORY(err);
    uint32_t first = 0;
    gpc_status status = find_header(&f, &first, err);
    if (status == GPC_OK) status = find_decimal_mark(&f, first, err);
    if (status == GPC_OK) outline_rows(&f, first);
    free(f.cells);
    dialect->first_data_line = first ? f.sample.rows[first - 1].record.line + 1 : 1;
    return status;
}
