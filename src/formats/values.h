/* Some consecutive values of one column, in memory that grows. */
#pragma once

#include "formats/column.h"

/* It starts as zeros. A missing value still takes its place: as a number of any value, or as an empty text. */
typedef struct gpc_values {
    size_t count, used; /* Of values, and of `bytes`. */
    uint8_t *missing;   /* 1 or 0 for each value. */
    char *bytes;
    uint64_t *offsets; /* Only where the values vary in size: where each starts, and then where the last ends. */
    size_t capacity, byte_capacity;
} gpc_values;

/* Makes room for so many more values, of `bytes` in all. */
gpc_status gpc_values_reserve(gpc_values *values, size_t count, size_t bytes, gpc_error *err);

/* Adds a value whose size varies. A span that begins at NULL is a missing value. */
gpc_status gpc_values_add(gpc_values *values, gpc_span value, gpc_error *err);

/* Adds `count` values of `size` bytes each, which the caller then fills in at `*room`. None is marked as missing. */
gpc_status gpc_values_extend(gpc_values *values, size_t count, size_t size, void **room, gpc_error *err);

/* Adds the values of `from` that `rows` names, less `first`. A row has `width` values of `size` bytes, or of varying
 * size if that is 0. */
gpc_status gpc_values_take(gpc_values *to, const gpc_values *from, size_t width, size_t size, const int64_t *rows,
                           size_t count, uint64_t first, gpc_error *err);

/* Copies numbers to records that lie `stride` apart, in a type of the same size or as float64. A missing float becomes
 * NaN. False if a value had to be rounded. */
bool gpc_values_spread(const gpc_values *values, gpc_column_type type, gpc_column_type stored, char *to, size_t stride);

/* One value. `size` is that of each, or 0 if they vary. */
static inline gpc_span gpc_values_at(const gpc_values *values, size_t size, size_t index) {
    gpc_span value = {values->bytes + (size ? index * size : values->offsets[index]),
                      values->bytes + (size ? (index + 1) * size : values->offsets[index + 1])};
    return value;
}

/* Empties it, and keeps its memory. */
static inline void gpc_values_clear(gpc_values *values) { values->count = values->used = 0; }

/* Frees it, and leaves it empty and usable. */
void gpc_values_free(gpc_values *values);

/* Frees an array of them, which may be NULL, and what each holds. */
void gpc_values_free_all(gpc_values *array, size_t count);
