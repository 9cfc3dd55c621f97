#include "io/rows.h"

gpc_status gpc_rows_fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    gpc_rows *at = rows;
    while (!at->ops->fail_at && at->inner) at = at->inner;
    if (at->ops->fail_at) return at->ops->fail_at(at, row, cause, err);
    return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", rows->name, row, cause);
}

gpc_status gpc_rows_verify(const gpc_rows *rows, gpc_error *err) {
    for (; rows; rows = rows->inner)
        if (rows->ops->verify) GPC_TRY(rows->ops->verify(rows, err));
    return GPC_OK;
}

size_t gpc_rows_held_bytes(const gpc_rows *rows) {
    size_t bytes = 0;
    for (; rows; rows = rows->inner) bytes += rows->ops->held_bytes ? rows->ops->held_bytes(rows) : 0;
    return bytes;
}

uint64_t gpc_rows_scratch_bytes(const gpc_rows *rows) {
    uint64_t bytes = 0;
    for (; rows; rows = rows->inner) bytes += rows->ops->scratch_bytes ? rows->ops->scratch_bytes(rows) : 0;
    return bytes;
}

void gpc_rows_end_reading(gpc_rows *rows) {
    for (; rows; rows = rows->inner)
        if (rows->ops->end_reading) rows->ops->end_reading(rows);
}

void gpc_rows_close(gpc_rows **rows) {
    while (*rows) {
        gpc_rows *outer = *rows;
        *rows = outer->inner;
        if (outer->ops->close) outer->ops->close(outer);
    }
}
