#include "commands/recall_input.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 512 << 10 };
enum { OBS, RANK, REF }; /* the columns of a line */

/* Makes sure that the buffer holds a row of the file. */
static gpc_status fetch(gpc_recall_input *f, uint64_t row, gpc_error *err) {
    if (row >= f->first && row < f->first + f->count) return GPC_OK;
    f->first = row;
    f->count = gpc_min(f->capacity, f->input->rows - row);
    return gpc_input_read(f->input, f->threads, row, f->count, f->buffer, err);
}

static double value_at(const gpc_recall_input *f, uint64_t row, uint64_t column) {
    return gpc_value(f->buffer, f->input->dtype, (row - f->first) * f->input->columns + column);
}

static bool is_whole(double value, double min, double end) {
    return value >= min && value < end && value == floor(value);
}

/* Whether a value is -1 as an unsigned type shows it, also after that was widened or written as text. */
static bool is_unsigned_minus_one(const gpc_recall_input *f, double value) {
    return value == 0x1p64 || (value == UINT32_MAX && (f->input->metadata.stored_as_u32 || f->ref_rows <= UINT32_MAX));
}

static gpc_status id_at(const gpc_recall_input *f, uint64_t row, uint64_t column, int64_t *id, gpc_error *err) {
    double value = value_at(f, row, column);
    if (is_unsigned_minus_one(f, value)) value = -1;
    /* SciPy marks a missing neighbour with the number of rows. */
    if (!is_whole(value, -1, (double)f->ref_rows + 1))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: row %" PRIu64 ": %.17g is no row of REF, which has %" PRIu64
                        "; give ids from 0, with -1 for none, and not distances",
                        f->input->name, row, value, f->ref_rows);
    *id = value == (double)f->ref_rows ? -1 : (int64_t)value;
    return GPC_OK;
}

/* Checks lines of obs, rank and ref, and finds the highest rank. */
static gpc_status measure_lines(gpc_recall_input *f, const gpc_callbacks *callbacks, gpc_error *err) {
    double last = 0;
    for (uint64_t line = 0; line < f->input->rows; line++) {
        GPC_TRY(fetch(f, line, err));
        if (line == f->first)
            GPC_TRY(gpc_report_progress(callbacks, "checking", (double)line, (double)f->input->rows, "rows", err));
        if (!is_whole(value_at(f, line, OBS), last, (double)f->obs_rows) ||
            !is_whole(value_at(f, line, RANK), 1, 0x1p53))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: row %" PRIu64 ": obs must rise and stay below %" PRIu64
                            ", and rank counts from 1; sort it, or name the OBS that it was made from",
                            f->input->name, line, f->obs_rows);
        last = value_at(f, line, OBS);
        f->width = gpc_max(f->width, (uint64_t)value_at(f, line, RANK));
    }
    return GPC_OK;
}

gpc_status gpc_recall_input_open(gpc_recall_input *f, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_input *input = f->input;
    size_t row_bytes = gpc_max(gpc_input_row_bytes(input), 1);
    f->capacity = gpc_ceil_div(BUFFER_BYTES, row_bytes);
    f->buffer = calloc(f->capacity, row_bytes);
    if (!f->buffer) return GPC_NO_MEMORY(err);
    if (input->metadata.preview.ranked) return measure_lines(f, callbacks, err);
    f->width = input->columns;
    if (input->rows == f->obs_rows) return GPC_OK;
    f->first_obs_row = f->searched.first;
    if (input->rows == f->searched.end - f->searched.first) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: it has %" PRIu64 " rows, but OBS has %" PRIu64 "; name the OBS that it was made from",
                    input->name, input->rows, f->obs_rows);
}

void gpc_recall_input_close(gpc_recall_input *f) { free(f->buffer); }

gpc_status gpc_recall_input_take(gpc_recall_input *f, uint64_t row, uint64_t k, int64_t *ids, gpc_error *err) {
    for (uint64_t rank = 0; rank < k; rank++) ids[rank] = -1;
    if (!f->input->metadata.preview.ranked) {
        row -= f->first_obs_row;
        GPC_TRY(fetch(f, row, err));
        for (uint64_t rank = 0; rank < k; rank++) GPC_TRY(id_at(f, row, rank, &ids[rank], err));
        return GPC_OK;
    }
    for (; f->next < f->input->rows; f->next++) {
        GPC_TRY(fetch(f, f->next, err));
        double obs = value_at(f, f->next, OBS), rank = value_at(f, f->next, RANK);
        if (obs > (double)row) break;
        if (obs == (double)row && is_whole(rank, 1, (double)k + 1))
            GPC_TRY(id_at(f, f->next, REF, &ids[(size_t)rank - 1], err));
    }
    return GPC_OK;
}
