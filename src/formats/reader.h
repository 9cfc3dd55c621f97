/* One interface to every input: rows of chosen columns, in a type that a device takes. */
#pragma once

#include "base/key.h"
#include "base/numbers.h"
#include "base/pool.h"
#include "formats/labels.h"
#include "formats/layout.h"
#include "formats/lines.h"
#include "formats/names.h"
#include "formats/skips.h"
#include "formats/text_options.h"

#include <stdatomic.h>

/* Only a search checks a text's values. Weights may have four or five dimensions. Scoring takes a result's ids. To
 * describe a text, a word is read as NaN. */
typedef enum gpc_purpose { GPC_TO_SEARCH, GPC_TO_CONVERT, GPC_TO_WEIGH, GPC_TO_SCORE, GPC_TO_DESCRIBE } gpc_purpose;

enum { GPC_LABEL_ROLES = 2 }; /* OBS's and REF's: with --self, one input has both */
enum { GPC_OUTLINED_COLUMNS = 16, GPC_OUTLINED_ROWS = 3 };

/* How a text begins, and what its lines are. */
typedef struct gpc_outline {
    char separator; /* 0 if it is no text */
    bool decimal_comma;
    bool ranked; /* its columns are obs, rank and ref, as knn writes them */
    gpc_short_text names[GPC_OUTLINED_COLUMNS], cells[GPC_OUTLINED_ROWS][GPC_OUTLINED_COLUMNS];
    gpc_line_tally lines;
} gpc_outline;

typedef struct gpc_read_options {
    const gpc_format *format; /* or NULL, to go by the name */
    const char *columns;      /* or NULL */
    int header;               /* true, false or GPC_UNSET */
    gpc_text_options text;
    const gpc_names *order; /* another input's names, whose order the columns take if they are the same; or NULL */
    gpc_layout_hints hints;
    gpc_measure measure;
    gpc_purpose purpose;
    bool skip_invalid;
    bool may_skip; /* the caller heeds `skips`, so a line of only separators can be a row that takes no part */
    const char *labels[GPC_LABEL_ROLES]; /* a column each, or NULL */
    const char *scratch;
    uint64_t memory; /* the whole job's cap: the reader keeps a 16th at most, and opening takes half */
    gpc_team team;
    const gpc_listener *listener;
} gpc_read_options;

typedef struct gpc_reader {
    const char *name;
    uint64_t rows;    /* without those skipped */
    uint32_t columns; /* 0 only for an empty file that does not tell */
    gpc_dtype dtype;
    uint64_t reading_hash; /* of the options that chose its values; part of the checkpoint format */
    _Atomic uint64_t bytes_read;

    gpc_source file, unpacked;
    gpc_spool spool;
    const gpc_source *values; /* one of those three */
    struct gpc_text *text;    /* or this, for a long text that is not spooled */
    gpc_layout layout;
    gpc_picks picks;          /* none means all */
    const gpc_format *format; /* or NULL */
    gpc_outline outline;
    gpc_names names;
    gpc_labels labels[GPC_LABEL_ROLES];
    gpc_skips skips;
    bool sieves;         /* its values still hold the skipped rows */
    gpc_measure measure; /* with `missing`, it decides which those are */
    double missing;      /* as the values' type holds it, or NaN */
} gpc_reader;

/* `path` and the memory of `values` must outlive the reader. */
gpc_status gpc_reader_open(gpc_reader **reader, const char *path, const gpc_read_options *options, gpc_error *err);
gpc_status gpc_reader_of_array(gpc_reader **reader, gpc_source values, gpc_layout layout,
                               const gpc_read_options *options, gpc_error *err);
void gpc_reader_close(gpc_reader **reader);

static inline size_t gpc_reader_row_bytes(const gpc_reader *reader) {
    return reader->columns * gpc_dtype_size(reader->dtype);
}

/* A long text or a plain .zst. It must be read by one thread at a time, and going back is slow. */
static inline bool gpc_reader_streams(const gpc_reader *reader) {
    return reader->text || (reader->values->unpacker && !reader->values->unpacker->frame_bytes);
}

/* Takes a reader that streams up to a row, in steps that the listener can cancel. */
gpc_status gpc_reader_skip(gpc_reader *reader, uint64_t row, const gpc_listener *listener, gpc_error *err);
/* Copies the rows of a reader that streams to scratch, so that it no longer does. */
gpc_status gpc_reader_spool(gpc_reader *reader, gpc_team team, const gpc_listener *listener, gpc_error *err);
/* Before a result is published: fails if the file changed, or the end of a packed one is damaged. */
gpc_status gpc_reader_verify(const gpc_reader *reader, gpc_error *err);

/* Adds to `reading_hash` an order of columns that their names chose. */
void gpc_reader_hash_order(gpc_reader *reader, const gpc_picks *picks);
/* Compares `names` with options->order. If only their order differs, `picks` take that order, or with --columns there
 * is a warning. */
gpc_status gpc_follow_order(const gpc_names *names, gpc_picks *picks, const char *file, const gpc_read_options *options,
                            bool *reordered, gpc_error *err);

/* What it keeps in memory beyond its share. */
size_t gpc_reader_held_bytes(const gpc_reader *reader);

/* sieve.c: finds the rows to skip, and reads the others. */
gpc_status gpc_reader_find_skips(gpc_reader *reader, const gpc_read_options *options, gpc_error *err);
gpc_status gpc_reader_read(gpc_reader *reader, gpc_team team, uint64_t first, size_t count, void *to, gpc_error *err);
/* gather.c: rows as the file numbers them. */
gpc_status gpc_reader_gather(gpc_reader *reader, gpc_team team, uint64_t first, size_t count, void *to, gpc_error *err);
/* The address of the rows from `first` on, if they lie on a GPU just as a tile has them; else NULL. */
const void *gpc_reader_rows_on_gpu(const gpc_reader *reader, uint64_t first);
