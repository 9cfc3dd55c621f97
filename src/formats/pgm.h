/* Netpbm's binary grey picture, P5. */
#pragma once

#include "formats/layout.h"
#include "io/output_stream.h"

/* Values wait as float64 until all have come, since their range sets the greys. */
typedef struct gpc_picture {
    gpc_spill_buffer values;
    double least, most; /* of the finite ones */
} gpc_picture;

gpc_status gpc_picture_add(gpc_picture *picture, const gpc_piece *doubles, gpc_error *err);
/* Hands the greys on, a piece at a time: the least is black, as is NaN, and the most white. */
gpc_status gpc_picture_develop(const gpc_picture *picture,
                               gpc_status (*take)(void *context, gpc_piece greys, gpc_error *err), void *context,
                               gpc_error *err);
