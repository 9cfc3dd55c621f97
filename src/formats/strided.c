/* Reads an input's rows on many threads: straight where the file holds them as wanted, else through a buffer. */
#include "formats/text/read.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STRAIGHT_BYTES = 512 << 10, BUFFER_BYTES = 128 << 10, MIN_COLUMN_RUN = 1024 };

typedef struct reading {
    const gpc_input *reader;
    uint64_t first;
    char *to;
    size_t value_bytes, stride; /* in the file */
    size_t buffer_rows;
} reading;

static gpc_status read_straight(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    return gpc_source_read(r->reader->values, r->to + begin * r->stride, (end - begin) * r->stride,
                           r->reader->layout.offset + (r->first + begin) * r->stride, err);
}

/* Gives false for an integer that float64 cannot hold. */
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

static size_t file_column(const gpc_input *reader, uint32_t column) {
    return reader->picks.count ? reader->picks.columns[column] : column;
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
static gpc_status place_column(const reading *r, const char *from, size_t stride, size_t row, size_t count,
                               uint32_t column, gpc_error *err) {
    const gpc_layout layout = r->reader->layout;
    size_t row_bytes = gpc_input_row_bytes(r->reader), i = 0;
    char *to = r->to + row * row_bytes + column * gpc_dtype_size(r->reader->dtype);
    if (layout.type == GPC_SCALED) {
        scale_column(&layout, file_column(r->reader, column), from, stride, count, to, row_bytes);
        return GPC_OK;
    }
#define PLACE(size)                                                                                                    \
    while (i < count && convert(&layout, size, from + i * stride, to + i * row_bytes)) i++
    switch (r->value_bytes) {
    case 1: PLACE(1); break;
    case 2: PLACE(2); break;
    case 4: PLACE(4); break;
    default: PLACE(8); break;
    }
    if (i == count) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64
                    ": an integer past 2^53 has no exact float64; subtract an offset, or save as float",
                    r->reader->name, r->first + row + i);
}

static bool keeps_values(const gpc_input *reader) {
    return !reader->picks.count && !reader->layout.swapped && reader->layout.type < GPC_DTYPE_COUNT &&
           !reader->layout.value_padding;
}

static bool is_straight(const gpc_input *reader) {
    return keeps_values(reader) && !reader->layout.prefix && !reader->layout.row_padding && !reader->layout.by_column;
}

/* Then rows need no buffer. An array's last gap may not even be there to read. */
static bool is_at_hand(const gpc_input *reader) { return reader->values->memory && !reader->values->copier.copy; }

const void *gpc_input_rows_on_gpu(const gpc_input *reader, uint64_t first) {
    if (!reader->values->copier.copy || reader->sieves || !is_straight(reader)) return NULL;
    return reader->values->memory + first * gpc_input_row_bytes(reader);
}

static gpc_status gather_columns(const reading *r, size_t begin, size_t count, char *buffer, gpc_error *err) {
    const gpc_input *reader = r->reader;
    for (uint32_t c = 0; c < reader->columns; c++) {
        uint64_t place = file_column(reader, c) * reader->layout.rows + r->first + begin;
        GPC_TRY(gpc_source_read(reader->values, buffer, count * r->value_bytes,
                                reader->layout.offset + place * r->value_bytes, err));
        GPC_TRY(place_column(r, buffer, r->value_bytes, begin, count, c, err));
    }
    return GPC_OK;
}

static gpc_status gather_rows(const reading *r, size_t begin, size_t count, char *room, gpc_error *err) {
    const gpc_input *reader = r->reader;
    size_t prefix = reader->layout.prefix, row_bytes = gpc_input_row_bytes(reader);
    uint64_t offset = reader->layout.offset + (r->first + begin) * r->stride;
    const char *buffer = is_at_hand(reader) ? reader->values->memory + offset : room;
    if (buffer == room) GPC_TRY(gpc_source_read(reader->values, room, count * r->stride, offset, err));
    for (size_t i = 0; prefix && i < count; i++) {
        int32_t columns;
        memcpy(&columns, buffer + i * r->stride, sizeof columns);
        if ((uint64_t)columns != reader->layout.columns)
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: row %" PRIu64 ": it claims %d columns, but row 0 has %" PRIu64 "; the file is damaged",
                            reader->name, r->first + begin + i, columns, reader->layout.columns);
    }
    if (keeps_values(reader)) {
        for (size_t i = 0; i < count; i++)
            memcpy(r->to + (begin + i) * row_bytes, buffer + i * r->stride + prefix, row_bytes);
        return GPC_OK;
    }
    for (uint32_t c = 0; c < reader->columns; c++)
        GPC_TRY(place_column(r,
                             buffer + prefix + file_column(reader, c) * (r->value_bytes + reader->layout.value_padding),
                             r->stride, begin, count, c, err));
    return GPC_OK;
}

static gpc_status read_buffered(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    bool by_column = r->reader->layout.by_column;
    char *buffer = malloc(gpc_min(end - begin, r->buffer_rows) *
                          (by_column || is_at_hand(r->reader) ? r->value_bytes : r->stride));
    if (!buffer) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (; begin < end && status == GPC_OK; begin += r->buffer_rows)
        status =
            (by_column ? gather_columns : gather_rows)(r, begin, gpc_min(end - begin, r->buffer_rows), buffer, err);
    free(buffer);
    return status;
}

gpc_status gpc_input_gather(gpc_input *reader, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const gpc_layout *layout = &reader->layout;
    reading r = {reader, first, to, .value_bytes = gpc_type_size(layout->type)};
    r.stride = layout->prefix + layout->columns * (r.value_bytes + layout->value_padding) + layout->row_padding;
    reader->bytes_read += count * (layout->by_column ? reader->columns * r.value_bytes : r.stride);
    if (reader->text) return gpc_text_read(reader->text, threads, first, count, to, err);
    if (gpc_input_streams(reader)) threads.count = 1;
    /* Threads that shared a frame would wait for one another. */
    size_t frame_rows =
        reader->values->decompressor ? gpc_ceil_div(reader->values->decompressor->frame_bytes, r.stride) : 0;
    if (is_straight(reader))
        return gpc_parallel_try(threads, count, gpc_max(gpc_ceil_div(STRAIGHT_BYTES, r.stride), frame_rows),
                                read_straight, &r, err);
    r.buffer_rows = gpc_max(BUFFER_BYTES / r.stride, layout->by_column ? MIN_COLUMN_RUN : 1);
    if (r.stride > BUFFER_BYTES && !layout->by_column) threads.count = 1; /* a buffer each would pass the budget */
    return gpc_parallel_try(threads, count, gpc_max(r.buffer_rows, frame_rows), read_buffered, &r, err);
}
