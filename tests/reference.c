#include "reference.h"

#include "support.h"

#include <stdlib.h>

static double *points_of(array rows, gpc_metric_params metric, size_t columns) {
    double *points = must_allocate(rows.rows * columns * sizeof *points);
    for (size_t row = 0; row < rows.rows; row++) {
        double *point = points + row * columns;
        for (size_t c = 0; c < rows.columns; c++) point[c] = gpc_value(rows.values, rows.dtype, row * rows.columns + c);
        if (metric.id == GPC_HAVERSINE) gpc_lat_lon_to_unit(point[0], point[1], metric.radians, point);
        if (metric.id != GPC_COSINE) continue;
        double scale = gpc_unit_scale(gpc_squared_norm(point, GPC_F64, 0, rows.columns));
        for (size_t c = 0; c < columns; c++) point[c] *= scale;
    }
    return points;
}

static int by_key_then_row(const void *left, const void *right) {
    const gpc_neighbour *a = left, *b = right;
    if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
    return (a->ref > b->ref) - (a->ref < b->ref);
}

gpc_neighbour *reference_knn(array obs, array ref, gpc_metric_params metric, uint32_t k, bool self) {
    size_t columns = metric.id == GPC_HAVERSINE ? 3 : ref.columns;
    double *obs_points = points_of(obs, metric, columns), *ref_points = points_of(ref, metric, columns);
    gpc_neighbour *result = must_allocate((size_t)obs.rows * k * sizeof *result);
    gpc_neighbour *all = must_allocate(ref.rows * sizeof *all);
    for (size_t i = 0; i < obs.rows; i++) {
        size_t count = 0;
        for (size_t j = 0; j < ref.rows; j++) {
            double key = gpc_key(metric.id, obs_points + i * columns, ref_points + j * columns, (uint32_t)columns);
            if (!self || i != j) all[count++] = (gpc_neighbour){(int64_t)j, key};
        }
        qsort(all, count, sizeof *all, by_key_then_row);
        for (size_t rank = 0; rank < k; rank++) {
            gpc_neighbour cell = rank < count ? all[rank] : (gpc_neighbour){-1, INFINITY};
            result[i * k + rank] = (gpc_neighbour){cell.ref, gpc_key_to_distance(metric, cell.distance)};
        }
    }
    free(all);
    free(obs_points);
    free(ref_points);
    return result;
}
