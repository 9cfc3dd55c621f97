/* The key: the one float64 number by which a pair of rows is ranked, on every device and by every method.
 * Column c goes to partial sum c % 8, in rising order, by one fma; gpc_key_total adds the eight in a fixed order.
 * Changing any of this changes users' results. It must be compiled with contraction off. */
#pragma once

#include "core/maths.h"

GPC_C_BEGIN

typedef enum gpc_metric { GPC_L2, GPC_SQEUCLIDEAN, GPC_COSINE, GPC_IP, GPC_HAVERSINE } gpc_metric;

enum { GPC_KEY_SUMS = 8, GPC_MAX_COLUMNS = 1 << 20 };

#define GPC_EARTH_KM 6371.0088

/* How rows are compared. */
typedef struct gpc_metric_params {
    gpc_metric id;
    bool radians;
} gpc_metric_params;

GPC_INLINE bool gpc_uses_unit_vectors(gpc_metric metric) { return metric == GPC_COSINE || metric == GPC_HAVERSINE; }

/* Rounding can put two unit vectors a little more than 2 apart. */
GPC_INLINE double gpc_key_ceiling(gpc_metric metric) { return gpc_uses_unit_vectors(metric) ? 4.0 : (double)INFINITY; }

GPC_INLINE double gpc_key_step(bool product, double sum, double a, double b) {
    return product ? fma(a, b, sum) : fma(a - b, a - b, sum);
}

GPC_INLINE double gpc_key_total(const double sums[GPC_KEY_SUMS]) {
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* `0 - total`, not `-total`, so that no key is -0. */
GPC_INLINE double gpc_key_from_total(gpc_metric metric, double total) {
    return metric == GPC_IP ? 0 - total : gpc_lesser(total, gpc_key_ceiling(metric));
}

GPC_INLINE double gpc_key(gpc_metric metric, const double *a, const double *b, uint32_t columns) {
    double sums[GPC_KEY_SUMS] = {0};
    for (uint32_t c = 0; c < columns; c++)
        sums[c % GPC_KEY_SUMS] = gpc_key_step(metric == GPC_IP, sums[c % GPC_KEY_SUMS], a[c], b[c]);
    return gpc_key_from_total(metric, gpc_key_total(sums));
}

/* gpc_key_total of the squares of at most 8 gaps, without the additions of 0, which change nothing. */
GPC_INLINE double gpc_key_of_gaps(const double *gaps, int columns) {
    double sums[GPC_KEY_SUMS];
    GPC_UNROLL
    for (int c = 0; c < columns; c++) sums[c] = gaps[c] * gaps[c];
    GPC_UNROLL
    for (int half = GPC_KEY_SUMS / 2; half > 0; half /= 2) {
        GPC_UNROLL
        for (int c = 0; c < half; c++)
            if (c + half < columns) sums[c] += sums[c + half];
    }
    return sums[0];
}

/* What users see. The infinite key of a missing neighbour gives inf, or -inf for ip. */
GPC_INLINE double gpc_key_to_distance(gpc_metric_params metric, double key) {
    switch (metric.id) {
    case GPC_L2: return sqrt(key);
    case GPC_SQEUCLIDEAN: return key;
    case GPC_COSINE: return key * 0.5;
    case GPC_IP: return 0 - key;
    default: return key > 4 ? key : gpc_asin(sqrt(key) * 0.5) * (metric.radians ? 2 : 2 * GPC_EARTH_KM);
    }
}

GPC_C_END
