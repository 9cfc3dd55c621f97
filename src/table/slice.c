#include "table/slice.h"

#include <stdlib.h>

typedef struct sliced_rows {
    gpc_rows rows;
    uint64_t first;
} sliced_rows;

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    return gpc_rows_read(rows->inner, threads, ((sliced_rows *)rows)->first + first, count, to, err);
}

static gpc_mapped_rows mapped(gpc_rows *rows, uint64_t first) {
    return gpc_rows_mapped(rows->inner, ((sliced_rows *)rows)->first + first);
}

static const void *on_device(gpc_rows *rows, uint64_t first, const void *device) {
    return gpc_rows_on_device(rows->inner, ((sliced_rows *)rows)->first + first, device);
}

static gpc_status fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    return gpc_rows_fail_at(rows->inner, ((sliced_rows *)rows)->first + row, cause, err);
}

static void close_rows(gpc_rows *rows) { free(rows); }

static uint64_t position_of(int64_t bound, uint64_t rows) {
    return bound < 0 ? rows - gpc_min(rows, (uint64_t)-bound) : gpc_min(rows, (uint64_t)bound);
}

gpc_status gpc_slice_rows(gpc_rows **rows, gpc_slice slice, uint64_t *first, gpc_error *err) {
    static const gpc_rows_ops ops = {
        .read = read_rows, .on_device = on_device, .mapped = mapped, .fail_at = fail_at, .close = close_rows};
    uint64_t all = (*rows)->count, end = slice.is_set ? position_of(slice.end, all) : all;
    *first = gpc_min(position_of(slice.begin, all), end);
    if (end - *first == all) return GPC_OK;
    sliced_rows *sliced = malloc(sizeof *sliced);
    if (!sliced) return GPC_NO_MEMORY(err);
    *sliced = (sliced_rows){gpc_rows_wrapping(*rows, &ops), *first};
    sliced->rows.count = end - *first;
    *rows = &sliced->rows;
    return GPC_OK;
}
