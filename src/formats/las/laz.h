/* What the LASzip module gives: it turns compressed points into the records of a plain LAS file, and back. */
#pragma once

#include "formats/export.h"
#include "formats/las/header.h"

typedef struct gpc_laz_decoder gpc_laz_decoder;
typedef struct gpc_laz_encoder gpc_laz_encoder;

/* The module's symbol gpc_laz. What is opened must be closed, also after a failure. */
typedef struct gpc_laz_library {
    /* With `only_positions`, it may leave out all of a point but its coordinates and its flags, which is faster. */
    gpc_status (*open_decoder)(const gpc_source *source, const gpc_las_header *header, bool only_positions,
                               gpc_laz_decoder **decoder, gpc_error *err);
    /* Any number of threads may call it at once. It is fastest from a chunk's start, or from where a call has ended. */
    gpc_status (*decode)(gpc_laz_decoder *decoder, uint64_t first, size_t count, char *records, gpc_error *err);
    void (*close_decoder)(gpc_laz_decoder *decoder);

    /* Writes its VLR at the header's `points_offset`, and moves that on. */
    gpc_status (*open_encoder)(gpc_export *out, gpc_las_header *header, gpc_laz_encoder **encoder, gpc_error *err);
    /* A count of 0 ends the points. */
    gpc_status (*encode)(gpc_laz_encoder *encoder, const char *records, size_t count, gpc_error *err);
    void (*close_encoder)(gpc_laz_encoder *encoder);
} gpc_laz_library;

#define GPC_LAZ_VLR "laszip encoded", 22204
