/* NumPy's .npy. Its header is a magic word, a version, a length, and a Python dictionary. */
#include "formats/npy.h"

#include "base/numbers.h"
#include "formats/dataset_rows.h"
#include "formats/npy_fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"
#define NEIGHBOUR_DESCR "[('ref', '<i8'), ('distance', '<f8')]"
#define PAIR_DESCR "[('obs', '<i8'), ('ref', '<i8'), ('distance', '<f8')]"

static const char magic[] = MAGIC;
enum { MAGIC_BYTES = 6, MAX_DICTIONARY_BYTES = 1 << 16, ALIGNMENT = 64, MAX_DIMENSIONS = 5 };

/* In the order of gpc_dtype and the types that follow it. "V2" is how NumPy saves the bfloat16 of ml_dtypes. */
static const char *const descrs[] = {"'<f4'", "'<f8'", "'<f2'", "'|u1'", "'|i1'", "'<i2'", "'<u2'",
                                     "'<i4'", "'<V2'", "'<u4'", "'   '", "'<i8'", "'<u8'"};

size_t gpc_npy_header(char header[GPC_MAX_HEADER_BYTES], const char *descr, uint64_t rows, uint64_t columns) {
    enum { START = MAGIC_BYTES + 4 };
    char shape[64];
    if (columns == GPC_ONE_DIMENSION)
        snprintf(shape, sizeof shape, "%20" PRIu64 ",", rows);
    else
        snprintf(shape, sizeof shape, "%" PRIu64 ", %" PRIu64, rows, columns);
    int length = snprintf(header + START, GPC_MAX_HEADER_BYTES - START,
                          "{'descr': %s, 'fortran_order': False, 'shape': (%s), }", descr, shape);
    size_t end = START + (size_t)length, size = gpc_round_up(end + 1, ALIGNMENT);
    memset(header + end, ' ', size - end);
    header[size - 1] = '\n';
    const char version_and_length[] = {1, 0, (char)(size - START), 0};
    memcpy(header, magic, MAGIC_BYTES);
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return size;
}

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\n"); }

/* The text after `'key':`, or "". A field's name may hold the key too. */
static const char *value_of(const char *dictionary, const char *key) {
    for (const char *at = dictionary; (at = strstr(at, key)) && *(at += strlen(key));) {
        const char *colon = skip_spaces(at + 1);
        if (*colon == ':') return skip_spaces(colon + 1);
    }
    return "";
}

bool gpc_npy_type(const char *text, gpc_layout *layout) {
    if (!strchr("<>|=", *text)) return false;
    const char *code = strncmp(text + 1, "b1", 2) == 0 ? "u1" : text + 1;
    layout->swapped = *text == '>';
    for (layout->type = 0; layout->type < (int)GPC_COUNT(descrs); layout->type++)
        if (strncmp(code, descrs[layout->type] + 2, 2) == 0) return layout->type != GPC_SCALED;
    return false;
}

static bool parse_descr(const char *text, gpc_layout *layout) {
    if (strncmp(text, NEIGHBOUR_DESCR, strlen(NEIGHBOUR_DESCR)) == 0 && !layout->by_column) {
        layout->type = GPC_I64;
        layout->value_padding = sizeof(double);
        return layout->holds_ids = true;
    }
    return strlen(text) >= 5 && (*text == '\'' || *text == '"') && text[4] == *text && gpc_npy_type(text + 1, layout);
}

/* Returns the number of dimensions, or -1. */
static int parse_shape(const char *text, uint64_t sizes[MAX_DIMENSIONS]) {
    if (*text != '(') return -1;
    int dimensions = 0;
    for (text = skip_spaces(text + 1); isdigit((unsigned char)*text); dimensions++) {
        char *end;
        sizes[gpc_min((uint64_t)dimensions, MAX_DIMENSIONS - 1)] = strtoull(text, &end, 10);
        text = skip_spaces(end + (*end == 'L'));
        if (*text == ',') text = skip_spaces(text + 1);
    }
    return *text == ')' ? dimensions : -1;
}

/* Takes a shape that ends in (H, W, F, F) as rows of F * F values. False if it is no such shape. */
static bool flatten_filters(uint64_t *sizes, int dimensions, gpc_layout *layout) {
    const uint64_t *last = sizes + dimensions - 4, side = last[3];
    uint64_t rows = dimensions > 4 ? sizes[0] : 1;
    if (layout->by_column || last[2] != side || side > UINT16_MAX || __builtin_mul_overflow(rows, last[0], &rows) ||
        __builtin_mul_overflow(rows, last[1], &rows) || !rows)
        return false;
    memcpy(layout->grid, last, sizeof layout->grid);
    sizes[0] = rows;
    sizes[1] = side * side;
    return true;
}

static gpc_status damaged(const gpc_source *source, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: the .npy header is damaged or cut short; save it again", source->name);
}

