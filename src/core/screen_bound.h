/* The screen's bound, for both devices. docs/screen.md proves it, in the letters given here.
 *
 * A pair's score is its REF row's bias plus the product of the two rounded rows, summed in float32 or int32. A pair
 * whose score is below its OBS row's limit has a key above the threshold. */
#pragma once

#include "core/scaling.h"

/* What rows are rounded to. */
typedef enum gpc_narrow_type { GPC_NARROW_F32, GPC_NARROW_F16, GPC_NARROW_I8 } gpc_narrow_type;

/* With at most so many columns, a product of int8 rows is under 2^28. */
enum { GPC_INT8_MAX_COLUMNS = 1 << 14 };
/* An int8 bias that is larger than any limit and any product together. Its negative is that of a row that
 * never passes. */
#define GPC_HUGE_INT8_BIAS 0x1p30F

/* The constants of the bound, for one problem and one narrow type. */
typedef struct gpc_rounding {
    gpc_narrow_type type;
    bool product;
    float least, most; /* smaller magnitudes become 0, and larger ones are clamped */
    float top;         /* no limit of a row that is still searched lies further from 0 */
    double ceiling;    /* of keys */
    double slack;      /* 1, but for the tests that show that the bound is needed */
    double sums;       /* g */
    double balance;    /* eta */
    double values;     /* epsilon */
    double query_norm; /* Q: under ip, each OBS row is scaled to at most this length */
    double caution;    /* mu: 1 makes gpc_screen_key_limit a bound, and less makes it a guess */
} gpc_rounding;

/* The constants for a narrow type. */
GPC_INLINE gpc_rounding gpc_rounding_for(const gpc_problem *problem, gpc_narrow_type type) {
    bool half = type == GPC_NARROW_F16;
    double columns = gpc_point_columns(problem);
    gpc_rounding r;
    r.type = type;
    r.product = gpc_metric_form(problem->metric.id) == GPC_INNER_PRODUCT;
    r.least = half ? 0x1p-14F : 0x1p-60F;
    r.most = half ? 65504.0F : 0x1p40F;
    r.top = 1e37F;
    r.ceiling = gpc_key_ceiling(problem->metric.id);
    r.slack = problem->without_slack ? 0 : 1;
    r.sums = r.slack * (double)(gpc_round_up(gpc_point_columns(problem), 32) + 16) * (half ? 0x5p-24 : 0x2p-24);
    r.balance = half ? 0x1p-11 : 0x1p-20;
    r.values = half ? 0x1.1p-11 : 0x1p-22;
    r.query_norm = 1024;
    r.caution = 1;
    if (type != GPC_NARROW_I8) return r;
    r.most = 127;
    r.top = GPC_HUGE_INT8_BIAS / 2;
    r.balance = 0x1p-7; /* The best is the ratio of a row's rounding error to a usual distance, which is about this. */
    r.query_norm = r.most * sqrt(columns) / 3.5;
    /* Rounding errors that are spread evenly add up to this only at five standard deviations. */
    r.values = r.slack * sqrt(columns / 12 + 5 * sqrt(columns / 180)) / r.query_norm;
    r.caution = gpc_lesser(2.5 / sqrt(columns), 1);
    return r;
}

/* Whether a REF tile is worth rounding to int8 too. With few columns the product is not what takes the time, and in a
 * small tile or a group the further keys cost more than it saves. */
GPC_INLINE bool gpc_screen_tries_int8(const gpc_problem *problem, uint32_t ref_rows, uint32_t min_rows) {
    uint32_t columns = gpc_point_columns(problem);
    if (columns > GPC_INT8_MAX_COLUMNS || problem->filter.match == GPC_SAME_GROUP) return false;
    return problem->int8_use ? problem->int8_use == GPC_INT8_ALWAYS
                             : columns > 32 && ref_rows >= min_rows && !problem->has_few_obs_rows;
}

/* Whether a pair's product can serve both of its rows, if one tile is both OBS and REF. */
GPC_INLINE bool gpc_screen_can_mirror(const gpc_problem *problem) {
    return problem->self && !problem->self_shift && gpc_metric_form(problem->metric.id) == GPC_EUCLIDEAN &&
           !gpc_filter_is_set(&problem->filter);
}

/* How many copies of one row a GPU's index keeps, or 0 for all. Only the lowest k + 1 can be anyone's neighbours. It is
 * rounded up, so that jobs with different k can share an index. */
GPC_INLINE uint32_t gpc_copies_kept(const gpc_problem *problem) {
    uint32_t kept = 32;
    while (kept <= problem->k) kept *= 2;
    bool pays = !problem->has_few_obs_rows || problem->int8_use == GPC_INT8_ALWAYS;
    return pays && !problem->is_kept && problem->goal == GPC_NEAREST && !gpc_filter_is_set(&problem->filter) ? kept : 0;
}

/* The scale that rows are rounded in: s. */
GPC_INLINE double gpc_scale_for(const gpc_rounding *rounding, gpc_scaling scaling) {
    return *(rounding->type == GPC_NARROW_I8 ? scaling.int8_scale : scaling.scale);
}

