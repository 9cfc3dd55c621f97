/* What lets one header serve C on the host and CUDA on the device. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Always inlined, so that a constant argument (a column count, a type) specialises the code. AddressSanitizer checks
 * the same lines without that, and takes minutes to compile the many copies. */
#ifdef __CUDACC__
#define GPC_INLINE static __host__ __device__ __forceinline__
#elif defined(__SANITIZE_ADDRESS__)
#define GPC_INLINE static inline __attribute__((unused))
#else
#define GPC_INLINE static inline __attribute__((always_inline, unused))
#endif

#ifdef __CUDA_ARCH__
#define GPC_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define GPC_UNROLL
#else
#define GPC_UNROLL _Pragma("GCC unroll 32")
#endif

#ifdef __CUDA_ARCH__
#define GPC_KEEP_LOOP _Pragma("unroll 1")
#else
#define GPC_KEEP_LOOP
#endif

/* For a loop whose rounds are independent: a CPU does them in one vector, and a GPU in registers. */
#ifdef __CUDACC__
#define GPC_VECTORISE GPC_UNROLL
#else
#define GPC_VECTORISE _Pragma("omp simd")
#endif

#ifdef __cplusplus
#define GPC_C_BEGIN extern "C" {
#define GPC_C_END }
#else
#define GPC_C_BEGIN
#define GPC_C_END
#endif

#define GPC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GPC_KIB ((uint64_t)1 << 10)
#define GPC_MIB ((uint64_t)1 << 20)
#define GPC_GIB ((uint64_t)1 << 30)

GPC_INLINE uint64_t gpc_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
GPC_INLINE uint64_t gpc_max(uint64_t a, uint64_t b) { return a > b ? a : b; }
GPC_INLINE uint64_t gpc_clamp(uint64_t x, uint64_t low, uint64_t high) { return gpc_max(low, gpc_min(x, high)); }
GPC_INLINE uint64_t gpc_ceil_div(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }
GPC_INLINE uint64_t gpc_round_up(uint64_t a, uint64_t step) { return gpc_ceil_div(a, step) * step; }

/* Unlike fmin and fmax these are one instruction on every processor. With a NaN they give `b`. */
GPC_INLINE double gpc_lesser(double a, double b) { return a < b ? a : b; }
GPC_INLINE double gpc_greater(double a, double b) { return a > b ? a : b; }

GPC_INLINE uint32_t gpc_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

GPC_INLINE uint64_t gpc_double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

GPC_INLINE float gpc_bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* `x` must not be 0. */
GPC_INLINE uint32_t gpc_lowest_bit(uint32_t x) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffs((int)x) - 1;
#else
    return (uint32_t)__builtin_ctz(x);
#endif
}

/* Scatters consecutive numbers, for samples that no regular pattern in the data can line up with. */
GPC_INLINE uint32_t gpc_scramble(uint32_t x) {
    x = (x + 1) * 0x9E3779B1U;
    x = (x ^ x >> 15) * 0x85EBCA6BU;
    return x ^ x >> 13;
}

/* The row that stands for the i-th of `count` equal parts of `rows`. Needs count <= rows. */
GPC_INLINE uint32_t gpc_sample_row(uint32_t i, uint32_t count, uint32_t rows) {
    if (count == rows) return i;
    uint32_t begin = (uint32_t)((uint64_t)i * rows / count), end = (uint32_t)(((uint64_t)i + 1) * rows / count);
    return begin + gpc_scramble(i) % (end - begin);
}
