/* LASzip holds a point as a struct of its own. These functions copy between that and a record of a LAS file. */
#pragma once

#include "support.h"

#include <laszip/laszip_api.h>
#include <memory>

namespace gpc {

/* The struct starts as a record of the formats 0 to 5 does. */
constexpr size_t legacy_bytes = 20, position_bytes = 14;
static_assert(offsetof(laszip_point, extended_scan_angle) == legacy_bytes, "LASzip 3");

/* Calls `copy(field, offset, bytes)` for each field that a record has in the struct's own form. Gives the record's
 * size. */
template <typename Point, typename Copy> size_t for_plain_fields(unsigned format, Point &point, Copy copy) {
    size_t offset = 0;
    auto next = [&](auto *field, size_t bytes) {
        if (bytes) copy(field, offset, bytes);
        offset += bytes;
    };
    next(&point.X, format < GPC_LAS_FIRST_EXTENDED_FORMAT ? legacy_bytes : position_bytes);
    if (format >= GPC_LAS_FIRST_EXTENDED_FORMAT) {
        offset += 2;
        next(&point.extended_classification, 1);
        next(&point.user_data, 1);
        next(&point.extended_scan_angle, 2);
        next(&point.point_source_ID, 2);
    }
    if (format != 0 && format != 2) next(&point.gps_time, 8);
    if (format == 2 || format == 3 || format == 5 || format == 7) next(point.rgb, 6);
    if (format == 8 || format == 10) next(point.rgb, 8);
    if (format == 4 || format == 5 || format >= 9) next(point.wave_packet, sizeof point.wave_packet);
    next(point.extra_bytes, static_cast<size_t>(point.num_extra_bytes));
    return offset;
}

/* Whether LASzip's points make records of the header's size. */
inline bool record_fits(const gpc_las_header &header, const laszip_point &point) {
    return for_plain_fields(gpc_las_point_format(&header), point, [](const void *, size_t, size_t) {}) ==
           header.point_bytes;
}

inline void to_record(const gpc_las_header &header, const laszip_point &p, char *record) {
    unsigned format = gpc_las_point_format(&header);
    for_plain_fields(format, p,
                     [&](const void *field, size_t offset, size_t bytes) { memcpy(record + offset, field, bytes); });
    if (format < GPC_LAS_FIRST_EXTENDED_FORMAT) return;
    record[position_bytes] = static_cast<char>(p.extended_return_number | p.extended_number_of_returns << 4);
    record[position_bytes + 1] = static_cast<char>(p.extended_classification_flags | p.extended_scanner_channel << 4 |
                                                   p.scan_direction_flag << 6 | p.edge_of_flight_line << 7);
}

/* LASzip wants an extended point's legacy fields to agree with its own. */
inline void from_record(const gpc_las_header &header, const char *record, laszip_point &p) {
    unsigned format = gpc_las_point_format(&header);
    for_plain_fields(format, p,
                     [&](void *field, size_t offset, size_t bytes) { memcpy(field, record + offset, bytes); });
    if (format < GPC_LAS_FIRST_EXTENDED_FORMAT) return;
    auto returns = static_cast<uint8_t>(record[position_bytes]),
         flags = static_cast<uint8_t>(record[position_bytes + 1]);
    p.extended_point_type = 1;
    p.extended_return_number = returns & 15;
    p.extended_number_of_returns = returns >> 4;
    p.extended_classification_flags = flags & 15;
    p.extended_scanner_channel = flags >> 4 & 3;
    p.scan_direction_flag = flags >> 6 & 1;
    p.edge_of_flight_line = flags >> 7;
    p.synthetic_flag = flags & 1;
    p.keypoint_flag = flags >> 1 & 1;
    p.withheld_flag = flags >> 2 & 1;
    p.classification = p.extended_classification < 32 ? p.extended_classification : 0;
}

} // namespace gpc
