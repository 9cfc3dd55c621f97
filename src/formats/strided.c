/* Reads rows on many threads: straight into place where they are stored as wanted, and else through a buffer. */
#include "formats/strided.h"

#include "io/codec.h"

#include <stdlib.h>

enum { STRAIGHT_BYTES = 512 << 10, BUFFER_BYTES = 128 << 10, MIN_COLUMN_RUN = 1024 };

typedef struct strided {
    gpc_rows rows;
    gpc_source source;     /* Borrowed: the request's, or that of `copy`. */
    gpc_spill_buffer copy; /* The bytes, where the rows own them. */
    gpc_layout layout;
    gpc_column_selection selection; /* Empty for all columns in their own order. */
} strided;

/* One call of read_rows. */
typedef struct reading {
    const strided *from;
    uint64_t first;
    char *to;
    size_t value_bytes, stride; /* in the file */
    size_t buffer_rows;
} reading;

static gpc_status read_straight(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    return gpc_source_read(&r->from->source, r->to + begin * r->stride, (end - begin) * r->stride,
                           r->from->layout.offset + (r->first + begin) * r->stride, err);
}

/* Copies one value into its dtype. Gives false for an integer that float64 cannot hold. */
GPC_INLINE bool convert(const gpc_layout *layout, size_t size, const char *from, char *to) {
    uint64_t bits = 0;
    memcpy(&bits, from, size);
    if (layout->swapped) bits = __builtin_bswap64(bits) >> (64 - 8 * size);
    if (layout->type < GPC_DTYPE_COUNT) {
        memcpy(to, &bits, size);
        return true;
    }
    bool negative = layout->type == GPC_I64 && bits >> 63;
    uint64_t magnitude = negative ? -bits : bits;
    double value = negative ? -(double)magnitude : (double)magnitude;
    memcpy(to, &value, sizeof value);
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) >> 53 == 0;
}

static size_t file_column(const strided *s, uint32_t column) {
    return s->selection.count ? s->selection.columns[column] : column;
}

static void scale_column(const gpc_layout *layout, size_t axis, const char *from, size_t stride, size_t count, char *to,
                         size_t row_bytes) {
    for (size_t i = 0; i < count; i++) {
        int32_t steps;
        memcpy(&steps, from + i * stride, sizeof steps);
        double value = steps * layout->scale[axis] + layout->shift[axis];
        memcpy(to + i * row_bytes, &value, sizeof value);
    }
}

/* Copies `count` rows of one column, which lie `stride` apart. */
static gpc_status copy_column(const reading *r, const char *from, size_t stride, size_t row, size_t count,
                              uint32_t column, gpc_error *err) {
    const gpc_layout layout = r->from->layout;
    size_t row_bytes = gpc_rows_row_bytes(&r->from->rows), i = 0;
    char *to = r->to + row * row_bytes + column * gpc_dtype_size(r->from->rows.dtype);
    if (layout.type == GPC_SCALED) {
        scale_column(&layout, file_column(r->from, column), from, stride, count, to, row_bytes);
        return GPC_OK;
    }
#define COPY(size)                                                                                                     \
    while (i < count && convert(&layout, size, from + i * stride, to + i * row_bytes)) i++
    switch (r->value_bytes) {
    case 1: COPY(1); break;
    case 2: COPY(2); break;
    case 4: COPY(4); break;
    default: COPY(8); break;
    }
    if (i == count) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64
                    ": an integer past 2^53 has no exact float64; subtract an offset, or save as float",
                    r->from->rows.name, r->first + row + i);
}

static bool needs_no_conversion(const strided *s) {
    return !s->selection.count && !s->layout.swapped && s->layout.type < GPC_DTYPE_COUNT && !s->layout.value_padding;
}

static bool is_straight(const strided *s) {
    return needs_no_conversion(s) && !s->layout.prefix && !s->layout.row_padding && !s->layout.by_column;
}

