/* Headerless files: values alone, row after row. The user gives their type and the number of columns. */
#include "formats/ann.h"

enum { SHOWN_VALUES = 8 };

static gpc_status ask_for_dim(const gpc_source *source, gpc_dtype dtype, gpc_raw_hints hints, gpc_error *err) {
    double first[SHOWN_VALUES];
    size_t size = gpc_dtype_size(dtype), count = gpc_min(SHOWN_VALUES, source->bytes / size);
    GPC_TRY(gpc_source_read(source, first, count * size, 0, err));
    gpc_error_set(err, "%s: no header agrees with its %" PRIu64 " bytes, so its columns are unknown. As %s it starts",
                  source->name, source->bytes, gpc_dtype_names[dtype]);
    for (size_t i = 0; i < count; i++) gpc_error_append(err, " %.7g", gpc_value(first, dtype, i));
    gpc_error_append(err,
                     "\n'gpucomp info' lists the layouts that fit. Give the number of columns, and --dtype if those "
                     "values look wrong:\n  %s --%sdim COLUMNS",
                     hints.command_line, hints.prefix ? hints.prefix : "");
    return GPC_EINPUT;
}

gpc_status gpc_raw_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    gpc_raw_hints hints = request->options->hints;
    gpc_dtype dtype = hints.dtype == GPC_UNSET ? GPC_F32 : (gpc_dtype)hints.dtype;
    *layout = (gpc_layout){.columns = hints.dim, .type = (int)dtype};
    if (source->bytes == 0) return GPC_OK;
    if (!hints.dim && request->options->accept_unknown) {
        *layout = (gpc_layout){.rows = source->bytes, .columns = 1, .type = GPC_U8, .shape_unknown = true};
        return GPC_OK;
    }
    if (!hints.dim) return ask_for_dim(source, dtype, hints, err);
    uint64_t row_bytes = hints.dim * gpc_dtype_size(dtype);
    layout->rows = source->bytes / row_bytes;
    if (source->bytes % row_bytes == 0) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64 ": the file ends mid-row, as its %" PRIu64 " bytes are no multiple of %" PRIu64
                    " %s values; check --dim and --dtype, or copy it again",
                    source->name, layout->rows, source->bytes, hints.dim, gpc_dtype_names[dtype]);
}

static gpc_status open_raw(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, gpc_raw_layout, rows, err);
}

static gpc_status raw_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    gpc_encoder_add_items(encoder, table);
    return GPC_OK;
}

const gpc_format gpc_raw_format = {
    .extension = "raw", .dtype = GPC_UNSET, .open = open_raw, .writes = GPC_WRITES_ALL, .encoder = raw_encoder};
