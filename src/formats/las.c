/* ASPRS LAS 1.0 to 1.4. Every point format starts with x, y and z as int32, which the header scales and shifts. */
#include "formats/layout.h"

#include <inttypes.h>

typedef struct __attribute__((packed)) header {
    char signature[4], provenance[20];
    uint8_t major, minor;
    char makers[68];
    uint16_t header_bytes;
    uint32_t points_offset, variable_records;
    uint8_t point_format;
    uint16_t point_bytes;
    uint32_t legacy_points, by_return[5];
    double scale[3], shift[3], bounds[6];
    char extensions[20]; /* from here on, 1.3 and 1.4 */
    uint64_t points;
} header;

enum { LEAST_HEADER_BYTES = 227, LEAST_POINT_BYTES = 20, COMPRESSED = 0xC0 };
_Static_assert(offsetof(header, extensions) == LEAST_HEADER_BYTES && offsetof(header, points) == 247, "LAS 1.4");

gpc_status gpc_las_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err) {
    header h = {0};
    GPC_TRY(gpc_source_read(source, &h, gpc_min(sizeof h, source->bytes), 0, err));
    if (memcmp(h.signature, "LASF", sizeof h.signature) != 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no LAS file; export it as LAS, or give --format", source->name);
    if (h.point_format & COMPRESSED)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this is LAZ, which is compressed; unpack it first, with 'laszip -i IN.laz -o OUT.las' or "
                        "'pdal translate IN.laz OUT.las'",
                        source->name);
    if (h.major != 1 || h.minor > 4)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is LAS %u.%u, and only 1.0 to 1.4 can be read; export it as 1.4",
                        source->name, h.major, h.minor);
    bool wide = h.minor == 4 && h.header_bytes >= sizeof h && h.points;
    *layout = (gpc_layout){h.points_offset, wide ? h.points : h.legacy_points, 3, GPC_SCALED,
                           .row_padding = h.point_bytes - 3U * (uint32_t)sizeof(int32_t)};
    bool sound = source->bytes >= LEAST_HEADER_BYTES &&
                 h.points_offset >= gpc_max(h.header_bytes, LEAST_HEADER_BYTES) && h.point_bytes >= LEAST_POINT_BYTES;
    for (int c = 0; c < 3; c++) {
        layout->scale[c] = h.scale[c];
        layout->shift[c] = h.shift[c];
        sound &= isfinite(h.scale[c]) && h.scale[c] != 0 && isfinite(h.shift[c]);
    }
    if (!sound)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the LAS header is damaged or cut short; export it again", source->name);
    /* Only 1.3 and 1.4 have records after the points. In the others, more points show a count that was never set. */
    uint64_t needed = gpc_layout_bytes(layout);
    if (needed <= source->bytes && (h.minor >= 3 || source->bytes - needed < h.point_bytes)) return GPC_OK;
    return gpc_layout_check_size(source, layout, err);
}
