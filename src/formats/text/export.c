/* CSV with kept columns. */
#include "formats/text/write.h"

#include "base/strbuf.h"
#include "formats/text/escape.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIECES = 32 };

/* A batch of rows, of which each thread encodes a piece. */
typedef struct batch {
    const gpc_export *out;
    const gpc_values *values;
    size_t piece_rows;
    gpc_values pieces[PIECES];
} batch;

static char *put_number(char *to, const void *values, gpc_column_type type, size_t index) {
    double value = gpc_column_value(values, type, index);
    switch (type) {
    case GPC_COLUMN_BOOL: return stpcpy(to, value != 0 ? "true" : "false");
    case GPC_COLUMN_I64: return gpc_write_integer(to, ((const int64_t *)values)[index]);
    case GPC_COLUMN_U64: return to + snprintf(to, GPC_NUMBER_CHARS, "%" PRIu64, ((const uint64_t *)values)[index]);
    case GPC_COLUMN_F64: return gpc_write_double(to, value);
    default:
        return gpc_column_type_is_float(type) ? gpc_write_float(to, (float)value)
                                              : gpc_write_integer(to, (int64_t)value);
    }
}

/* A cell of several numbers is written as a list in JSON's form. */
static char *put_cell(char *to, const gpc_column *column, const gpc_values *values, size_t row) {
    size_t width = gpc_dimensions_size(&column->dimensions), first = row * width;
    if (!memchr(values->missing + first, 0, width)) return to;
    if (!gpc_column_type_is_number(column->type))
        return gpc_csv_escape(to, gpc_values_at(values, column->fixed_bytes, row));
    if (!column->dimensions.rank) return put_number(to, values->bytes, column->type, row);
    for (size_t i = first; i < first + width; i++) {
        to = stpcpy(to, i == first ? "\"[" : ",");
        to = values->missing[i] ? stpcpy(to, "null") : put_number(to, values->bytes, column->type, i);
    }
    return stpcpy(to, "]\"");
}

static size_t max_bytes(const gpc_column *column, const gpc_values *values, size_t begin, size_t end) {
    enum { PUNCTUATION_BYTES = 5 };
    size_t text = (end - begin) * gpc_dimensions_size(&column->dimensions) * (GPC_NUMBER_CHARS + 1);
    if (!gpc_column_type_is_number(column->type))
        text = 2 * (column->fixed_bytes ? (end - begin) * column->fixed_bytes
                                        : values->offsets[end] - values->offsets[begin]);
    return text + (end - begin) * PUNCTUATION_BYTES;
}

static gpc_status encode_piece(void *context, size_t begin, size_t end, gpc_error *err) {
    batch *b = context;
    const gpc_export *out = b->out;
    gpc_values *piece = &b->pieces[begin / b->piece_rows];
    size_t bytes = 0;
    for (uint32_t c = 0; c < out->column_count; c++) bytes += max_bytes(&out->columns[c], &b->values[c], begin, end);
    gpc_values_clear(piece);
    GPC_TRY(gpc_values_reserve(piece, 0, bytes, err));
    char *to = piece->bytes;
    for (size_t row = begin; row < end; row++) {
        for (uint32_t c = 0; c < out->column_count; c++) {
            to = put_cell(to, &out->columns[c], &b->values[c], row);
            *to++ = c + 1 < out->column_count ? ',' : '\n';
        }
    }
    piece->used = (size_t)(to - piece->bytes);
    return GPC_OK;
}

static gpc_status encode_header(const gpc_export *out, gpc_values *text, gpc_error *err) {
    for (uint32_t c = 0; c < out->column_count; c++) {
        GPC_TRY(gpc_values_reserve(text, 0, 2 * strlen(out->columns[c].name) + 4, err));
        char *to = gpc_csv_escape(text->bytes + text->used, gpc_span_of(out->columns[c].name));
        *to++ = c + 1 < out->column_count ? ',' : '\n';
        text->used = (size_t)(to - text->bytes);
    }
    return GPC_OK;
}

static gpc_status write_batches(gpc_export *out, batch *b, gpc_error *err) {
    uint64_t offset = 0;
    GPC_TRY(encode_header(out, b->pieces, err));
    for (size_t pieces = 1, rows; pieces; pieces = gpc_ceil_div(rows, b->piece_rows)) {
        for (size_t i = 0; i < pieces; offset += b->pieces[i++].used)
            GPC_TRY(out->write(out, b->pieces[i].bytes, b->pieces[i].used, offset, err));
        GPC_TRY(out->next(out, &b->values, &rows, err));
        b->piece_rows = rows / PIECES + 1;
        GPC_TRY(gpc_parallel_try(out->threads, rows, b->piece_rows, encode_piece, b, err));
    }
    return GPC_OK;
}

static gpc_status write_csv(gpc_export *out, gpc_error *err) {
    batch b = {.out = out};
    gpc_status status = write_batches(out, &b, err);
    for (size_t i = 0; i < PIECES; i++) gpc_values_free(&b.pieces[i]);
    return status;
}

const gpc_exporter gpc_csv_exporter = {.contents = GPC_WRITES_NEIGHBOURS | GPC_WRITES_PAIRS | GPC_WRITES_COUNTS,
                                       .layout = GPC_EXPORT_LINES,
                                       .form = GPC_CELLS_AS_TEXT,
                                       .write = write_csv};
