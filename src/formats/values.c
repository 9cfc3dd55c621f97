#include "formats/values.h"

#include <stdlib.h>

gpc_status gpc_values_reserve(gpc_values *v, size_t count, size_t bytes, gpc_error *err) {
    if (v->count + count >= v->capacity) {
        size_t capacity = gpc_max(v->count + count + 1, 2 * v->count);
        uint8_t *missing = realloc(v->missing, capacity);
        if (missing) v->missing = missing;
        uint64_t *offsets = realloc(v->offsets, capacity * sizeof *offsets);
        if (offsets) v->offsets = offsets;
        if (!missing || !offsets) return GPC_NO_MEMORY(err);
        v->offsets[0] = 0;
        v->capacity = capacity;
    }
    if (v->used + bytes >= v->byte_capacity) {
        size_t capacity = gpc_max(v->used + bytes + 1, 2 * v->used);
        char *grown = realloc(v->bytes, capacity);
        if (!grown) return GPC_NO_MEMORY(err);
        v->bytes = grown;
        v->byte_capacity = capacity;
    }
    return GPC_OK;
}

gpc_status gpc_values_add(gpc_values *v, gpc_span value, gpc_error *err) {
    size_t size = value.begin ? gpc_span_size(value) : 0;
    GPC_TRY(gpc_values_reserve(v, 1, size, err));
    if (size) memcpy(v->bytes + v->used, value.begin, size);
    v->missing[v->count++] = !value.begin;
    v->offsets[v->count] = v->used += size;
    return GPC_OK;
}

gpc_status gpc_values_extend(gpc_values *values, size_t count, size_t size, void **room, gpc_error *err) {
    GPC_TRY(gpc_values_reserve(values, count, count * size, err));
    *room = values->bytes + values->used;
    memset(values->missing + values->count, 0, count);
    values->count += count;
    values->used += count * size;
    return GPC_OK;
}

GPC_INLINE void take_cells(char *to, const void *from, size_t size, const int64_t *rows, size_t count, uint64_t first) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, (const char *)from + ((uint64_t)rows[i] - first) * size, size);
}

static void take_fixed(void *to, const void *from, size_t size, const int64_t *rows, size_t count, uint64_t first) {
    switch (size) {
    case 1: take_cells(to, from, 1, rows, count, first); break;
    case 4: take_cells(to, from, 4, rows, count, first); break;
    case 8: take_cells(to, from, 8, rows, count, first); break;
    default: take_cells(to, from, size, rows, count, first);
    }
}

gpc_status gpc_values_take(gpc_values *to, const gpc_values *from, size_t width, size_t size, const int64_t *rows,
                           size_t count, uint64_t first, gpc_error *err) {
    if (size) {
        void *room;
        GPC_TRY(gpc_values_extend(to, count * width, size, &room, err));
        take_fixed(room, from->bytes, width * size, rows, count, first);
        take_fixed(to->missing + to->count - count * width, from->missing, width, rows, count, first);
        return GPC_OK;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0, at = ((uint64_t)rows[i] - first) * width; j < width; j++, at++)
            GPC_TRY(gpc_values_add(to, from->missing[at] ? (gpc_span){0} : gpc_values_at(from, 0, at), err));
    return GPC_OK;
}

bool gpc_values_spread(const gpc_values *values, gpc_column_type type, gpc_column_type stored, char *to,
                       size_t stride) {
    size_t size = gpc_column_type_size(stored);
    bool exact = true, widens = stored == GPC_COLUMN_F64 && type != stored;
    for (size_t i = 0; i < values->count; i++) {
        double number = 0;
        if (widens) number = gpc_column_value(values->bytes, type, i);
        if (!widens) memcpy(&number, values->bytes + i * size, size);
        if (values->missing[i]) gpc_column_set_nan(&number, stored, 0);
        exact &= !widens || values->missing[i] || gpc_column_value_is_exact(values->bytes, type, i);
        memcpy(to + i * stride, &number, size);
    }
    return exact;
}

void gpc_values_free(gpc_values *v) {
    free(v->missing);
    free(v->bytes);
    free(v->offsets);
    *v = (gpc_values){0};
}

void gpc_values_free_all(gpc_values *array, size_t count) {
    for (size_t i = 0; array && i < count; i++) gpc_values_free(&array[i]);
    free(array);
}