/* What rounding a row has shown. */
typedef struct gpc_rounded {
    float squares; /* of the rounded values: n */
    float removed; /* the squares of what rounding lost */
    float cut;     /* the squares of what clamping lost, which may be infinite */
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

/* At least the distance between the row and the clamped one. Only int8 clamps rows often enough to need it finite. */
GPC_INLINE double gpc_clamping_error(const gpc_rounding *rounding, gpc_rounded row) {
    if (row.cut == 0) return 0;
    return rounding->type == GPC_NARROW_I8 ? (double)sqrtf(row.cut) * (1 + rounding->sums) : (double)INFINITY;
}

typedef struct gpc_ref_bound {
    float bias;  /* for int8, a whole number */
    float width; /* the score less this is pessimistic */
} gpc_ref_bound;

/* A rounded REF row's part of the bound. */
GPC_INLINE gpc_ref_bound gpc_bound_ref(const gpc_rounding *rounding, gpc_rounded row) {
    double g = rounding->sums, error = gpc_rounding_error(rounding, row);
    double w = (1 + 1 / rounding->balance) * error * error / 2 + g * row.squares;
    if (rounding->product)
        w = rounding->query_norm *
            ((rounding->values + g) * sqrtf(row.squares) + error + gpc_clamping_error(rounding, row));
    w *= 1 + 2 * g;
    gpc_ref_bound bound = {(float)(rounding->product ? w : w - 0.5 * row.squares),
                           (float)((1 + rounding->caution) * w)};
    if (row.cut > 0) bound.width = INFINITY;
    if (bound.bias > rounding->top) bound.bias = rounding->top * (rounding->type == GPC_NARROW_I8 ? 2.0F : 10.0F);
    if (rounding->type == GPC_NARROW_I8) bound.bias = ceilf(bound.bias);
    return bound;
}

/* A bias in the type of the sums, as its bits. That of a row that must never pass is -inf. */
GPC_INLINE uint32_t gpc_bias_word(const gpc_rounding *rounding, float bias) {
    return rounding->type == GPC_NARROW_I8 ? (uint32_t)(int32_t)fmaxf(bias, -GPC_HUGE_INT8_BIAS) : gpc_float_bits(bias);
}

typedef struct gpc_obs_bound {
    double scale; /* from distances (s), or from products (t s), to scores; 0 if the row has no bound */
    double base;  /* n, or for ip the product with the centre */
    double error; /* delta, or for ip m */
    double cut;   /* by gpc_clamping_error */
} gpc_obs_bound;

/* What ip needs of an OBS row before it is rounded. */
typedef struct gpc_obs_sums {
    double squares, with_centre, magnitudes, largest;
} gpc_obs_sums;

/* Takes one column of an OBS row into its sums. */
GPC_INLINE void gpc_obs_sums_add(gpc_obs_sums *sums, double value, double centre) {
    sums->squares += value * value;
    sums->with_centre += value * centre;
    sums->magnitudes += fabs(value * centre);
    sums->largest = gpc_greater(fabs(value), sums->largest);
}

/* t: the factor that gives an OBS row the length Q, or less if it would be clamped. It is 0 for a row too short to
 * scale, which then has no bound. */
GPC_INLINE double gpc_obs_scale(const gpc_rounding *rounding, gpc_obs_sums sums) {
    return sums.squares > 1e-280 ? gpc_lesser(rounding->query_norm / sqrt(sums.squares), rounding->most / sums.largest)
                                 : 0;
}

/* A rounded OBS row's part of the bound. `sums` matters only for inner products. */
GPC_INLINE gpc_obs_bound gpc_bound_obs(const gpc_rounding *rounding, gpc_rounded row, gpc_obs_sums sums, double scale) {
    gpc_obs_bound bound = {.scale = scale,
                           .base = row.squares,
                           .error = gpc_rounding_error(rounding, row),
                           .cut = gpc_clamping_error(rounding, row)};
    if (!rounding->product) return bound;
    bool is_too_coarse = rounding->type == GPC_NARROW_I8 && bound.error > rounding->values * rounding->query_norm;
    bound.scale = is_too_coarse ? 0 : scale * gpc_obs_scale(rounding, sums);
    bound.base = sums.with_centre;
    bound.error = rounding->sums * 0x1p-28 * sums.magnitudes + 1e-300;
    return bound;
}

/* 1 + a share of eta, with an allowance for the key's own rounding. */
GPC_INLINE double gpc_screen_inflation(const gpc_rounding *rounding, double share) {
    return 1 + rounding->slack * (share * rounding->balance + 0x1p-22);
}

/* Every pair whose key is at most `key` scores at least this. */
GPC_INLINE float gpc_score_limit(const gpc_rounding *rounding, const gpc_obs_bound *obs, double key) {
    if (key >= rounding->ceiling || obs->scale == 0) return -rounding->top;
    double limit = (-key - obs->base - obs->error) * obs->scale;
    if (!rounding->product) {
        double distance = sqrt(key + 1e-300) * obs->scale + obs->error;
        limit = (obs->base * (1 - rounding->sums) - gpc_screen_inflation(rounding, 1) * distance * distance) / 2;
    }
    limit = gpc_greater(gpc_lesser(limit, rounding->top), -rounding->top);
    return (float)(limit - rounding->slack * (fabs(limit) * 0x1p-22 + 0x1p-140));
}

/* No pair with this pessimistic score, or a higher one, has a larger key. With less than full caution, one
 * rarely has. */
GPC_INLINE double gpc_screen_key_limit(const gpc_rounding *rounding, const gpc_obs_bound *obs, float pessimistic) {
    if (obs->scale == 0) return (double)INFINITY;
    if (rounding->product) return obs->error - obs->base - pessimistic / obs->scale;
    double squares = gpc_greater(obs->base * (1 + rounding->sums) - 2.0 * pessimistic, 0);
    double rounded = sqrt(gpc_screen_inflation(rounding, rounding->caution) * squares) + rounding->caution * obs->error;
    /* What clamping cut off lies along a few axes, on which near rows are seldom half as far again as the clamp. */
    double along_cut = gpc_lesser(rounded, 1.5 * rounding->most);
    if (obs->cut > 0) rounded = sqrt(rounded * rounded + obs->cut * (2 * along_cut + obs->cut));
    return rounded / obs->scale * (rounded / obs->scale) * (1 + 0x1p-30) + 1e-300;
}
