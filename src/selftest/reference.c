#include "selftest/reference.h"

#include "core/maths.h"

#include <assert.h>
#include <stdlib.h>

#define EARTH_KM 6371.0088
#define POLE_SLACK 1e-9

/* Only sin, cos and asin are the product's own, since libm's differ in the last place. tests/released pins them. */

static double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double value_at(gpc_plain_array rows, size_t index) {
    if (rows.dtype == GPC_F32) return ((const float *)rows.values)[index];
    if (rows.dtype == GPC_F64) return ((const double *)rows.values)[index];
    if (rows.dtype == GPC_F16) return half_to_double(((const uint16_t *)rows.values)[index]);
    if (rows.dtype == GPC_BF16) return gpc_bits_float((uint32_t)((const uint16_t *)rows.values)[index] << 16);
    if (rows.dtype == GPC_U8) return ((const uint8_t *)rows.values)[index];
    if (rows.dtype == GPC_I8) return ((const int8_t *)rows.values)[index];
    if (rows.dtype == GPC_I16) return ((const int16_t *)rows.values)[index];
    if (rows.dtype == GPC_U16) return ((const uint16_t *)rows.values)[index];
    assert(rows.dtype == GPC_I32);
    return ((const int32_t *)rows.values)[index];
}

/* Column c goes to partial sum c % 8 by one fma, and the eight are added in this order. */
static double total_of(const double s[8]) { return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7])); }

static double dot_product(const double *a, const double *b, size_t columns) {
    double sums[8] = {0};
    for (size_t c = 0; c < columns; c++) sums[c % 8] = fma(a[c], b[c], sums[c % 8]);
    return total_of(sums);
}

static double period_of(const gpc_pair_rules *rules, size_t column) {
    return rules->period_count ? rules->periods[column % rules->period_count] : 0;
}

static double wrapped(double value, double period) {
    double rest = period ? fmod(value, period) : value;
    return period && rest < 0 ? rest + period : rest;
}

/* The sum of the gaps' squares, the sum of the gaps, or the largest gap. */
static double total_of_gaps(gpc_metric metric, const gpc_pair_rules *rules, const double *a, const double *b,
                            size_t columns) {
    double sums[8] = {0}, largest = 0;
    for (size_t c = 0; c < columns; c++) {
        double gap = fabs(a[c] - b[c]), period = period_of(rules, c);
        if (period && period - gap < gap) gap = period - gap;
        sums[c % 8] = fma(gap, metric == GPC_L1 ? 1 : gap, sums[c % 8]);
        if (gap > largest) largest = gap;
    }
    return metric == GPC_CHEBYSHEV ? largest : total_of(sums);
}

/* Turns a latitude and a longitude into a unit vector, in place. In degrees, what is very near a pole is the pole. */
static void put_on_sphere(double point[3], bool radians) {
    double latitude = !radians && fabs(point[0]) >= 90 - POLE_SLACK ? copysign(90, point[0]) : point[0];
    gpc_sincos north = radians ? gpc_sincos_radians(latitude) : gpc_sincos_degrees(latitude);
    gpc_sincos east = radians ? gpc_sincos_radians(point[1]) : gpc_sincos_degrees(point[1]);
    point[0] = north.cos * east.cos;
    point[1] = north.cos * east.sin;
    point[2] = north.sin;
}

static double *points_of(gpc_plain_array rows, gpc_metric_params metric, const gpc_pair_rules *rules, size_t columns) {
    double *points = calloc(rows.rows * columns + 1, sizeof *points);
    for (size_t row = 0; points && row < rows.rows; row++) {
        double *point = points + row * columns;
        for (size_t c = 0; c < rows.columns; c++)
            point[c] = wrapped(value_at(rows, row * rows.columns + c), period_of(rules, c));
        if (metric.id == GPC_HAVERSINE) put_on_sphere(point, metric.radians);
        if (metric.id != GPC_COSINE) continue;
        double scale = 1 / sqrt(dot_product(point, point, columns));
        for (size_t c = 0; c < columns; c++) point[c] *= scale;
    }
    return points;
}

