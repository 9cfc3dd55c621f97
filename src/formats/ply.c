/* .ply: a text header that lists elements and their properties, and then each element's items, as records or as lines.
 * Only the vertices are read. */
#include "formats/dataset_rows.h"
#include "formats/ply_ascii.h"
#include "formats/ply_export.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_HEADER_BYTES = 64 << 10, MAX_WORDS = 3 };

typedef enum position { BEFORE_VERTICES, IN_VERTICES, AFTER_VERTICES } position;

typedef struct header {
    gpc_stored_dataset *stored;
    gpc_ply_body body;
    position position;
    bool has_format, is_ascii, has_element, ended;
    uint64_t items;        /* Of the element that is being described. */
    uint64_t bytes_before; /* That other elements take before the vertices of a binary file. */
} header;

static bool is(const char *word, const char *wanted) { return strcasecmp(word, wanted) == 0; }

static gpc_column_type type_named(const char *name) {
    static const struct {
        const char *name, *sized_name;
        gpc_column_type type;
    } types[] = {{"char", "int8", GPC_COLUMN_I8},      {"uchar", "uint8", GPC_COLUMN_U8},
                 {"short", "int16", GPC_COLUMN_I16},   {"ushort", "uint16", GPC_COLUMN_U16},
                 {"int", "int32", GPC_COLUMN_I32},     {"uint", "uint32", GPC_COLUMN_U32},
                 {"float", "float32", GPC_COLUMN_F32}, {"double", "float64", GPC_COLUMN_F64}};
    for (size_t i = 0; i < GPC_COUNT(types); i++)
        if (is(name, types[i].name) || is(name, types[i].sized_name)) return types[i].type;
    return GPC_COLUMN_OTHER;
}

static gpc_status fail(const header *h, const char *cause, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %" PRIu64 ": %s", h->stored->dataset.name, h->body.line, cause);
}

static uint64_t add_or_saturate(uint64_t sum, uint64_t count, uint64_t size) {
    return __builtin_mul_overflow(count, size, &count) || __builtin_add_overflow(sum, count, &sum) ? UINT64_MAX : sum;
}

static gpc_status parse_format(header *h, const char *name, gpc_error *err) {
    h->is_ascii = is(name, "ascii");
    h->stored->swapped = is(name, "binary_big_endian");
    h->has_format = h->is_ascii || h->stored->swapped || is(name, "binary_little_endian");
    return h->has_format ? GPC_OK : fail(h, "the format must be ascii, binary_little_endian or binary_big_endian", err);
}

static gpc_status parse_element(header *h, const char *name, const char *count, gpc_error *err) {
    if (!h->has_format) return fail(h, "the header names no format before its elements", err);
    if (!*count || count[strspn(count, "0123456789")]) return fail(h, "an element needs a name and a count", err);
    if (is(name, "vertex") && h->position != BEFORE_VERTICES) return fail(h, "the header has vertices twice", err);
    h->has_element = true;
    h->items = strtoull(count, NULL, 10);
    if (is(name, "vertex") || h->position == IN_VERTICES) h->position++;
    if (h->position == BEFORE_VERTICES) h->body.items_before = add_or_saturate(h->body.items_before, h->items, 1);
    if (h->position == IN_VERTICES) h->body.vertices = h->items;
    h->body.has_more |= h->position == AFTER_VERTICES && h->items;
    return GPC_OK;
}

