#include "core/distance_limit.h"

#include <float.h>

/* Positive doubles are in the order of their bits. */
typedef union number {
    uint64_t bits;
    double key;
} number;

gpc_distance_limit gpc_distance_limit_of(gpc_metric_params metric, double distance) {
    number within = {0}, beyond = {.key = gpc_lesser(gpc_key_ceiling(metric.id), DBL_MAX)};
    for (beyond.bits++; within.bits + 1 < beyond.bits;) {
        number middle = {within.bits + (beyond.bits - within.bits) / 2};
        *(gpc_key_to_distance(metric, middle.key) <= distance ? &within : &beyond) = middle;
    }
    /* Only the arcsine may fail to rise with the key, and only in its last bits. */
    double doubt = gpc_metric_distance_rule(metric.id) == GPC_GREAT_CIRCLE ? 0x1p-44 : 0;
    return (gpc_distance_limit){.limited = true,
                                .distance = distance,
                                .sure_key = within.key * (1 - doubt),
                                .last_key = within.key * (1 + doubt)};
}
