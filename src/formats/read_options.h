/* What the user and the command ask of an input when it is opened. */
#pragma once

#include "base/thread_pool.h"
#include "core/dtype.h"
#include "core/metric.h"
#include "formats/names.h"
#include "formats/text/options.h"
#include "io/mapping.h"

typedef struct gpc_format gpc_format;

enum { GPC_LABEL_ROLES = 2 }; /* OBS's label and REF's. With --self, one input has both. */

/* What the user said of a file that does not describe itself. */
typedef struct gpc_raw_hints {
    uint64_t dim;             /* Or 0. */
    int dtype;                /* Or GPC_UNSET. */
    const char *command_line; /* For the message that asks for `dim`. */
    const char *prefix;       /* Of the option that gives `dim`, such as "filters-"; or NULL. */
} gpc_raw_hints;

/* Some of an input's rows, as in a Python slice: a negative number counts from the end. */
typedef struct gpc_slice {
    bool is_set;
    int64_t begin, end;
} gpc_slice;

typedef struct gpc_read_options {
    const gpc_format *format;          /* Or NULL, to go by the file's name. */
    const struct gpc_source *supplied; /* A caller's reader or table, which stands in for the named file; or NULL. */
    char *const *paths;                /* Or the files that the name stands for, in their order. */
    size_t path_count;
    const char *columns; /* As --columns takes them, or NULL. */
    gpc_text_options text;
    gpc_slice rows;
    gpc_raw_hints hints;
    const char *labels[GPC_LABEL_ROLES]; /* A column each, or NULL. */
    const char *group_columns[2];        /* Or NULL. Without `columns`, these are no coordinates. */
    const gpc_names *order; /* Another input's column names. If ours are the same, they take that order. Or NULL. */

    int header; /* true, false or GPC_UNSET. */
    gpc_metric_params metric;
    bool follows_ref;     /* `order` is REF's, not OBS's. */
    bool check_values;    /* The rows are points, so one that the metric cannot take is an error or is skipped. */
    bool skip_invalid;    /* Such rows are skipped. */
    bool may_skip;        /* The caller handles skipped rows, so a line of only separators can be one. */
    bool defers_skipping; /* No row is skipped until the caller has gpc_input_skip_rows do it. */
    bool keeps_integers;  /* A plain array of 64-bit integers gives their bits, as if they were those of float64. */

    bool accept_ids;      /* The file may be a search's result. Its ids are then the values. */
    bool prefer_ids;      /* Where a file could hold ids or points, it holds ids. */
    bool accept_grids;    /* An array may have four or five dimensions: see gpc_metadata.grid. */
    bool accept_unknown;  /* A headerless file needs no `hints`: see gpc_metadata.shape_unknown. */
    bool words_are_nan;   /* A field of a text that is not a number is read as NaN. */
    bool keep_index;      /* A text's index column or row names are read like any other column. */
    bool omit_line_notes; /* The caller itself reports the lines of a text that are not plain rows. */

    bool for_cells;     /* It is opened again, only for gpc_metadata.dataset, to keep its columns. */
    bool is_later_file; /* It is one of an input's many files, and not the first, so opening it must be quick. */

    gpc_io_mode io;
    const char *scratch;
    uint64_t memory; /* The whole job's cap. An open input keeps a 16th at most, and opening it takes half. */
    gpc_threads threads;
    const gpc_callbacks *callbacks;
} gpc_read_options;
