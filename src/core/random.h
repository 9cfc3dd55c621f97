/* Turns Philox4x32-10's words into gen's values. Block b of the seed's stream makes values 4b to 4b+3 (2b and 2b+1
 * for float64), counted across rows, so no tiling can change them. Changing any of this changes users' files. */
#pragma once

#include "core/dtype.h"
#include "core/maths.h"

typedef enum gpc_kind { GPC_UNIFORM, GPC_NORMAL, GPC_SPHERE, GPC_BROWNIAN } gpc_kind;

typedef struct gpc_random_params {
    gpc_kind kind;
    gpc_dtype dtype;
    bool radians;
    uint64_t seed;
} gpc_random_params;

/* How many values one Philox block of four words makes. */
GPC_INLINE uint32_t gpc_values_in_block(gpc_dtype dtype) { return dtype == GPC_F64 ? 2 : 4; }

/* A uniform float64 from two words, from 0 up to but not including 1. */
GPC_INLINE double gpc_fraction(uint32_t high, uint32_t low) {
    return (double)(int64_t)((uint64_t)high << 21 | low >> 11) * 0x1p-53;
}

/* Turns two uniform fractions into a latitude and longitude that are uniform on the sphere. */
GPC_INLINE void gpc_random_lat_lon(double up, double round, bool radians, double lat_lon[2]) {
    double height = 2 * up - 1, latitude = copysign(gpc_asin(fabs(height)), height);
    lat_lon[0] = radians ? latitude : latitude * (180 / GPC_PI);
    lat_lon[1] = (2 * round - 1) * (radians ? GPC_PI : 180);
}

/* Box and Muller's transform. Two bits of `angle` pick the quadrant, and the rest the angle within it. */
GPC_INLINE void gpc_normal_floats(uint32_t length, uint32_t angle, float pair[2]) {
    float radius = sqrtf(-2 * gpc_logf(fmaf((float)length, 0x1p-32F, 0x1p-33F)));
    float rest = (float)(int32_t)(angle | 3) * (float)(GPC_PI * 0x1p-33);
    float sine = gpc_sinf_near_zero(rest), cosine = gpc_cosf_near_zero(rest);
    radius = angle & 2 ? -radius : radius;
    pair[0] = radius * (angle & 1 ? -sine : cosine);
    pair[1] = radius * (angle & 1 ? cosine : sine);
}

/* The two float64 values of a block. */
GPC_INLINE void gpc_random_doubles(const gpc_random_params *params, const uint32_t words[4], double values[2]) {
    double a = gpc_fraction(words[0], words[1]), b = gpc_fraction(words[2], words[3]);
    values[0] = a;
    values[1] = b;
    if (params->kind == GPC_SPHERE) gpc_random_lat_lon(a, b, params->radians, values);
    if (params->kind != GPC_NORMAL) return;
    double radius = sqrt(-2 * gpc_log(1 - a));
    gpc_sincos turn = gpc_sincos_degrees(360 * b);
    values[0] = radius * turn.cos;
    values[1] = radius * turn.sin;
}

/* The two float32 values of half a block. */
GPC_INLINE void gpc_random_floats(const gpc_random_params *params, const uint32_t words[2], float values[2]) {
    if (params->kind == GPC_NORMAL) {
        gpc_normal_floats(words[0], words[1], values);
    } else if (params->kind == GPC_SPHERE) {
        double lat_lon[2];
        gpc_random_lat_lon(words[0] * 0x1p-32, words[1] * 0x1p-32, params->radians, lat_lon);
        values[0] = (float)lat_lon[0];
        values[1] = (float)lat_lon[1];
    } else { /* only the bits that the type holds, or rounding could reach 1 */
        uint32_t kept = params->dtype == GPC_F16 ? 0xFFE00000 : (params->dtype == GPC_BF16 ? 0xFF000000 : 0xFFFFFF00);
        values[0] = (float)(words[0] & kept) * 0x1p-32F;
        values[1] = (float)(words[1] & kept) * 0x1p-32F;
    }
}

/* Stores those of a block's values that fall among the `count` from number `first`. Integers span their type. */
GPC_INLINE void gpc_random_store(const gpc_random_params *params, uint64_t block, const uint32_t words[4],
                                 uint64_t first, size_t count, void *to) {
    uint64_t at = block * gpc_values_in_block(params->dtype) - first; /* may wrap below 0, and so fail `< count` */
    if (params->dtype == GPC_F64) {
        double values[2];
        gpc_random_doubles(params, words, values);
        if (at < count) ((double *)to)[at] = values[0];
        if (at + 1 < count) ((double *)to)[at + 1] = values[1];
        return;
    }
    float values[4] = {0};
    if (gpc_dtype_is_float(params->dtype)) {
        gpc_random_floats(params, words, values);
        gpc_random_floats(params, words + 2, values + 2);
    }
    GPC_UNROLL
    for (int i = 0; i < 4; i++, at++) {
        if (at >= count) continue;
        switch (params->dtype) {
        case GPC_F32: ((float *)to)[at] = values[i]; break;
        case GPC_F16: ((uint16_t *)to)[at] = gpc_float_to_half(values[i]); break;
        case GPC_BF16: ((uint16_t *)to)[at] = gpc_float_to_bfloat(values[i]); break;
        case GPC_I32: ((uint32_t *)to)[at] = words[i]; break;
        case GPC_I16:
        case GPC_U16: ((uint16_t *)to)[at] = (uint16_t)(words[i] >> 16); break;
        case GPC_I8:
        case GPC_U8: ((uint8_t *)to)[at] = (uint8_t)(words[i] >> 24); break;
        case GPC_F64: break; /* It was stored above. */
        }
    }
}
