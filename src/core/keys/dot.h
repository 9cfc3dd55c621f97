/* The key kind DOT: the inner product, negated so that the largest comes first. */
#pragma once

#include "core/keys/partials.h"

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_dot_step(double partial, double a, double b) { return fma(a, b, partial); }

/* Joins two partial results. */
GPC_INLINE double gpc_dot_combine(double a, double b) { return a + b; }

/* The key, from the total over all columns. It is `0 - total`, not `-total`, so that no key is -0. */
GPC_INLINE double gpc_dot_finish(double total, double ceiling) { return 0 - total; }
