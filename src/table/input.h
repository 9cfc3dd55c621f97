/* One input of a job, a file or an array: its row source, and what else is known of it. The source is a chain of
 * wrappers. A file's is: spooled (if need be), unskipped (if any row is skipped), slice (if one is asked for),
 * many_files (for more than one), file_rows, and the format's own. */
#pragma once

#include "formats/format.h"
#include "table/array_input.h"
#include "table/file_rows.h"
#include "table/file_set.h"
#include "table/row_attributes.h"
#include "table/skip_invalid.h"

enum { GPC_MAX_OWN_ATTRIBUTES = 6 }; /* With --self, one input has those of both sides. */

typedef struct gpc_input {
    gpc_rows *source;
    /* These four are the source's own, and spooling does not change them. `rows` leaves out the skipped ones. */
    const char *name;
    uint64_t rows;
    uint32_t columns;
    gpc_dtype dtype;

    uint64_t first_row;           /* Of the slice. Skipped rows are counted from there. */
    uint64_t rows_before_slicing; /* Valid or not. */

    gpc_file_set files; /* One for a plain name or a pipe, and none for an array. */
    gpc_read_options options;
    gpc_metadata metadata;
    gpc_skipped_rows skipped;
    uint64_t invalid_rows; /* Those of the skipped ones that no filter has ruled out. */
    _Atomic uint64_t bytes_read;

    const char *path; /* Or NULL, for an array. */
    gpc_view view;
    gpc_copier copier;
    gpc_rows *own_attributes[GPC_MAX_OWN_ATTRIBUTES]; /* Sources of gpc_row_attributes that last as long as it does. */
    size_t attribute_bytes;                           /* The memory that those take. */
} gpc_input;

/* Opens a file, a set of them, a pipe, or "-" for standard input. `path`, and what the options point to, must outlive
 * the input. */
gpc_status gpc_input_open(gpc_input **input, const char *path, const gpc_read_options *options, gpc_error *err);

/* Opens a caller's array, whose memory must outlive the input. `copier` reads it if it lies on a GPU. */
gpc_status gpc_input_of_array(gpc_input **input, const char *name, const gpc_view *view, gpc_copier copier,
                              const gpc_read_options *options, gpc_error *err);

/* Opens the same files or array as another input, in another way. */
gpc_status gpc_input_open_again(const gpc_input *input, const gpc_read_options *options, gpc_input **other,
                                gpc_error *err);

/* Skips the invalid rows, and those that the selection rules out. Opening does so, unless `defers_skipping` is set. */
gpc_status gpc_input_skip_rows(gpc_input *input, gpc_selection selection, gpc_error *err);

/* Refuses the file `name`, which describes the input's rows, unless it has as many. */
gpc_status gpc_input_check_length(const char *name, uint64_t rows, const gpc_input *input, gpc_error *err);

/* An empty buffer for one of the input's attributes. */
static inline gpc_spill_buffer gpc_input_attribute_buffer(const gpc_input *input) {
    return gpc_spill_buffer_new(input->options.scratch, input->options.memory / 64);
}

/* Makes a source of such a buffer, as gpc_attribute_rows does, and owns it. `has_skipped` says that the buffer has a
 * value for each skipped row too, which the source then leaves out. */
gpc_status gpc_input_keep_attribute(gpc_input *input, gpc_spill_buffer *buffer, size_t value_bytes, bool has_skipped,
                                    gpc_rows **rows, gpc_error *err);

/* Opens one of an input's files again, for its gpc_metadata.dataset, which is NULL if it has no named columns. The
 * caller closes `file`, also after a failure. */
gpc_status gpc_input_open_columns(gpc_input *input, size_t number, gpc_open_file *file, gpc_error *err);

/* Closes an input and clears the pointer, which may be NULL already. */
void gpc_input_close(gpc_input **input);

/* The input's valid rows. Spooling replaces this source by another, so it must be asked for after that. */
static inline gpc_rows *gpc_input_rows(gpc_input *input) { return input->source; }

/* The rows of its slice, with the skipped ones. */
static inline uint64_t gpc_input_all_rows(const gpc_input *input) { return input->rows + input->skipped.count; }

/* The size of one row, as it is read. */
static inline size_t gpc_input_row_bytes(const gpc_input *input) { return gpc_rows_row_bytes(input->source); }

/* Reads valid rows: see gpc_rows_read. */
static inline gpc_status gpc_input_read(gpc_input *input, gpc_threads threads, uint64_t first, size_t count, void *to,
                                        gpc_error *err) {
    return gpc_rows_read(input->source, threads, first, count, to, err);
}

/* Moves a sequential input on to a row, in steps that the user can cancel. It does nothing to any other input. */
gpc_status gpc_input_skip(gpc_input *input, uint64_t row, const gpc_callbacks *callbacks, gpc_error *err);

/* Copies a sequential input to memory or scratch, so that it can be read in any order. It does nothing to any other. */
gpc_status gpc_input_spool(gpc_input *input, gpc_threads threads, const gpc_callbacks *callbacks, gpc_error *err);

/* Fails if the file has changed, or its end is damaged. It is called before a result is published. */
static inline gpc_status gpc_input_verify(const gpc_input *input, gpc_error *err) {
    return gpc_rows_verify(input->source, err);
}

/* The memory that it keeps beyond an input's usual share: labels, attributes, skipped rows and a
 * decompressor's window. */
size_t gpc_input_held_bytes(const gpc_input *input);

/* What it has put on scratch: a pipe's bytes, decompressed or spooled rows, labels, attributes and skipped rows. */
uint64_t gpc_input_scratch_bytes(const gpc_input *input);

/* The height and the width of an array that ends in (H, W, F, F); else zeros. */
static inline const uint64_t *gpc_input_grid(const gpc_input *input) { return input->metadata.grid; }
