/* The columns that are kept of an input: their names, and the types that hold their values in all of its files. */
#pragma once

#include "table/input.h"

/* What is asked for. */
typedef struct gpc_keep_request {
    const char *list; /* As --columns takes it, or "all". */
    gpc_cell_form form;
    bool only_numbers; /* Columns that have anything but one number a row are left out. */
    bool is_optional;  /* The user did not ask for them, so an input without named columns is no error. */
} gpc_keep_request;

typedef struct gpc_kept_columns {
    gpc_input *input;
    gpc_cell_form form;
    gpc_column *columns; /* Their dimensions are those of one cell. */
    uint32_t count;
    gpc_dimensions space;    /* Of the input's first file with rows. */
    struct gpc_copy *copies; /* Of the texts that all these point to. */
} gpc_kept_columns;

/* Opens each of the input's files, and reads those of text. The caller frees `kept`, also after a failure. */
gpc_status gpc_kept_columns_find(gpc_kept_columns *kept, gpc_input *input, gpc_keep_request request, gpc_error *err);

/* Frees them. They may be all zeros. */
void gpc_kept_columns_free(gpc_kept_columns *kept);

/* A kept column as one file has it. */
typedef struct gpc_file_column {
    uint32_t index;
    bool by_cells, as_bytes; /* Whether it is read by gpc_dataset_ops.read_cells, and how. */
    gpc_column cell;         /* What that read, or else gpc_space_read, gives for one row. */
} gpc_file_column;

/* Finds a kept column in an open file, and prepares it. */
gpc_status gpc_kept_column_in(const gpc_kept_columns *kept, uint32_t column, const gpc_open_file *file,
                              gpc_file_column *found, gpc_error *err);

/* Copies bytes, and a zero after them, to memory that lasts as long as `kept`. NULL when out of memory. */
const char *gpc_kept_columns_copy(gpc_kept_columns *kept, gpc_span bytes);
