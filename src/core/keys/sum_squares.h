/* The key kind SUM_SQUARES: the squared Euclidean distance. */
#pragma once

#include "core/keys/partials.h"

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_sum_squares_step(double partial, double a, double b) { return fma(a - b, a - b, partial); }

/* Joins two partial results. */
GPC_INLINE double gpc_sum_squares_combine(double a, double b) { return a + b; }

/* The key, from the total over all columns. */
GPC_INLINE double gpc_sum_squares_finish(double total, double ceiling) { return gpc_lesser(total, ceiling); }
