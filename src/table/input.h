/* One interface to every input: rows of chosen columns, in a type that a device takes. */
#pragma once

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "core/metric.h"
#include "formats/layout.h"
#include "formats/names.h"
#include "formats/text/lines.h"
#include "formats/text/options.h"
#include "io/rows.h"
#include "table/labels.h"
#include "table/skipped_rows.h"

#include <stdatomic.h>

/* Only a search checks a text's values. Weights may have four or five dimensions. Scoring takes a result's ids. To
 * describe a text, a word is read as NaN. */
typedef enum gpc_purpose { GPC_TO_SEARCH, GPC_TO_CONVERT, GPC_TO_WEIGH, GPC_TO_SCORE, GPC_TO_DESCRIBE } gpc_purpose;

enum { GPC_LABEL_ROLES = 2 }; /* OBS's and REF's: with --self, one input has both */
enum { GPC_PREVIEWED_COLUMNS = 16, GPC_PREVIEWED_ROWS = 3 };

/* How a text begins, and what its lines are. */
typedef struct gpc_preview {
    char separator; /* 0 if it is no text */
    bool decimal_comma;
    bool ranked; /* its columns are obs, rank and ref, as knn writes them */
    gpc_short_text names[GPC_PREVIEWED_COLUMNS], cells[GPC_PREVIEWED_ROWS][GPC_PREVIEWED_COLUMNS];
    gpc_line_counters lines;
} gpc_preview;

typedef struct gpc_read_options {
    const gpc_format *format; /* or NULL, to go by the name */
    const char *columns;      /* or NULL */
    int header;               /* true, false or GPC_UNSET */
    gpc_text_options text;
    const gpc_names *order; /* another input's names, whose order the columns take if they are the same; or NULL */
    gpc_layout_hints hints;
    gpc_metric_params metric;
    gpc_purpose purpose;
    bool skip_invalid;
    bool may_skip; /* the caller heeds `skips`, so a line of only separators can be a row that takes no part */
    const char *labels[GPC_LABEL_ROLES]; /* a column each, or NULL */
    const char *scratch;
    uint64_t memory; /* the whole job's cap: the reader keeps a 16th at most, and opening takes half */
    gpc_threads threads;
    const gpc_callbacks *callbacks;
} gpc_read_options;

typedef struct gpc_input {
    gpc_rows as_rows;
    gpc_file_id id;
    const char *name;
    uint64_t rows;    /* without those skipped */
    uint32_t columns; /* 0 only for an empty file that does not tell */
    gpc_dtype dtype;
    uint64_t reading_hash; /* of the options that chose its values; part of the checkpoint format */
    _Atomic uint64_t bytes_read;

    gpc_source file, unpacked;
    gpc_spill_buffer spool;
    const gpc_source *values; /* one of those three */
    struct gpc_text *text;    /* or this, for a long text that is not spooled */
    gpc_layout layout;
    gpc_column_selection picks; /* none means all */
    const gpc_format *format;   /* or NULL */
    gpc_preview preview;
    gpc_names names;
    gpc_labels labels[GPC_LABEL_ROLES];
    gpc_skipped_rows skips;
    bool sieves;              /* its values still hold the skipped rows */
    gpc_metric_params metric; /* with `missing`, it decides which those are */
    double missing;           /* as the values' type holds it, or NaN */
} gpc_input;

/* `path` and the memory of `values` must outlive the reader. */
gpc_status gpc_input_open(gpc_input **reader, const char *path, const gpc_read_options *options, gpc_error *err);
gpc_status gpc_input_of_array(gpc_input **reader, gpc_source values, gpc_layout layout, const gpc_read_options *options,
                              gpc_error *err);
void gpc_input_close(gpc_input **reader);

static inline size_t gpc_input_row_bytes(const gpc_input *reader) {
    return reader->columns * gpc_dtype_size(reader->dtype);
}

/* A long text or a plain .zst. It must be read by one thread at a time, and going back is slow. */
static inline bool gpc_input_streams(const gpc_input *reader) {
    return reader->text || (reader->values->decompressor && !reader->values->decompressor->frame_bytes);
}

/* Takes a reader that streams up to a row, in steps that the listener can cancel. */
gpc_status gpc_input_skip(gpc_input *reader, uint64_t row, const gpc_callbacks *callbacks, gpc_error *err);
/* Copies the rows of a reader that streams to scratch, so that it no longer does. */
gpc_status gpc_input_spool(gpc_input *reader, gpc_threads threads, const gpc_callbacks *callbacks, gpc_error *err);
/* Before a result is published: fails if the file changed, or the end of a packed one is damaged. */
gpc_status gpc_input_verify(const gpc_input *reader, gpc_error *err);

/* Adds to `reading_hash` an order of columns that their names chose. */
void gpc_input_hash_order(gpc_input *reader, const gpc_column_selection *picks);
/* Compares `names` with options->order. If only their order differs, `picks` take that order, or with --columns there
 * is a warning. */
gpc_status gpc_follow_order(const gpc_names *names, gpc_column_selection *picks, const char *file,
                            const gpc_read_options *options, bool *reordered, gpc_error *err);

/* What it keeps in memory beyond its share. */
size_t gpc_input_held_bytes(const gpc_input *reader);

/* sieve.c: finds the rows to skip, and reads the others. */
gpc_status gpc_input_find_skips(gpc_input *reader, const gpc_read_options *options, gpc_error *err);
gpc_status gpc_input_read(gpc_input *reader, gpc_threads threads, uint64_t first, size_t count, void *to,
                          gpc_error *err);
/* gather.c: rows as the file numbers them. */
gpc_status gpc_input_gather(gpc_input *reader, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err);
/* The address of the rows from `first` on, if they lie on a GPU just as a tile has them; else NULL. */
const void *gpc_input_rows_on_gpu(const gpc_input *reader, uint64_t first);

/* The input's valid rows. Spooling may replace this source by another. */
static inline gpc_rows *gpc_input_rows(gpc_input *input) { return &input->as_rows; }

/* What opening it has put on scratch: a pipe's bytes, unpacked columns, labels and skipped rows. */
uint64_t gpc_input_scratch_bytes(const gpc_input *input);

/* Warns of what makes two inputs unfit to be compared, such as different coordinate systems. */
gpc_status gpc_input_compare(const gpc_input *obs, const gpc_input *ref, const gpc_callbacks *callbacks,
                             gpc_error *err);

/* The height and the width of an array that ends in (H, W, F, F); else zeros. */
static inline const uint64_t *gpc_input_grid(const gpc_input *input) { return input->layout.grid; }
