/* How a table of results becomes the bytes of each output format. */
#pragma once

#include "formats/layout.h"
#include "table/labels.h"
#include "table/skipped_rows.h"

/* A cell is a plain value, a gpc_neighbour, a gpc_pair or an int64_t. Pairs are in no rows or columns. */
typedef enum gpc_content { GPC_VALUES, GPC_NEIGHBOUR_LISTS, GPC_PAIR_LIST, GPC_ROW_COUNTS } gpc_content;

/* A job's result. */
typedef struct gpc_table {
    uint64_t rows, columns;
    gpc_content content;
    gpc_dtype dtype; /* of plain values */

    /* The rest is for searches. Only `filled` cells of a row come from the search; the others are `missing`. */
    uint64_t filled, ref_rows;
    gpc_neighbour missing;
    const gpc_skipped_rows *obs_skips, *ref_skips; /* or NULL; both counts of rows include these */
    const gpc_labels *labels[2];                   /* OBS's and REF's, or NULL */
} gpc_table;

static inline size_t gpc_item_bytes(const gpc_table *table) {
    const size_t bytes[] = {gpc_dtype_size(table->dtype), sizeof(gpc_neighbour), sizeof(gpc_pair), sizeof(int64_t)};
    return bytes[table->content];
}

static inline bool gpc_table_skips(const gpc_table *table) { return table->obs_skips || table->ref_skips; }

/* Consecutive cells, counted across rows. */
typedef struct gpc_items {
    const void *values;
    uint64_t first, columns;
    size_t count;
    const gpc_table *table;
} gpc_items;

/* One pass over the cells. */
typedef struct gpc_section {
    /* Returns the end, or NULL if a label cannot be read. Without it, the cells' own bytes are written. */
    char *(*encode)(char *to, gpc_items cells);
    size_t max_item_bytes;
    uint64_t offset; /* of its first byte */
} gpc_section;

typedef struct gpc_encoding {
    char header[GPC_MAX_HEADER_BYTES];
    size_t header_bytes;
    gpc_section sections[2];
    size_t section_count;
    bool text;        /* its size is not known before, and it leaves missing neighbours out */
    bool picture;     /* its section makes float64, for a gpc_picture */
    bool late_header; /* it counts the pairs, so it is written last */
    uint64_t bytes;   /* of the whole file; for text, an estimate */
} gpc_encoding;

void gpc_encoding_count_pairs(gpc_encoding *encoding, uint64_t pairs);
/* Refuses a format that cannot hold the table. */
gpc_status gpc_encoding_for(gpc_encoding *encoding, const char *name, const gpc_format *format, const gpc_table *table,
                            gpc_error *err);

enum { GPC_FIELD_COUNT = 4 };
extern const char *const gpc_field_names[];

/* Narrows a raw encoding to one field, and gives that field's place in a cell. */
gpc_status gpc_encoding_keep_field(gpc_encoding *encoding, const gpc_table *table, const char *field, int *place,
                                   gpc_error *err);
