#include "core/points.h"

#define NAME(A, id, name, ...) name,
const char *const gpc_dtype_names[] = {GPC_DTYPES(NAME, ) NULL};

enum { FILL_LATITUDE = 360 };

static gpc_status check_lat_lon(double latitude, double longitude, bool radians, gpc_error *err) {
    if (gpc_lat_lon_is_valid(latitude, longitude, radians)) return GPC_OK;
    if (radians)
        return GPC_FAIL(err, GPC_EINPUT,
                        "latitude %.10g, longitude %.10g is past pi/2 or 2 pi; for degrees, leave out --radians",
                        latitude, longitude);
    if (fabs(latitude) > FILL_LATITUDE)
        return GPC_FAIL(err, GPC_EINPUT,
                        "latitude %.10g is past 90 degrees; convert the coordinates to degrees, or give "
                        "--skip-invalid if it is a fill value",
                        latitude);
    if (!gpc_lat_lon_is_valid(latitude, 0, false))
        return GPC_FAIL(err, GPC_EINPUT,
                        "latitude %.12g is past 90 degrees; if longitude comes first, swap them with --columns 2,1",
                        latitude);
    return GPC_FAIL(err, GPC_EINPUT, "longitude %.10g is past 360 degrees; correct or remove this row", longitude);
}

void gpc_row_to_point(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns, double *point) {
    double scale = gpc_metric_transform(metric.id) == GPC_UNIT_LENGTH
                       ? gpc_unit_scale(gpc_squared_norm(row, dtype, 0, columns))
                       : 1;
    gpc_point_load(&(gpc_points){.values = row, .scales = &scale, .dtype = dtype, .rows = 1, .columns = columns}, 0,
                   columns, point);
    if (gpc_metric_takes_lat_lon(metric.id)) gpc_lat_lon_to_unit(point[0], point[1], metric.radians, point);
}

void gpc_widen(void *values, gpc_dtype from, gpc_dtype to, size_t count) {
    for (size_t i = from == to ? 0 : count; i--;) {
        double wide = gpc_value(values, from, i);
        float narrow = (float)wide;
        if (to == GPC_F64) memcpy((char *)values + i * sizeof wide, &wide, sizeof wide);
        if (to == GPC_F32) memcpy((char *)values + i * sizeof narrow, &narrow, sizeof narrow);
    }
}

static bool is_finite(const void *row, gpc_dtype dtype, uint32_t columns) {
    uint32_t others = 0;
#define COUNT_OTHERS(type)                                                                                             \
    for (uint32_t c = 0; c < columns; c++) others += !(fabs(gpc_value(row, type, c)) < INFINITY)
    GPC_WITH_DTYPE(dtype, COUNT_OTHERS)
    return others == 0;
}

/* The first value nearly always decides. */
static bool is_zero(const void *row, gpc_dtype dtype, uint32_t columns) {
    for (uint32_t c = 0; c < columns; c++)
        if (fabs(gpc_value(row, dtype, c)) > 1 / GPC_MAX_MAGNITUDE) return false;
    return gpc_squared_norm(row, dtype, 0, columns) < GPC_MIN_SQUARED_NORM;
}

bool gpc_row_is_skippable(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns) {
    if (!is_finite(row, dtype, columns)) return true;
    if (gpc_metric_takes_lat_lon(metric.id)) return columns == 2 && fabs(gpc_value(row, dtype, 0)) > FILL_LATITUDE;
    return gpc_metric_transform(metric.id) == GPC_UNIT_LENGTH && is_zero(row, dtype, columns);
}

const char *gpc_other_skip_reasons(gpc_metric metric) {
    switch (gpc_metric_transform(metric)) {
    case GPC_AS_STORED: break;
    case GPC_UNIT_LENGTH: return ", or only zeros";
    case GPC_ON_SPHERE: return ", or a latitude past 360";
    }
    return "";
}

gpc_status gpc_row_check(gpc_metric_params metric, const void *row, gpc_dtype dtype, uint32_t columns, gpc_error *err) {
    for (uint32_t c = 0; c < columns; c++) {
        double value = gpc_value(row, dtype, c);
        if (gpc_value_is_valid(value)) continue;
        if (isfinite(value))
            return GPC_FAIL(err, GPC_EINPUT, "the value %g is past the limit of 1e100; rescale the data", value);
        return GPC_FAIL(err, GPC_EINPUT, "a value is %s; correct or remove this row, or give --skip-invalid",
                        isnan(value) ? "NaN" : "infinite");
    }
    if (gpc_metric_takes_lat_lon(metric.id) && columns == 2)
        return check_lat_lon(gpc_value(row, dtype, 0), gpc_value(row, dtype, 1), metric.radians, err);
    if (gpc_metric_transform(metric.id) == GPC_UNIT_LENGTH && is_zero(row, dtype, columns))
        return GPC_FAIL(err, GPC_EINPUT,
                        "a zero row has no direction; remove it, give --skip-invalid, or use another metric than %s",
                        gpc_metric_names[metric.id]);
    return GPC_OK;
}
