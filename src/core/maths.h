/* sin, cos, asin and log from the basic IEEE operations, so that every host and device gives the same bits.
 * Each is a Taylor series on a reduced range, good to a few units in the last place. */
#pragma once

#include "base/portable.h"

#define GPC_PI 3.141592653589793
#define GPC_PI_REST 1.2246467991473532e-16 /* pi less its float64 */

typedef struct gpc_sincos {
    double sin, cos;
} gpc_sincos;

/* sin x, for |x| <= pi / 4. */
GPC_INLINE double gpc_sin_near_zero(double x) {
    double square = x * x;
    double sum = 1.0 / 355687428096000.0;
    sum = fma(sum, square, -1.0 / 1307674368000.0);
    sum = fma(sum, square, 1.0 / 6227020800.0);
    sum = fma(sum, square, -1.0 / 39916800.0);
    sum = fma(sum, square, 1.0 / 362880.0);
    sum = fma(sum, square, -1.0 / 5040.0);
    sum = fma(sum, square, 1.0 / 120.0);
    sum = fma(sum, square, -1.0 / 6.0);
    return fma(sum * square, x, x);
}

/* cos x, for |x| <= pi / 4. */
GPC_INLINE double gpc_cos_near_zero(double x) {
    double square = x * x;
    double sum = 1.0 / 20922789888000.0;
    sum = fma(sum, square, -1.0 / 87178291200.0);
    sum = fma(sum, square, 1.0 / 479001600.0);
    sum = fma(sum, square, -1.0 / 3628800.0);
    sum = fma(sum, square, 1.0 / 40320.0);
    sum = fma(sum, square, -1.0 / 720.0);
    sum = fma(sum, square, 1.0 / 24.0);
    sum = fma(sum, square, -1.0 / 2.0);
    return fma(sum, square, 1.0);
}

/* The sine and cosine of `quarters` right angles plus `rest` radians. */
GPC_INLINE gpc_sincos gpc_sincos_reduced(int quarters, double rest) {
    double sine = gpc_sin_near_zero(rest), cosine = gpc_cos_near_zero(rest);
    double along = quarters & 1 ? cosine : sine, across = quarters & 1 ? sine : cosine;
    gpc_sincos result = {quarters & 2 ? -along : along, (quarters + 1) & 2 ? -across : across};
    return result;
}

/* The sine and cosine, for |degrees| <= 360. The reduction is exact, so -90 and 270 give the same bits. */
GPC_INLINE gpc_sincos gpc_sincos_degrees(double degrees) {
    degrees += degrees > 180 ? -360.0 : degrees <= -180 ? 360.0 : 0.0;
    double quarters = rint(degrees * (1.0 / 90));
    return gpc_sincos_reduced((int)quarters, fma(quarters, -90.0, degrees) * (GPC_PI / 180));
}

/* The sine and cosine, for an angle of a few turns at most. */
GPC_INLINE gpc_sincos gpc_sincos_radians(double radians) {
    double quarters = rint(radians * (2 / GPC_PI));
    return gpc_sincos_reduced((int)quarters, fma(quarters, -GPC_PI_REST / 2, fma(quarters, -GPC_PI / 2, radians)));
}

/* asin x, for |x| <= 0.5. */
GPC_INLINE double gpc_asin_near_zero(double x) {
    double square = x * x;
    double sum = 514589420475.0 / 206708186021888.0;
    sum = fma(sum, square, 17534158031.0 / 6597069766656.0);
    sum = fma(sum, square, 67282234305.0 / 23639499997184.0);
    sum = fma(sum, square, 34461632205.0 / 11269994184704.0);
    sum = fma(sum, square, 1472719325.0 / 446676598784.0);
    sum = fma(sum, square, 2268783825.0 / 635655159808.0);
    sum = fma(sum, square, 116680311.0 / 30064771072.0);
    sum = fma(sum, square, 100180065.0 / 23622320128.0);
    sum = fma(sum, square, 9694845.0 / 2080374784.0);
    sum = fma(sum, square, 5014575.0 / 973078528.0);
    sum = fma(sum, square, 1300075.0 / 226492416.0);
    sum = fma(sum, square, 676039.0 / 104857600.0);
    sum = fma(sum, square, 88179.0 / 12058624.0);
    sum = fma(sum, square, 46189.0 / 5505024.0);
    sum = fma(sum, square, 12155.0 / 1245184.0);
    sum = fma(sum, square, 6435.0 / 557056.0);
    sum = fma(sum, square, 143.0 / 10240.0);
    sum = fma(sum, square, 231.0 / 13312.0);
    sum = fma(sum, square, 63.0 / 2816.0);
    sum = fma(sum, square, 35.0 / 1152.0);
    sum = fma(sum, square, 5.0 / 112.0);
    sum = fma(sum, square, 3.0 / 40.0);
    sum = fma(sum, square, 1.0 / 6.0);
    return fma(sum * square, x, x);
}

/* asin x, for 0 <= x <= 1. */
GPC_INLINE double gpc_asin(double x) {
    bool steep = x > 0.5;
    double angle = gpc_asin_near_zero(steep ? sqrt((1 - x) * 0.5) : x);
    return steep ? GPC_PI / 2 - (2 * angle - GPC_PI_REST / 2) : angle;
}

/* log x, for a positive, normal x. With x = m * 2^e, log m = 2 atanh((m - 1) / (m + 1)). */
GPC_INLINE double gpc_log(double x) {
    const int64_t root_half = 0x3FE6A09E667F3BCD;
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int64_t exponent = (bits - root_half) >> 52;
    bits -= exponent * ((int64_t)1 << 52);
    memcpy(&x, &bits, sizeof x);
    double ratio = (x - 1) / (x + 1), square = ratio * ratio, sum = 0;
    GPC_UNROLL
    for (int odd = 21; odd > 0; odd -= 2) sum = fma(sum, square, 2.0 / odd);
    return fma((double)exponent, 0.6931471805599453, sum * ratio);
}

/* gpc_log in float32, for float32 random numbers. */
GPC_INLINE float gpc_logf(float x) {
    int32_t bits = (int32_t)gpc_float_bits(x), exponent = (bits - 0x3F3504F3) >> 23;
    x = gpc_bits_float((uint32_t)(bits - exponent * (1 << 23)));
    float ratio = (x - 1) / (x + 1), square = ratio * ratio, sum = 0;
    GPC_UNROLL
    for (int odd = 9; odd > 0; odd -= 2) sum = fmaf(sum, square, 2.0F / (float)odd);
    return fmaf((float)exponent, 0.6931472F, sum * ratio);
}

/* gpc_sin_near_zero in float32. */
GPC_INLINE float gpc_sinf_near_zero(float x) {
    float square = x * x;
    return fmaf(fmaf(fmaf(fmaf(1.0F / 362880, square, -1.0F / 5040), square, 1.0F / 120), square, -1.0F / 6) * square,
                x, x);
}

/* gpc_cos_near_zero in float32. */
GPC_INLINE float gpc_cosf_near_zero(float x) {
    float square = x * x;
    return fmaf(fmaf(fmaf(fmaf(1.0F / 40320, square, -1.0F / 720), square, 1.0F / 24), square, -0.5F), square, 1.0F);
}
