/* The LAS header, and what a LAS file says of its points besides their coordinates. */
#pragma once

#include "base/thread_pool.h"
#include "formats/layout.h"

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
gpc_status gpc_las_read_header(const gpc_source *source, gpc_las_header *header, gpc_error *err);

/* Counts the withheld points of a file that gpc_las_layout accepted, in a note if there are any. It reads 256 MiB at
 * most: a larger file is sampled, and the note says so. */
gpc_status gpc_las_note_withheld(const gpc_source *source, const gpc_layout *layout, gpc_threads threads,
                                 const gpc_callbacks *callbacks, gpc_error *err);

/* Warns if two files that gpc_las_layout accepted state different coordinate systems. */
gpc_status gpc_las_compare_crs(const gpc_source *a, const gpc_source *b, const gpc_callbacks *callbacks,
                               gpc_error *err);