/* Such rows are read in place. That also avoids the padding after an array's last row, which may not exist. */
static bool is_in_host_memory(const strided *s) { return s->source.memory && !s->source.copier.copy; }

static const void *rows_on_device(gpc_rows *rows, uint64_t first, const void *device) {
    const strided *s = (const strided *)rows;
    if (!s->source.copier.copy || (device && s->source.copier.device != device) || !is_straight(s)) return NULL;
    return s->source.memory + first * gpc_rows_row_bytes(rows);
}

static gpc_mapped_rows mapped_rows(gpc_rows *rows, uint64_t first) {
    const strided *s = (const strided *)rows;
    if (!is_straight(s) || s->layout.offset % gpc_dtype_size(rows->dtype)) return (gpc_mapped_rows){0};
    return (gpc_mapped_rows){s->source.mapping, s->layout.offset + first * gpc_rows_row_bytes(rows)};
}

static gpc_status gather_columns(const reading *r, size_t begin, size_t count, char *buffer, gpc_error *err) {
    const strided *s = r->from;
    for (uint32_t c = 0; c < s->rows.columns; c++) {
        uint64_t index = file_column(s, c) * s->layout.rows + r->first + begin;
        GPC_TRY(gpc_source_read(&s->source, buffer, count * r->value_bytes, s->layout.offset + index * r->value_bytes,
                                err));
        GPC_TRY(copy_column(r, buffer, r->value_bytes, begin, count, c, err));
    }
    return GPC_OK;
}

static gpc_status gather_rows(const reading *r, size_t begin, size_t count, char *room, gpc_error *err) {
    const strided *s = r->from;
    size_t prefix = s->layout.prefix, row_bytes = gpc_rows_row_bytes(&s->rows);
    uint64_t offset = s->layout.offset + (r->first + begin) * r->stride;
    const char *buffer = is_in_host_memory(s) ? s->source.memory + offset : room;
    if (buffer == room) GPC_TRY(gpc_source_read(&s->source, room, count * r->stride, offset, err));
    for (size_t i = 0; prefix && i < count; i++) {
        int32_t columns;
        memcpy(&columns, buffer + i * r->stride, sizeof columns);
        if ((uint64_t)columns != s->layout.columns)
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: row %" PRIu64 ": it claims %d columns, but row 0 has %" PRIu64 "; the file is damaged",
                            s->rows.name, r->first + begin + i, columns, s->layout.columns);
    }
    if (needs_no_conversion(s)) {
        for (size_t i = 0; i < count; i++)
            memcpy(r->to + (begin + i) * row_bytes, buffer + i * r->stride + prefix, row_bytes);
        return GPC_OK;
    }
    for (uint32_t c = 0; c < s->rows.columns; c++)
        GPC_TRY(copy_column(r, buffer + prefix + file_column(s, c) * (r->value_bytes + s->layout.value_padding),
                            r->stride, begin, count, c, err));
    return GPC_OK;
}

static gpc_status read_buffered(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    bool by_column = r->from->layout.by_column;
    char *buffer = malloc(gpc_min(end - begin, r->buffer_rows) *
                          (by_column || is_in_host_memory(r->from) ? r->value_bytes : r->stride));
    if (!buffer) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (; begin < end && status == GPC_OK; begin += r->buffer_rows)
        status =
            (by_column ? gather_columns : gather_rows)(r, begin, gpc_min(end - begin, r->buffer_rows), buffer, err);
    free(buffer);
    return status;
}

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const strided *s = (const strided *)rows;
    const gpc_layout *layout = &s->layout;
    reading r = {.from = s, .first = first, .to = to, .value_bytes = gpc_type_size(layout->type)};
    r.stride = layout->prefix + layout->columns * (r.value_bytes + layout->value_padding) + layout->row_padding;
    *rows->bytes_read += count * (layout->by_column ? s->rows.columns * r.value_bytes : r.stride);
    if (rows->sequential) threads.count = 1;
    /* Threads that shared a frame would wait for one another. */
    size_t frame_rows = s->source.decompressor ? gpc_ceil_div(s->source.decompressor->frame_bytes, r.stride) : 0;
    if (is_straight(s))
        return gpc_parallel_try(threads, count, gpc_max(gpc_ceil_div(STRAIGHT_BYTES, r.stride), frame_rows),
                                read_straight, &r, err);
    r.buffer_rows = gpc_max(BUFFER_BYTES / r.stride, layout->by_column ? MIN_COLUMN_RUN : 1);
    if (r.stride > BUFFER_BYTES && !layout->by_column) threads.count = 1; /* a buffer each would pass the budget */
    return gpc_parallel_try(threads, count, gpc_max(r.buffer_rows, frame_rows), read_buffered, &r, err);
}

