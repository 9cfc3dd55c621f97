/* A filter for each pixel. The weighted sum is float64, by one fma for each weight in the order stored, and is rounded
 * once. Changing any of this changes users' results. */
#pragma once

#include "core/boundary.h"
#include "core/dtype.h"

/* One filtering step over a band of an image's rows. */
typedef struct gpc_image_filter {
    gpc_dtype dtype, weight_dtype; /* the image's is f32 or f64 */
    gpc_boundary boundary;
    uint32_t size, width; /* of a filter's side, and of the image */

    /* `image` holds `held` rows, of which `rows` are filtered, starting at `first`. A band includes its halo, and so
     * meets no edge above or below. */
    uint64_t held, first;
    uint32_t rows;
    const void *image, *weights;
    void *to;
} gpc_image_filter;

/* The index that stands in for one outside 0 to `count`, or -1 for a zero.
 * Reflecting repeats the edge: c b a | a b c. */
GPC_INLINE int64_t gpc_index_inside(gpc_boundary boundary, int64_t index, int64_t count) {
    if (index >= 0 && index < count) return index;
    if (boundary == GPC_OPEN) return -1;
    if (boundary == GPC_STICKY) return index < 0 ? 0 : count - 1;
    int64_t period = boundary == GPC_REFLECT ? 2 * count : count;
    index = (index % period + period) % period;
    return index < count ? index : period - 1 - index;
}

/* One pixel's weighted sum, with that pixel's `weights`. `size` and the types repeat f's, so that they can be
 * constants. */
GPC_INLINE double gpc_image_filter_sum(const gpc_image_filter *f, int size, gpc_dtype dtype, gpc_dtype weight_dtype,
                                       const void *weights, uint32_t row, uint32_t column) {
    int64_t top = (int64_t)(f->first + row) - size / 2, left = (int64_t)column - size / 2;
    double sum = 0;
    if (top >= 0 && left >= 0 && (uint64_t)(top + size) <= f->held && left + size <= f->width) {
        const char *line = (const char *)f->image + (size_t)(top * f->width + left) * gpc_dtype_size(dtype);
        for (int y = 0; y < size; y++, line += f->width * gpc_dtype_size(dtype))
            for (int x = 0; x < size; x++)
                sum =
                    fma(gpc_value(weights, weight_dtype, (size_t)y * size + x), gpc_value(line, dtype, (size_t)x), sum);
        return sum;
    }
    GPC_KEEP_LOOP
    for (int y = 0; y < size; y++) {
        int64_t line = gpc_index_inside(f->boundary, top + y, (int64_t)f->held);
        GPC_KEEP_LOOP
        for (int x = 0; x < size; x++) {
            int64_t at = gpc_index_inside(f->boundary, left + x, f->width);
            double value = line < 0 || at < 0 ? 0 : gpc_value(f->image, dtype, (size_t)(line * f->width + at));
            sum = fma(gpc_value(weights, weight_dtype, (size_t)y * size + x), value, sum);
        }
    }
    return sum;
}

/* Rounds and stores a pixel. Every NaN gets the same bits, since processors differ in those that they make. */
GPC_INLINE void gpc_image_filter_store(const gpc_image_filter *f, gpc_dtype dtype, size_t pixel, double sum) {
    const uint64_t wide_nan = 0x7FF8000000000000;
    if (dtype == GPC_F32)
        ((uint32_t *)f->to)[pixel] = sum == sum ? gpc_float_bits((float)sum) : 0x7FC00000;
    else
        ((uint64_t *)f->to)[pixel] = sum == sum ? gpc_double_bits(sum) : wide_nan;
}

/* Runs `ACTION(size, dtype, weight_dtype)` with constants. A size of 0 or an unset type stands for f's own. */
#define GPC_WITH_IMAGE_FILTER_SHAPE(f, ACTION)                                                                         \
    do {                                                                                                               \
        bool floats = (f)->dtype == GPC_F32 && (f)->weight_dtype == GPC_F32;                                           \
        if (floats && (f)->size == 3)                                                                                  \
            ACTION(3, GPC_F32, GPC_F32);                                                                               \
        else if (floats && (f)->size == 5)                                                                             \
            ACTION(5, GPC_F32, GPC_F32);                                                                               \
        else if (floats)                                                                                               \
            ACTION(0, GPC_F32, GPC_F32);                                                                               \
        else if ((f)->dtype == GPC_F32)                                                                                \
            ACTION(0, GPC_F32, GPC_UNSET);                                                                             \
        else                                                                                                           \
            ACTION(0, GPC_F64, GPC_UNSET);                                                                             \
    } while (0)
