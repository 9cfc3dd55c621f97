/* Which rows are valid, and how a stored row becomes the float64 point that the key compares. */
#pragma once

#include "base/error.h"
#include "core/dtype.h"
#include "core/metric.h"

GPC_C_BEGIN

#define GPC_MAX_MAGNITUDE 1e100
#define GPC_POLE_SLACK 1e-9         /* in degrees; a grid's last latitude misses 90 by its rounding errors */
#define GPC_MIN_SQUARED_NORM 1e-300 /* below it a row has no direction that float64 can hold */

/* Points, row after row. Under GPC_UNIT_LENGTH they stay as stored, with a factor each. Under GPC_ON_SPHERE they are
 * 3 float64. */
typedef struct gpc_points {
    const void *values;
    const double *scales; /* or NULL */
    gpc_dtype dtype;
    uint32_t rows, columns;
} gpc_points;

/* The factor of a row's stored values. */
GPC_INLINE double gpc_point_scale(const gpc_points *points, uint32_t row) {
    return points->scales ? points->scales[row] : 1.0;
}

/* One coordinate of a point. */
GPC_INLINE double gpc_point_value(const gpc_points *points, uint32_t row, uint32_t column) {
    double value = gpc_value(points->values, points->dtype, (size_t)row * points->columns + column);
    return points->scales ? value * points->scales[row] : value;
}

/* All coordinates of a point. `columns` repeats points->columns, so that it can be a constant. */
GPC_INLINE void gpc_point_load(const gpc_points *points, uint32_t row, uint32_t columns, double *point) {
    size_t first = (size_t)row * columns;
#define GPC_WIDEN(type)                                                                                                \
    for (uint32_t c = 0; c < columns; c++) point[c] = gpc_value(points->values, type, first + c)
    GPC_WITH_DTYPE(points->dtype, GPC_WIDEN)
#undef GPC_WIDEN
    if (points->scales)
        for (uint32_t c = 0; c < columns; c++) point[c] *= points->scales[row];
}

/* Whether a value is finite, and small enough that no key overflows. */
GPC_INLINE bool gpc_value_is_valid(double value) { return fabs(value) <= GPC_MAX_MAGNITUDE; }

/* The squared length of the row that starts at value `first`, summed in the key's order. */
GPC_INLINE double gpc_squared_norm(const void *values, gpc_dtype dtype, size_t first, uint32_t columns) {
    double sums[GPC_KEY_SUMS] = {0};
    for (uint32_t base = 0; base < columns; base += GPC_KEY_SUMS) {
        GPC_UNROLL
        for (uint32_t s = 0; s < GPC_KEY_SUMS; s++) {
            double value = base + s < columns ? gpc_value(values, dtype, first + base + s) : 0;
            sums[s] = fma(value, value, sums[s]);
        }
    }
    return gpc_key_total(GPC_KEY_SUM_SQUARES, sums);
}

/* The factor that gives a row the length 1. */
GPC_INLINE double gpc_unit_scale(double squared_norm) { return 1 / sqrt(squared_norm); }

/* The largest latitude. In radians it is pi / 2 as float32 rounds it, which is upwards. */
GPC_INLINE double gpc_latitude_limit(bool radians) { return radians ? (double)(float)(GPC_PI / 2) : 90.0; }

/* Whether the latitude is within the poles, and the longitude within one turn of 0. */
GPC_INLINE bool gpc_lat_lon_is_valid(double latitude, double longitude, bool radians) {
    double limit = gpc_latitude_limit(radians);
    return (fabs(latitude) <= (radians ? limit : limit + GPC_POLE_SLACK)) & (fabs(longitude) <= 4 * limit);
}

/* The unit vector of a valid latitude and longitude. */
GPC_INLINE void gpc_lat_lon_to_unit(double latitude, double longitude, bool radians, double unit[3]) {
    if (!radians) latitude = fabs(latitude) >= 90 - GPC_POLE_SLACK ? copysign(90.0, latitude) : latitude;
    gpc_sincos up = radians ? gpc_sincos_radians(latitude) : gpc_sincos_degrees(latitude);
    gpc_sincos round = radians ? gpc_sincos_radians(longitude) : gpc_sincos_degrees(longitude);
    unit[0] = up.cos * round.cos;
    unit[1] = up.cos * round.sin;
    unit[2] = up.sin;
}

/* Makes the point of a valid row, on the host. */
void gpc_row_to_point(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns, double *point);
/* Converts values in place to f32 or f64, which must hold them exactly. `values` needs room for the result. */
void gpc_widen(void *values, gpc_dtype from, gpc_dtype to, size_t count);
/* Whether --skip-invalid leaves a row out: a value is not finite, it is zero and so has no direction, or its
 * latitude is past 360 and so a fill value. A latitude from 90 to 360 more likely shows swapped columns, and stays
 * an error. */
bool gpc_row_is_skippable(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns);
/* The metric's own reasons for skipping a row, as the end of a sentence: ", or only zeros", or "". */
const char *gpc_other_skip_reasons(gpc_metric metric);
/* Checks one row on the host. The message gives the cause and the cure; the caller adds the file and the row. */
gpc_status gpc_row_check(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns, gpc_error *err);

GPC_C_END
