/* What --plot shows, in a size that does not depend on the rows. plot.c gathers it, and the Cairo module draws it. */
#pragma once

#include "formats/export.h"

/* The largest map, in pixels. */
enum { GPC_MAP_WIDTH = 1000, GPC_MAP_HEIGHT = 700 };
enum { GPC_PICTURE_BINS = 100 };

typedef struct gpc_picture_axis {
    double low, high;         /* The first is less than the second. */
    const gpc_column *column; /* For its `long_name` and `units`. */
} gpc_picture_axis;

/* The OBS rows in one square of the map. */
typedef struct gpc_map_cell {
    double sum; /* Of the distances of those that have a neighbour. */
    uint64_t matched;
    bool has_rows;
} gpc_map_cell;

typedef struct gpc_picture {
    uint64_t matched, unmatched; /* OBS rows with and without a neighbour. */
    double least, largest;       /* Of all distances. */

    gpc_picture_axis distance; /* The range of the histogram and of the colours. It leaves out a long tail. */
    uint64_t bins[GPC_PICTURE_BINS];
    uint64_t beyond; /* The rows in that tail. */

    gpc_map_cell *cells; /* Row by row, from the top left; or NULL, where there is no map. */
    gpc_picture_axis x, y;
    unsigned columns, rows, cell_pixels;
} gpc_picture;

/* The module's symbol gpc_draw_picture, which writes a PNG. */
typedef gpc_status gpc_draw_function(const gpc_picture *picture, gpc_export *out, gpc_error *err);