static gpc_status parse_property(header *h, const char *type_name, const char *name, gpc_error *err) {
    gpc_stored_dataset *s = h->stored;
    gpc_column column = {.name = name, .type = type_named(type_name), .dimensions = {1, {h->items}}};
    if (!h->has_element) return fail(h, "a property comes before any element", err);
    if (h->position == AFTER_VERTICES || (h->position == BEFORE_VERTICES && (h->is_ascii || !h->items))) return GPC_OK;
    if (is(type_name, "list"))
        return fail(h, "a list in or before the vertices cannot be read; save the points without it", err);
    if (column.type == GPC_COLUMN_OTHER || !*name)
        return fail(h, "a property needs a type, such as float or uchar, and a name", err);
    size_t size = gpc_column_type_size(column.type);
    if (h->position == BEFORE_VERTICES) {
        h->bytes_before = add_or_saturate(h->bytes_before, h->items, size);
        return GPC_OK;
    }
    column.axis = is(name, "x") ? GPC_AXIS_X : is(name, "y") ? GPC_AXIS_Y : is(name, "z") ? GPC_AXIS_Z : GPC_NO_AXIS;
    s->record_bytes += size;
    return gpc_stored_dataset_add(s, &column, s->record_bytes - size, err);
}

static gpc_status parse_line(header *h, char *line, gpc_error *err) {
    const char *words[MAX_WORDS];
    for (size_t i = 0; i < MAX_WORDS; i++) {
        const char *word = strtok_r(i ? NULL : line, " \t\r", &line);
        words[i] = word ? word : "";
    }
    if (h->body.line == 1)
        return is(words[0], "ply") ? GPC_OK
                                   : fail(h, "a .ply file starts with 'ply'; give --format for another kind", err);
    if (is(words[0], "format")) return parse_format(h, words[1], err);
    if (is(words[0], "element")) return parse_element(h, words[1], words[2], err);
    if (is(words[0], "property")) return parse_property(h, words[1], words[2], err);
    h->ended = is(words[0], "end_header");
    if (h->ended || !*words[0] || is(words[0], "comment") || is(words[0], "obj_info")) return GPC_OK;
    return fail(h, "this is no line of a .ply header; end the header with end_header", err);
}

static gpc_status parse_header(header *h, gpc_error *err) {
    char *line = h->stored->header;
    for (h->body.line = 1; !h->ended; h->body.line++) {
        char *end = strchr(line, '\n');
        if (!end) return fail(h, "the header is cut short or damaged, or past the limit of 64 KiB", err);
        *end = 0;
        GPC_TRY(parse_line(h, line, err));
        line = end + 1;
    }
    h->body.offset = (uint64_t)(line - h->stored->header);
    return GPC_OK;
}

/* Some writers end the file with a newline, so less than a record may be left over. */
static gpc_status locate_records(const header *h, gpc_error *err) {
    gpc_stored_dataset *s = h->stored;
    s->first_record = add_or_saturate(h->body.offset, h->bytes_before, 1);
    uint64_t end = add_or_saturate(s->first_record, h->body.vertices, s->record_bytes), bytes = s->source->bytes;
    if (end <= bytes && (h->body.has_more || bytes - end < s->record_bytes)) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the header says %" PRIu64 " vertices of %zu bytes, but the file has room for %" PRIu64 "; %s",
                    s->dataset.name, h->body.vertices, s->record_bytes,
                    (bytes - gpc_min(bytes, s->first_record)) / s->record_bytes,
                    end > bytes ? "it is cut short: copy it again" : "correct that count");
}

static gpc_status open_dataset(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                               gpc_error *err) {
    GPC_TRY(gpc_stored_dataset_new(source, 0, gpc_min(source->bytes, MAX_HEADER_BYTES), dataset, err));
    header h = {.stored = (gpc_stored_dataset *)*dataset};
    (*dataset)->is_table = true;
    GPC_TRY(parse_header(&h, err));
    if (!h.stored->record_bytes) return GPC_FAIL(err, GPC_EINPUT, "%s: its header lists no vertices", source->name);
    return h.is_ascii ? gpc_ply_parse_ascii(h.stored, &h.body, options, err) : locate_records(&h, err);
}

static gpc_status open_ply(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_dataset_rows(request, open_dataset, rows, err);
}

const gpc_format gpc_ply_format = {
    .extension = "ply", .dtype = GPC_UNSET, .open = open_ply, .exporter = &gpc_ply_exporter};
