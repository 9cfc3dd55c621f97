/* Finds a table's header, first row and decimal mark, and tells its lines apart. Where in doubt it says so. */
#include "formats/text/dialect.h"

#include "base/numbers.h"
#include "formats/text/choice.h"
#include "formats/text/sample.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct finder {
    gpc_dialect *dialect;
    const char *name;
    const gpc_read_options *options;
    gpc_sample sample;
    gpc_span *fields; /* the fields of one row; `width` of them, and a spare one */
    char *names;      /* room for the names that differ from their text, as long as all of it */
} finder;

/* Splits a row into f->fields. Returns the number of fields up to the last that is not empty. */
static uint32_t split(finder *f, gpc_span text) {
    uint32_t count = 0, width = 0;
    for (uint32_t c = 0; c < f->dialect->width; c++) f->fields[c] = (gpc_span){text.end, text.end};
    for (gpc_span field; gpc_next_field(&text, f->dialect->syntax, &field); count++) {
        if (count < f->dialect->width) f->fields[count] = field;
        if (field.begin < field.end) width = count + 1;
    }
    return width;
}

/* The same for names, in whose quotes a doubled quote stands for one. */
static uint32_t split_quoted_names(finder *f, gpc_span text) {
    uint32_t width = split(f, text);
    char *to = f->names;
    for (gpc_span *name = f->fields; f->dialect->syntax.quote && name < f->fields + f->dialect->width; name++) {
        gpc_span before = gpc_span_trim((gpc_span){text.begin, name->begin}), written = *name;
        if (!gpc_span_size(before) || before.end[-1] != '"' || !memchr(name->begin, '"', gpc_span_size(*name)))
            continue;
        name->begin = to;
        for (const char *at = written.begin; at < written.end; at += 1 + (*at == '"')) *to++ = *at;
        name->end = to;
    }
    return width;
}

/* Splits a header, without a leading comment mark: NumPy writes "# x,y,z", and CloudCompare "//X,Y,Z". */
static uint32_t split_names(finder *f, gpc_span text) {
    char separator = f->dialect->syntax.separator;
    text.begin += strspn(text.begin, " ");
    size_t marks = strspn(text.begin, "#/");
    if (text.begin[marks] != separator || separator == ' ') text.begin += marks;
    return split_quoted_names(f, text);
}

/* With `named`, f->fields holds the header. */
static gpc_heading heading_of(const finder *f, bool named) {
    return (gpc_heading){f->name, named ? f->fields : NULL, f->dialect->width};
}

/* Whether the options can choose their columns from the names in f->fields. */
static bool names_serve(finder *f) {
    gpc_error ignored;
    return gpc_choose_columns(f->dialect, heading_of(f, true), f->options, &ignored) == GPC_OK;
}

static bool counts_from_zero(const gpc_span *fields, uint32_t count) {
    for (uint32_t c = 0; c < count; c++) {
        char number[GPC_NUMBER_CHARS + 1];
        *gpc_write_integer(number, c) = 0;
        if (!gpc_span_is(fields[c], number)) return false;
    }
    return count > 0;
}

static bool lacks_all_values(const finder *f) {
    const gpc_column_selection *selection = &f->dialect->selection;
    const char *missing = f->options->text.missing;
    for (uint32_t i = 0; i < selection->count; i++) {
        gpc_span field = f->fields[selection->columns[i]];
        if (!gpc_field_is_missing(field) && !(missing && gpc_span_is(field, missing))) return false;
    }
    return true;
}

static bool looks_like_header(finder *f, const gpc_sampled *row) {
    split_names(f, row->record.text);
    if (!row->counts.numbers) return !names_serve(f) || !lacks_all_values(f);
    if (gpc_has_index_column(heading_of(f, true)) && counts_from_zero(f->fields + 1, f->dialect->width - 1))
        return true;
    if (!names_serve(f)) return false;
    for (uint32_t i = 0; i < f->dialect->selection.count; i++)
        if (gpc_field_is_number(f->fields[f->dialect->selection.columns[i]])) return false;
    /* Empty values in the first row do not make it a header. */
    return !gpc_span_is(f->fields[f->dialect->selection.columns[0]], "") && !lacks_all_values(f);
}

/* --header yes makes a header of the table's top row, unless that is like the next one and a line above may
 * be meant. */
