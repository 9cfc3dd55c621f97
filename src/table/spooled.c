#include "table/spooled.h"

#include "formats/strided.h"

#include <stdlib.h>

static gpc_status copy_rows(gpc_rows *rows, gpc_spill_buffer *copy, void *batch, size_t step, gpc_threads threads,
                            const gpc_callbacks *callbacks, gpc_error *err) {
    for (uint64_t row = 0; row < rows->count; row += step) {
        size_t count = gpc_min(step, rows->count - row);
        GPC_TRY(gpc_report_progress(callbacks, "spooling", (double)row, (double)rows->count, "rows", err));
        GPC_TRY(gpc_rows_read(rows, threads, row, count, batch, err));
        GPC_TRY(gpc_spill_buffer_append(copy, batch, count * gpc_rows_row_bytes(rows), err));
    }
    return gpc_rows_verify(rows, err);
}

gpc_status gpc_spool_rows(gpc_rows **rows, const char *scratch, size_t memory, gpc_threads threads,
                          const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_rows *original = *rows;
    size_t step = gpc_ceil_div(gpc_min(memory / 2 + 1, 4 * GPC_MIB), gpc_rows_row_bytes(original));
    void *batch = malloc(step * gpc_rows_row_bytes(original));
    if (!batch) return GPC_NO_MEMORY(err);
    gpc_spill_buffer copy = gpc_spill_buffer_new(scratch, memory);
    gpc_status status = copy_rows(original, &copy, batch, step, threads, callbacks, err);
    gpc_rows *spooled = status == GPC_OK ? gpc_buffered_rows(&copy, original) : NULL;
    free(batch);
    gpc_spill_buffer_close(&copy);
    GPC_TRY(status);
    if (!spooled) return GPC_NO_MEMORY(err);
    /* The original is still needed to verify its file, and to name a row as the user knows it. */
    gpc_rows_end_reading(original);
    spooled->inner = original;
    *rows = spooled;
    return GPC_OK;
}
