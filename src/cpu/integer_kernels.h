/* The CPU's products of int8 rows and of bits.
 *
 * A row is `length` words, each of four int8 values or 32 bits, filled up with zeros. A panel holds GPC_PANEL_ROWS rows
 * of REF and a strip GPC_STRIP_ROWS of OBS, word after word. Both begin with one more word for each row, its head. */
#pragma once

#include "core/bit_bound.h"

enum { GPC_PANEL_ROWS = 32, GPC_STRIP_ROWS = 12 };

/* The words of a row of so many bytes. */
static inline uint32_t gpc_words_for(uint32_t bytes) { return (uint32_t)gpc_ceil_div(bytes, sizeof(uint32_t)); }

/* AMX takes so many OBS rows at once, and so many words of each. It reads up to that many words past a panel's last. */
enum { GPC_AMX_ROWS = 32, GPC_AMX_WORDS = 16 };

/* As gpc_screen_kernel, for values from -127 to 127. A panel's heads are its biases, and a strip's are the sums of its
 * rows' values. */
typedef void gpc_int8_screen(const uint32_t *strips, uint32_t rows, const uint32_t *panel, uint32_t length,
                             const int32_t *limits, uint32_t *marks);

/* In place of strips it takes one row after another, without heads, and filled up with zeros to GPC_AMX_WORDS. */
gpc_int8_screen gpc_amx_screen;

/* The kernels for one set of integer instructions. */
typedef struct gpc_integer_kernels {
    gpc_int8_screen *screen;
    /* Gives a bit for each row of a panel whose score with an OBS row reaches `limit`. If there are any, `both` gets
     * the bits that each row has in common with it. The panel's heads are its rows' numbers of bits. */
    uint32_t (*test_bits)(const uint32_t *obs, const uint32_t *panel, uint32_t length, gpc_bit_test test, int32_t limit,
                          uint32_t *both);
    bool int8_pays; /* Its screen is faster than that in float32. */
} gpc_integer_kernels;
