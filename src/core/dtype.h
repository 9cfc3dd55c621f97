/* The types in which values reach a device. Each widens to float64 exactly. */
#pragma once

#include "base/portable.h"

GPC_C_BEGIN

/* The table of types. `widen` is a cast or a function that gives a stored value's number. Checkpoints hold the ids'
 * numbers, so a new row goes last. `A` only passes an argument on to X. */
/* clang-format off */
#define GPC_DTYPES(X, A)                                    \
    /*   id    name    stored as  float  widen           */ \
    X(A, F32,  "f32",  float,     true,  (double))          \
    X(A, F64,  "f64",  double,    true,  (double))          \
    X(A, F16,  "f16",  uint16_t,  true,  gpc_half_to_float) \
    X(A, U8,   "u8",   uint8_t,   false, (double))          \
    X(A, I8,   "i8",   int8_t,    false, (double))          \
    X(A, I16,  "i16",  int16_t,   false, (double))          \
    X(A, U16,  "u16",  uint16_t,  false, (double))          \
    X(A, I32,  "i32",  int32_t,   false, (double))          \
    X(A, BF16, "bf16", uint16_t,  true,  gpc_bfloat_to_float)
/* clang-format on */

#define GPC_DTYPE_ID(prefix, id, ...) prefix##id,
typedef enum gpc_dtype { GPC_DTYPES(GPC_DTYPE_ID, GPC_) } gpc_dtype;
enum { GPC_DTYPES(GPC_DTYPE_ID, GPC_DTYPE_ROW_) GPC_DTYPE_COUNT, GPC_UNSET = -1 };

/* The types' names, in the table's order and ended by NULL. */
extern const char *const gpc_dtype_names[];

/* The bytes of one value. */
GPC_INLINE size_t gpc_dtype_size(gpc_dtype dtype) {
#define GPC_DTYPE_SIZE(A, id, name, type, ...) dtype == GPC_##id ? sizeof(type):
    return GPC_DTYPES(GPC_DTYPE_SIZE, ) 1;
}

/* Whether it is a floating-point type, which can hold NaN and infinities. */
GPC_INLINE bool gpc_dtype_is_float(gpc_dtype dtype) {
#define GPC_DTYPE_IS_FLOAT(A, id, name, type, is_float, ...) (dtype == GPC_##id && (is_float)) ||
    return GPC_DTYPES(GPC_DTYPE_IS_FLOAT, ) false;
}

/* The value of an IEEE binary16. */
GPC_INLINE float gpc_half_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = (uint32_t)(half & 0x7FFF) << 13;
    if (rest >= 0x0F800000) return gpc_bits_float(sign | rest | 0x7F800000);
    return gpc_bits_float(sign | rest) * 0x1p112F;
}

/* The nearest IEEE binary16, with ties to even. It needs |x| < 65520. */
GPC_INLINE uint16_t gpc_float_to_half(float x) {
    uint32_t sign = gpc_float_bits(x) >> 16 & 0x8000, rest = gpc_float_bits(x) & 0x7FFFFFFF;
    if (rest < 0x38800000) return (uint16_t)(sign | (gpc_float_bits(fabsf(x) + 0.5F) & 0x7FF));
    return (uint16_t)(sign | (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13);
}

/* The value of a bfloat16, which is the upper half of a float32. */
GPC_INLINE float gpc_bfloat_to_float(uint16_t bfloat) { return gpc_bits_float((uint32_t)bfloat << 16); }

/* The nearest bfloat16, with ties to even. `x` must not be NaN. */
GPC_INLINE uint16_t gpc_float_to_bfloat(float x) {
    return (uint16_t)((gpc_float_bits(x) + 0x7FFF + (gpc_float_bits(x) >> 16 & 1)) >> 16);
}

/* Element `index` of an array of `dtype`. */
GPC_INLINE double gpc_value(const void *values, gpc_dtype dtype, size_t index) {
#define GPC_DTYPE_VALUE(A, id, name, type, is_float, widen)                                                            \
    case GPC_##id: return widen(((const type *)values)[index]);
    switch (dtype) { GPC_DTYPES(GPC_DTYPE_VALUE, ) }
    return 0;
}

/* Sets element `index` to the nearest value of `dtype`. An integer that is out of range becomes some other. */
void gpc_store_value(void *values, gpc_dtype dtype, size_t index, double value);

/* The nearest value of a floating-point type. For other types it is the value itself. */
double gpc_round_to(gpc_dtype dtype, double value);

/* Runs `ACTION(type)` with the type as a constant, which moves gpc_value's switch out of a loop. */
#define GPC_WITH_DTYPE(dtype, ACTION)                                                                                  \
    {                                                                                                                  \
        const gpc_dtype gpc_chosen_dtype = (dtype);                                                                    \
        GPC_DTYPES(GPC_IF_DTYPE, ACTION) __builtin_unreachable();                                                      \
    }
#define GPC_IF_DTYPE(ACTION, id, ...)                                                                                  \
    if (gpc_chosen_dtype == GPC_##id) {                                                                                \
        ACTION(GPC_##id);                                                                                              \
    } else

GPC_C_END
