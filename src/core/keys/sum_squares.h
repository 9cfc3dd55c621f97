/* The key kind SUM_SQUARES: the squared Euclidean distance. */
#pragma once

#include "core/keys/partials.h"

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_sum_squares_step(double partial, double a, double b) { return fma(a - b, a - b, partial); }

/* Joins two partial results. */
GPC_INLINE double gpc_sum_squares_combine(double a, double b) { return a + b; }

/* The key, from the total over all columns. */
GPC_INLINE double gpc_sum_squares_finish(double total, double ceiling) { return gpc_lesser(total, ceiling); }

/* The total for at most 8 columns, from their differences. It leaves out the additions of 0, which change nothing.
 * Given the gaps to a box, it is a lower bound for every point in the box. */
GPC_INLINE double gpc_sum_squares_of_gaps(const double *gaps, int columns) {
    double sums[GPC_KEY_SUMS];
    GPC_UNROLL
    for (int c = 0; c < columns; c++) sums[c] = gaps[c] * gaps[c];
    GPC_UNROLL
    for (int half = GPC_KEY_SUMS / 2; half > 0; half /= 2) {
        GPC_UNROLL
        for (int c = 0; c < half; c++)
            if (c + half < columns) sums[c] += sums[c + half];
    }
    return sums[0];
}
