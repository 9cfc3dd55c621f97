/* The screen's scores, compiled once for each instruction set. Unlike keys they may differ in their last bits from one
 * to another: the bound covers any order of summation, fused or not. */
#include "cpu/kernels.h"

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16, HEIGHT = 12 }; /* 24 sums, of 32 registers */
typedef __m512 vector;
GPC_INLINE vector add_product(vector sum, float a, vector b) { return _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum); }
GPC_INLINE uint32_t reaching(vector scores, float limit) {
    return _mm512_cmp_ps_mask(scores, _mm512_set1_ps(limit), _CMP_GE_OQ);
}
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8, HEIGHT = 6 }; /* 12 sums, of 16 registers */
typedef __m256 vector;
GPC_INLINE vector add_product(vector sum, float a, vector b) { return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum); }
GPC_INLINE uint32_t reaching(vector scores, float limit) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(scores, _mm256_set1_ps(limit), _CMP_GE_OQ));
}
#else
enum { LANES = 4, HEIGHT = 6 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float)), may_alias));
GPC_INLINE vector add_product(vector sum, float a, vector b) { return sum + a * b; }
GPC_INLINE uint32_t reaching(vector scores, float limit) {
    uint32_t marks = 0;
    for (int i = 0; i < LANES; i++) marks |= (uint32_t)(scores[i] >= limit) << i;
    return marks;
}
#endif

/* HEIGHT rows of a strip against two vectors of a panel. */
GPC_INLINE void score_tile(const float *strip, const float *panel, size_t columns, const float *limits, uint32_t shift,
                           uint32_t *marks) {
    vector left[HEIGHT], right[HEIGHT];
    GPC_UNROLL
    for (int i = 0; i < HEIGHT; i++) {
        left[i] = ((const vector *)panel)[0];
        right[i] = ((const vector *)panel)[1];
    }
#pragma GCC unroll 4
    for (size_t c = 0; c < columns; c++) {
        const vector *ref = (const vector *)(panel + (c + 1) * GPC_PANEL_ROWS);
        GPC_UNROLL
        for (int i = 0; i < HEIGHT; i++) {
            left[i] = add_product(left[i], strip[c * GPC_STRIP_ROWS + i], ref[0]);
            right[i] = add_product(right[i], strip[c * GPC_STRIP_ROWS + i], ref[1]);
        }
    }
    GPC_UNROLL
    for (int i = 0; i < HEIGHT; i++)
        marks[i] |= (reaching(left[i], limits[i]) | reaching(right[i], limits[i]) << LANES) << shift;
}

void GPC_SCREEN_KERNEL(const float *strips, uint32_t rows, const float *panel, uint32_t columns, const float *limits,
                       uint32_t *marks) {
    memset(marks, 0, gpc_round_up(rows, GPC_STRIP_ROWS) * sizeof *marks);
    for (uint32_t shift = 0; shift < GPC_PANEL_ROWS; shift += 2 * LANES) {
        for (size_t row = 0; row < rows; row += HEIGHT) {
            size_t inner = row % GPC_STRIP_ROWS;
            score_tile(strips + (row - inner) * columns + inner, panel + shift, columns, limits + row, shift,
                       marks + row);
        }
    }
}
