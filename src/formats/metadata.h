/* What opening an input reveals besides its rows. A format fills in what applies to it, and leaves the rest zero. */
#pragma once

#include "base/numbers.h"
#include "formats/dataset.h"
#include "formats/labels.h"
#include "formats/read_options.h"
#include "formats/text/lines.h"

enum { GPC_PREVIEWED_COLUMNS = 16, GPC_PREVIEWED_ROWS = 3 };

/* The names of the first columns and, for a text, how it is written and how it begins. */
typedef struct gpc_preview {
    gpc_short_text names[GPC_PREVIEWED_COLUMNS];
    char separator; /* 0 unless it is a text with at least one line. */
    bool decimal_comma;
    bool ranked; /* Its columns are obs, rank and ref, as knn writes them. */
    gpc_short_text fields[GPC_PREVIEWED_ROWS][GPC_PREVIEWED_COLUMNS];
    gpc_line_counters lines;
} gpc_preview;

typedef struct gpc_metadata {
    /* These are set before the format's `open` is called. */
    const gpc_format *format; /* NULL for an array, and for a text whose name has no known extension. */
    const gpc_source *source; /* A file's decompressed bytes, until its rows are spooled. NULL for an array. */
    const gpc_source *file;   /* The bytes as they are stored. NULL for an array, and for many files. */
    uint64_t file_bytes;
    const char *compression; /* Such as "plain zstd", or NULL. */
    uint64_t reading_hash;   /* Of all that decides which values are read. It is part of the checkpoint format. */

    gpc_dataset *dataset; /* Of a format with named columns, as long as `source` lasts; else NULL. */
    gpc_dimensions space; /* Of that data set's rows: see space.h. Its names last as long. */
    bool decodes_blocks;  /* See gpc_dataset. */
    gpc_names names;      /* Of the chosen columns. */
    gpc_labels labels[GPC_LABEL_ROLES];
    gpc_preview preview;
    const char *stored_type; /* Such as "i64", where the values are converted as they are read; else NULL. */
    unsigned stored_dtypes;  /* Where columns or files are widened to one dtype, a bit for each of theirs. */
    bool stored_as_u32;      /* Then an id of -1 reads as UINT32_MAX. */
    bool big_endian, column_major;
    bool holds_ids;       /* It is a search's result, and the values are its ids. */
    bool shape_unknown;   /* Neither the file nor the user said what its rows are, so they must not be used. */
    bool format_in_doubt; /* No header agreed with the file, so it may be of another format. */
    uint64_t grid[2];     /* H and W of an array that ends in (H, W, F, F), which is read as rows of F * F. */
} gpc_metadata;

/* Starts empty metadata for a file of `format`, which may be NULL, with the reading hash of the options. */
void gpc_metadata_init(gpc_metadata *metadata, const gpc_format *format, const gpc_read_options *options);

/* Frees the names and the labels. */
void gpc_metadata_free(gpc_metadata *metadata);

/* Whether the values were parsed from text, which has checked them and has turned --missing into NaN. */
static inline bool gpc_metadata_is_text(const gpc_metadata *metadata) { return metadata->preview.separator != 0; }

/* Warns of what makes two open files unfit to be compared, such as different coordinate systems. */
gpc_status gpc_metadata_compare(const gpc_metadata *a, const gpc_metadata *b, const gpc_callbacks *callbacks,
                                gpc_error *err);

/* The unit that an open file states for its coordinates, or NULL. */
gpc_status gpc_metadata_length_unit(const gpc_metadata *metadata, const char **unit, gpc_error *err);

/* Mixes bytes into the reading hash. */
void gpc_metadata_hash(gpc_metadata *metadata, const void *bytes, size_t count);

/* Mixes into the reading hash an order of columns that their names chose. */
void gpc_metadata_hash_order(gpc_metadata *metadata, const gpc_column_selection *selection);

/* Compares `names` with options->order. If only their order differs, `selection` takes that order and `reordered` is
 * set; but columns that the user chose stay as they are, with a warning. */
gpc_status gpc_follow_order(const gpc_names *names, gpc_column_selection *selection, const char *file,
                            const gpc_read_options *options, bool *reordered, gpc_error *err);
