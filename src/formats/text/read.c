/* Turns a table's rows into numbers and labels, on all threads. */
#include "formats/text/read.h"

#include "base/numbers.h"
#include "core/points.h"
#include "formats/strided.h"
#include "formats/text/blocks.h"
#include "formats/text/cells.h"

#include <inttypes.h>
#include <stdlib.h>

/* A column of the file, and its index in a parsed row. */
typedef struct target {
    uint32_t column, index;
    bool plain; /* it has decimal points, and is not also another value or a label */
} target;

/* A text as a row source. */
typedef struct parser {
    gpc_rows rows;
    gpc_spill_buffer kept; /* The values, while the text is opened and they still fit. */
    gpc_read_options options;
    gpc_dialect dialect;
    target *targets; /* by column */
    double missing;  /* the number that --missing gives, or NaN */
    uint64_t row;    /* the next one */

    /* Where a batch goes. Either may be NULL. */
    double *values;
    gpc_span *labels;
    size_t firsts[GPC_MAX_TEXT_PARTS + 1]; /* each part's first row in it */
    gpc_text_blocks blocks;
} parser;

static gpc_status not_a_number(const parser *p, gpc_span field, uint32_t column, double *value, gpc_error *err) {
    bool declared = p->options.text.missing && gpc_span_is(field, p->options.text.missing);
    bool missing = declared || gpc_field_is_missing(field);
    *value = NAN;
    if (declared && !p->options.check_values) return GPC_OK;
    if (p->options.words_are_nan || (missing && p->options.skip_invalid)) return GPC_OK;
    const char *skipping = p->options.may_skip ? ", or give --skip-invalid" : "";
    if (field.begin == field.end)
        return GPC_FAIL(err, GPC_EINPUT, "column %u is empty; fill it in or remove this row%s", column + 1, skipping);
    gpc_error_set(err, "'%s' in column %u ", gpc_excerpt(field.begin, field.end).text, column + 1);
    if (missing)
        gpc_error_append(err, "is not a number; fill it in or remove this row%s", skipping);
    else if (gpc_field_is_number(field))
        gpc_error_append(err,
                         "has a %s, but other numbers have decimal %s; use one decimal mark, and none for thousands",
                         p->dialect.decimal_comma ? "point" : "comma", p->dialect.decimal_comma ? "commas" : "points");
    else
        gpc_error_append(err, "is not a number; correct it, choose other columns with --columns, or start the line "
                              "with '# ' if it is a comment; if it marks a missing value, give it to --missing");
    return GPC_EINPUT;
}

/* Turns the number that --missing gives into NaN. */
static gpc_status blank_missing(const parser *p, double *row, gpc_error *err) {
    for (uint32_t i = 0; i < p->dialect.selection.count; i++) {
        if (row[i] != p->missing) continue;
        row[i] = NAN;
        if (p->options.check_values && !p->options.skip_invalid)
            return GPC_FAIL(err, GPC_EINPUT, "column %u has the value of --missing; fill it in or remove this row%s",
                            p->dialect.selection.columns[i] + 1, p->options.may_skip ? ", or give --skip-invalid" : "");
    }
    return GPC_OK;
}

static gpc_status check_row(const parser *p, const double *row, const gpc_span *labels, gpc_error *err) {
    uint32_t columns = p->dialect.selection.count;
    for (size_t i = 0; labels && i < GPC_LABEL_ROLES; i++)
        if (labels[i].end - labels[i].begin > GPC_MAX_LABEL_BYTES)
            return GPC_FAIL(err, GPC_EINPUT,
                            "the label is past the limit of %d bytes; shorten it, or choose another column",
                            GPC_MAX_LABEL_BYTES);
    if (!p->options.check_values ||
        (p->options.skip_invalid && gpc_row_is_skippable(p->options.metric, row, GPC_F64, columns)))
        return GPC_OK;
    return gpc_row_check(p->options.metric, row, GPC_F64, columns, err);
}

/* The usual field, which is a number and nothing else, needs no search for its end. */
static bool take_plain_number(gpc_span *rest, char separator, bool *long_ones, double *value) {
    const char *end = gpc_parse_leading_double(rest->begin, rest->end, long_ones, value);
    if (!end || (end < rest->end && *end != separator)) return false;
    rest->begin = end < rest->end ? end + 1 : NULL;
    return true;
}

