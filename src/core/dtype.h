/* The types in which values reach a device. Each widens to float64 exactly. */
#pragma once

#include "base/portable.h"

GPC_C_BEGIN

typedef enum gpc_dtype { GPC_F32, GPC_F64, GPC_F16, GPC_U8, GPC_I8, GPC_I16, GPC_U16, GPC_I32 } gpc_dtype;
enum { GPC_DTYPE_COUNT = GPC_I32 + 1, GPC_UNSET = -1 };

/* In the enum's order, and ended by NULL. */
extern const char *const gpc_dtype_names[];

GPC_INLINE size_t gpc_dtype_size(gpc_dtype dtype) {
    switch (dtype) {
    case GPC_F64: return 8;
    case GPC_F32:
    case GPC_I32: return 4;
    case GPC_U8:
    case GPC_I8: return 1;
    default: return 2;
    }
}

GPC_INLINE bool gpc_dtype_is_float(gpc_dtype dtype) { return dtype <= GPC_F16; }

GPC_INLINE float gpc_half_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = (uint32_t)(half & 0x7FFF) << 13;
    if (rest >= 0x0F800000) return gpc_bits_float(sign | rest | 0x7F800000);
    return gpc_bits_float(sign | rest) * 0x1p112F;
}

/* Rounds to nearest even. Needs |x| < 65520. */
GPC_INLINE uint16_t gpc_float_to_half(float x) {
    uint32_t sign = gpc_float_bits(x) >> 16 & 0x8000, rest = gpc_float_bits(x) & 0x7FFFFFFF;
    if (rest < 0x38800000) return (uint16_t)(sign | (gpc_float_bits(fabsf(x) + 0.5F) & 0x7FF));
    return (uint16_t)(sign | (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13);
}

GPC_INLINE double gpc_value(const void *values, gpc_dtype dtype, size_t index) {
    switch (dtype) {
    case GPC_F32: return ((const float *)values)[index];
    case GPC_F64: return ((const double *)values)[index];
    case GPC_F16: return gpc_half_to_float(((const uint16_t *)values)[index]);
    case GPC_U8: return ((const uint8_t *)values)[index];
    case GPC_I8: return ((const int8_t *)values)[index];
    case GPC_I16: return ((const int16_t *)values)[index];
    case GPC_U16: return ((const uint16_t *)values)[index];
    default: return ((const int32_t *)values)[index];
    }
}

/* Runs `ACTION(type)` with the type as a constant, which moves gpc_value's switch out of a loop. */
#define GPC_WITH_DTYPE(dtype, ACTION)                                                                                  \
    switch (dtype) {                                                                                                   \
    case GPC_F32: ACTION(GPC_F32); break;                                                                              \
    case GPC_F64: ACTION(GPC_F64); break;                                                                              \
    case GPC_F16: ACTION(GPC_F16); break;                                                                              \
    case GPC_U8: ACTION(GPC_U8); break;                                                                                \
    case GPC_I8: ACTION(GPC_I8); break;                                                                                \
    case GPC_I16: ACTION(GPC_I16); break;                                                                              \
    case GPC_U16: ACTION(GPC_U16); break;                                                                              \
    default: ACTION(GPC_I32); break;                                                                                   \
    }

GPC_C_END