/* A compressed stream may have been opened by its likely size, so more than the header says may follow. */
static gpc_status verify_end(const gpc_rows *rows, gpc_error *err) {
    const gpc_source *source = &((const strided *)rows)->source;
    char byte;
    size_t more = 0;
    if (source->decompressor) GPC_TRY(gpc_source_read_some(source, &byte, 1, source->bytes, &more, err));
    return more ? GPC_FAIL(err, GPC_EINPUT, "%s: it holds more than its header says; pack it again", rows->name)
                : GPC_OK;
}

static uint64_t scratch_bytes(const gpc_rows *rows) {
    return gpc_spill_buffer_scratch_bytes(&((const strided *)rows)->copy);
}

static void close_rows(gpc_rows *rows) {
    strided *s = (strided *)rows;
    gpc_spill_buffer_close(&s->copy);
    gpc_column_selection_free(&s->selection);
    free(s);
}

static const gpc_rows_ops strided_ops = {.read = read_rows,
                                         .on_device = rows_on_device,
                                         .mapped = mapped_rows,
                                         .verify = verify_end,
                                         .scratch_bytes = scratch_bytes,
                                         .close = close_rows};

gpc_rows *gpc_buffered_rows(gpc_spill_buffer *buffer, const gpc_rows *original) {
    strided *s = malloc(sizeof *s);
    if (!s) return NULL;
    *s = (strided){.rows = *original,
                   .source = buffer->source,
                   .copy = *buffer,
                   .layout = {.rows = original->count, .columns = original->columns, .type = (int)original->dtype}};
    s->rows.ops = &strided_ops;
    s->rows.inner = NULL;
    s->rows.sequential = false;
    *buffer = gpc_spill_buffer_new(buffer->folder, buffer->limit);
    return &s->rows;
}

/* Fills in the metadata, and refuses contents that the command has not asked for. */
static gpc_status describe(const gpc_open_request *request, const gpc_layout *layout, gpc_error *err) {
    static const char *const wide_types[] = {"u32", "scaled i32", "i64", "u64"};
    const char *name = request->source->name;
    gpc_metadata *metadata = request->metadata;
    metadata->stored_type = layout->type >= GPC_DTYPE_COUNT ? wide_types[layout->type - GPC_DTYPE_COUNT] : NULL;
    metadata->stored_as_u32 = layout->type == GPC_U32;
    metadata->big_endian = layout->swapped;
    metadata->column_major = layout->by_column;
    metadata->holds_ids = layout->holds_ids;
    metadata->shape_unknown = layout->shape_unknown;
    memcpy(metadata->grid, layout->grid, sizeof layout->grid);
    if (layout->holds_ids && !request->options->accept_ids)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it holds neighbours, not points; name the points' file", name);
    if (layout->grid[0] && !request->options->accept_grids)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the array has more than 2 dimensions; reshape it to (rows, columns)",
                        name);
    return GPC_OK;
}