/* Whether to accept a row with an unusual number of fields, which may have shifted its columns. It is accepted if a
 * note has said that the rows differ, or if what follows the chosen columns shows that they have not moved: a word, or
 * the end of a row that lost no field. */
static bool may_differ(const gpc_dialect *dialect, uint32_t fields, bool word_follows) {
    if (dialect->selects_all) return false;
    if (fields == dialect->fields) return true;
    if (dialect->label_follows) return false;
    return (dialect->ragged && fields <= dialect->max_fields) || word_follows ||
           (fields == dialect->selection_end && (dialect->selection_leads || dialect->syntax.separator != ' '));
}

static gpc_status parse_record(const parser *p, gpc_span text, double *row, gpc_span *labels, bool *long_ones,
                               gpc_error *err) {
    const gpc_dialect *dialect = &p->dialect;
    const target *next = p->targets, *last = next + dialect->selection.count;
    uint32_t fields = 0, width = 0;
    gpc_span rest = text, follower = {0};
    gpc_status status = GPC_OK;
    for (size_t i = 0; labels && i < GPC_LABEL_ROLES; i++) labels[i] = (gpc_span){rest.end, rest.end};
    for (gpc_span field; rest.begin; fields++) {
        const char *start = rest.begin;
        if (next < last && next->column == fields && next->plain &&
            take_plain_number(&rest, dialect->syntax.separator, long_ones, &row[next->index])) {
            width = fields + 1;
            next++;
            continue;
        }
        if (!gpc_next_field(&rest, dialect->syntax, &field)) break;
        if (field.begin < field.end) width = fields + 1;
        if (fields == dialect->selection_end) follower = field;
        for (size_t i = 0; labels && i < GPC_LABEL_ROLES; i++)
            if (dialect->label_columns[i] == fields) labels[i] = gpc_field_as_written(start, rest);
        for (; next < last && next->column == fields; next++)
            if (!gpc_field_number(field, dialect->decimal_comma, &row[next->index]) && status == GPC_OK)
                status = not_a_number(p, field, fields, &row[next->index], err);
    }
    if (status != GPC_OK && gpc_is_empty_row(text, dialect->syntax)) {
        for (uint32_t i = 0; i < dialect->selection.count; i++) row[i] = NAN;
        return GPC_OK;
    }
    bool regular = (width <= dialect->width && dialect->width <= fields) ||
                   (status == GPC_OK && may_differ(dialect, fields, follower.begin && !gpc_field_is_number(follower)));
    if (next < last || !regular)
        return GPC_FAIL(
            err, GPC_EINPUT,
            "it has %u field%s, but other rows have %u; correct it, or start it with '# ' if it is a comment", width,
            width == 1 ? "" : "s", dialect->width);
    GPC_TRY(status);
    if (!isnan(p->missing)) GPC_TRY(blank_missing(p, row, err));
    return check_row(p, row, labels, err);
}

static gpc_status parse_part(void *context, size_t number, size_t next, gpc_error *err) {
    parser *p = context;
    gpc_text_part *shared = &p->blocks.parts[p->blocks.next_part + number], part = *shared;
    bool long_ones = false;
    if (!p->values && part.rows == p->firsts[next] - p->firsts[number]) part.rows = 0;
    for (size_t i = p->firsts[number]; i < p->firsts[next] && part.rows; i++) {
        gpc_record record = gpc_part_take_row(&part, &p->dialect);
        if (p->values && parse_record(p, record.text, p->values + i * p->dialect.selection.count,
                                      p->labels ? p->labels + i * GPC_LABEL_ROLES : NULL, &long_ones, err) != GPC_OK)
            return gpc_text_error_at(p->blocks.file, record.line, err);
    }
    *shared = part;
    return GPC_OK;
}

/* Parses the next rows, or only moves past them if p->values is NULL. `count` is from 1 to `max`, or 0 at the end. */
static gpc_status next_batch(parser *p, gpc_threads threads, uint64_t max, size_t *count, gpc_error *err) {
    gpc_text_blocks *blocks = &p->blocks;
    size_t parts = 0;
    GPC_TRY(gpc_blocks_find_rows(blocks, threads, &p->dialect, err));
    for (*count = 0; *count < max && blocks->next_part + parts < blocks->part_count; p->firsts[++parts] = *count)
        *count = gpc_min(*count + blocks->parts[blocks->next_part + parts].rows, max);
    p->row += *count;
    return gpc_parallel_try(p->values ? threads : (gpc_threads){NULL, 1}, parts, 1, parse_part, p, err);
}

