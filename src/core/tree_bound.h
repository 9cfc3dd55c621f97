/* The float32 bound of the GPU's tree, with its proof.
 *
 * Each inner node has a float64 origin o, and the tree has a scale s, which is a power of two. A point q is stored as
 * its offset: s(q - o), rounded to float64, rounded to float32 and clamped to +-2^59. Let a and b be the offsets of an
 * OBS and a REF point from one origin, y the float32 sum of the squares of a - b, and x their key times s^2. With the
 * slack A of a,
 *
 *     y < widen(x, A) always, and x < widen(y, A) if y + A < 2^80, where widen(v, A) = v(1 + 2^-17) + A.
 *
 * Proof. Let u = 2^-24, let d <= 32 be the columns, and let D be the true scaled distance. Write a' and b' for the
 * offsets clamped but not rounded. Clamping only narrows a gap, so |a' - b'| <= D. If y + A < 2^80, then |a| < 2^54 and
 * |a - b| < 2^41, so nothing was clamped and |a' - b'| = D. Rounding moves a' by at most u|a'|, and b' by at most
 * u|b'| <= u|a'| + uD, so |a - b| is within uD + 2u|a'| of |a' - b'|. Now (v + w)^2 <= v^2(1 + t) + w^2(1 + 1/t) for
 * any t > 0. With t = 64u and w = 2u|a'|, the second term is about 2^-28 |a|^2, half of A. The first term's factor
 * gathers 64u, 2u from uD, 2u from the subtractions and du from the sum: at most 100u, of the 128u that are allowed.
 * The spare parts cover the float64 roundings, those of the bound itself, and the 4 at which some keys are capped. The
 * 2^-120 in A covers underflow in float32, and in float64 too, since s <= 2^400.
 *
 * A box's sides are made into offsets in the same way. Every step of that is monotonic, so no gap to the box is wider
 * than the gap to a point in it, and the first inequality holds for the box's y with any of its points' x.
 *
 * The proof holds for the other norms too, with |.| a quarter of that norm, y the square of its float32 value, and x
 * the square of a quarter of the scaled key. The quarter keeps y finite. The sum's du then counts twice, so the factor
 * is 1 + 2^-16. In periodic space only the first inequality holds: see gpc_rounded_period. */
#pragma once

#include "core/key.h"

enum { GPC_MAX_SCALE_EXPONENT = 400 };

#define GPC_MAX_OFFSET 0x1p59F
#define GPC_NORM_FACTOR 0.25F

/* The terms of the slack. They are values so that tests can take them away. */
typedef struct gpc_tree_slack {
    float factor, of_offset, floor;
} gpc_tree_slack;

/* The slack that the proof needs, or none at all. */
GPC_INLINE gpc_tree_slack gpc_tree_slack_of(gpc_key_kind kind, bool without_slack) {
    gpc_tree_slack proven = {kind == GPC_KEY_SUM_SQUARES ? 1 + 0x1p-17F : 1 + 0x1p-16F, 0x1p-27F, 0x1p-120F},
                   none = {1, 0, 0x1p-120F};
    return without_slack ? none : proven;
}

/* One coordinate's offset. `scaled_origin` is the origin's times the scale. */
GPC_INLINE float gpc_offset(double value, double scale, double scaled_origin) {
    return fminf(fmaxf((float)fma(value, scale, -scaled_origin), -GPC_MAX_OFFSET), GPC_MAX_OFFSET);
}

/* A, for an OBS point whose offset has this squared length. */
GPC_INLINE float gpc_offset_slack(gpc_tree_slack slack, float squared_length) {
    return fmaf(squared_length, slack.of_offset, slack.floor);
}

/* What the float32 square of a pair stays under, if its scaled key is at most `key`. */
GPC_INLINE float gpc_square_limit(gpc_tree_slack slack, float key, float offset_slack) {
    return fmaf(key, slack.factor, offset_slack);
}

/* What the scaled key of a pair stays under, if its float32 square is at most `square`. */
GPC_INLINE float gpc_tree_key_limit(gpc_tree_slack slack, float square, float offset_slack) {
    return square + offset_slack < 0x1p80F ? fmaf(square, slack.factor, offset_slack) : INFINITY;
}

/* A lower bound on the key of two points of length 1, from an upper bound on the square of their sum. Near the antipode
 * it is far tighter than the distance to a box, most of which lies inside the sphere. |p - q|^2 = 2|p|^2 + 2|q|^2 -
 * |p + q|^2, and the roundings of the lengths, the key and a square under 2 come to less than 2^-45. */
GPC_INLINE double gpc_key_by_antipode(double square_of_sum) {
    return square_of_sum < 2 ? 4 - 0x1p-43 - square_of_sum : 0;
}

/* A key in the tree's scale. Its rounding is one of the bound's own. */
GPC_INLINE float gpc_scaled_key(gpc_key_kind kind, double key, double scale) {
    double norm = key * scale * GPC_NORM_FACTOR;
    return (float)(kind == GPC_KEY_SUM_SQUARES ? key * scale * scale : norm * norm);
}