/* Named columns are matched with those of the other input, as a text's are. */
static gpc_status match_names(strided *s, const gpc_open_request *request, gpc_heading heading, gpc_error *err) {
    const gpc_read_options *options = request->options;
    gpc_metadata *metadata = request->metadata;
    bool reordered;
    bool takes_all = !s->selection.count;
    if (takes_all) GPC_TRY(gpc_column_selection_range(&s->selection, 0, heading.width, err));
    GPC_TRY(gpc_names_of(&metadata->names, &s->selection, heading, err));
    GPC_TRY(gpc_follow_order(&metadata->names, &s->selection, heading.file, options, &reordered, err));
    for (uint32_t i = 0; i < gpc_min(s->selection.count, GPC_PREVIEWED_COLUMNS); i++) {
        gpc_span name = heading.names[s->selection.columns[i]];
        metadata->preview.names[i] = gpc_excerpt(name.begin, name.end);
    }
    if (reordered) gpc_metadata_hash_order(metadata, &s->selection);
    if (!reordered && takes_all) gpc_column_selection_free(&s->selection);
    return GPC_OK;
}

static gpc_status choose_columns(strided *s, const gpc_open_request *request, gpc_error *err) {
    const gpc_layout *layout = &s->layout;
    if (layout->columns > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %" PRIu64 " columns are past the limit of %d; is it transposed?",
                        s->rows.name, layout->columns, GPC_MAX_COLUMNS);
    if (layout->rows && !layout->columns)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its rows have no columns; save it again", s->rows.name);
    gpc_heading heading = {s->rows.name, layout->names, (uint32_t)layout->columns};
    if (request->options->columns && layout->columns)
        GPC_TRY(gpc_column_selection_parse(&s->selection, request->options->columns, heading, err));
    const char *const *groups = request->options->group_columns;
    if (!request->options->columns && layout->columns && (groups[0] || groups[1])) {
        GPC_TRY(gpc_column_selection_range(&s->selection, 0, heading.width, err));
        GPC_TRY(gpc_column_selection_remove(&s->selection, groups, heading, err));
    }
    if (layout->names) GPC_TRY(match_names(s, request, heading, err));
    s->rows.columns = s->selection.count ? s->selection.count : heading.width;
    return GPC_OK;
}

gpc_status gpc_strided_rows(const gpc_open_request *request, const gpc_layout *layout, gpc_rows **rows,
                            gpc_error *err) {
    const gpc_read_options *options = request->options;
    GPC_TRY(describe(request, layout, err));
    strided *s = malloc(sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    *s = (strided){.rows = {.ops = &strided_ops,
                            .name = request->source->name,
                            .count = layout->rows,
                            .dtype = layout->type < GPC_DTYPE_COUNT ? (gpc_dtype)layout->type : GPC_F64,
                            .bytes_read = request->bytes_read},
                   .source = *request->source,
                   .copy = gpc_spill_buffer_new(options->scratch, options->memory / 16),
                   .layout = *layout};
    *rows = &s->rows;
    /* 2^64 - 1 has no exact float64, but its bits are those of -1, and every real id is the same in both types. */
    if (options->prefer_ids && layout->type == GPC_U64) s->layout.type = GPC_I64;
    if (options->keeps_integers && layout->type >= GPC_I64) s->layout.type = GPC_F64;
    /* In column order, one row's values lie in as many compressed frames as it has columns. */
    if (layout->by_column && request->source->decompressor) {
        GPC_TRY(gpc_decompress_all(request->source, &s->copy, options->callbacks, err));
        GPC_TRY(gpc_layout_check_size(request->source, layout, err));
        s->source = s->copy.source;
    }
    s->rows.sequential = gpc_source_is_sequential(&s->source);
    return choose_columns(s, request, err);
}

gpc_status gpc_strided_open(const gpc_open_request *request, gpc_header_parser *parse, gpc_rows **rows,
                            gpc_error *err) {
    gpc_layout layout;
    GPC_TRY(gpc_layout_find(request, parse, &layout, err));
    return gpc_strided_rows(request, &layout, rows, err);
}
