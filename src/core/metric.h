/* The table of metrics. A metric says what stored rows become, which key ranks them, and what distance users see.
 * Code outside src/core asks for these properties, and never for a metric by name. */
#pragma once

#include "core/key.h"
#include "core/maths.h"

GPC_C_BEGIN

#define GPC_EARTH_KM 6371.0088

/* How a stored row becomes the point that the key compares. */
typedef enum gpc_row_transform {
    GPC_AS_STORED,
    GPC_UNIT_LENGTH, /* It is scaled to length 1, so a row of zeros is invalid. */
    GPC_ON_SPHERE    /* It is a latitude and a longitude, and becomes a unit vector of 3 columns. */
} gpc_row_transform;

/* How a key becomes the number that users see. */
typedef enum gpc_distance_rule {
    GPC_KEY_ITSELF,
    GPC_SQRT_OF_KEY,
    GPC_HALF_OF_KEY,
    GPC_NEGATED_KEY,
    GPC_GREAT_CIRCLE
} gpc_distance_rule;

/* Users also read of each row in GPC_METRICS_HELP, below, and in the man page. */
/* clang-format off */
#define GPC_METRICS(X)                                                            \
    /* id          name           key              rows become  distance       */ \
    X(L2,          "l2",          SUM_SQUARES,     AS_STORED,   SQRT_OF_KEY)      \
    X(SQEUCLIDEAN, "sqeuclidean", SUM_SQUARES,     AS_STORED,   KEY_ITSELF)       \
    X(COSINE,      "cosine",      SUM_SQUARES,     UNIT_LENGTH, HALF_OF_KEY)      \
    X(IP,          "ip",          DOT,             AS_STORED,   NEGATED_KEY)      \
    X(HAVERSINE,   "haversine",   SUM_SQUARES,     ON_SPHERE,   GREAT_CIRCLE)     \
    X(L1,          "l1",          SUM_GAPS,        AS_STORED,   KEY_ITSELF)       \
    X(CHEBYSHEV,   "chebyshev",   LARGEST_GAP,     AS_STORED,   KEY_ITSELF)       \
    X(HAMMING,     "hamming",     DIFFERING_BITS,  AS_STORED,   KEY_ITSELF)       \
    X(JACCARD,     "jaccard",     DIFFERING_SHARE, AS_STORED,   KEY_ITSELF)       \
    /* A new row goes above this line. */
/* clang-format on */

#define GPC_METRIC_ID(id, ...) GPC_##id,
typedef enum gpc_metric { GPC_METRICS(GPC_METRIC_ID) } gpc_metric;

#define GPC_DEFAULT_METRIC GPC_L2
#define GPC_METRICS_HELP "l2 (default), sqeuclidean, cosine, ip, haversine, l1, chebyshev, hamming or jaccard"

/* The metrics' names, in the table's order and ended by NULL. */
extern const char *const gpc_metric_names[];

/* The units of a distance on the sphere, each with its number in one radian. */
/* clang-format off */
#define GPC_UNITS(X)                                   \
    X(KM,     "km",     GPC_EARTH_KM)                  \
    X(M,      "m",      GPC_EARTH_KM * 1000)           \
    X(MI,     "mi",     GPC_EARTH_KM / 1.609344)       \
    X(NMI,    "nmi",    GPC_EARTH_KM / 1.852)          \
    X(DEG,    "deg",    180 / GPC_PI)                  \
    X(ARCSEC, "arcsec", 648000 / GPC_PI)               \
    X(RAD,    "rad",    1.0)
/* clang-format on */

/* GPC_USUAL_UNIT is kilometres, or radians for coordinates in radians. */
#define GPC_UNIT_ID(id, ...) GPC_UNIT_##id,
typedef enum gpc_unit { GPC_USUAL_UNIT, GPC_UNITS(GPC_UNIT_ID) } gpc_unit;

/* The names of the units from GPC_UNIT_KM on, ended by NULL. */
extern const char *const gpc_unit_names[];

/* A metric with its settings. */
typedef struct gpc_metric_params {
    gpc_metric id;
    bool radians; /* For GPC_ON_SPHERE: coordinates are in radians, not degrees. */
    uint8_t unit; /* For GPC_GREAT_CIRCLE: the gpc_unit of distances. */
} gpc_metric_params;

/* The unit of a distance on the sphere. It is never GPC_USUAL_UNIT. */
GPC_INLINE gpc_unit gpc_unit_of(gpc_metric_params metric) {
    return metric.unit ? (gpc_unit)metric.unit : (metric.radians ? GPC_UNIT_RAD : GPC_UNIT_KM);
}

