#include "table/skip_invalid.h"

#include "core/filter.h"
#include "core/points.h"

#include <stdlib.h>

enum { SPAN_VALUES = 1 << 15, MAX_BATCH_BYTES = 16 << 20 };

typedef enum verdict { KEPT, RULED_OUT, INVALID } verdict;

typedef struct finding {
    gpc_rows *rows;
    const gpc_read_options *options;
    gpc_selection selection;
    double missing[GPC_DTYPE_COUNT]; /* The value of --missing, as each dtype of the input holds it. */
    size_t missing_count;
    bool checks;  /* Some rows may be invalid. */
    bool refuses; /* An invalid row is an error. */

    /* Rows that are judged together. */
    size_t capacity;
    uint64_t *verdicts; /* They are then replaced by the numbers of the rows that are skipped. */
    char *values;
    uint32_t *groups;
} finding;

static void set_missing(finding *f, unsigned dtypes, double value) {
    for (int dtype = 0; dtype < GPC_DTYPE_COUNT && !isnan(value); dtype++)
        if (dtypes >> dtype & 1) f->missing[f->missing_count++] = gpc_round_to(dtype, value);
}

static bool holds_missing(const finding *f, const char *row) {
    for (size_t i = 0; i < f->missing_count; i++)
        for (uint32_t c = 0; c < f->rows->columns; c++)
            if (gpc_value(row, f->rows->dtype, c) == f->missing[i]) return true;
    return false;
}

static void check_span(void *context, size_t begin, size_t end, unsigned thread) {
    const finding *f = context;
    for (size_t i = begin; i < end; i++) {
        const char *row = f->values + i * gpc_rows_row_bytes(f->rows);
        if (f->verdicts[i] == KEPT &&
            (gpc_row_is_skippable(f->options->metric, row, f->rows->dtype, f->rows->columns) || holds_missing(f, row)))
            f->verdicts[i] = INVALID;
    }
}

static gpc_status judge_batch(finding *f, uint64_t first, size_t count, gpc_error *err) {
    for (size_t i = 0; i < count; i++) f->verdicts[i] = f->selection.groups[0] ? RULED_OUT : KEPT;
    for (size_t side = 0; side < GPC_COUNT(f->selection.groups) && f->selection.groups[side]; side++) {
        GPC_TRY(gpc_source_read(f->selection.groups[side], f->groups, count * sizeof *f->groups,
                                first * sizeof *f->groups, err));
        for (size_t i = 0; i < count; i++)
            if (f->groups[i] != GPC_NO_GROUP) f->verdicts[i] = KEPT;
    }
    if (!f->checks) return GPC_OK;
    GPC_TRY(gpc_rows_read(f->rows, f->options->threads, first, count, f->values, err));
    gpc_parallel(f->options->threads, count, gpc_ceil_div(SPAN_VALUES, f->rows->columns), check_span, f);
    return GPC_OK;
}

static gpc_status refuse(const finding *f, uint64_t number, const char *row, gpc_error *err) {
    gpc_error cause = {"it has the value of --missing; correct or remove this row, or give --skip-invalid"};
    if (!holds_missing(f, row)) gpc_row_check(f->options->metric, row, f->rows->dtype, f->rows->columns, &cause);
    return gpc_rows_fail_at(f->rows, number, cause.message, err);
}

static gpc_status judge_all(finding *f, gpc_skipped_rows *skipped, uint64_t *invalid, gpc_error *err) {
    for (uint64_t first = 0; first < f->rows->count; first += f->capacity) {
        size_t count = gpc_min(f->capacity, f->rows->count - first), listed = 0;
        GPC_TRY(
            gpc_report_progress(f->options->callbacks, "checking", (double)first, (double)f->rows->count, "rows", err));
        GPC_TRY(judge_batch(f, first, count, err));
        for (size_t i = 0; i < count; i++) {
            if (f->verdicts[i] == INVALID && f->refuses)
                return refuse(f, first + i, f->values + i * gpc_rows_row_bytes(f->rows), err);
            *invalid += f->verdicts[i] == INVALID;
            if (f->verdicts[i] != KEPT) f->verdicts[listed++] = first + i;
        }
        GPC_TRY(gpc_skipped_rows_add(skipped, f->verdicts, listed, err));
    }
    return GPC_OK;
}

static bool may_have_invalid(const finding *f, const gpc_metadata *metadata) {
    if (!f->options->check_values) return false;
    if (f->missing_count || metadata->preview.lines.kinds[GPC_EMPTY_ROW_LINE].count) return true;
    return f->options->skip_invalid &&
           (gpc_dtype_is_float(f->rows->dtype) || gpc_metric_restricts_rows(f->options->metric.id));
}

/* A text's parser has already refused the invalid rows that may not be skipped. */
gpc_status gpc_find_skipped(gpc_rows *rows, gpc_selection selection, const gpc_metadata *metadata,
                            const gpc_read_options *options, gpc_skipped_rows *skipped, uint64_t *invalid,
                            gpc_error *err) {
    bool is_text = gpc_metadata_is_text(metadata);
    finding f = {rows, options, selection, .refuses = !options->skip_invalid && !is_text};
    if (!is_text) set_missing(&f, metadata->stored_dtypes | 1U << rows->dtype, gpc_missing_number(&options->text));
    if (f.missing_count && !options->check_values)
        gpc_note(options->callbacks, "%s: --missing changes nothing here; outside a search it is only for text",
                 rows->name);
    f.checks = may_have_invalid(&f, metadata);
    if (!rows->count || (!f.checks && !selection.groups[0])) return GPC_OK;
    size_t value_bytes = f.checks ? gpc_round_up(gpc_rows_row_bytes(rows), sizeof *f.groups) : 0;
    size_t row_bytes = sizeof *f.verdicts + value_bytes + sizeof *f.groups;
    f.capacity = gpc_clamp(gpc_min(options->memory / 8, MAX_BATCH_BYTES) / row_bytes, 1, rows->count);
    f.verdicts = malloc(f.capacity * row_bytes);
    if (!f.verdicts) return GPC_NO_MEMORY(err);
    f.values = (char *)(f.verdicts + f.capacity);
    f.groups = (uint32_t *)(f.values + f.capacity * value_bytes);
    gpc_status status = judge_all(&f, skipped, invalid, err);
    free(f.verdicts);
    return status;
}