static double distance_of_bits(gpc_metric metric, const double *a, const double *b, size_t columns) {
    int differing = 0, either = 0;
    for (size_t c = 0; c < columns; c++) {
        differing += __builtin_popcount((unsigned)a[c] ^ (unsigned)b[c]);
        either += __builtin_popcount((unsigned)a[c] | (unsigned)b[c]);
    }
    return metric == GPC_JACCARD && either ? (double)differing / either : differing;
}

static double key_of(gpc_metric metric, const gpc_pair_rules *rules, const double *a, const double *b, size_t columns) {
    if (metric == GPC_HAMMING || metric == GPC_JACCARD) return distance_of_bits(metric, a, b, columns);
    if (metric == GPC_IP) return 0 - dot_product(a, b, columns);
    double key = total_of_gaps(metric, rules, a, b, columns);
    return (metric == GPC_COSINE || metric == GPC_HAVERSINE) && key > 4 ? 4 : key;
}

static double distance_of(gpc_metric_params metric, double key) {
    if (metric.id == GPC_L2) return sqrt(key);
    if (metric.id == GPC_SQEUCLIDEAN || metric.id == GPC_L1 || metric.id == GPC_CHEBYSHEV) return key;
    if (metric.id == GPC_HAMMING || metric.id == GPC_JACCARD) return key;
    if (metric.id == GPC_COSINE) return key / 2;
    if (metric.id == GPC_IP) return 0 - key;
    assert(metric.id == GPC_HAVERSINE);
    return isinf(key) ? key : gpc_asin(sqrt(key) / 2) * (metric.radians ? 2 : 2 * EARTH_KM);
}

/* Insertion into a sorted list of k. Rows come in rising order, so of equal keys the lower row stays ahead. */
static void insert(gpc_neighbour *list, size_t k, size_t earlier, gpc_neighbour item) {
    size_t at = earlier < k ? earlier : k;
    for (; at > 0 && item.distance < list[at - 1].distance; at--)
        if (at < k) list[at] = list[at - 1];
    if (at < k) list[at] = item;
}

static bool may_pair(const gpc_pair_rules *rules, size_t obs_row, size_t ref_row) {
    const gpc_side_attributes *obs = &rules->sides[GPC_OBS], *ref = &rules->sides[GPC_REF];
    if (obs->tags && obs->tags[obs_row] & ~ref->tags[ref_row]) return false;
    if (!rules->match) return true;
    double own = value_at(obs->groups, obs_row), other = value_at(ref->groups, ref_row);
    return rules->match == GPC_SAME_GROUP ? own == other : own < other || own > other;
}

gpc_neighbour *gpc_reference_knn(gpc_plain_array obs, gpc_plain_array ref, gpc_metric_params metric, uint32_t k,
                                 bool self, const gpc_pair_rules *rules) {
    size_t columns = metric.id == GPC_HAVERSINE ? 3 : ref.columns;
    double *obs_points = points_of(obs, metric, rules, columns), *ref_points = points_of(ref, metric, rules, columns);
    gpc_neighbour *result = obs_points && ref_points ? calloc((size_t)obs.rows * k + 1, sizeof *result) : NULL;
    for (size_t i = 0; result && i < obs.rows; i++) {
        gpc_neighbour *list = result + i * k;
        size_t count = 0;
        for (size_t j = 0; j < ref.rows; j++) {
            if ((self && i == j) || !may_pair(rules, i, j)) continue;
            double key = key_of(metric.id, rules, obs_points + i * columns, ref_points + j * columns, columns);
            insert(list, k, count++, (gpc_neighbour){(int64_t)j, key});
        }
        for (size_t rank = 0; rank < k; rank++) {
            gpc_neighbour item = rank < count ? list[rank] : (gpc_neighbour){-1, INFINITY};
            list[rank] = (gpc_neighbour){item.ref, distance_of(metric, item.distance)};
        }
    }
    free(obs_points);
    free(ref_points);
    return result;
}
