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