static bool is_header(finder *f, uint32_t top) {
    const gpc_sample *s = &f->sample;
    const gpc_sampled *row = &s->rows[top];
    if (f->options->header == false) return false;
    if (looks_like_header(f, row)) return true;
    if (f->options->header != true) return false;
    bool has_line_above = top > 0 || row->comment.line || (s->count_line && s->count_line < row->record.line);
    bool like_next =
        top + 1 == s->count || row->counts.numbers >= row[1].counts.numbers || !gpc_sample_fits(s, row + 1);
    bool numbered = !s->count_line && counts_from_zero(f->fields, s->width);
    return !has_line_above || !row->counts.numbers || !like_next || numbered;
}

/* The first row from `first` on that holds numbers, and differs from the usual one in width; or NULL. */
static const gpc_sampled *find_odd_row(const gpc_sample *s, uint32_t first) {
    for (const gpc_sampled *row = s->rows + first; row < s->rows + s->count; row++)
        if (row->counts.numbers && !gpc_sample_fits(s, row) && *row->record.text.begin != s->syntax.comment) return row;
    return NULL;
}

/* R gives its row names no heading. They are quoted, or words, or count from 1; other numbers are more likely values
 * under a title. */
static bool heads_row_names(finder *f, uint32_t header) {
    const gpc_sample *s = &f->sample;
    gpc_field_counts names = s->rows[header].counts;
    if (names.numbers || names.fields + 1 != s->fields || names.width + 1 != s->width || find_odd_row(s, header))
        return false;
    for (uint32_t i = header + 1; i < s->count; i++) {
        const gpc_sampled *row = &s->rows[i];
        double number = 0;
        split(f, row->record.text);
        bool counts = gpc_field_number(f->fields[0], false, &number) && number == i - header && s->count > header + 2;
        bool quoted = *row->record.text.begin == '"' && *s->rows[header].record.text.begin == '"';
        if (!row->counts.numbers || !(quoted || (names.width > 1 && (counts || !row->counts.starts_with_number))))
            return false;
    }
    return header + 1 < s->count;
}

/* Over rows that differ in width, a header may have any width. It shows by naming the columns that are asked for. */
static bool heads_ragged_rows(finder *f, uint32_t header) {
    const gpc_sample *s = &f->sample;
    if (s->rows[header].counts.numbers || header + 1 == s->count || !s->rows[header + 1].counts.numbers) return false;
    uint32_t names = split_names(f, s->rows[header].record.text);
    if ((names < s->width && s->syntax.separator != ' ') || !names_serve(f) || f->dialect->selects_all) return false;
    for (uint32_t i = 0; i < f->dialect->selection.count; i++)
        if (f->dialect->selection.columns[i] >= names) return false;
    return find_odd_row(s, header) != NULL;
}

/* Without a header below it, only a line that cannot be a damaged row or header is a title. */
static bool is_title(const finder *f, const gpc_sampled *row) {
    const gpc_sample *s = &f->sample;
    if (row->record.line < s->count_line) return true;
    if (f->options->header == false || gpc_sample_fits(s, row)) return false;
    if (*row->record.text.begin == s->syntax.comment) return true;
    return !row->counts.numbers && (f->options->header == true || row->counts.width == 1 ||
                                    (s->syntax.separator == ' ' && row->counts.width + 1 != s->width));
}

static bool holds(gpc_span span, const char *any) {
    for (const char *at = span.begin; at < span.end; at++)
        if (strchr(any, *at)) return true;
    return false;
}

/* pandas names columns 0,1,2, and writes every float with a decimal mark or an exponent. */
static gpc_status check_numbered_header(finder *f, uint32_t first, gpc_error *err) {
    const gpc_sample *s = &f->sample;
    uint32_t width = f->dialect->width;
    split(f, s->rows[first].record.text);
    if (f->options->header != GPC_UNSET || first + 1 == s->count || !counts_from_zero(f->fields, width)) return GPC_OK;
    bool floats = width > 1;
    for (uint32_t i = first + 1; floats && i < s->count; i++) {
        split(f, s->rows[i].record.text);
        for (uint32_t c = 0; c < width; c++) floats &= holds(f->fields[c], ".,eE");
    }
    uint64_t line = s->rows[first].record.line;
    if (floats)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %" PRIu64 ": 0, 1, ... could be a header, as pandas writes it, or a row; give "
                        "--header yes or --header no",
                        f->name, line);
    if (width > 2)
        gpc_note(f->options->callbacks,
                 "%s: line %" PRIu64 " is read as a row; if it names the columns, give --header yes", f->name, line);
    return GPC_OK;
}

