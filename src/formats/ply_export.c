#include "formats/ply_export.h"

#include "formats/dataset_choice.h"

#include <ctype.h>

/* PLY has no 64-bit integers, and only a float can mark a missing value. */
static gpc_column_type stored_type(const gpc_column *column) {
    if (column->type == GPC_COLUMN_F32) return GPC_COLUMN_F32;
    if (column->nullable || column->type >= GPC_COLUMN_I64) return GPC_COLUMN_F64;
    return column->type == GPC_COLUMN_BOOL ? GPC_COLUMN_U8 : column->type;
}

/* A name is one word of ASCII. */
static void describe(const gpc_export *out, gpc_strbuf *header) {
    static const char *const types[] = {
        [GPC_COLUMN_I8] = "char", [GPC_COLUMN_U8] = "uchar", [GPC_COLUMN_I16] = "short", [GPC_COLUMN_U16] = "ushort",
        [GPC_COLUMN_I32] = "int", [GPC_COLUMN_U32] = "uint", [GPC_COLUMN_F32] = "float", [GPC_COLUMN_F64] = "double"};
    gpc_strbuf_add(header, "ply\nformat binary_little_endian 1.0\nelement vertex %" PRIu64 "\n", out->obs_rows);
    for (const gpc_column *column = out->columns; column < out->columns + out->column_count; column++) {
        gpc_strbuf_add(header, "property %s %s", types[stored_type(column)], *column->name ? "" : "_");
        for (const char *at = column->name; *at; at++)
            gpc_strbuf_add(header, "%c", *at > ' ' && isascii(*at) ? *at : '_');
        gpc_strbuf_add(header, "\n");
    }
    gpc_strbuf_add(header, "end_header\n");
}

static gpc_status write_vertices(gpc_export *out, uint64_t offset, gpc_values *records, gpc_error *err) {
    size_t record_bytes = 0;
    bool warned = false;
    for (uint32_t c = 0; c < out->column_count; c++)
        record_bytes += gpc_column_type_size(stored_type(&out->columns[c]));
    for (size_t rows;; offset += rows * record_bytes) {
        const gpc_values *values;
        GPC_TRY(out->next(out, &values, &rows, err));
        if (!rows) return GPC_OK;
        GPC_TRY(gpc_values_reserve(records, 0, rows * record_bytes, err));
        char *to = records->bytes;
        for (uint32_t c = 0; c < out->column_count; c++) {
            const gpc_column *column = &out->columns[c];
            if (!gpc_values_spread(&values[c], column->type, stored_type(column), to, record_bytes) && !warned) {
                gpc_note(out->callbacks,
                         "warning: %s: '%s' has integers past 2^53, which .ply can only round; .parquet keeps them",
                         out->name, gpc_column_name(column).text);
                warned = true;
            }
            to += gpc_column_type_size(stored_type(column));
        }
        GPC_TRY(out->write(out, records->bytes, rows * record_bytes, offset, err));
    }
}

static gpc_status write_ply(gpc_export *out, gpc_error *err) {
    GPC_LOCAL_STRBUF(header);
    describe(out, &header);
    GPC_TRY(gpc_strbuf_check(&header, err));
    GPC_TRY(out->write(out, header.memory, header.length, 0, err));
    gpc_values records = {0};
    gpc_status status = write_vertices(out, header.length, &records, err);
    gpc_values_free(&records);
    return status;
}

const gpc_exporter gpc_ply_exporter = {.contents = GPC_WRITES_NEIGHBOURS | GPC_WRITES_COUNTS,
                                       .layout = GPC_EXPORT_POINTS,
                                       .form = GPC_CELLS_PLAIN,
                                       .write = write_ply};