/* Going back starts again from the top. */
static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    parser *p = (parser *)rows;
    *rows->bytes_read += count * gpc_rows_row_bytes(rows);
    if (first < p->row) {
        p->row = 0;
        GPC_TRY(gpc_blocks_start(&p->blocks, threads, p->dialect.syntax, p->options.text.first_line, err));
    }
    for (size_t passed; p->row < first + count;) {
        bool wanted = p->row >= first;
        p->values = wanted ? (double *)to + (p->row - first) * p->dialect.selection.count : NULL;
        GPC_TRY(next_batch(p, threads, (wanted ? first + count : first) - p->row, &passed, err));
        if (!passed) return gpc_source_changed(p->blocks.file, err);
    }
    return GPC_OK;
}

/* Goes through all rows. Once their values no longer fit in memory, the rows are only counted, unless they
 * have labels. */
static gpc_status count_rows(parser *p, gpc_metadata *metadata, size_t batch_rows, gpc_error *err) {
    gpc_spill_buffer *kept = &p->kept;
    size_t row_bytes = p->dialect.selection.count * sizeof *p->values;
    for (size_t count = 1; count;) {
        GPC_TRY(next_batch(p, p->options.threads, p->values ? batch_rows : UINT64_MAX, &count, err));
        if (p->row * row_bytes <= kept->limit) {
            GPC_TRY(gpc_spill_buffer_append(kept, p->values, count * row_bytes, err));
        } else {
            gpc_spill_buffer_close(kept);
            if (!p->labels) p->values = NULL;
        }
        for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
            if (p->options.labels[i])
                GPC_TRY(gpc_labels_add(&metadata->labels[i], p->labels + i, GPC_LABEL_ROLES, count,
                                       p->dialect.syntax.quote ? gpc_field_unquote : NULL, err));
        double total = p->blocks.file->bytes == GPC_UNKNOWN_SIZE ? 0 : (double)p->blocks.file->bytes;
        GPC_TRY(gpc_report_progress(p->options.callbacks, "reading", (double)p->blocks.offset, total, "bytes", err));
    }
    return GPC_OK;
}

/* Warns if the last row looks like a spreadsheet's totals. It is no error, as a label may be such a word too. The block
 * still holds the end of the text. */
static void warn_of_totals(const parser *p) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    gpc_span line = {p->blocks.scanner.end, p->blocks.scanner.end}, field;
    while (line.begin > p->blocks.block && gpc_is_empty_row(line, p->dialect.syntax)) {
        line.begin--;
        line.end = line.begin + (*line.begin != '\n' && *line.begin != '\r');
        while (line.begin > p->blocks.block && line.begin[-1] != '\n' && line.begin[-1] != '\r') line.begin--;
    }
    while (p->row > 1 && gpc_next_field(&line, p->dialect.syntax, &field))
        for (size_t i = 0; i < GPC_COUNT(words); i++)
            if (gpc_span_is(field, words[i]))
                gpc_note(
                    p->options.callbacks,
                    "warning: %s: the last row says '%s', and is read like the others; remove it if it sums them up",
                    p->blocks.file->name, gpc_excerpt(field.begin, field.end).text);
}

static int compare_targets(const void *a, const void *b) {
    uint32_t left = ((const target *)a)->column, right = ((const target *)b)->column;
    return (left > right) - (left < right);
}

