/* A limit on the distance as it is printed, put in terms of keys. */
#pragma once

#include "base/key.h"

GPC_C_BEGIN

/* Zeros mean no limit. Keys up to `sure_key` are within it, and none past `last_key`. */
typedef struct gpc_reach {
    bool limited;
    double distance, sure_key, last_key;
} gpc_reach;

/* For a distance from 0, and any metric but ip. */
gpc_reach gpc_reach_of(gpc_measure measure, double distance);

GPC_INLINE double gpc_reach_key(const gpc_reach *reach) { return reach->limited ? reach->last_key : (double)INFINITY; }

GPC_INLINE bool gpc_reach_holds(const gpc_reach *reach, gpc_measure measure, double key) {
    return !reach->limited || key <= reach->sure_key ||
           (key <= reach->last_key && gpc_key_to_distance(measure, key) <= reach->distance);
}

GPC_C_END
