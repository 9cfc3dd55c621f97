/* An encoder turns a table of results into the bytes of one output file. */
#pragma once

#include "base/numbers.h"
#include "core/problem.h"
#include "formats/labels.h"

/* What an item of a table is: a plain value, a gpc_neighbour, a gpc_pair or an int64_t. Pairs form no rows. */
typedef enum gpc_content { GPC_VALUES, GPC_NEIGHBOUR_LISTS, GPC_PAIR_LIST, GPC_ROW_COUNTS } gpc_content;

/* The shape of a job's result. */
typedef struct gpc_table {
    uint64_t rows, columns;
    gpc_content content;
    gpc_dtype dtype;   /* Of plain values. */
    const char *names; /* Of their columns, with a zero byte after each; or NULL. */

    /* The rest is for searches. Only `filled` items of a row come from the search; the others are `missing`. */
    uint64_t filled, ref_rows;
    uint64_t obs_first, ref_first; /* The files' numbers of the first rows of the slices that were searched. */
    gpc_neighbour missing;
    bool holds_components;       /* The numbers of GPC_ROW_COUNTS are components, not counts. */
    const gpc_labels *labels[2]; /* OBS's and REF's, or NULL. */
    /* Or NULL. `rows` and `ref_rows` count these too. The writer renumbers the items before any encoder sees them. */
    const struct gpc_skipped_rows *obs_skipped, *ref_skipped;
} gpc_table;

/* The size of one item, before it is encoded. */
static inline size_t gpc_item_bytes(const gpc_table *table) {
    const size_t bytes[] = {gpc_dtype_size(table->dtype), sizeof(gpc_neighbour), sizeof(gpc_pair), sizeof(int64_t)};
    return bytes[table->content];
}

/* The name of the numbers of GPC_ROW_COUNTS. */
static inline const char *gpc_count_name(const gpc_table *table) {
    return table->holds_components ? "component" : "count";
}

/* Whether the search's row numbers differ from those of the files. */
static inline bool gpc_table_is_renumbered(const gpc_table *table) {
    return table->obs_skipped || table->ref_skipped || table->obs_first || table->ref_first;
}

/* Consecutive items of a table. They may start and end within a row. */
typedef struct gpc_items {
    const void *values;
    uint64_t first; /* The first one's index, counted across rows of `columns` items. */
    uint64_t columns;
    size_t count;
    const gpc_table *table;
} gpc_items;

/* Encodes items at `to`, on any thread and in any order. Returns the end, or NULL if a label cannot be read. */
typedef char *gpc_encode_function(char *to, gpc_items items);

/* The fields of a neighbour that a device can narrow to 32 bits. */
enum { GPC_NARROW_IDS = 1, GPC_NARROW_DISTANCES = 2 };

/* A part of the file that has something of every item. Ground truth has two: the ids, and then the distances. */
typedef struct gpc_section {
    gpc_encode_function *encode; /* NULL writes the items' own bytes. */
    size_t max_item_bytes;       /* The most that one item can take. */
    uint64_t offset;             /* Of its first byte. */
    unsigned narrow_field;       /* GPC_NARROW_IDS or GPC_NARROW_DISTANCES if it holds only that; else 0. */
} gpc_section;

/* What the writer lends to an encoder's `take` and `finish`. */
typedef struct gpc_encoder_output {
    /* Appends bytes to the file. */
    gpc_status (*write)(const struct gpc_encoder_output *output, const void *bytes, size_t size, gpc_error *err);
    void *context;
    const char *scratch; /* The folder for scratch files, or NULL. */
} gpc_encoder_output;

enum { GPC_MAX_HEADER_BYTES = 256, GPC_MAX_SECTIONS = 2 };

/* A plain encoder has only a header and sections. The state and the functions are optional. */
typedef struct gpc_encoder {
    char header[GPC_MAX_HEADER_BYTES];
    size_t header_bytes;
    gpc_section sections[GPC_MAX_SECTIONS];
    size_t section_count;
    uint64_t bytes;   /* Of the whole file; for text, an estimate. */
    bool text;        /* Its size is not known in advance, and it leaves missing neighbours out. */
    bool late_header; /* `finish` changes the header, though not its size, so the header is written last. */

    void *state;
    /* Takes all items, in order and on one thread, in place of the section's `encode`. */
    gpc_status (*take)(struct gpc_encoder *encoder, gpc_items items, const gpc_encoder_output *output, gpc_error *err);
    /* Runs after the last item, with the number of items. */
    gpc_status (*finish)(struct gpc_encoder *encoder, uint64_t count, const gpc_encoder_output *output, gpc_error *err);
    /* Frees the state. */
    void (*close)(struct gpc_encoder *encoder);
} gpc_encoder;

/* Adds a section of `bytes` in all. The header must be set before the first one. */
static inline void gpc_encoder_add_section(gpc_encoder *encoder, gpc_encode_function *encode, size_t max_item_bytes,
                                           uint64_t bytes) {
    if (encoder->section_count == 0) encoder->bytes = encoder->header_bytes;
    encoder->sections[encoder->section_count++] = (gpc_section){encode, max_item_bytes, encoder->bytes};
    encoder->bytes += bytes;
}

/* Adds a section that holds the table's items just as they are in memory. */
static inline void gpc_encoder_add_items(gpc_encoder *encoder, const gpc_table *table) {
    uint64_t per_row = table->content == GPC_ROW_COUNTS ? 1 : table->columns;
    uint64_t count = table->content == GPC_PAIR_LIST ? 0 : table->rows * per_row;
    gpc_encoder_add_section(encoder, NULL, gpc_item_bytes(table), count * gpc_item_bytes(table));
}

/* Frees an encoder's state, if it has any. */
static inline void gpc_encoder_close(gpc_encoder *encoder) {
    if (encoder->close) encoder->close(encoder);
}
