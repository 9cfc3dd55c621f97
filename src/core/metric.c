#include "core/metric.h"

#define NAME(id, name, ...) name,
const char *const gpc_metric_names[] = {GPC_METRICS(NAME) NULL};

const char *const gpc_unit_names[] = {GPC_UNITS(NAME) NULL};

#define CHECK(id, name, key, transform, rule)                                                                          \
    _Static_assert((int)GPC_FORM_OF_##key != GPC_INNER_PRODUCT || GPC_##transform == GPC_AS_STORED,                    \
                   name ": the kernels for inner products read rows as they are stored");
GPC_METRICS(CHECK)

const char *gpc_metric_unit(gpc_metric_params metric) {
    if (gpc_metric_distance_rule(metric.id) != GPC_GREAT_CIRCLE) return "";
    return gpc_unit_names[gpc_unit_of(metric) - GPC_UNIT_KM];
}