/* One name above "1,5" and "2,25" is more likely a header of one column than a title of two. */
static gpc_status check_lone_column(finder *f, uint32_t first, gpc_error *err) {
    const gpc_sample *s = &f->sample;
    if (first == 0 || s->rows[first - 1].counts.fields > 1 || s->syntax.separator != ',' || s->fields != 2 ||
        f->options->text.delimiter)
        return GPC_OK;
    for (uint32_t i = first; i < s->count; i++)
        if (!gpc_field_is_number(gpc_span_trim(s->rows[i].record.text))) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: line %" PRIu64 ": this could be one column with decimal commas, or two under a title; give "
                    "--delimiter ';' for one, or --delimiter , for two",
                    f->name, s->rows[first].record.line);
}

/* A comment just above the rows names them if it has a word for each column. */
static bool comment_names_columns(finder *f, gpc_record comment) {
    if (f->options->header == false || !comment.line || split_names(f, comment.text) != f->dialect->width) return false;
    for (uint32_t c = 0; c < f->dialect->width; c++)
        if (gpc_field_is_number(f->fields[c])) return false;
    return !gpc_has_index_column(heading_of(f, true));
}

/* For a table whose top row is no header. */
static gpc_status pass_titles(finder *f, uint32_t *first, gpc_error *err) {
    const gpc_sample *s = &f->sample;
    while (*first + 1 < s->count && is_title(f, &s->rows[*first])) ++*first;
    GPC_TRY(check_numbered_header(f, *first, err));
    GPC_TRY(check_lone_column(f, *first, err));
    const gpc_sampled *row = &s->rows[*first];
    if (comment_names_columns(f, row->comment))
        f->dialect->header_line = row->comment.line;
    else if (f->options->header == true && !s->count_line)
        gpc_note(f->options->callbacks,
                 "%s: line %" PRIu64 " is like the rows below it, and is read as one; if it is the "
                 "header, also give --skip-lines %" PRIu64,
                 f->name, row->record.line, row->record.line - 1);
    return GPC_OK;
}

/* Sets `first` to the first row of data. If it sets the dialect's header_line, f->fields holds the names. */
static gpc_status find_header(finder *f, uint32_t *first, gpc_error *err) {
    const gpc_sample *s = &f->sample;
    uint32_t top = 0, above = 0;
    while (top < s->count && !gpc_sample_fits(s, &s->rows[top]) &&
           (f->options->header == true || s->rows[top].counts.numbers < s->rows[top].counts.width))
        top++;
    while (above + 1 < s->count && !s->rows[above + 1].counts.numbers) above++;
    bool may_be_above = f->options->header != false && above < top && s->rows[above].record.line > s->count_line;
    uint32_t header = above;
    if (may_be_above && heads_row_names(f, above)) {
        split_quoted_names(f, s->rows[above].record.text);
        memmove(f->fields + 1, f->fields, s->width * sizeof *f->fields);
        f->fields[0].end = f->fields[0].begin;
        if (f->options->columns)
            gpc_note(f->options->callbacks,
                     "%s: the header has one name too few, so column 1 is taken for row names, as R "
                     "writes them",
                     f->name);
    } else if (!(may_be_above && heads_ragged_rows(f, above) &&
                 !looks_like_header(f, &s->rows[gpc_min(top, s->count - 1)]))) {
        if (top == s->count || !is_header(f, top)) return pass_titles(f, first, err);
        header = top;
    } else {
        split_names(f, s->rows[above].record.text);
    }
    f->dialect->header_line = s->rows[header].record.line;
    *first = header + 1;
    return GPC_OK;
}

/* As "1,234" and "-12,345". */
static bool could_group_thousands(gpc_span field) {
    if (field.end - field.begin < 5 || field.end[-4] != ',') return false;
    field.begin += *field.begin == '-' || *field.begin == '+';
    return field.end - field.begin >= 5 && field.end - field.begin <= 7 && *field.begin != '0';
}

