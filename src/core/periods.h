/* Periodic space, which --box asks for. A coordinate is wrapped into [0, period] when its tile is loaded, and the gap
 * between two is the shorter way round. An open column has an infinite period, with which the same arithmetic holds. */
#pragma once

#include "core/metric.h"

enum { GPC_MAX_PERIODS = 32 };

typedef struct gpc_periods {
    uint32_t count; /* 0 for open space. Columns past it are open, */
    bool repeats;   /* unless the one period serves them all, as it does for rows with more columns than fit here. */
    double lengths[GPC_MAX_PERIODS];
} gpc_periods;

/* A column's period. */
GPC_INLINE double gpc_period_of(const gpc_periods *periods, uint32_t column) {
    if (periods->repeats) return periods->lengths[0];
    return column < periods->count ? periods->lengths[column] : (double)INFINITY;
}

/* A valid coordinate, wrapped. This is NumPy's `value % period`. */
GPC_INLINE double gpc_wrap(double value, double period) {
    if ((value >= 0 && value < period) || period == (double)INFINITY) return value;
    double rest = fmod(value, period);
    return rest < 0 ? rest + period : rest;
}

/* The gap between two wrapped coordinates. */
GPC_INLINE double gpc_periodic_gap(double a, double b, double period) {
    return gpc_lesser(fabs(a - b), period - fabs(a - b));
}

/* The least gap that a wrapped coordinate has with any from `low` to `high`. Rounding is monotonic, so no computed gap
 * is less. It is infinite if `low` is infinite and `high` its negative, as for a box of no points. */
GPC_INLINE double gpc_least_gap(double own, double low, double high, double period) {
    return gpc_lesser(fabs(own - gpc_lesser(gpc_greater(own, low), high)), period - gpc_greater(own - low, high - own));
}

/* No pair that meets across a wall has a lower key than this with the point. If a search's threshold is lower, open
 * space gives the same result. The margin covers the two roundings of such a gap. */
GPC_INLINE double gpc_wall_key(gpc_key_kind kind, const gpc_periods *periods, const double *point, int columns) {
    double nearest = (double)INFINITY;
    GPC_UNROLL
    for (int c = 0; c < columns; c++) {
        double period = gpc_period_of(periods, (uint32_t)c);
        if (period < (double)INFINITY)
            nearest = gpc_lesser(gpc_lesser(point[c], period - point[c]) - period * 0x1p-50, nearest);
    }
    return gpc_key_step(kind, 0, gpc_greater(nearest, 0), 0);
}

/* The key of two points. This is its definition; the kernels give the same bits faster. */
GPC_INLINE double gpc_key(gpc_metric metric, const gpc_periods *periods, const double *a, const double *b,
                          uint32_t columns) {
    if (gpc_metric_takes_bits(metric)) {
        gpc_bit_counts counts = {0, 0};
        for (uint32_t c = 0; c < columns; c++) gpc_bit_counts_add(&counts, (uint32_t)a[c], (uint32_t)b[c]);
        return gpc_key_of_counts(metric, counts);
    }
    gpc_key_kind kind = gpc_metric_key_kind(metric);
    double sums[GPC_KEY_SUMS] = {0};
    for (uint32_t c = 0; c < columns; c++) {
        double *sum = &sums[c % GPC_KEY_SUMS];
        *sum = periods->count ? gpc_key_step(kind, *sum, gpc_periodic_gap(a[c], b[c], gpc_period_of(periods, c)), 0)
                              : gpc_key_step(kind, *sum, a[c], b[c]);
    }
    return gpc_key_finish(kind, gpc_key_total(kind, sums), gpc_key_ceiling(metric));
}

/* A float32 period for coordinates that are scaled, measured from a place in the box, and rounded and clamped to
 * +-`clamp`. It is short by more than those roundings can add up to, so the way round is never found longer than it is.
 * Nor is it where a coordinate was clamped, since no way round is then taken for more than half of `clamp`. */
GPC_INLINE float gpc_rounded_period(double period, double scale, float clamp) {
    return period == (double)INFINITY ? INFINITY : fminf((float)(period * scale * (1 - 0x1p-20)), clamp / 2);
}
