/* The int8 screen by AMX. A panel's words already lie as the instruction wants its right side. */
#include "cpu/integer_kernels.h"

#include <immintrin.h>

enum { TILES = 8, TILE_ROWS = 16, TILE_BYTES = GPC_AMX_WORDS * sizeof(uint32_t) };
enum { PANEL_STRIDE = GPC_PANEL_ROWS * sizeof(uint32_t) };
_Static_assert(GPC_PANEL_ROWS == 2 * TILE_ROWS && GPC_AMX_ROWS == 2 * TILE_ROWS, "the sums fill two by two tiles");

/* What ldtilecfg reads. */
static const struct {
    uint8_t palette, first_row, reserved[14];
    uint16_t row_bytes[2 * TILES];
    uint8_t rows[2 * TILES];
} whole_tiles = {
    .palette = 1,
    .row_bytes = {TILE_BYTES, TILE_BYTES, TILE_BYTES, TILE_BYTES, TILE_BYTES, TILE_BYTES, TILE_BYTES, TILE_BYTES},
    .rows = {TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS, TILE_ROWS}};

/* The products of GPC_AMX_ROWS rows with a panel. Tiles 0 to 3 hold the sums, 4 and 5 OBS, and 6 and 7 REF. */
static void multiply(const uint32_t *obs, size_t length, const uint32_t *ref, int32_t (*products)[GPC_PANEL_ROWS]) {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (size_t w = 0; w < length; w += GPC_AMX_WORDS) {
        _tile_stream_loadd(4, obs + w, length * sizeof *obs);
        _tile_loadd(6, ref + w * GPC_PANEL_ROWS, PANEL_STRIDE);
        _tile_dpbssd(0, 4, 6);
        _tile_loadd(7, ref + w * GPC_PANEL_ROWS + TILE_ROWS, PANEL_STRIDE);
        _tile_dpbssd(1, 4, 7);
        _tile_stream_loadd(5, obs + TILE_ROWS * length + w, length * sizeof *obs);
        _tile_dpbssd(2, 5, 6);
        _tile_dpbssd(3, 5, 7);
    }
    _tile_stored(0, &products[0][0], PANEL_STRIDE);
    _tile_stored(1, &products[0][TILE_ROWS], PANEL_STRIDE);
    _tile_stored(2, &products[TILE_ROWS][0], PANEL_STRIDE);
    _tile_stored(3, &products[TILE_ROWS][TILE_ROWS], PANEL_STRIDE);
}

/* A bit for each of 16 products that, with its bias, reaches the limit. */
static uint32_t reaching(const int32_t *products, const uint32_t *biases, int32_t limit) {
    return _mm512_cmpge_epi32_mask(_mm512_add_epi32(_mm512_loadu_si512(products), _mm512_loadu_si512(biases)),
                                   _mm512_set1_epi32(limit));
}

/* The tiles are released each time, so that other code in the process finds them as it expects. */
void gpc_amx_screen(const uint32_t *obs, uint32_t rows, const uint32_t *panel, uint32_t length, const int32_t *limits,
                    uint32_t *marks) {
    size_t padded = gpc_round_up(length, GPC_AMX_WORDS);
    _tile_loadconfig(&whole_tiles);
    for (size_t first = 0; first < rows; first += GPC_AMX_ROWS) {
        _Alignas(TILE_BYTES) int32_t products[GPC_AMX_ROWS][GPC_PANEL_ROWS];
        multiply(obs + first * padded, padded, panel + GPC_PANEL_ROWS, products);
        for (size_t i = 0; i < gpc_min(GPC_AMX_ROWS, rows - first); i++)
            marks[first + i] = reaching(products[i], panel, limits[first + i]) |
                               reaching(products[i] + TILE_ROWS, panel + TILE_ROWS, limits[first + i]) << TILE_ROWS;
    }
    _tile_release();
}
