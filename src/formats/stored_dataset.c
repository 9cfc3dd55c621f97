#include "formats/stored_dataset.h"

#include "formats/space.h"

#include <stdlib.h>

enum { STRAIGHT_BYTES = 512 << 10, BUFFER_BYTES = 128 << 10 };

/* One call of read_columns. */
typedef struct reading {
    const gpc_stored_dataset *from;
    const gpc_column_read *reads;
    size_t read_count;
    uint64_t first; /* A record, or a value of an array. */
} reading;

static gpc_status read_array(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    size_t size = gpc_column_type_size(r->from->columns[r->reads->column].type);
    return gpc_source_read(r->from->source, (char *)r->reads->values + begin * size, (end - begin) * size,
                           r->from->offsets[r->reads->column] + (r->first + begin) * size, err);
}

GPC_INLINE void gather(const gpc_stored_dataset *s, const char *from, size_t count, size_t width, size_t size,
                       char *to) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < width; j++) {
            uint64_t bits = 0;
            memcpy(&bits, from + i * s->record_bytes + j * size, size);
            if (s->swapped) bits = __builtin_bswap64(bits) >> (64 - 8 * size);
            to = mempcpy(to, &bits, size);
        }
    }
}

static gpc_status split_records(const reading *r, size_t begin, size_t count, char *buffer, gpc_error *err) {
    const gpc_stored_dataset *s = r->from;
    GPC_TRY(gpc_source_read(s->source, buffer, count * s->record_bytes,
                            s->first_record + (r->first + begin) * s->record_bytes, err));
    for (const gpc_column_read *read = r->reads; read < r->reads + r->read_count; read++) {
        size_t size = gpc_column_type_size(s->columns[read->column].type);
        const gpc_column *column = &s->columns[read->column];
        if (column->type == GPC_COLUMN_TEXT) {
            for (size_t i = 0; i < count; i++)
                memcpy((char *)read->values + (begin + i) * column->fixed_bytes,
                       buffer + i * s->record_bytes + s->offsets[read->column], column->fixed_bytes);
            continue;
        }
        size_t width = gpc_dimensions_size(&s->columns[read->column].dimensions) / s->columns->dimensions.sizes[0];
        const char *from = buffer + s->offsets[read->column];
        char *to = (char *)read->values + begin * width * size;
        switch (size) {
        case 1: gather(s, from, count, width, 1, to); break;
        case 2: gather(s, from, count, width, 2, to); break;
        case 4: gather(s, from, count, width, 4, to); break;
        default: gather(s, from, count, width, 8, to); break;
        }
    }
    return GPC_OK;
}

static gpc_status read_records(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    size_t step = gpc_ceil_div(BUFFER_BYTES, r->from->record_bytes);
    char *buffer = malloc(step * r->from->record_bytes);
    if (!buffer) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (; begin < end && status == GPC_OK; begin += step)
        status = split_records(r, begin, gpc_min(step, end - begin), buffer, err);
    free(buffer);
    return status;
}

/* Threads that shared a compressed frame would wait for one another. */
static size_t span_bytes(const gpc_stored_dataset *s) {
    return gpc_max(STRAIGHT_BYTES, s->source->decompressor ? s->source->decompressor->frame_bytes : 0);
}

/* Cuts a box along its slowest dimensions until each piece lies in one run. `read` moves on past the values. */
static gpc_status read_box(const gpc_stored_dataset *s, gpc_threads threads, gpc_column_read *read, gpc_box box,
                           uint32_t dimension, gpc_error *err) {
    const gpc_column *column = &s->columns[read->column];
    reading r = {.from = s, .reads = read, .read_count = 1};
    uint64_t count, size = gpc_column_type_size(column->type);
    if (gpc_box_is_run(&column->dimensions, &box, &r.first, &count)) {
        GPC_TRY(gpc_parallel_try(threads, count, span_bytes(s) / size, read_array, &r, err));
        read->values = (char *)read->values + count * size;
        return GPC_OK;
    }
    uint64_t end = box.start[dimension] + box.count[dimension];
    for (box.count[dimension] = 1; box.start[dimension] < end; box.start[dimension]++)
        GPC_TRY(read_box(s, threads, read, box, dimension + 1, err));
    return GPC_OK;
}

static gpc_status read_columns(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads,
                               size_t read_count, const gpc_box *box, gpc_error *err) {
    const gpc_stored_dataset *s = (const gpc_stored_dataset *)dataset;
    reading r = {.from = s, .reads = reads, .read_count = read_count, .first = box->start[0]};
    if (s->record_bytes)
        return gpc_parallel_try(threads, box->count[0], gpc_ceil_div(span_bytes(s), s->record_bytes), read_records, &r,
                                err);
    for (size_t i = 0; i < read_count; i++) {
        gpc_column_read read = reads[i];
        GPC_TRY(read_box(s, threads, &read, *box, 0, err));
    }
    return GPC_OK;
}

static void close_dataset(gpc_dataset *dataset) {
    gpc_stored_dataset *s = (gpc_stored_dataset *)dataset;
    gpc_spill_buffer_close(&s->copy);
    free(s->header);
    free(s->columns);
    free(s->offsets);
    free(s);
}

gpc_status gpc_stored_dataset_new(const gpc_source *source, uint64_t header_offset, size_t header_bytes,
                                  gpc_dataset **dataset, gpc_error *err) {
    static const gpc_dataset_ops ops = {.read = read_columns, .close = close_dataset};
    gpc_stored_dataset *s = malloc(sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    *s = (gpc_stored_dataset){.dataset = {.ops = &ops, .name = source->name},
                              .source = source,
                              .copy = gpc_spill_buffer_new(NULL, 0),
                              .header = calloc(header_bytes + 1, 1)};
    *dataset = &s->dataset;
    return s->header ? gpc_source_read(source, s->header, header_bytes, header_offset, err) : GPC_NO_MEMORY(err);
}

gpc_status gpc_stored_dataset_add(gpc_stored_dataset *stored, const gpc_column *column, uint64_t offset,
                                  gpc_error *err) {
    uint32_t count = stored->dataset.column_count;
    if (count == stored->capacity) {
        size_t capacity = 2 * stored->capacity + 8;
        gpc_column *columns = realloc(stored->columns, capacity * sizeof *columns);
        if (columns) stored->dataset.columns = stored->columns = columns;
        uint64_t *offsets = realloc(stored->offsets, capacity * sizeof *offsets);
        if (offsets) stored->offsets = offsets;
        if (!columns || !offsets) return GPC_NO_MEMORY(err);
        stored->capacity = capacity;
    }
    stored->columns[count] = *column;
    stored->offsets[count] = offset;
    stored->dataset.column_count++;
    return GPC_OK;
}
