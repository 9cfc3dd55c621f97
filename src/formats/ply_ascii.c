#include "formats/ply_ascii.h"

#include "base/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 128 << 10 };

typedef struct parser {
    gpc_stored_dataset *stored;
    const gpc_ply_body *body;
    uint64_t line, items; /* Blank lines are no items. */
    size_t pending_bytes; /* Of records that are not in `stored->copy` yet. */
    char text[BLOCK_BYTES];
    char records[]; /* It has room for BLOCK_BYTES and one record more. */
} parser;

/* Gives false for a number that an integer type cannot hold. */
static bool store(double value, gpc_column_type type, char *to) {
    union {
        double f64;
        float f32;
        int64_t integer;
    } stored = {.f64 = value};
    bool is_integer = type != GPC_COLUMN_F32 && type != GPC_COLUMN_F64;
    if (type == GPC_COLUMN_F32) stored.f32 = (float)value;
    if (is_integer) stored.integer = fabs(value) < 0x1p53 ? (int64_t)value : 0;
    memcpy(to, &stored, gpc_column_type_size(type));
    if (!is_integer) return true;
    int64_t span = (int64_t)1 << 8 * gpc_column_type_size(type);
    int64_t least = type == GPC_COLUMN_I8 || type == GPC_COLUMN_I16 || type == GPC_COLUMN_I32 ? -span / 2 : 0;
    return (double)stored.integer == value && stored.integer >= least && stored.integer < least + span;
}

static const char *skip_spaces(const char *at, const char *end) {
    while (at < end && isspace((unsigned char)*at)) at++;
    return at;
}

static gpc_status flush(parser *p, gpc_error *err) {
    size_t bytes = p->pending_bytes;
    p->pending_bytes = 0;
    return bytes ? gpc_spill_buffer_append(&p->stored->copy, p->records, bytes, err) : GPC_OK;
}

static gpc_status parse_vertex(parser *p, const char *at, const char *end, gpc_error *err) {
    gpc_stored_dataset *s = p->stored;
    uint32_t c = 0;
    for (; c < s->dataset.column_count && at < end; c++, at = skip_spaces(at, end)) {
        const char *begin = at;
        double value;
        while (at < end && !isspace((unsigned char)*at)) at++;
        if (!gpc_parse_double(begin, at, &value) ||
            !store(value, s->columns[c].type, p->records + p->pending_bytes + s->offsets[c]))
            return GPC_FAIL(
                err, GPC_EINPUT, "%s: line %" PRIu64 ": '%s' is no number of the type %s, which the header gives it",
                s->dataset.name, p->line, gpc_excerpt(begin, at).text, gpc_column_type_name(s->columns[c].type));
    }
    p->pending_bytes += s->record_bytes;
    if (c == s->dataset.column_count && at == end) return p->pending_bytes < BLOCK_BYTES ? GPC_OK : flush(p, err);
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %" PRIu64 ": it has %s values than the header's %u properties",
                    s->dataset.name, p->line, at == end ? "fewer" : "more", s->dataset.column_count);
}

static bool has_all_vertices(const parser *p) {
    return p->items >= p->body->items_before && p->items - p->body->items_before >= p->body->vertices;
}

static bool is_done(const parser *p) { return has_all_vertices(p) && p->body->has_more; }

static gpc_status parse_line(parser *p, const char *at, const char *end, gpc_error *err) {
    at = skip_spaces(at, end);
    if (at == end) return GPC_OK;
    if (has_all_vertices(p))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %" PRIu64 ": more follows the header's %" PRIu64 " vertices; correct that count",
                        p->stored->dataset.name, p->line, p->body->vertices);
    return p->items++ < p->body->items_before ? GPC_OK : parse_vertex(p, at, end, err);
}

/* Parses the whole lines of the block at `offset`, and moves that past them. */
static gpc_status parse_block(parser *p, uint64_t *offset, gpc_error *err) {
    const gpc_source *source = p->stored->source;
    size_t bytes = gpc_min(BLOCK_BYTES, source->bytes - *offset);
    GPC_TRY(gpc_source_read(source, p->text, bytes, *offset, err));
    const char *at = p->text, *end = p->text + bytes;
    for (; at < end && !is_done(p); p->line++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)), *next = newline ? newline + 1 : end;
        if (!newline && *offset + bytes < source->bytes) break;
        GPC_TRY(parse_line(p, at, next, err));
        at = next;
    }
    *offset += (size_t)(at - p->text);
    if (at > p->text) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %" PRIu64 " is past the limit of 128 KiB", source->name, p->line);
}

static gpc_status parse_body(parser *p, const gpc_callbacks *callbacks, gpc_error *err) {
    const gpc_source *source = p->stored->source;
    for (uint64_t offset = p->body->offset; offset < source->bytes && !is_done(p);) {
        GPC_TRY(gpc_report_progress(callbacks, "reading", (double)offset, (double)source->bytes, "bytes", err));
        GPC_TRY(parse_block(p, &offset, err));
    }
    if (has_all_vertices(p)) return flush(p, err);
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: it ends at line %" PRIu64 ", before the header's %" PRIu64 " vertices do; copy it again",
                    source->name, p->line - 1, p->body->vertices);
}

gpc_status gpc_ply_parse_ascii(gpc_stored_dataset *stored, const gpc_ply_body *body, const gpc_read_options *options,
                               gpc_error *err) {
    parser *p = calloc(1, sizeof *p + BLOCK_BYTES + stored->record_bytes);
    if (!p) return GPC_NO_MEMORY(err);
    p->stored = stored;
    p->body = body;
    p->line = body->line;
    stored->copy = gpc_spill_buffer_new(options->scratch, options->memory / 32);
    gpc_status status = parse_body(p, options->callbacks, err);
    free(p);
    stored->source = &stored->copy.source;
    stored->dataset.scratch_bytes = gpc_spill_buffer_scratch_bytes(&stored->copy);
    return status;
}
