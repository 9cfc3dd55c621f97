/* Writes each column of an export as a variable. A missing value is the variable's _FillValue. */
#include "netcdf/common.h"

#include <algorithm>
#include <vector>

namespace gpc {
namespace {

/* NetCDF allows no slash or control character in a name, and no space at its end. */
std::string legal_name(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c == '/' || c < ' ' || c == 0x7F; }, '_');
    if (name.back() == ' ') name.back() = '_';
    return name;
}

/* OBS and REF may each have a dimension of one name, with different sizes. */
int dimension_id(int file, std::string name, uint64_t size) {
    for (;; name += "_") {
        int id = 0;
        size_t found = size;
        if (nc_inq_dimid(file, name.c_str(), &id) != NC_NOERR) check(nc_def_dim(file, name.c_str(), size, &id));
        check(nc_inq_dimlen(file, id, &found));
        if (found == size) return id;
    }
}

class variable {
  public:
    variable(int in_file, const gpc_column &described)
        : file(in_file), column(described), type(stored_type(described)) {
        int dimensions[GPC_MAX_RANK];
        for (uint32_t d = 0; d < column.dimensions.rank; d++) {
            const char *name = column.dimensions.names[d];
            dimensions[d] = dimension_id(file, legal_name(name ? name : column.name + ("_" + std::to_string(d))),
                                         column.dimensions.sizes[d]);
        }
        nc_type stored = NC_STRING;
        for (const number_type &known : number_types)
            if (known.ours == type) stored = known.theirs;
        check(nc_def_var(file, legal_name(column.name).c_str(), stored, static_cast<int>(column.dimensions.rank),
                         dimensions, &id));
        if (stored != NC_STRING && column.nullable) define_fill(stored);
        for (auto [name, text] :
             {std::pair{"units", column.units}, {"long_name", column.long_name}, {"calendar", column.calendar}})
            if (text) check(nc_put_att_text(file, id, name, strlen(text), text));
    }

    void append(const gpc_values &values) {
        if (gpc_column_type_is_number(type)) return append_numbers(values);
        std::vector<std::string> texts(values.count);
        std::vector<const char *> pointers(values.count);
        for (size_t i = 0; i < values.count; i++) {
            gpc_span text = gpc_values_at(&values, column.fixed_bytes, i);
            pointers[i] = texts[i].assign(text.begin, text.end).c_str();
        }
        put(reinterpret_cast<const char *>(pointers.data()), values.count, sizeof(char *));
    }

  private:
    /* A small integer may use all its values, so it gets a wider type to have one left for missing ones. */
    static gpc_column_type stored_type(const gpc_column &column) {
        if (column.type == GPC_COLUMN_F16) return GPC_COLUMN_F32;
        if (column.nullable && column.type <= GPC_COLUMN_U16) return GPC_COLUMN_I32;
        return column.type == GPC_COLUMN_BOOL ? GPC_COLUMN_U8 : column.type;
    }

    void define_fill(nc_type stored) {
        check(nc_inq_var_fill(file, id, nullptr, &fill));
        gpc_column_set_nan(&fill, type, 0);
        if (strcmp(column.name, "ref") == 0) fill = -1;
        check(nc_put_att(file, id, "_FillValue", stored, 1, &fill));
    }

    void append_numbers(const gpc_values &values) {
        size_t size = gpc_column_type_size(type);
        bool widens = size != gpc_column_type_size(column.type);
        std::vector<char> bytes(values.count * size);
        for (size_t i = 0; i < values.count; i++) {
            double value = widens ? gpc_column_value(values.bytes, column.type, i) : 0;
            auto single = static_cast<float>(value);
            int32_t whole = type == GPC_COLUMN_I32 ? static_cast<int32_t>(value) : 0;
            const void *from = !widens                  ? values.bytes + i * size
                               : type == GPC_COLUMN_I32 ? static_cast<void *>(&whole)
                                                        : &single;
            memcpy(&bytes[i * size], values.missing[i] ? &fill : from, size);
        }
        put(bytes.data(), values.count, size);
    }

    void put(const char *values, size_t count, size_t size) {
        for (uint64_t done = 0, part = 0; done < count; done += part, written += part) {
            gpc_box box;
            part = gpc_space_box(&column.dimensions, written, count - done, &box);
            check(nc_put_vara(file, id, box.start, box.count, values + done * size));
        }
    }

    int file, id = 0;
    const gpc_column &column;
    gpc_column_type type;
    int64_t fill = 0; /* Its first bytes are a value of `type`. */
    uint64_t written = 0;
};

void write_file(gpc_export *out) {
    open_netcdf file;
    int id = -1;
    check(nc_create(out->path, NC_NETCDF4 | NC_CLOBBER, &id));
    file.id = id;
    std::vector<variable> variables;
    variables.reserve(out->column_count);
    for (uint32_t c = 0; c < out->column_count; c++) variables.emplace_back(id, out->columns[c]);
    for (size_t rows = 1; rows;) {
        const gpc_values *values = nullptr;
        call(out->next, out, &values, &rows);
        for (uint32_t c = 0; c < out->column_count; c++) variables[c].append(values[c]);
    }
    check(nc_close(std::exchange(file.id, -1)));
}

} // namespace

gpc_status write_netcdf(gpc_export *out, gpc_error *err) {
    return guard(out->name, err, [&] {
        try {
            write_file(out);
        } catch (const std::runtime_error &caught) {
            throw failure(GPC_EIO, std::string(out->name) + ": cannot write it; " + caught.what());
        }
    });
}

} // namespace gpc
