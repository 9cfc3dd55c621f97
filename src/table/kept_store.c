#include "table/kept_store.h"

#include "table/kept_reader.h"

#include <stdlib.h>

enum { SPAN_ROWS = 2048 };

static bool sizes_vary(const gpc_kept_columns *kept) {
    for (uint32_t c = 0; c < kept->count; c++)
        if (!gpc_column_value_bytes(&kept->columns[c])) return true;
    return false;
}

static char *put_cell(char *to, const gpc_column *column, const gpc_values *values, size_t row) {
    size_t size = gpc_column_value_bytes(column), width = gpc_dimensions_size(&column->dimensions);
    for (size_t i = row * width; i < (row + 1) * width; i++) {
        gpc_span value = gpc_values_at(values, size, i);
        uint32_t bytes = (uint32_t)gpc_span_size(value);
        *to++ = (char)values->missing[i];
        if (!size) to = mempcpy(to, &bytes, sizeof bytes);
        to = mempcpy(to, value.begin, bytes);
    }
    return to;
}

static gpc_status add_records(gpc_kept_store *s, const gpc_values *values, size_t rows, size_t *bytes, gpc_error *err) {
    gpc_values *buffer = &s->buffer;
    *bytes = 0;
    for (uint32_t c = 0; c < s->kept->count; c++) *bytes += values[c].used + values[c].count * (1 + sizeof(uint64_t));
    GPC_TRY(gpc_values_reserve(buffer, rows, *bytes, err));
    char *to = buffer->bytes;
    for (size_t row = 0; row < rows; row++) {
        const char *start = to;
        for (uint32_t c = 0; c < s->kept->count; c++) to = put_cell(to, &s->kept->columns[c], &values[c], row);
        s->longest_record = gpc_max(s->longest_record, (size_t)(to - start));
        buffer->offsets[row] = s->records.source.bytes + (size_t)(to - buffer->bytes);
    }
    if (sizes_vary(s->kept))
        GPC_TRY(gpc_spill_buffer_append(&s->starts, buffer->offsets, rows * sizeof(uint64_t), err));
    return gpc_spill_buffer_append(&s->records, buffer->bytes, (size_t)(to - buffer->bytes), err);
}

static gpc_status copy_rows(gpc_kept_store *s, gpc_kept_reader *reader, gpc_threads threads, size_t batch_bytes,
                            gpc_values *values, gpc_error *err) {
    const gpc_input *input = s->kept->input;
    uint64_t all = gpc_input_all_rows(input);
    if (sizes_vary(s->kept)) GPC_TRY(gpc_spill_buffer_append(&s->starts, &(uint64_t){0}, sizeof(uint64_t), err));
    for (size_t done = 0, rows = 0, bytes = 0; done < all; done += rows) {
        rows = gpc_min(gpc_kept_next_rows(rows, bytes, batch_bytes), all - done);
        GPC_TRY(gpc_report_progress(input->options.callbacks, "copying", (double)done, (double)all, "rows", err));
        for (uint32_t c = 0; c < s->kept->count; c++) gpc_values_clear(&values[c]);
        GPC_TRY(gpc_kept_read(reader, threads, input->first_row + done, rows, values, err));
        GPC_TRY(add_records(s, values, rows, &bytes, err));
    }
    return GPC_OK;
}

gpc_status gpc_kept_store_fill(gpc_kept_store *store, const gpc_kept_columns *kept, gpc_threads threads,
                               uint64_t memory, size_t batch_bytes, gpc_error *err) {
    const char *scratch = kept->count ? kept->input->options.scratch : NULL;
    *store =
        (gpc_kept_store){kept, gpc_spill_buffer_new(scratch, memory / 8), gpc_spill_buffer_new(scratch, memory / 16)};
    if (!kept->count) return GPC_OK;
    gpc_kept_reader reader = {kept};
    gpc_values *values = calloc(kept->count, sizeof *values);
    gpc_status status = values ? copy_rows(store, &reader, threads, batch_bytes, values, err) : GPC_NO_MEMORY(err);
    gpc_values_free_all(values, kept->count);
    gpc_kept_reader_close(&reader);
    gpc_values_free(&store->buffer);
    return status;
}

