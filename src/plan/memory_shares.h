/* Every share of --memory that a plan hands out, and the sizes of the records that spatial cells keep in theirs. */
#pragma once

#include "core/problem.h"

/* Each of these takes at most the host's memory divided by this number. */
enum {
    GPC_READERS_DIVISOR = 8,         /* What the inputs' readers keep. No plan may use it. */
    GPC_THREAD_STACKS_DIVISOR = 8,   /* The threads' stacks and read buffers. */
    GPC_THREAD_WORK_DIVISOR = 8,     /* The CPU threads' work space for a search, before any tile. */
    GPC_STAGING_DIVISOR = 4,         /* The pinned buffers of all workers. */
    GPC_ENCODING_DIVISOR = 16,       /* Results that are being encoded for an output. */
    GPC_COMPRESSION_DIVISOR = 8,     /* The compressor of each compressed output. */
    GPC_PAIR_MERGE_DIVISOR = 8,      /* Merging a radius search's sorted runs, where REF streams. */
    GPC_BROWNIAN_PATHS_DIVISOR = 16, /* One tile of Brownian paths. It applies to a GPU's memory too. */
    GPC_HOST_LISTS_DIVISOR = 4,      /* The lists that devices merge into where REF is split. */
    GPC_TREE_TRIAL_DIVISOR = 4,      /* The samples of the tree's trial, which are freed before any plan is made. */
    GPC_RANK_PARTS_DIVISOR = 8       /* A rank's part of the output, until its place is known. */
};

enum { GPC_ROUND_ROWS_FOR_EACH_REF_ROW = 2 }; /* OBS goes through the cells in rounds of at most this size */

/* A search in spatial cells moves its rows to and from scratch disk through this many fifths of the host's memory. */
enum { GPC_FIFTHS_CELL_SPILL = 2 };

/* The shares of that spill memory, in eighths. The two tables are held throughout; the others serve one phase each. */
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

/* The bytes of the tables for each result bucket and for each cell. src/search/cells checks both. */
enum { GPC_BUCKET_TABLE_BYTES = 128, GPC_CELL_TABLE_BYTES = 704 };

/* `count` eighths of the spill memory. */
static inline size_t gpc_eighths(size_t spill_bytes, size_t count) { return spill_bytes / 8 * count; }

/* A row's record on scratch disk: its number, then its stored values. */
static inline size_t gpc_row_record_bytes(size_t row_bytes) {
    return sizeof(uint64_t) + gpc_round_up(row_bytes, sizeof(uint32_t));
}
/* A border query's record: the entry to beat, then the row's record. */
static inline size_t gpc_border_record_bytes(size_t row_bytes) {
    return sizeof(gpc_neighbour) + gpc_row_record_bytes(row_bytes);
}
/* A result's record: the OBS row's number, then its list. */
static inline size_t gpc_result_record_bytes(uint32_t k) { return sizeof(uint64_t) + k * sizeof(gpc_neighbour); }

/* What a worker holds for each query: its border record, and its row of a tile. */
static inline size_t gpc_query_bytes(size_t row_bytes) {
    return gpc_border_record_bytes(row_bytes) + row_bytes + 4 * sizeof(double);
}
