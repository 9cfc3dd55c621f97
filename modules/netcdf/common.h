/* What reading and writing NetCDF share. */
#pragma once

#include "support.h"

#include <netcdf.h>
#include <stdexcept>
#include <utility>

namespace gpc {

inline void check(int status) {
    if (status != NC_NOERR) throw std::runtime_error(std::string("the NetCDF library reports: ") + nc_strerror(status));
}

struct open_netcdf {
    open_netcdf() = default;
    open_netcdf(const open_netcdf &) = delete;
    open_netcdf &operator=(const open_netcdf &) = delete;
    ~open_netcdf() {
        if (id >= 0) nc_close(id);
    }

    int id = -1;
};

struct number_type {
    gpc_column_type ours;
    nc_type theirs;
};

constexpr number_type number_types[] = {
    {GPC_COLUMN_I8, NC_BYTE},   {GPC_COLUMN_U8, NC_UBYTE},  {GPC_COLUMN_I16, NC_SHORT}, {GPC_COLUMN_U16, NC_USHORT},
    {GPC_COLUMN_I32, NC_INT},   {GPC_COLUMN_U32, NC_UINT},  {GPC_COLUMN_I64, NC_INT64}, {GPC_COLUMN_U64, NC_UINT64},
    {GPC_COLUMN_F32, NC_FLOAT}, {GPC_COLUMN_F64, NC_DOUBLE}};

/* Writes a NetCDF-4 file. */
gpc_export_function write_netcdf;

/* The least size of a whole file in one of the classic formats. The library reads zeros past the end of such a file. */
uint64_t classic_file_bytes(int file);

} // namespace gpc
