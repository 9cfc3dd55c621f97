/* Reads an input without its rows that take no part in a search. */
#include "table/input.h"

#include "core/points.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SPAN_VALUES = 1 << 15, MAX_BATCH_BYTES = 16 << 20 };

typedef struct batch {
    const gpc_input *reader;
    uint64_t *rows; /* whether each is invalid; then the numbers of those that are */
    char *values;
} batch;

static bool holds_missing(const gpc_input *reader, const char *row) {
    for (uint32_t c = 0; !isnan(reader->missing) && c < reader->columns; c++)
        if (gpc_value(row, reader->dtype, c) == reader->missing) return true;
    return false;
}

/* Without --skip-invalid, an array's invalid row is an error. A text's parser has refused all that are. */
static gpc_status refuse(const gpc_input *reader, uint64_t number, const char *row, gpc_error *err) {
    gpc_error cause = {"it has the value of --missing; correct or remove this row, or give --skip-invalid"};
    if (!holds_missing(reader, row)) gpc_row_check(reader->metric, row, reader->dtype, reader->columns, &cause);
    return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", reader->name, number, cause.message);
}

static bool is_valid(const gpc_input *reader, const char *row) {
    return !gpc_row_is_skippable(reader->metric, row, reader->dtype, reader->columns) && !holds_missing(reader, row);
}

static void check_span(void *context, size_t begin, size_t end, unsigned thread) {
    const batch *b = context;
    for (size_t i = begin; i < end; i++)
        b->rows[i] = !is_valid(b->reader, b->values + i * gpc_input_row_bytes(b->reader));
}

static gpc_status check_all(gpc_input *reader, const gpc_read_options *options, batch *b, size_t step, gpc_error *err) {
    for (uint64_t first = 0; first < reader->rows; first += step) {
        size_t count = gpc_min(step, reader->rows - first), invalid = 0;
        GPC_TRY(gpc_report_progress(options->callbacks, "checking", (double)first, (double)reader->rows, "rows", err));
        GPC_TRY(gpc_input_gather(reader, options->threads, first, count, b->values, err));
        gpc_parallel(options->threads, count, gpc_ceil_div(SPAN_VALUES, reader->columns), check_span, b);
        for (size_t i = 0; i < count; i++)
            if (b->rows[i]) b->rows[invalid++] = first + i;
        if (invalid && !options->skip_invalid && !reader->preview.separator)
            return refuse(reader, b->rows[0], b->values + (b->rows[0] - first) * gpc_input_row_bytes(reader), err);
        GPC_TRY(gpc_skipped_rows_add(&reader->skips, b->rows, invalid, err));
    }
    return GPC_OK;
}

static bool may_have_skips(const gpc_input *reader, const gpc_read_options *options) {
    if (!reader->rows || options->purpose != GPC_TO_SEARCH) return false;
    if (!isnan(reader->missing) || reader->preview.lines.kinds[GPC_EMPTY_ROW_LINE].count) return true;
    return options->skip_invalid &&
           (gpc_dtype_is_float(reader->dtype) || reader->metric.id == GPC_COSINE || reader->metric.id == GPC_HAVERSINE);
}

gpc_status gpc_input_find_skips(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    reader->metric = options->metric;
    /* A text's parser has turned that number into NaN. */
    reader->missing = reader->preview.separator ? NAN : gpc_missing_number(&options->text);
    if (reader->dtype == GPC_F32) reader->missing = (float)reader->missing;
    if (!isnan(reader->missing) && options->purpose != GPC_TO_SEARCH)
        gpc_note(options->callbacks, "%s: --missing changes nothing here; outside a search it is only for text",
                 reader->name);
    if (!may_have_skips(reader, options)) return GPC_OK;
    size_t row_bytes = gpc_input_row_bytes(reader) + sizeof(uint64_t);
    size_t step = gpc_clamp(gpc_min(options->memory / 8, MAX_BATCH_BYTES) / row_bytes, 1, reader->rows);
    batch b = {reader, malloc(step * row_bytes)};
    if (!b.rows) return GPC_NO_MEMORY(err);
    b.values = (char *)(b.rows + step);
    gpc_status status = check_all(reader, options, &b, step, err);
    free(b.rows);
    reader->rows -= reader->skips.count;
    reader->sieves = reader->skips.count > 0;
    return status;
}

/* Each round reads as many rows as are still wanted, and closes the gaps. */
gpc_status gpc_input_read(gpc_input *reader, gpc_threads threads, uint64_t first, size_t count, void *to,
                          gpc_error *err) {
    if (!reader->sieves) return gpc_input_gather(reader, threads, first, count, to, err);
    size_t row_bytes = gpc_input_row_bytes(reader);
    for (size_t kept = 0; kept < count;) {
        uint64_t row;
        size_t before = kept;
        GPC_TRY(gpc_skipped_rows_row_at(&reader->skips, first + kept, &row, err));
        GPC_TRY(gpc_input_gather(reader, threads, row, count - kept, (char *)to + kept * row_bytes, err));
        for (size_t i = kept; i < count; i++) {
            if (!is_valid(reader, (char *)to + i * row_bytes)) continue;
            if (kept++ < i) memcpy((char *)to + (kept - 1) * row_bytes, (char *)to + i * row_bytes, row_bytes);
        }
        if (kept == before) return gpc_source_changed(&reader->file, err);
    }
    return GPC_OK;
}
