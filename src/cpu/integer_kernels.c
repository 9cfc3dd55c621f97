/* The products of int8 rows and of bits, compiled once for each set of integer instructions. All give the
 * same results. */
#include "cpu/integer_kernels.h"

#if defined(__AVX512BW__)
#include <immintrin.h>
enum { LANES = 16 };
#define X86(name) _mm512_##name
typedef __m512i x86_vector;
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8 };
#define X86(name) _mm256_##name
typedef __m256i x86_vector;
#else
enum { LANES = 4 };
#endif

/* A word of each of several rows of a panel. */
typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t)), may_alias));
typedef int32_t sums __attribute__((vector_size(LANES * sizeof(int32_t)), may_alias));

GPC_INLINE words repeated(uint32_t word) { return (words){0} + word; }

/* A bit for each score that reaches the limit. */
GPC_INLINE uint32_t reaching(sums scores, int32_t limit) {
#if defined(__AVX512BW__)
    return _mm512_cmpge_epi32_mask((__m512i)scores, _mm512_set1_epi32(limit));
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_ps((__m256)(scores >= limit));
#else
    uint32_t marks = 0;
    for (int i = 0; i < LANES; i++) marks |= (uint32_t)(scores[i] >= limit) << i;
    return marks;
#endif
}

/* ---- int8 ---- */

/* add_products adds to each sum the products of the four bytes of an OBS word with those of a REF word. The x86
 * instructions want one side unsigned. VNNI gets that by adding OFFSET to REF's values. The older ones would saturate
 * on that, so they move OBS's signs to REF. HEIGHT rows of sums fill the registers. */
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
enum { OFFSET = 128, HEIGHT = LANES == 16 ? 12 : 6 };
GPC_INLINE sums add_products(sums sum, words obs, words ref) {
#if defined(__AVX512VNNI__)
    return (sums)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)(ref ^ 0x80808080), (__m512i)obs);
#else
    return (sums)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)(ref ^ 0x80808080), (__m256i)obs);
#endif
}
#elif defined(__AVX2__)
enum { OFFSET = 0, HEIGHT = LANES == 16 ? 12 : 4 };
GPC_INLINE sums add_products(sums sum, words obs, words ref) {
#if defined(__AVX512BW__)
    __m512i with_signs =
        _mm512_mask_sub_epi8((__m512i)ref, _mm512_movepi8_mask((__m512i)obs), _mm512_setzero_si512(), (__m512i)ref);
#else
    __m256i with_signs = _mm256_sign_epi8((__m256i)ref, (__m256i)obs);
#endif
    x86_vector pairs = X86(maddubs_epi16)(X86(abs_epi8)((x86_vector)obs), with_signs);
    return sum + (sums)X86(madd_epi16)(pairs, X86(set1_epi16)(1));
}
#else
enum { OFFSET = 0, HEIGHT = 4 };
GPC_INLINE sums add_products(sums sum, words obs, words ref) {
    for (int shift = 0; shift < 32; shift += 8) sum += ((sums)(obs << shift) >> 24) * ((sums)(ref << shift) >> 24);
    return sum;
}
#endif

/* HEIGHT rows of a strip against two vectors of a panel. */
GPC_INLINE void score_tile(const uint32_t *strip, const uint32_t *panel, size_t length, const int32_t *limits,
                           uint32_t shift, uint32_t *marks) {
    sums left[HEIGHT], right[HEIGHT];
    GPC_UNROLL
    for (int i = 0; i < HEIGHT; i++) {
        left[i] = ((const sums *)panel)[0] - OFFSET * (int32_t)strip[i];
        right[i] = ((const sums *)panel)[1] - OFFSET * (int32_t)strip[i];
    }
    for (size_t w = 1; w <= length; w++) {
        const words *ref = (const words *)(panel + w * GPC_PANEL_ROWS);
        GPC_UNROLL
        for (int i = 0; i < HEIGHT; i++) {
            words obs = repeated(strip[w * GPC_STRIP_ROWS + i]);
            left[i] = add_products(left[i], obs, ref[0]);
            right[i] = add_products(right[i], obs, ref[1]);
        }
    }
    GPC_UNROLL
    for (int i = 0; i < HEIGHT; i++)
        marks[i] |= (reaching(left[i], limits[i]) | reaching(right[i], limits[i]) << LANES) << shift;
}