static gpc_status find_decimal_mark(finder *f, uint32_t first, gpc_error *err) {
    const gpc_sampled *doubtful = NULL;
    gpc_span example = {0};
    for (const gpc_sampled *row = f->sample.rows + first; row < f->sample.rows + f->sample.count; row++) {
        split(f, row->record.text);
        for (uint32_t i = 0; i < f->dialect->selection.count; i++) {
            gpc_span field = f->fields[f->dialect->selection.columns[i]];
            if (!holds(field, ".,") || !gpc_field_is_number(field)) continue;
            if (holds(field, ".")) return GPC_OK;
            f->dialect->decimal_comma = f->dialect->syntax.separator == ';' || !could_group_thousands(field);
            if (f->dialect->decimal_comma) return GPC_OK;
            if (doubtful) continue;
            doubtful = row;
            example = field;
        }
    }
    if (!doubtful) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: line %" PRIu64 ": the comma in '%s' could mark decimals or thousands; save the numbers with "
                    "decimal points and no thousands marks",
                    f->name, doubtful->record.line, gpc_excerpt(example.begin, example.end).text);
}

/* Rows may differ after the chosen columns. But where a name comes first and the values end the row, a further field
 * more likely belongs to that name. */
static void check_widths(finder *f, uint32_t first) {
    gpc_dialect *dialect = f->dialect;
    const gpc_sampled *odd = find_odd_row(&f->sample, first);
    dialect->ragged = odd && !dialect->selects_all && !dialect->label_follows &&
                      (dialect->selection_leads || dialect->selection_end < dialect->width);
    /* A row that is wider than its header has a separator too many, such as a decimal comma. Only spaces are
     * in names. */
    bool bounded =
        first && f->sample.rows[first - 1].record.line == dialect->header_line && dialect->syntax.separator != ' ';
    dialect->max_fields = bounded ? f->sample.rows[first - 1].counts.fields : UINT32_MAX;
    if (dialect->ragged)
        gpc_note(f->options->callbacks,
                 "%s: the rows differ in their number of fields, first at line %" PRIu64
                 "; the chosen columns are counted from the left",
                 f->name, odd->record.line);
}

/* What gpc_kind_of_line needs to know of the rows. */
static void describe_rows(finder *f, uint32_t first) {
    gpc_dialect *dialect = f->dialect;
    bool has_words = false;
    for (const gpc_sampled *row = f->sample.rows + first; row < f->sample.rows + f->sample.count; row++) {
        gpc_field_counts counts = row->counts;
        if (!counts.numbers) continue;
        has_words |= counts.numbers < counts.width;
        if (!counts.starts_with_number &&
            (!dialect->numbers_after_word || counts.numbers < dialect->numbers_after_word))
            dialect->numbers_after_word = counts.numbers;
    }
    /* info takes every column, so there only the words show that some are no coordinates. */
    bool only_coordinates = dialect->selection.count >= dialect->width && !(f->options->words_are_nan && has_words);
    dialect->keeps_empty_rows = only_coordinates || f->options->skip_invalid;
}

static void preview_rows(finder *f, uint32_t first) {
    gpc_dialect *dialect = f->dialect;
    dialect->preview.separator = dialect->syntax.separator;
    dialect->preview.decimal_comma = dialect->decimal_comma;
    for (uint32_t row = 0; row < GPC_PREVIEWED_ROWS && first + row < f->sample.count; row++) {
        split(f, f->sample.rows[first + row].record.text);
        for (uint32_t i = 0; i < gpc_min(dialect->selection.count, GPC_PREVIEWED_COLUMNS); i++)
            dialect->preview.fields[row][i] = gpc_excerpt(f->fields[dialect->selection.columns[i]].begin,
                                                          f->fields[dialect->selection.columns[i]].end);
    }
}

static gpc_status copy_heading(gpc_dialect *dialect, gpc_heading heading, gpc_error *err) {
    size_t bytes = (size_t)heading.width * (GPC_NUMBER_CHARS + 1) + 1;
    for (uint32_t c = 0; heading.names && c < heading.width; c++) bytes += gpc_span_size(heading.names[c]);
    char *to = dialect->heading = malloc(bytes);
    if (!to) return GPC_NO_MEMORY(err);
    for (uint32_t c = 0; c < heading.width; c++, *to++ = 0) {
        size_t size = heading.names ? gpc_span_size(heading.names[c]) : 0;
        to = size ? mempcpy(to, heading.names[c].begin, size) : gpc_write_integer(to, c + 1);
    }
    return GPC_OK;
}

void gpc_dialect_free(gpc_dialect *dialect) {
    gpc_column_selection_free(&dialect->selection);
    gpc_names_free(&dialect->names);
    free(dialect->heading);
}

