#include "formats/stored_dataset.h"

#include <stdlib.h>

enum { STRAIGHT_BYTES = 512 << 10, BUFFER_BYTES = 128 << 10 };

/* One call of read_columns. */
typedef struct reading {
    const gpc_stored_dataset *from;
    const gpc_column_read *reads;
    size_t read_count;
    uint64_t first;
} reading;

static gpc_status read_arrays(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    for (const gpc_column_read *read = r->reads; read < r->reads + r->read_count; read++) {
        size_t size = gpc_column_type_size(r->from->columns[read->column].type);
        GPC_TRY(gpc_source_read(r->from->source, (char *)read->values + begin * size, (end - begin) * size,
                                r->from->offsets[read->column] + (r->first + begin) * size, err));
    }
    return GPC_OK;
}

GPC_INLINE void gather(const gpc_stored_dataset *s, const char *from, size_t count, size_t size, char *to) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + i * s->record_bytes, size);
        if (s->swapped) bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(to + i * size, &bits, size);
    }
}

static gpc_status split_records(const reading *r, size_t begin, size_t count, char *buffer, gpc_error *err) {
    const gpc_stored_dataset *s = r->from;
    GPC_TRY(gpc_source_read(s->source, buffer, count * s->record_bytes,
                            s->first_record + (r->first + begin) * s->record_bytes, err));
    for (const gpc_column_read *read = r->reads; read < r->reads + r->read_count; read++) {
        size_t size = gpc_column_type_size(s->columns[read->column].type);
        const char *from = buffer + s->offsets[read->column];
        char *to = (char *)read->values + begin * size;
        switch (size) {
        case 1: gather(s, from, count, 1, to); break;
        case 2: gather(s, from, count, 2, to); break;
        case 4: gather(s, from, count, 4, to); break;
        default: gather(s, from, count, 8, to); break;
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

static gpc_status read_columns(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads,
                               size_t read_count, uint64_t first, size_t count, gpc_error *err) {
    const gpc_stored_dataset *s = (const gpc_stored_dataset *)dataset;
    reading r = {.from = s, .reads = reads, .read_count = read_count, .first = first};
    /* Threads that shared a compressed frame would wait for one another. */
    size_t span_bytes = gpc_max(STRAIGHT_BYTES, s->source->decompressor ? s->source->decompressor->frame_bytes : 0);
    size_t stride = s->record_bytes ? s->record_bytes : gpc_column_type_size(s->columns[reads->column].type);
    return gpc_parallel_try(threads, count, gpc_ceil_div(span_bytes, stride),
                            s->record_bytes ? read_records : read_arrays, &r, err);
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
    static const gpc_dataset_ops ops = {read_columns, close_dataset};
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
