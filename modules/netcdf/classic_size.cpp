/* Adds up a classic file's header and data, as the format's specification lays them out. */
#include "netcdf/common.h"

namespace gpc {
namespace {

uint64_t padded(uint64_t bytes) { return gpc_round_up(bytes, 4); }

struct layout {
    int file;
    uint64_t count_bytes, offset_bytes;

    uint64_t list() const { return 4 + count_bytes; }
    uint64_t name(const char *text) const { return count_bytes + padded(strlen(text)); }

    uint64_t type_bytes(nc_type type) const {
        size_t bytes = 0;
        check(nc_inq_type(file, type, nullptr, &bytes));
        return bytes;
    }

    uint64_t attributes(int variable) const {
        uint64_t bytes = list();
        int count = 0;
        check(nc_inq_varnatts(file, variable, &count));
        for (int i = 0; i < count; i++) {
            char text[NC_MAX_NAME + 1];
            nc_type type = NC_NAT;
            size_t length = 0;
            check(nc_inq_attname(file, variable, i, text));
            check(nc_inq_att(file, variable, text, &type, &length));
            bytes += name(text) + 4 + count_bytes + padded(length * type_bytes(type));
        }
        return bytes;
    }

    /* The padding between its values is left out, as the last may lack it. */
    uint64_t variable(int id) const {
        char text[NC_MAX_NAME + 1];
        nc_type type = NC_NAT;
        int rank = 0, dimensions[NC_MAX_VAR_DIMS];
        check(nc_inq_var(file, id, text, &type, &rank, dimensions, nullptr));
        uint64_t data = type_bytes(type);
        for (int d = 0; d < rank; d++) {
            size_t size = 0;
            check(nc_inq_dimlen(file, dimensions[d], &size));
            data *= size;
        }
        return name(text) + (2 + static_cast<uint64_t>(rank)) * count_bytes + attributes(id) + 4 + offset_bytes + data;
    }
};

} // namespace

uint64_t classic_file_bytes(int file) {
    int format = 0, dimensions = 0, variables = 0;
    check(nc_inq_format(file, &format));
    if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC) return 0;
    check(nc_inq(file, &dimensions, &variables, nullptr, nullptr));
    const layout l{file, format == NC_FORMAT_64BIT_DATA ? 8U : 4U, format == NC_FORMAT_CLASSIC ? 4U : 8U};
    uint64_t bytes = 3 * l.list() + l.attributes(NC_GLOBAL);
    for (int d = 0; d < dimensions; d++) {
        char text[NC_MAX_NAME + 1];
        check(nc_inq_dimname(file, d, text));
        bytes += l.name(text) + l.count_bytes;
    }
    for (int v = 0; v < variables; v++) bytes += l.variable(v);
    return bytes;
}

} // namespace gpc
