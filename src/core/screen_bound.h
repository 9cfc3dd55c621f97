/* The screen's bound, for both devices. docs/screen.md proves it, in the letters given here.
 *
 * A pair's score is its REF row's bias plus the product of the two rounded rows, summed in float32. A pair whose score
 * is below its OBS row's limit has a key above the threshold. */
#pragma once

#include "core/scaling.h"

#define GPC_QUERY_NORM 1024.0 /* Q: under ip, each OBS row is scaled to this length */
#define GPC_TOP_SCORE 1e37F   /* no limit of a row that is still searched lies further from 0 */

/* The constants of the bound, for one problem and one narrow type. */
typedef struct gpc_rounding {
    bool product;
    float least, most; /* smaller magnitudes become 0, and larger ones are clamped */
    double ceiling;    /* of keys */
    double slack;      /* 1, but for the tests that show that the bound is needed */
    double sums;       /* g */
    double balance;    /* eta */
    double values;     /* epsilon */
} gpc_rounding;

/* The constants for rounding to fp16, for tensor cores, or without `half` to float32. */
GPC_INLINE gpc_rounding gpc_rounding_for(const gpc_problem *problem, bool half) {
    gpc_rounding r;
    r.product = gpc_metric_form(problem->metric.id) == GPC_INNER_PRODUCT;
    r.least = half ? 0x1p-14F : 0x1p-60F;
    r.most = half ? 65504.0F : 0x1p40F;
    r.ceiling = gpc_key_ceiling(problem->metric.id);
    r.slack = problem->without_slack ? 0 : 1;
    r.sums = r.slack * (double)(gpc_round_up(gpc_point_columns(problem), 32) + 16) * (half ? 0x5p-24 : 0x2p-24);
    r.balance = half ? 0x1p-11 : 0x1p-20;
    r.values = half ? 0x1.1p-11 : 0x1p-22;
    return r;
}

/* What rounding a row has shown. */
typedef struct gpc_rounded {
    float squares; /* of the rounded values: n */
    float removed; /* the squares of what fp16 lost */
    bool clamped;
} gpc_rounded;

/* The value, clamped to between -most and most. */
GPC_INLINE float gpc_clamp_magnitude(float value, float most) {
    return copysignf(fabsf(value) > most ? most : fabsf(value), value);
}

/* delta: at least the distance between the clamped row and the rounded one. */
GPC_INLINE double gpc_rounding_error(const gpc_rounding *rounding, gpc_rounded row) {
    return rounding->slack *
           ((double)sqrtf(row.removed) * (1 + rounding->sums) + 0x1p-23 * sqrtf(row.squares) + 0x1p-50);
}

typedef struct gpc_ref_bound {
    float bias;
    float width; /* the score less this is pessimistic */
} gpc_ref_bound;

/* A rounded REF row's part of the bound. */
GPC_INLINE gpc_ref_bound gpc_bound_ref(const gpc_rounding *rounding, gpc_rounded row) {
    double g = rounding->sums, error = gpc_rounding_error(rounding, row);
    double w = (1 + 2 * g) * (rounding->product ? GPC_QUERY_NORM * ((rounding->values + g) * sqrtf(row.squares) + error)
                                                : (1 + 1 / rounding->balance) * error * error / 2 + g * row.squares);
    gpc_ref_bound bound = {(float)(rounding->product ? w : w - 0.5 * row.squares), (float)(2 * w)};
    if (row.clamped) bound.width = INFINITY;
    if (row.clamped && rounding->product) bound.bias = 10 * GPC_TOP_SCORE;
    return bound;
}

typedef struct gpc_obs_bound {
    double scale; /* from distances (s), or from products (t s), to scores */
    double base;  /* n, or for ip the product with the centre */
    double error; /* delta, or for ip m */
    bool clamped;
} gpc_obs_bound;

/* What ip needs of an OBS row before it is rounded. */
typedef struct gpc_obs_sums {
    double squares, with_centre, magnitudes;
} gpc_obs_sums;

/* Takes one column of an OBS row into its sums. */
GPC_INLINE void gpc_obs_sums_add(gpc_obs_sums *sums, double value, double centre) {
    sums->squares += value * value;
    sums->with_centre += value * centre;
    sums->magnitudes += fabs(value * centre);
}

/* t: the factor that gives an OBS row the length Q. It is 0 for a row too short to scale, which then has no bound. */
GPC_INLINE double gpc_obs_scale(gpc_obs_sums sums) {
    return sums.squares > 1e-280 ? GPC_QUERY_NORM / sqrt(sums.squares) : 0;
}

/* A rounded OBS row's part of the bound. `sums` matters only for inner products. */
GPC_INLINE gpc_obs_bound gpc_bound_obs(const gpc_rounding *rounding, gpc_rounded row, gpc_obs_sums sums, double scale) {
    gpc_obs_bound bound = {
        .scale = scale, .base = row.squares, .error = gpc_rounding_error(rounding, row), .clamped = row.clamped};
    if (!rounding->product) return bound;
    bound.scale = scale * gpc_obs_scale(sums);
    bound.base = sums.with_centre;
    bound.error = rounding->sums * 0x1p-28 * sums.magnitudes + 1e-300;
    return bound;
}

/* 1 + eta, with an allowance for the key's own rounding. */
GPC_INLINE double gpc_screen_inflation(const gpc_rounding *rounding) {
    return 1 + rounding->slack * (rounding->balance + 0x1p-22);
}

/* Every pair whose key is at most `key` scores at least this. */
GPC_INLINE float gpc_score_limit(const gpc_rounding *rounding, const gpc_obs_bound *obs, double key) {
    if (key >= rounding->ceiling || obs->scale == 0) return -GPC_TOP_SCORE;
    double limit = (-key - obs->base - obs->error) * obs->scale;
    if (!rounding->product) {
        double distance = sqrt(key + 1e-300) * obs->scale + obs->error;
        limit = (obs->base * (1 - rounding->sums) - gpc_screen_inflation(rounding) * distance * distance) / 2;
    }
    limit = gpc_greater(gpc_lesser(limit, GPC_TOP_SCORE), -GPC_TOP_SCORE);
    return (float)(limit - rounding->slack * (fabs(limit) * 0x1p-22 + 0x1p-140));
}

/* No pair with this pessimistic score, or a higher one, has a larger key. */
GPC_INLINE double gpc_key_limit(const gpc_rounding *rounding, const gpc_obs_bound *obs, float pessimistic) {
    if (obs->clamped || obs->scale == 0) return (double)INFINITY;
    if (rounding->product) return obs->error - obs->base - pessimistic / obs->scale;
    double squares = gpc_greater(obs->base * (1 + rounding->sums) - 2.0 * pessimistic, 0);
    double distance = (sqrt(gpc_screen_inflation(rounding) * squares) + obs->error) / obs->scale;
    return distance * distance * (1 + 0x1p-30) + 1e-300;
}
