/* The key kind LARGEST_GAP: the largest absolute difference in any column. */
#pragma once

#include "core/keys/partials.h"

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_largest_gap_step(double partial, double a, double b) { return gpc_greater(fabs(a - b), partial); }

/* Joins two partial results. */
GPC_INLINE double gpc_largest_gap_combine(double a, double b) { return gpc_greater(a, b); }

/* The key, from the total over all columns. */
GPC_INLINE double gpc_largest_gap_finish(double total, double ceiling) { return total; }
