/* A file format: how files with one extension are read and written. To add one, define a gpc_format in a file of its
 * own, and name it in the table in registry.c. */
#pragma once

#include "formats/encoder.h"
#include "formats/export.h"
#include "formats/metadata.h"
#include "formats/module.h"
#include "io/rows.h"
#include "io/signature.h"

/* One file that is being opened. */
typedef struct gpc_open_request {
    const gpc_format *format;
    gpc_source *source; /* Its bytes, after any decompression. It outlives the rows. */
    const gpc_read_options *options;
    gpc_metadata *metadata;       /* For the format to fill in. It outlives the rows. */
    _Atomic uint64_t *bytes_read; /* For gpc_rows.bytes_read. */
} gpc_open_request;

/* The bits of gpc_format.writes, one for each gpc_content. */
enum {
    GPC_WRITES_VALUES = 1 << GPC_VALUES,
    GPC_WRITES_NEIGHBOURS = 1 << GPC_NEIGHBOUR_LISTS,
    GPC_WRITES_PAIRS = 1 << GPC_PAIR_LIST,
    GPC_WRITES_COUNTS = 1 << GPC_ROW_COUNTS,
    GPC_WRITES_ALL = GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS | GPC_WRITES_PAIRS | GPC_WRITES_COUNTS
};

struct gpc_format {
    const char *extension; /* Without its dot. It is also the format's name for --format. */
    int dtype;             /* The one gpc_dtype that it holds, or GPC_UNSET where the extension leaves that open. */
    bool floats_only;      /* Integers cannot be written to it. */
    bool is_text;
    gpc_signature signature;  /* Optional. */
    const gpc_module *module; /* The one that it needs, or NULL. */

    /* Makes a row source of the columns that the options choose. The caller closes `*rows`, also after a failure. A
     * format with rows at fixed offsets only parses its header, and leaves the rest to gpc_strided_open. */
    gpc_status (*open)(const gpc_open_request *request, gpc_rows **rows, gpc_error *err);
    /* Optional: warns of what makes two opened files of this format unfit to be searched against each other. */
    gpc_status (*compare)(const gpc_source *a, const gpc_source *b, const gpc_callbacks *callbacks, gpc_error *err);
    /* Optional: sets `unit` if an opened file states one for its coordinates, such as "m". */
    gpc_status (*length_unit)(const gpc_source *source, const char **unit, gpc_error *err);

    unsigned writes; /* What it can hold, or 0 if it is only read. */
    /* Sets up a zeroed encoder for a table whose content is among `writes`. `name` is the output's, for messages. */
    gpc_status (*encoder)(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                          gpc_error *err);

    const gpc_exporter *exporter; /* Optional. It writes what `encoder` cannot, and kept columns. */
};

/* Whether a format, which may be NULL, has an exporter for such a table. */
static inline bool gpc_format_exports(const gpc_format *format, gpc_content content) {
    return format && format->exporter && format->exporter->contents >> content & 1;
}

/* The extensions of all formats, ended by NULL. */
extern const char *const gpc_format_names[];

/* The format at an index of the table, or NULL past its end. */
const gpc_format *gpc_format_at(size_t index);

/* The format with an extension, in any letter case and with or without its dot; or NULL. */
const gpc_format *gpc_format_named(const char *extension);

/* The format that a file's name asks for, or NULL. A codec's suffix, such as .zst, is passed over. */
const gpc_format *gpc_format_of_path(const char *path);

/* The type to write for values of `input`: the format's own, or else the nearest that it holds. It may be NULL. */
gpc_dtype gpc_format_dtype_for(const gpc_format *format, gpc_dtype input);

/* Sets up an encoder, or explains why the format, which may be NULL, cannot hold the table. The encoder must be closed,
 * also after a failure. */
gpc_status gpc_format_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err);
