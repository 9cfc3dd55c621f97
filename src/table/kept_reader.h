/* Reads an input's kept columns, in the order of its rows and in the types that hold them in all of its files. */
#pragma once

#include "table/kept_columns.h"

/* It starts as zeros, but for `kept`. */
typedef struct gpc_kept_reader {
    const gpc_kept_columns *kept;
    gpc_open_file file;
    size_t file_number;
    gpc_file_column *found; /* These four have an item for each kept column. */
    gpc_values *stored;     /* Values in the file's type, where that is another. */
    gpc_cell_read *cell_reads;
    gpc_column_read *column_reads;
} gpc_kept_reader;

/* Adds the cells of some rows to each column's values. Each call starts at or after the row where the last
 * one ended. */
gpc_status gpc_kept_read(gpc_kept_reader *reader, gpc_threads threads, uint64_t first, size_t count, gpc_values *values,
                         gpc_error *err);

/* The rows to read next, so that they take about `budget` bytes, if the last `rows` took `bytes`. */
static inline size_t gpc_kept_next_rows(size_t rows, size_t bytes, size_t budget) {
    return gpc_clamp(budget / (bytes / gpc_max(rows, 1) + 1), 1, gpc_min(8 * rows + 8, 1 << 17));
}

/* Closes its file, and frees it. */
void gpc_kept_reader_close(gpc_kept_reader *reader);
