/* Sorting small samples. */
#pragma once

#include <stdlib.h>

static inline int gpc_compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Puts values that are not NaN in rising order. */
static inline void gpc_sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, gpc_compare_doubles);
}
