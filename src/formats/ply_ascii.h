/* The vertices of an ASCII .ply, parsed into the records that a binary one has. */
#pragma once

#include "formats/read_options.h"
#include "formats/stored_dataset.h"

/* Where the vertices lie in a .ply. */
typedef struct gpc_ply_body {
    uint64_t offset, line; /* Of what follows the header. Lines count from 1. */
    uint64_t items_before; /* Of other elements. In ASCII, each takes a line. */
    uint64_t vertices;
    bool has_more; /* Items of other elements follow the vertices. */
} gpc_ply_body;

/* Parses the vertices into `stored->copy`, which becomes the data set's source. */
gpc_status gpc_ply_parse_ascii(gpc_stored_dataset *stored, const gpc_ply_body *body, const gpc_read_options *options,
                               gpc_error *err);
