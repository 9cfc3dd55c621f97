/* The LAS header, and what a LAS file says of its points besides their coordinates. */
#pragma once

#include "formats/strided.h"

typedef struct __attribute__((packed)) gpc_las_header {
    char signature[4];
    uint16_t source_id, encoding;
    char project_id[16];
    uint8_t major, minor;
    char makers[68];
    uint16_t header_bytes;
    uint32_t points_offset, vlr_count;
    uint8_t point_format;
    uint16_t point_bytes;
    uint32_t legacy_points, by_return[5];
    double scale[3], shift[3], bounds[6];
    uint64_t waveform_offset; /* since 1.3 */
    uint64_t evlr_offset;     /* from here on, since 1.4 */
    uint32_t evlr_count;
    uint64_t points;
} gpc_las_header;

/* Reads the header without checking it. Fields that the file's version lacks are zero. */
static inline gpc_status gpc_las_read_header(const gpc_source *source, gpc_las_header *h, gpc_error *err) {
    *h = (gpc_las_header){0};
    GPC_TRY(gpc_source_read(source, h, gpc_min(sizeof *h, source->bytes), 0, err));
    if (h->minor < 3 || h->header_bytes < offsetof(gpc_las_header, evlr_offset)) h->waveform_offset = 0;
    if (h->minor < 4 || h->header_bytes < sizeof *h) h->points = h->evlr_offset = h->evlr_count = 0;
    return GPC_OK;
}

/* Warns if two opened files state different coordinate systems. */
gpc_status gpc_las_compare_crs(const gpc_source *a, const gpc_source *b, const gpc_callbacks *callbacks,
                               gpc_error *err);
