/* How a search in spatial cells lays out its records, and shares out the host memory that its plan spills through. */
#pragma once

#include "core/problem.h"

/* Each of these takes at most the host's memory divided by this number. */
enum {
    GPC_HOST_LISTS_DIVISOR = 4, /* The lists that devices merge into where REF is split. */
    GPC_RANK_PARTS_DIVISOR = 8  /* A rank's part of the output, until its place is known. */
};

enum { GPC_ROUND_ROWS_FOR_EACH_REF_ROW = 2 }; /* OBS goes through the cells in rounds of at most this size */

/* In eighths. Each line holds at another time, and the tables throughout. */
enum {
    GPC_EIGHTHS_CELL_TABLES = 3,
    GPC_EIGHTHS_RESULT_TABLE = 1,
    GPC_EIGHTHS_SAMPLE = 7, /* before there are tables */
    GPC_EIGHTHS_PARTITIONING = 3,
    GPC_EIGHTHS_READING = 1,
    GPC_EIGHTHS_CELL_ROWS = 1,
    GPC_EIGHTHS_QUERIES = 1,
    GPC_EIGHTHS_FINDS = 1, /* for visits, and again for results */
    GPC_EIGHTHS_MERGING = 3
};

/* What the tables take for each result bucket, and for each cell. engine/cells.c checks both. */
enum { GPC_BUCKET_TABLE_BYTES = 128, GPC_CELL_TABLE_BYTES = 704 };

static inline size_t gpc_eighths(size_t spill_bytes, size_t count) { return spill_bytes / 8 * count; }

/* A row's record is its number, then its stored values. A visit's is the entry to beat, then the row's record.
 * A result's is the OBS row's number, then a list. */
static inline size_t gpc_row_record_bytes(size_t row_bytes) {
    return sizeof(uint64_t) + gpc_round_up(row_bytes, sizeof(uint32_t));
}
static inline size_t gpc_border_record_bytes(size_t row_bytes) {
    return sizeof(gpc_neighbour) + gpc_row_record_bytes(row_bytes);
}
static inline size_t gpc_result_record_bytes(uint32_t k) { return sizeof(uint64_t) + k * sizeof(gpc_neighbour); }

/* A lane holds each guest as a visit, and as a row of a tile. */
static inline size_t gpc_query_bytes(size_t row_bytes) {
    return gpc_border_record_bytes(row_bytes) + row_bytes + 4 * sizeof(double);
}
