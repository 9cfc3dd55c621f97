/* One file as a row source. It owns the open file and its decompressor, and wraps the rows that its format makes. */
#pragma once

#include "formats/format.h"

/* Opens `path` as the format in the request's metadata, or as text if that is NULL. With `same`, it opens that source's
 * file again, whatever `path` now leads to. The request's `format` and `source` are filled in here. The caller closes
 * `*rows`, also after a failure. */
gpc_status gpc_file_rows(const char *path, const gpc_source *same, gpc_open_request request, gpc_rows **rows,
                         gpc_error *err);

/* A file's rows, with all that must outlive them. It must not be moved while it is open. */
typedef struct gpc_open_file {
    const char *path;
    gpc_read_options options;
    gpc_metadata metadata;
    gpc_rows *rows;
} gpc_open_file;

/* Sets it up. It must then be closed. */
static inline void gpc_open_file_init(gpc_open_file *file, const char *path, const gpc_read_options *options) {
    *file = (gpc_open_file){.path = path, .options = *options};
    gpc_metadata_init(&file->metadata, options->format ? options->format : gpc_format_of_path(path), options);
}

/* See gpc_file_rows. */
static inline gpc_status gpc_open_file_open(gpc_open_file *file, const gpc_source *same, _Atomic uint64_t *bytes_read,
                                            gpc_error *err) {
    gpc_open_request request = {.options = &file->options, .metadata = &file->metadata, .bytes_read = bytes_read};
    return gpc_file_rows(file->path, same, request, &file->rows, err);
}

/* Closes it. One that is all zeros, or closed already, is left alone. */
static inline void gpc_open_file_close(gpc_open_file *file) {
    gpc_rows_close(&file->rows);
    if (file->path) gpc_metadata_free(&file->metadata);
    file->path = NULL;
}
