/* The header of an ASPRS LAS file, versions 1.0 to 1.4, and the records that describe its points. */
#pragma once

#include "formats/values.h"
#include "io/source.h"

enum { GPC_LAS_COMPRESSED = 0xC0 };                                   /* Bits of the point format. */
enum { GPC_LAS_WAVEFORMS_INSIDE = 2, GPC_LAS_WAVEFORMS_OUTSIDE = 4 }; /* Bits of the encoding. */
enum { GPC_LAS_FIRST_EXTENDED_FORMAT = 6, GPC_LAS_FORMATS = 11 };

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
    uint32_t legacy_points, legacy_by_return[5];
    double scale[3], shift[3];
    double bounds[3][2];      /* For each axis, the largest and then the least. */
    uint64_t waveform_offset; /* Since 1.3. */
    uint64_t evlr_offset;     /* From here on, since 1.4. */
    uint32_t evlr_count;
    uint64_t points, by_return[15];
} gpc_las_header;

/* The start of a variable-length record (VLR). An extended one (EVLR) has 8 bytes for its size. */
typedef struct __attribute__((packed)) gpc_las_vlr {
    uint16_t reserved;
    char user[16];
    uint16_t id, bytes;
    char description[32];
} gpc_las_vlr;

/* Whether a VLR is of that kind. */
static inline bool gpc_las_vlr_is(const gpc_las_vlr *vlr, const char *user, uint16_t id) {
    return vlr->id == id && strncmp(vlr->user, user, sizeof vlr->user) == 0;
}

/* The number of a file's points. */
static inline uint64_t gpc_las_points(const gpc_las_header *h) { return h->points ? h->points : h->legacy_points; }

/* Its point format, without the mark of compression. */
static inline unsigned gpc_las_point_format(const gpc_las_header *h) { return h->point_format & ~GPC_LAS_COMPRESSED; }

/* Reads the header without checking it. Fields that the file's version lacks are zero. */
gpc_status gpc_las_read_header(const gpc_source *source, gpc_las_header *h, gpc_error *err);

/* Fails if the header is unsound, or if the points of an uncompressed file do not fill their room. */
gpc_status gpc_las_check_header(const gpc_source *source, const gpc_las_header *h, gpc_error *err);

/* Adds the VLRs and the EVLRs to `vlrs`, each as a gpc_las_vlr and then its content. It leaves out those past 64 KiB. A
 * damaged list ends early and is no error, since the points are still sound. */
gpc_status gpc_las_read_vlrs(const gpc_source *source, const gpc_las_header *h, gpc_values *vlrs, gpc_error *err);

/* Warns if two opened files state different coordinate systems. */
gpc_status gpc_las_compare_crs(const gpc_source *a, const gpc_source *b, const gpc_callbacks *callbacks,
                               gpc_error *err);

/* Sets `unit` if the file's coordinate system is in metres or feet. */
gpc_status gpc_las_length_unit(const gpc_source *source, const char **unit, gpc_error *err);

struct gpc_layout;

/* Finds where x, y and z lie in a file that is not compressed. */
void gpc_las_layout(const gpc_las_header *h, struct gpc_layout *layout);
