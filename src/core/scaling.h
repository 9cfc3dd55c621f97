/* The centre and the scale in which a REF tile is rounded to a narrow type. Any scaling gives right answers; a good one
 * makes the bounds tight. Both come from medians of a sample, so that outliers move nothing. */
#pragma once

#include "base/arena.h"
#include "core/problem.h"

enum { GPC_SCALING_SAMPLES = 31 };

typedef struct gpc_scaling {
    double *centre;
    double *scale;      /* one power of two, for floats */
    double *int8_scale; /* one number */
} gpc_scaling;

/* Takes a scaling's arrays from the arena. */
static inline gpc_scaling gpc_scaling_layout(gpc_arena *arena, const gpc_problem *problem) {
    gpc_scaling scaling;
    scaling.centre = GPC_TAKE(arena, double, gpc_point_columns(problem));
    scaling.scale = GPC_TAKE(arena, double, 1);
    scaling.int8_scale = GPC_TAKE(arena, double, 1);
    return scaling;
}

/* One coordinate of one of the sampled rows. */
GPC_INLINE double gpc_scaling_sample(const gpc_points *ref, uint32_t sample, uint32_t column) {
    return gpc_point_value(ref, gpc_scramble(sample) % ref->rows, column);
}

/* The value that has `rank` others below it. */
GPC_INLINE double gpc_scaling_select(const double values[GPC_SCALING_SAMPLES], uint32_t rank) {
    double chosen = -(double)INFINITY;
    for (int i = 0; i < GPC_SCALING_SAMPLES; i++) {
        uint32_t below = 0;
        for (int j = 0; j < GPC_SCALING_SAMPLES; j++) below += values[j] < values[i];
        if (below <= rank) chosen = gpc_greater(values[i], chosen);
    }
    return chosen;
}

/* One coordinate of the centre: the samples' median. */
GPC_INLINE double gpc_scaling_centre(const gpc_points *ref, uint32_t column) {
    double values[GPC_SCALING_SAMPLES];
    for (uint32_t i = 0; i < GPC_SCALING_SAMPLES; i++) values[i] = gpc_scaling_sample(ref, i, column);
    return gpc_scaling_select(values, GPC_SCALING_SAMPLES / 2);
}

/* Sets the scales, from each sample's widest gap from the centre. For floats the median gap becomes about 2^5, which
 * leaves fp16 room for 2^10 times as much and 2^19 times as little. int8 has no bits to spare, so its range just holds
 * most rows, unless those are far wider than the median. */
GPC_INLINE void gpc_scaling_set_scales(gpc_scaling scaling, const double radii[GPC_SCALING_SAMPLES]) {
    uint32_t zeros = 0;
    for (int i = 0; i < GPC_SCALING_SAMPLES; i++) zeros += radii[i] == 0;
    double median = gpc_scaling_select(radii, (zeros + GPC_SCALING_SAMPLES) / 2), usual = gpc_greater(median, 0x1p-400);
    double wide = gpc_greater(gpc_scaling_select(radii, GPC_SCALING_SAMPLES - 3), usual);
    *scaling.scale = median > 0 ? ldexp(1.0, 5 - ilogb(usual)) : 1.0;
    *scaling.int8_scale = median > 0 ? 127 / gpc_lesser(1.05 * wide, 3 * usual) : 1.0;
}