static void screen(const uint32_t *strips, uint32_t rows, const uint32_t *panel, uint32_t length, const int32_t *limits,
                   uint32_t *marks) {
    memset(marks, 0, gpc_round_up(rows, GPC_STRIP_ROWS) * sizeof *marks);
    for (uint32_t shift = 0; shift < GPC_PANEL_ROWS; shift += 2 * LANES) {
        for (size_t row = 0; row < rows; row += HEIGHT) {
            size_t inner = row % GPC_STRIP_ROWS;
            score_tile(strips + (row - inner) * (length + 1) + inner, panel + shift, length, limits + row, shift,
                       marks + row);
        }
    }
}

/* ---- Bits ---- */

/* count_common counts the bits that two words share. Counts of up to RUN words may be added up, and `widened` then
 * makes one number of them for each row. */
#if defined(__AVX512VPOPCNTDQ__)
enum { RUN = GPC_MAX_BIT_BYTES };
GPC_INLINE words count_common(words obs, words ref) { return (words)_mm512_popcnt_epi32((__m512i)(obs & ref)); }
GPC_INLINE words widened(words counts) { return counts; }
#else
enum { RUN = UINT8_MAX / 8 };
#if defined(__AVX2__)
GPC_INLINE words count_nibbles(words nibbles) {
    x86_vector low = (x86_vector){0} + 0x0302020102010100, table = X86(unpacklo_epi64)(low, low + 0x0101010101010101);
    return (words)X86(shuffle_epi8)(table, (x86_vector)nibbles);
}
GPC_INLINE words count_common(words obs, words ref) {
    return count_nibbles((obs & 0x0F0F0F0F) & ref) + count_nibbles((obs >> 4 & 0x0F0F0F0F) & (ref >> 4));
}
#else
GPC_INLINE words count_common(words obs, words ref) {
    words both = obs & ref, pairs = both - (both >> 1 & 0x55555555);
    words nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    return (nibbles + (nibbles >> 4)) & 0x0F0F0F0F;
}
#endif
GPC_INLINE words widened(words counts) {
    words halves = (counts & 0x00FF00FF) + (counts >> 8 & 0x00FF00FF);
    return (halves & 0xFFFF) + (halves >> 16);
}
#endif

static uint32_t test_bits(const uint32_t *obs, const uint32_t *panel, uint32_t length, gpc_bit_test test, int32_t limit,
                          uint32_t *both) {
    enum { VECTORS = GPC_PANEL_ROWS / LANES };
    const words *ref = (const words *)panel;
    words totals[VECTORS] = {0};
    for (size_t w = 0; w < length;) {
        words counts[VECTORS] = {0};
        for (size_t end = gpc_min(w + RUN, length); w < end; w++) {
            GPC_UNROLL
            for (int v = 0; v < VECTORS; v++) counts[v] += count_common(repeated(obs[w]), ref[(w + 1) * VECTORS + v]);
        }
        GPC_UNROLL
        for (int v = 0; v < VECTORS; v++) totals[v] += widened(counts[v]);
    }
    uint32_t marks = 0;
    GPC_UNROLL
    for (int v = 0; v < VECTORS; v++)
        marks |= reaching((sums)(totals[v] * test.for_both - ref[v] * test.for_ref), limit) << v * LANES;
    if (marks) memcpy(both, totals, sizeof totals);
    return marks;
}

const gpc_integer_kernels GPC_INTEGER_KERNELS = {.screen = screen, .test_bits = test_bits, .int8_pays = LANES > 4};
