/* Reads a finished search's items back from their file as lines, such as the CSV has. */
#pragma once

#include "formats/encoder.h"

enum { GPC_BUFFERED_ITEM_BYTES = 192 << 10 };

/* Some lines, as columns. Rows have the numbers of their files. */
typedef struct gpc_lines {
    size_t count, capacity;
    int64_t *obs;
    int64_t *rank; /* From 1. For GPC_ROW_COUNTS, the count. */
    int64_t *ref;  /* Or -1, on a line that stands for a missing neighbour. */
    double *distance;
} gpc_lines;

/* It starts as zeros, but for its first five fields. */
typedef struct gpc_line_reader {
    const gpc_table *table;
    const gpc_source *items; /* A row of neighbours has only the table's `filled`. */
    bool every_rank;         /* Each of a row's k places gets a line. */
    bool first_rank;         /* Only the first of them does. */
    bool every_row;          /* A row without neighbours gets one line. */

    uint64_t row, rank; /* Of the next line, from the slice's start and from 0. */
    uint64_t item;      /* The next pair. */
    uint64_t buffered_first, buffered_count;
    _Alignas(8) char buffer[GPC_BUFFERED_ITEM_BYTES];
} gpc_line_reader;

/* Replaces the lines by the next ones, as many as fit. There are none at the end. */
gpc_status gpc_read_lines(gpc_line_reader *reader, gpc_lines *lines, gpc_error *err);
