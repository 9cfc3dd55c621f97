#include "formats/wkb.h"

enum { POINT = 1, HEADER_BYTES = 5, SRID_BYTES = 4 };
enum { HAS_SRID = 1 << 29, HAS_M = 1 << 30, TYPE_BITS = HAS_SRID - 1 }; /* PostGIS's flags; the top one is for z. */

static gpc_status damaged(gpc_error *err) { return GPC_FAIL(err, GPC_EINPUT, "the geometry is damaged, or is no WKB"); }

gpc_status gpc_wkb_point(gpc_span bytes, double xyz[3], gpc_error *err) {
    static const char *const kinds[] = {
        NULL, NULL, "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};
    uint32_t type;
    if (gpc_span_size(bytes) < HEADER_BYTES || (unsigned char)*bytes.begin > 1) return damaged(err);
    bool big_endian = *bytes.begin == 0;
    memcpy(&type, bytes.begin + 1, sizeof type);
    if (big_endian) type = __builtin_bswap32(type);
    /* ISO adds 1000 for z, 2000 for m, and 3000 for both. */
    uint32_t kind = (type & TYPE_BITS) % 1000, thousands = (type & TYPE_BITS) / 1000;
    if (thousands > 3 || kind == 0 || kind >= GPC_COUNT(kinds)) return damaged(err);
    if (kind != POINT)
        return GPC_FAIL(err, GPC_EINPUT,
                        "the geometry is a %s, and only points can be searched; save its centroid instead",
                        kinds[kind]);
    size_t z = type >> 31 || thousands & 1, m = type & HAS_M || thousands & 2;
    size_t offset = HEADER_BYTES + (type & HAS_SRID ? SRID_BYTES : 0);
    if (gpc_span_size(bytes) != offset + (2 + z + m) * sizeof(double)) return damaged(err);
    xyz[2] = NAN;
    for (size_t i = 0; i < 2 + z; i++) {
        uint64_t bits;
        memcpy(&bits, bytes.begin + offset + i * sizeof bits, sizeof bits);
        if (big_endian) bits = __builtin_bswap64(bits);
        memcpy(&xyz[i], &bits, sizeof bits);
    }
    return GPC_OK;
}