/* One call of gpc_kept_store_fetch. */
typedef struct fetching {
    const gpc_kept_store *store;
    const int64_t *rows;
    const char **next; /* For each row, its record's next value; NULL for a negative row. */
} fetching;

static gpc_status locate_records(void *context, size_t begin, size_t end, gpc_error *err) {
    const fetching *f = context;
    const gpc_kept_store *s = f->store;
    for (size_t i = begin; i < end; i++) {
        if (f->rows[i] < 0) continue;
        uint64_t row = (uint64_t)f->rows[i] - s->kept->input->first_row;
        uint64_t bounds[2] = {row * s->longest_record, (row + 1) * s->longest_record};
        if (s->starts.source.bytes)
            GPC_TRY(gpc_source_read(&s->starts.source, bounds, sizeof bounds, row * sizeof *bounds, err));
        char *copy = s->records.heap ? NULL : s->buffer.bytes + i * s->longest_record;
        if (copy) GPC_TRY(gpc_source_read(&s->records.source, copy, bounds[1] - bounds[0], bounds[0], err));
        f->next[i] = copy ? copy : s->records.heap + bounds[0];
    }
    return GPC_OK;
}

static gpc_status take_varying(const char **next, size_t count, gpc_values *values, gpc_error *err) {
    for (size_t i = 0; i < count; i++) {
        gpc_span value = {0};
        if (next[i]) {
            uint32_t bytes;
            const char *start = next[i] + 1 + sizeof bytes;
            memcpy(&bytes, next[i] + 1, sizeof bytes);
            if (!*next[i]) value = (gpc_span){start, start + bytes};
            next[i] = start + bytes;
        }
        GPC_TRY(gpc_values_add(values, value, err));
    }
    return GPC_OK;
}

static gpc_status take_fixed(const char **next, size_t count, size_t width, size_t size, gpc_values *values,
                             gpc_error *err) {
    void *room;
    GPC_TRY(gpc_values_extend(values, count * width, size, &room, err));
    uint8_t *missing = values->missing + values->count - count * width;
    memset(room, 0, count * width * size);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = i * width; at < (i + 1) * width; at++) {
            missing[at] = !next[i] || *next[i];
            if (!next[i]) continue;
            memcpy((char *)room + at * size, next[i] + 1, size);
            next[i] += 1 + size;
        }
    }
    return GPC_OK;
}

gpc_status gpc_kept_store_fetch(gpc_kept_store *store, gpc_threads threads, const int64_t *rows, size_t count,
                                gpc_values *values, gpc_error *err) {
    if (!store->kept->count) return GPC_OK;
    if (!store->records.heap) GPC_TRY(gpc_values_reserve(&store->buffer, 0, count * store->longest_record, err));
    fetching f = {store, rows, calloc(count, sizeof *f.next)};
    gpc_status status =
        f.next ? gpc_parallel_try(threads, count, SPAN_ROWS, locate_records, &f, err) : GPC_NO_MEMORY(err);
    for (uint32_t c = 0; c < store->kept->count && status == GPC_OK; c++) {
        const gpc_column *column = &store->kept->columns[c];
        size_t size = gpc_column_value_bytes(column);
        status = size ? take_fixed(f.next, count, gpc_dimensions_size(&column->dimensions), size, &values[c], err)
                      : take_varying(f.next, count, &values[c], err);
    }
    free(f.next);
    return status;
}

void gpc_kept_store_close(gpc_kept_store *store) {
    gpc_spill_buffer_close(&store->records);
    gpc_spill_buffer_close(&store->starts);
    gpc_values_free(&store->buffer);
}
