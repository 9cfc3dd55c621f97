#include "core/dtype.h"

/* Rounds to float32 by setting the last bit of an inexact result, so that a second rounding cannot go the wrong way. */
static float round_to_odd(double value) {
    float narrow = (float)value;
    uint32_t bits = gpc_float_bits(narrow) - (fabsf(narrow) > fabs(value));
    return gpc_bits_float(bits | (narrow != value));
}

static uint16_t to_half(double value) {
    if (fabs(value) < 65520) return gpc_float_to_half(round_to_odd(value));
    return (signbit(value) ? 0x8000 : 0) | (isnan(value) ? 0x7E00 : 0x7C00);
}

static uint16_t to_bfloat(double value) { return isnan(value) ? 0x7FC0 : gpc_float_to_bfloat(round_to_odd(value)); }

void gpc_store_value(void *values, gpc_dtype dtype, size_t index, double value) {
    if (dtype == GPC_F64) ((double *)values)[index] = value;
    if (dtype == GPC_F32) ((float *)values)[index] = (float)value;
    if (dtype == GPC_F16) ((uint16_t *)values)[index] = to_half(value);
    if (dtype == GPC_BF16) ((uint16_t *)values)[index] = to_bfloat(value);
    if (gpc_dtype_is_float(dtype)) return;
    int64_t whole = fabs(value) < 0x1p40 ? (int64_t)rint(value) : 0;
    memcpy((char *)values + index * gpc_dtype_size(dtype), &whole, gpc_dtype_size(dtype));
}

double gpc_round_to(gpc_dtype dtype, double value) {
    union {
        double f64;
        float f32;
        uint16_t bits;
    } stored;
    if (!gpc_dtype_is_float(dtype)) return value;
    gpc_store_value(&stored, dtype, 0, value);
    return gpc_value(&stored, dtype, 0);
}
