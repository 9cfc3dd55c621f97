/* The key kind SUM_GAPS: the sum of the absolute differences. */
#pragma once

#include "core/keys/partials.h"

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_sum_gaps_step(double partial, double a, double b) { return partial + fabs(a - b); }

/* Joins two partial results. */
GPC_INLINE double gpc_sum_gaps_combine(double a, double b) { return a + b; }

/* The key, from the total over all columns. */
GPC_INLINE double gpc_sum_gaps_finish(double total, double ceiling) { return total; }