/* How many of a unit make one radian. */
GPC_INLINE double gpc_unit_per_radian(gpc_unit unit) {
#define GPC_UNIT_SIZE(id, name, per_radian) unit == GPC_UNIT_##id ? (per_radian):
    return GPC_UNITS(GPC_UNIT_SIZE) 0;
}

/* The kind of key that ranks the metric's pairs. */
GPC_INLINE gpc_key_kind gpc_metric_key_kind(gpc_metric metric) {
#define GPC_METRIC_KEY(id, name, key, ...) metric == GPC_##id ? GPC_KEY_##key:
    return GPC_METRICS(GPC_METRIC_KEY)(gpc_key_kind) 0;
}

/* The form of the metric's key. */
GPC_INLINE gpc_key_form gpc_metric_form(gpc_metric metric) {
#define GPC_METRIC_FORM(id, name, key, ...) metric == GPC_##id ? (gpc_key_form)GPC_FORM_OF_##key:
    return GPC_METRICS(GPC_METRIC_FORM)(gpc_key_form) 0;
}

/* What the metric makes of a stored row. */
GPC_INLINE gpc_row_transform gpc_metric_transform(gpc_metric metric) {
#define GPC_METRIC_TRANSFORM(id, name, key, transform, ...) metric == GPC_##id ? GPC_##transform:
    return GPC_METRICS(GPC_METRIC_TRANSFORM)(gpc_row_transform) 0;
}

/* How the metric's key becomes its distance. */
GPC_INLINE gpc_distance_rule gpc_metric_distance_rule(gpc_metric metric) {
#define GPC_METRIC_RULE(id, name, key, transform, rule) metric == GPC_##id ? GPC_##rule:
    return GPC_METRICS(GPC_METRIC_RULE)(gpc_distance_rule) 0;
}

/* Whether users see a distance, where less is nearer. Otherwise they see an inner product, where more is nearer. */
GPC_INLINE bool gpc_metric_is_distance(gpc_metric metric) { return gpc_metric_form(metric) != GPC_INNER_PRODUCT; }

/* Whether a row is bytes of packed bits. */
GPC_INLINE bool gpc_metric_takes_bits(gpc_metric metric) { return gpc_metric_form(metric) == GPC_BIT_COUNTS; }

/* The key of two rows of packed bits, from their counts. */
GPC_INLINE double gpc_key_of_counts(gpc_metric metric, gpc_bit_counts counts) {
    return gpc_bit_key(gpc_metric_key_kind(metric) == GPC_KEY_DIFFERING_SHARE, counts);
}

/* Whether a row is a latitude and a longitude. */
GPC_INLINE bool gpc_metric_takes_lat_lon(gpc_metric metric) { return gpc_metric_transform(metric) == GPC_ON_SPHERE; }

/* Whether a row of finite values can be invalid, so that even integer rows need checking. */
GPC_INLINE bool gpc_metric_restricts_rows(gpc_metric metric) { return gpc_metric_transform(metric) != GPC_AS_STORED; }

/* Whether its space can be periodic. */
GPC_INLINE bool gpc_metric_can_wrap(gpc_metric metric) {
    return gpc_metric_is_distance(metric) && !gpc_metric_takes_bits(metric) &&
           gpc_metric_transform(metric) == GPC_AS_STORED;
}

/* The largest key. Rounding can put two unit vectors a little more than 2 apart, so their keys are clamped to 4. */
GPC_INLINE double gpc_key_ceiling(gpc_metric metric) {
    return gpc_metric_form(metric) == GPC_EUCLIDEAN && gpc_metric_transform(metric) != GPC_AS_STORED ? 4.0
                                                                                                     : (double)INFINITY;
}

/* The distance that users see for a key. A missing neighbour's infinite key gives inf, or -inf for an inner product. */
GPC_INLINE double gpc_key_to_distance(gpc_metric_params metric, double key) {
    switch (gpc_metric_distance_rule(metric.id)) {
    case GPC_KEY_ITSELF: break;
    case GPC_SQRT_OF_KEY: return sqrt(key);
    case GPC_HALF_OF_KEY: return key * 0.5;
    case GPC_NEGATED_KEY: return 0 - key;
    case GPC_GREAT_CIRCLE:
        return key > 4 ? key : gpc_asin(sqrt(key) * 0.5) * (2 * gpc_unit_per_radian(gpc_unit_of(metric)));
    }
    return key;
}

/* The name of the distances' unit, or "". */
const char *gpc_metric_unit(gpc_metric_params metric);

GPC_C_END