static gpc_status parse_dictionary(const gpc_source *source, const char *text, gpc_layout *layout, gpc_error *err) {
    const char *descr = value_of(text, "descr"), *order = value_of(text, "fortran_order");
    uint64_t sizes[MAX_DIMENSIONS] = {1, 1};
    int dimensions = parse_shape(value_of(text, "shape"), sizes);
    layout->by_column = strncmp(order, "True", 4) == 0;
    if (!*descr || dimensions < 0 || (!layout->by_column && strncmp(order, "False", 5) != 0))
        return damaged(source, err);
    if (!parse_descr(descr, layout))
        return GPC_FAIL(err, GPC_EINPUT, "%s: the type %s is no plain real number; save it with .astype(float)",
                        source->name,
                        *descr == '[' ? "with fields" : gpc_excerpt(descr, descr + strcspn(descr, ",}")).text);
    if ((dimensions == 4 || dimensions == MAX_DIMENSIONS) && flatten_filters(sizes, dimensions, layout)) dimensions = 2;
    if (dimensions != 1 && dimensions != 2)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the array has %d dimensions; reshape it to (rows, columns), in C order",
                        source->name, dimensions);
    layout->rows = sizes[0];
    layout->columns = sizes[1];
    return gpc_layout_check_size(source, layout, err);
}

typedef struct dictionary {
    size_t offset, bytes;
    char text[MAX_DICTIONARY_BYTES];
} dictionary;

static gpc_status read_dictionary(const gpc_source *source, dictionary *d, gpc_error *err) {
    unsigned char start[MAGIC_BYTES + 6] = {0};
    size_t got;
    GPC_TRY(gpc_source_read_some(source, start, sizeof start, 0, &got, err));
    if (memcmp(start, magic, MAGIC_BYTES) != 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no .npy file; save it with numpy.save, or give --format",
                        source->name);
    unsigned version = start[MAGIC_BYTES];
    size_t length_bytes = version == 1 ? 2 : 4;
    d->offset = MAGIC_BYTES + 2 + length_bytes;
    d->bytes = 0;
    memcpy(&d->bytes, start + MAGIC_BYTES + 2, length_bytes);
    if (version < 1 || version > 3 || d->bytes >= MAX_DICTIONARY_BYTES || d->offset + d->bytes > source->bytes)
        return damaged(source, err);
    d->text[d->bytes] = 0;
    return gpc_source_read(source, d->text, d->bytes, d->offset, err);
}

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    dictionary d;
    GPC_TRY(read_dictionary(request->source, &d, err));
    *layout = (gpc_layout){.offset = d.offset + d.bytes};
    return parse_dictionary(request->source, d.text, layout, err);
}

static gpc_status open_fields(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                              gpc_error *err) {
    dictionary d;
    gpc_dimensions shape = {0};
    GPC_TRY(read_dictionary(source, &d, err));
    const char *fields = value_of(d.text, "'descr");
    int rank = parse_shape(value_of(d.text, "'shape"), shape.sizes);
    if (*fields != '[' || !strchr(fields, ']') || rank < 0) return damaged(source, err);
    if (rank != 1)
        return GPC_FAIL(err, GPC_EINPUT, "%s: an array with fields must have one dimension; save it with .ravel()",
                        source->name);
    return gpc_npy_open_fields(source, d.offset, d.bytes, (size_t)(fields - d.text), shape.sizes[0], dataset, err);
}

/* Our own lists of neighbours have fields too, but are read as their ids. */
static bool has_fields(const gpc_source *source) {
    dictionary d;
    gpc_error ignored; /* It comes again when the header is parsed. */
    const char *descr = read_dictionary(source, &d, &ignored) == GPC_OK ? value_of(d.text, "descr") : "";
    return *descr == '[' && strncmp(descr, NEIGHBOUR_DESCR, strlen(NEIGHBOUR_DESCR)) != 0;
}

static gpc_status open_npy(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return has_fields(request->source) ? gpc_dataset_rows(request, open_fields, rows, err)
                                       : gpc_strided_open(request, parse_header, rows, err);
}

/* The number of pairs is known only at the end. */
static gpc_status count_pairs(gpc_encoder *encoder, uint64_t count, const gpc_encoder_output *output, gpc_error *err) {
    gpc_npy_header(encoder->header, PAIR_DESCR, count, GPC_ONE_DIMENSION);
    return GPC_OK;
}

static size_t write_header(char *header, const gpc_table *table) {
    switch (table->content) {
    case GPC_VALUES: return gpc_npy_header(header, descrs[table->dtype], table->rows, table->columns);
    case GPC_NEIGHBOUR_LISTS: return gpc_npy_header(header, NEIGHBOUR_DESCR, table->rows, table->columns);
    case GPC_PAIR_LIST: return gpc_npy_header(header, PAIR_DESCR, 0, GPC_ONE_DIMENSION);
    case GPC_ROW_COUNTS: return gpc_npy_header(header, "'<i8'", table->rows, GPC_ONE_DIMENSION);
    }
    __builtin_unreachable();
}

static gpc_status npy_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    encoder->header_bytes = write_header(encoder->header, table);
    encoder->late_header = table->content == GPC_PAIR_LIST;
    if (encoder->late_header) encoder->finish = count_pairs;
    gpc_encoder_add_items(encoder, table);
    return GPC_OK;
}

const gpc_format gpc_npy_format = {.extension = "npy",
                                   .dtype = GPC_UNSET,
                                   .signature = GPC_SIGNATURE(MAGIC, "a NumPy file; give --format npy"),
                                   .open = open_npy,
                                   .writes = GPC_WRITES_ALL,
                                   .encoder = npy_encoder};