static gpc_status examine(finder *f, gpc_error *err) {
    gpc_dialect *dialect = f->dialect;
    const gpc_sample *s = &f->sample;
    uint32_t first = 0;
    dialect->has_row_names = s->stated_columns && s->stated_columns + 1 == s->width;
    GPC_TRY(find_header(f, &first, err));
    gpc_heading heading = heading_of(f, dialect->header_line);
    if (f->options->for_cells) GPC_TRY(copy_heading(dialect, heading, err));
    GPC_TRY(gpc_choose_columns(dialect, heading, f->options, err));
    GPC_TRY(gpc_finalise_columns(dialect, heading, f->options, err));
    GPC_TRY(find_decimal_mark(f, first, err));
    /* A number above the header is a title, such as a year. */
    if (s->count_line > dialect->header_line) dialect->count_line = s->count_line;
    dialect->stated_rows = s->stated_rows;
    dialect->first_data_line =
        gpc_max(gpc_max(first ? s->rows[first - 1].record.line : 0, dialect->header_line), s->count_line) + 1;
    check_widths(f, first);
    describe_rows(f, first);
    preview_rows(f, first);
    return GPC_OK;
}

gpc_status gpc_dialect_find(gpc_dialect *dialect, const char *name, gpc_scanner start, const gpc_read_options *options,
                            gpc_error *err) {
    finder f = {.dialect = dialect, .name = name, .options = options};
    gpc_sample_take(&f.sample, start, !options->text.delimiter);
    *dialect = (gpc_dialect){.syntax = f.sample.syntax,
                             .fields = f.sample.fields,
                             .width = f.sample.width,
                             .label_columns = {GPC_NO_COLUMN, GPC_NO_COLUMN}};
    if (f.sample.count == 0) return GPC_OK;
    if (dialect->width > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %u columns are past the limit of %d; is it transposed?", name,
                        dialect->width, GPC_MAX_COLUMNS);
    f.fields = calloc(dialect->width + 1, sizeof *f.fields);
    f.names = calloc((size_t)(start.end - start.at) + GPC_TEXT_PADDING, 1);
    gpc_status status = f.fields && f.names ? examine(&f, err) : GPC_NO_MEMORY(err);
    free(f.names);
    free(f.fields);
    return status;
}

static bool is_blank_line(gpc_span text, gpc_syntax syntax) {
    return gpc_is_empty_row(text, (gpc_syntax){' '}) &&
           !(syntax.separator != ' ' && memchr(text.begin, syntax.separator, (size_t)(text.end - text.begin)));
}

gpc_line_kind gpc_kind_of_top_line(const gpc_dialect *dialect, gpc_record record) {
    if (record.line == dialect->header_line || is_blank_line(record.text, dialect->syntax)) return GPC_SILENT_LINE;
    if (record.line == dialect->count_line) return GPC_COUNT_LINE;
    return gpc_is_comment(record.text, dialect->syntax) ? GPC_COMMENT_LINE : GPC_TITLE_LINE;
}

/* Among word vectors, "#" and "##ing" are words. They stand where other rows have a word, before as many numbers. */
static bool is_word_and_values(const gpc_dialect *dialect, gpc_span text, gpc_field_counts counts) {
    gpc_span word;
    return dialect->numbers_after_word && counts.numbers >= dialect->numbers_after_word &&
           gpc_next_field(&text, dialect->syntax, &word) && !holds(word, " \t");
}

gpc_line_kind gpc_kind_of_line(const gpc_dialect *dialect, gpc_span text) {
    gpc_syntax syntax = dialect->syntax;
    if (gpc_is_empty_row(text, syntax)) {
        if (is_blank_line(text, syntax)) return GPC_SILENT_LINE;
        uint32_t fields = gpc_count_fields(text, syntax).fields;
        bool is_row = dialect->keeps_empty_rows && fields >= dialect->width && fields <= dialect->fields;
        return is_row ? GPC_EMPTY_ROW_LINE : GPC_SPACER_LINE;
    }
    bool is_comment = gpc_is_comment(text, syntax);
    if (!is_comment && *text.begin != syntax.comment) return GPC_ROW_LINE;
    gpc_field_counts counts = gpc_count_fields(text, syntax);
    bool is_row = counts.fields == dialect->fields && (!is_comment || is_word_and_values(dialect, text, counts));
    return is_row ? GPC_ROW_LINE : GPC_COMMENT_LINE;
}
