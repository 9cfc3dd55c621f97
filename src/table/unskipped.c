#include "table/unskipped.h"

#include "base/range.h"

#include <stdlib.h>

/* A round reads at least so much, or its last few rows would take many rounds where most are skipped. */
enum { MIN_READ_BYTES = 32 << 10 };

typedef struct unskipped_rows {
    gpc_rows rows;
    const gpc_skipped_rows *skipped;
} unskipped_rows;

/* Moves the rows that are not skipped from `from`, which has `rows`, to `*to`, and moves that on. */
static gpc_status close_gaps(const unskipped_rows *u, gpc_range rows, const char *from, char **to, gpc_error *err) {
    size_t row_bytes = gpc_rows_row_bytes(&u->rows);
    gpc_skipped_cursor next;
    GPC_TRY(gpc_skipped_cursor_begin(&next, u->skipped, rows.first, err));
    for (uint64_t row = rows.first; row < rows.end;) {
        size_t bytes = (gpc_min(next.row, rows.end) - row) * row_bytes;
        memmove(*to, from + (row - rows.first) * row_bytes, bytes);
        *to += bytes;
        row = gpc_min(next.row, rows.end) + 1;
        GPC_TRY(gpc_skipped_cursor_advance(&next, err));
    }
    return GPC_OK;
}

/* Each round reads as many rows as there is room for, and closes the gaps that the skipped ones leave. */
static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const unskipped_rows *u = (const unskipped_rows *)rows;
    size_t row_bytes = gpc_rows_row_bytes(rows);
    _Alignas(double) char spare[MIN_READ_BYTES];
    uint64_t last = 0;
    if (count) GPC_TRY(gpc_skipped_rows_row_at(u->skipped, first + count - 1, &last, err));
    for (char *at = to, *end = at + count * row_bytes; at < end;) {
        uint64_t row;
        size_t room = (size_t)(end - at);
        char *read = room < sizeof spare ? spare : at;
        GPC_TRY(gpc_skipped_rows_row_at(u->skipped, first + count - room / row_bytes, &row, err));
        size_t part = gpc_min(gpc_max(room, sizeof spare) / row_bytes, last + 1 - row);
        GPC_TRY(gpc_rows_read(rows->inner, threads, row, part, read, err));
        GPC_TRY(close_gaps(u, (gpc_range){row, row + part}, read, &at, err));
    }
    return GPC_OK;
}

static gpc_status fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    GPC_TRY(gpc_skipped_rows_row_at(((unskipped_rows *)rows)->skipped, row, &row, err));
    return gpc_rows_fail_at(rows->inner, row, cause, err);
}

static void close_rows(gpc_rows *rows) { free(rows); }

gpc_status gpc_leave_out_skipped(gpc_rows **rows, const gpc_skipped_rows *skipped, gpc_error *err) {
    static const gpc_rows_ops ops = {.read = read_rows, .fail_at = fail_at, .close = close_rows};
    if (!skipped->count) return GPC_OK;
    unskipped_rows *wrapper = malloc(sizeof *wrapper);
    if (!wrapper) return GPC_NO_MEMORY(err);
    *wrapper = (unskipped_rows){gpc_rows_wrapping(*rows, &ops), skipped};
    wrapper->rows.count -= skipped->count;
    *rows = &wrapper->rows;
    return GPC_OK;
}
