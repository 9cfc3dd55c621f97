/* A prepared REF: a tile whose rows are checked and mapped to points, and the method's index of it. */
#pragma once

#include "core/tile.h"

/* It owns no memory: it describes a part of a device run's reservation, which counts its users. Once it is ready, it
 * is only read. */
typedef struct gpc_ref_index {
    gpc_tile tile;
    gpc_postings postings;
    void *data; /* The index itself, laid out by the method that built it. */
    bool ready;
    bool beyond_radians; /* Some latitude or longitude in it is too large to be in radians. */
} gpc_ref_index;
