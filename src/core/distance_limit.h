/* A limit on the distance as it is printed, put in terms of keys. */
#pragma once

#include "core/metric.h"

GPC_C_BEGIN

/* Zeros mean no limit. Keys up to `sure_key` are within it, and none past `last_key`. */
typedef struct gpc_distance_limit {
    bool limited;
    double distance, sure_key, last_key;
} gpc_distance_limit;

/* The limit for a distance of 0 or more. It needs gpc_metric_is_distance. */
gpc_distance_limit gpc_distance_limit_of(gpc_metric_params metric, double distance);

/* The largest key that may be within the limit. */
GPC_INLINE double gpc_limit_key(const gpc_distance_limit *limit) {
    return limit->limited ? limit->last_key : (double)INFINITY;
}

/* Whether the distance that this key is printed as is within the limit. */
GPC_INLINE bool gpc_limit_holds(const gpc_distance_limit *limit, gpc_metric_params metric, double key) {
    return !limit->limited || key <= limit->sure_key ||
           (key <= limit->last_key && gpc_key_to_distance(metric, key) <= limit->distance);
}

GPC_C_END
