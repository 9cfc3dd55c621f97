#include "table/skip_invalid.h"

#include "core/points.h"

#include <stdlib.h>

enum { SPAN_VALUES = 1 << 15, MAX_BATCH_BYTES = 16 << 20 };

typedef struct valid_rows {
    gpc_rows rows;
    gpc_skipped_rows *skipped;
    gpc_metric_params metric;
    double missing; /* The value of --missing as the rows' dtype holds it, or NaN. */
} valid_rows;

static bool holds_missing(const valid_rows *v, const char *row) {
    for (uint32_t c = 0; !isnan(v->missing) && c < v->rows.columns; c++)
        if (gpc_value(row, v->rows.dtype, c) == v->missing) return true;
    return false;
}

static bool is_valid(const valid_rows *v, const char *row) {
    return !gpc_row_is_skippable(v->metric, row, v->rows.dtype, v->rows.columns) && !holds_missing(v, row);
}

/* Each round reads as many rows as are still wanted, and closes the gaps that the invalid ones leave. */
static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const valid_rows *v = (const valid_rows *)rows;
    size_t row_bytes = gpc_rows_row_bytes(rows);
    for (size_t kept = 0; kept < count;) {
        uint64_t row;
        size_t before = kept;
        GPC_TRY(gpc_skipped_rows_row_at(v->skipped, first + kept, &row, err));
        GPC_TRY(gpc_rows_read(rows->inner, threads, row, count - kept, (char *)to + kept * row_bytes, err));
        for (size_t i = kept; i < count; i++) {
            if (!is_valid(v, (char *)to + i * row_bytes)) continue;
            if (kept++ < i) memcpy((char *)to + (kept - 1) * row_bytes, (char *)to + i * row_bytes, row_bytes);
        }
        if (kept == before) return gpc_file_changed(rows->name, err);
    }
    return GPC_OK;
}

static gpc_status fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    GPC_TRY(gpc_skipped_rows_row_at(((valid_rows *)rows)->skipped, row, &row, err));
    return gpc_rows_fail_at(rows->inner, row, cause, err);
}

static void close_rows(gpc_rows *rows) { free(rows); }

/* Rows that are checked together. */
typedef struct batch {
    const valid_rows *source;
    size_t capacity;
    bool refuses;   /* An invalid row is an error. */
    uint64_t *rows; /* First whether each row is invalid, and then the numbers of those that are. */
    char *values;
} batch;

static void check_span(void *context, size_t begin, size_t end, unsigned thread) {
    const batch *b = context;
    for (size_t i = begin; i < end; i++)
        b->rows[i] = !is_valid(b->source, b->values + i * gpc_rows_row_bytes(&b->source->rows));
}

static gpc_status refuse(const valid_rows *v, uint64_t number, const char *row, gpc_error *err) {
    gpc_error cause = {"it has the value of --missing; correct or remove this row, or give --skip-invalid"};
    if (!holds_missing(v, row)) gpc_row_check(v->metric, row, v->rows.dtype, v->rows.columns, &cause);
    return gpc_rows_fail_at(v->rows.inner, number, cause.message, err);
}

static gpc_status check_all(batch *b, const gpc_read_options *options, gpc_error *err) {
    gpc_rows *all = b->source->rows.inner;
    for (uint64_t first = 0; first < all->count; first += b->capacity) {
        size_t count = gpc_min(b->capacity, all->count - first), invalid = 0;
        GPC_TRY(gpc_report_progress(options->callbacks, "checking", (double)first, (double)all->count, "rows", err));
        GPC_TRY(gpc_rows_read(all, options->threads, first, count, b->values, err));
        gpc_parallel(options->threads, count, gpc_ceil_div(SPAN_VALUES, all->columns), check_span, b);
        for (size_t i = 0; i < count; i++)
            if (b->rows[i]) b->rows[invalid++] = first + i;
        if (invalid && b->refuses)
            return refuse(b->source, b->rows[0], b->values + (b->rows[0] - first) * gpc_rows_row_bytes(all), err);
        GPC_TRY(gpc_skipped_rows_add(b->source->skipped, b->rows, invalid, err));
    }
    return GPC_OK;
}

static gpc_status find_invalid(const valid_rows *v, bool refuses, const gpc_read_options *options, gpc_error *err) {
    size_t row_bytes = gpc_rows_row_bytes(&v->rows) + sizeof(uint64_t);
    size_t capacity = gpc_clamp(gpc_min(options->memory / 8, MAX_BATCH_BYTES) / row_bytes, 1, v->rows.count);
    batch b = {.source = v, .capacity = capacity, .refuses = refuses, .rows = malloc(capacity * row_bytes)};
    if (!b.rows) return GPC_NO_MEMORY(err);
    b.values = (char *)(b.rows + capacity);
    gpc_status status = check_all(&b, options, err);
    free(b.rows);
    return status;
}

static bool may_have_invalid(const valid_rows *v, const gpc_metadata *metadata, const gpc_read_options *options) {
    if (!v->rows.count || !options->check_values) return false;
    if (!isnan(v->missing) || metadata->preview.lines.kinds[GPC_EMPTY_ROW_LINE].count) return true;
    return options->skip_invalid && (gpc_dtype_is_float(v->rows.dtype) || gpc_metric_restricts_rows(v->metric.id));
}

gpc_status gpc_skip_invalid(gpc_rows **rows, gpc_skipped_rows *skipped, const gpc_metadata *metadata,
                            const gpc_read_options *options, gpc_error *err) {
    static const gpc_rows_ops ops = {.read = read_rows, .fail_at = fail_at, .close = close_rows};
    bool is_text = gpc_metadata_is_text(metadata);
    valid_rows v = {.rows = gpc_rows_wrapping(*rows, &ops),
                    .skipped = skipped,
                    .metric = options->metric,
                    .missing = is_text ? NAN : gpc_missing_number(&options->text)};
    if (v.rows.dtype == GPC_F32) v.missing = (float)v.missing;
    if (!isnan(v.missing) && !options->check_values)
        gpc_note(options->callbacks, "%s: --missing changes nothing here; outside a search it is only for text",
                 v.rows.name);
    if (!may_have_invalid(&v, metadata, options)) return GPC_OK;
    /* A text's parser has already refused the invalid rows that may not be skipped. */
    GPC_TRY(find_invalid(&v, !options->skip_invalid && !is_text, options, err));
    if (!skipped->count) return GPC_OK;
    valid_rows *wrapper = malloc(sizeof *wrapper);
    if (!wrapper) return GPC_NO_MEMORY(err);
    *wrapper = v;
    wrapper->rows.count -= skipped->count;
    *rows = &wrapper->rows;
    return GPC_OK;
}