/* Finds the dialect, and then goes through all rows. */
static gpc_status first_pass(parser *p, gpc_metadata *metadata, gpc_error *err) {
    GPC_TRY(gpc_blocks_open(&p->blocks, metadata->source, &p->options, &p->dialect, err));
    metadata->names = p->dialect.names;
    p->dialect.names = (gpc_names){0};
    if (p->dialect.reordered) gpc_metadata_hash_order(metadata, &p->dialect.selection);
    metadata->preview = p->dialect.preview;
    bool labelled = p->options.labels[0] || p->options.labels[1];
    size_t columns = p->dialect.selection.count, label_bytes = labelled ? GPC_LABEL_ROLES * sizeof(gpc_span) : 0;
    p->targets = malloc((columns + 1) * sizeof *p->targets);
    if (!p->targets) return GPC_NO_MEMORY(err);
    for (uint32_t i = 0; i < columns; i++) p->targets[i] = (target){p->dialect.selection.columns[i], i};
    qsort(p->targets, columns, sizeof *p->targets, compare_targets);
    for (size_t i = 0; i < columns; i++) {
        uint32_t column = p->targets[i].column;
        p->targets[i].plain = !p->dialect.decimal_comma && (i + 1 == columns || p->targets[i + 1].column != column) &&
                              column != p->dialect.label_columns[0] && column != p->dialect.label_columns[1];
    }

    size_t row_bytes = gpc_max(columns, 1) * sizeof(double) + label_bytes;
    size_t batch_rows = gpc_ceil_div(p->blocks.capacity, row_bytes);
    double *batch = p->values = malloc(batch_rows * row_bytes);
    if (!batch) return GPC_NO_MEMORY(err);
    p->labels = labelled ? (gpc_span *)(batch + batch_rows * columns) : NULL;
    gpc_status status = count_rows(p, metadata, batch_rows, err);
    if (status == GPC_OK) warn_of_totals(p);
    p->labels = NULL;
    free(batch);
    return status;
}

/* Says what became of each line that is no plain row, and checks the number of rows against a count line. */
static gpc_status account_for_lines(const parser *p, gpc_metadata *metadata, gpc_error *err) {
    gpc_line_counters *counters = &metadata->preview.lines;
    *counters = p->blocks.counters;
    gpc_line_counters_end(counters);
    gpc_line_count empty = counters->kinds[GPC_EMPTY_ROW_LINE];
    uint64_t rows = counters->kinds[GPC_ROW_LINE].count + empty.count;
    if (p->dialect.count_line && p->dialect.stated_rows != rows) {
        gpc_error_set(err,
                      "it counts %" PRIu64 " rows, but %" PRIu64
                      " follow; get the whole file, or give --skip-lines %" PRIu64 " if this is no count",
                      p->dialect.stated_rows, rows, p->dialect.count_line);
        return gpc_text_error_at(p->blocks.file, p->dialect.count_line, err);
    }
    if (empty.count && p->options.check_values && !p->options.may_skip) {
        gpc_error_set(err, "it has only separators; fill it in or remove it");
        return gpc_text_error_at(p->blocks.file, empty.first, err);
    }
    for (int kind = 0; kind < GPC_LINE_KINDS && !p->options.omit_line_notes; kind++) {
        GPC_LOCAL_STRBUF(note);
        if (gpc_line_counters_describe(counters, (gpc_line_kind)kind, &note))
            gpc_note(p->options.callbacks, "%s: %s", p->rows.name, gpc_strbuf_text(&note));
    }
    return GPC_OK;
}

static void close_rows(gpc_rows *rows) {
    parser *p = (parser *)rows;
    gpc_spill_buffer_close(&p->kept);
    gpc_dialect_free(&p->dialect);
    free(p->targets);
    free(p->blocks.block);
    free(p);
}

gpc_status gpc_text_open(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    static const gpc_rows_ops ops = {.read = read_rows, .close = close_rows};
    const gpc_read_options *options = request->options;
    if (options->for_cells) return gpc_text_open_cells(request, rows, err);
    parser *p = calloc(1, sizeof *p);
    if (!p) return GPC_NO_MEMORY(err);
    p->rows = (gpc_rows){.ops = &ops,
                         .name = request->source->name,
                         .dtype = GPC_F64,
                         .sequential = true,
                         .bytes_read = request->bytes_read};
    *rows = &p->rows;
    p->kept = gpc_spill_buffer_new(options->scratch, options->memory / 16);
    p->options = *options;

    p->missing = gpc_missing_number(&options->text);
    GPC_TRY(first_pass(p, request->metadata, err));
    GPC_TRY(account_for_lines(p, request->metadata, err));
    *request->bytes_read += request->metadata->file_bytes;
    const gpc_line_count *lines = request->metadata->preview.lines.kinds;
    p->rows.count = lines[GPC_ROW_LINE].count + lines[GPC_EMPTY_ROW_LINE].count;
    p->rows.columns = p->dialect.selection.count;
    if (p->kept.source.bytes != p->row * gpc_rows_row_bytes(&p->rows)) return GPC_OK;
    *rows = gpc_buffered_rows(&p->kept, &p->rows);
    close_rows(&p->rows);
    return *rows ? GPC_OK : GPC_NO_MEMORY(err);
}
