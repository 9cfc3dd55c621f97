#include "core/problem.h"

const char *const gpc_metric_names[] = {"l2", "sqeuclidean", "cosine", "ip", "haversine", NULL};
const char *const gpc_method_names[] = {"scan", "tree", "screen", NULL};
