/* The NetCDF module: see formats/variables/library.h. */
#include "netcdf/common.h"

#include <deque>
#include <vector>

namespace gpc {
namespace {

struct variable : gpc_variable {
    int group, id;
    nc_type type;
};

} // namespace
} // namespace gpc

struct gpc_variable_file {
    std::string name;
    size_t cache_bytes;
    gpc::open_netcdf file;
    std::deque<gpc::variable> variables;
    std::deque<std::string> texts;

    const char *keep(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }
};

namespace gpc {
namespace {

gpc_column_type column_type(nc_type type) {
    for (const number_type &known : number_types)
        if (known.theirs == type) return known.ours;
    return type == NC_CHAR || type == NC_STRING ? GPC_COLUMN_TEXT : GPC_COLUMN_OTHER;
}

/* The last dimension of an array of characters is the length of its texts. */
void add_variable(gpc_variable_file &f, int group, int id, const std::string &prefix) {
    char name[NC_MAX_NAME + 1];
    int rank = 0, dimensions[NC_MAX_VAR_DIMS], storage = NC_CONTIGUOUS;
    variable v{{}, group, id, NC_NAT};
    check(nc_inq_var(group, id, name, &v.type, &rank, dimensions, nullptr));
    if (rank <= (v.type == NC_CHAR)) return;
    v.column = {f.keep(prefix + name), rank <= GPC_MAX_RANK ? column_type(v.type) : GPC_COLUMN_OTHER};
    gpc_dimensions &shape = v.column.dimensions;
    for (; rank <= GPC_MAX_RANK && shape.rank < static_cast<uint32_t>(rank); shape.rank++) {
        check(nc_inq_dim(group, dimensions[shape.rank], name, &shape.sizes[shape.rank]));
        shape.names[shape.rank] = f.keep(name);
    }
    size_t chunk[GPC_MAX_RANK];
    if (v.column.type != GPC_COLUMN_OTHER && nc_inq_var_chunking(group, id, &storage, chunk) == NC_NOERR &&
        storage == NC_CHUNKED) {
        constexpr size_t cache_slots = 1009;
        check(nc_inq_type(group, v.type, nullptr, &v.chunk_bytes));
        for (int d = 0; d < rank; d++) v.chunk_bytes *= chunk[d];
        check(nc_set_var_chunk_cache(group, id, f.cache_bytes, cache_slots, 1));
    }
    if (v.type == NC_CHAR && shape.rank) {
        v.column.fixed_bytes = static_cast<uint32_t>(shape.sizes[--shape.rank]);
        if (!v.column.fixed_bytes || shape.sizes[shape.rank] > UINT16_MAX) v.column.type = GPC_COLUMN_OTHER;
    }
    f.variables.push_back(v);
}

void add_group(gpc_variable_file &f, int group, const std::string &prefix) {
    int count = 0;
    check(nc_inq_nvars(group, &count));
    for (int id = 0; id < count; id++) add_variable(f, group, id, prefix);
    check(nc_inq_grps(group, &count, nullptr));
    std::vector<int> groups(static_cast<size_t>(count));
    check(nc_inq_grps(group, nullptr, groups.data()));
    for (int inner : groups) {
        char name[NC_MAX_NAME + 1];
        check(nc_inq_grpname(inner, name));
        add_group(f, inner, prefix + name + "/");
    }
}

gpc_status open_file(const char *path, const gpc_source *source, size_t cache_bytes, gpc_variable_file **file,
                     gpc_error *err) {
    return guard(source->name, err, [&] {
        gpc_variable_file &f = *(*file = new gpc_variable_file{source->name, cache_bytes});
        int id = -1, status = nc_open(path, NC_NOWRITE, &id);
        if (status != NC_NOERR)
            throw std::runtime_error(std::string("it is damaged, cut short or no NetCDF file (") + nc_strerror(status) +
                                     "); copy it again");
        f.file.id = id;
        if (source->bytes < classic_file_bytes(id)) throw std::runtime_error("it is cut short; copy it again");
        add_group(f, id, "");
    });
}

const gpc_variable *variable_at(gpc_variable_file *file, uint32_t index) {
    return index < file->variables.size() ? &file->variables[index] : nullptr;
}

/* Floats that were never written hold a fill value even if the variable names none. */
gpc_attribute read_attribute(gpc_variable_file &f, const variable &v, const char *name) {
    gpc_attribute found{};
    nc_type type = NC_NAT;
    size_t count = 0;
    if (nc_inq_att(v.group, v.id, name, &type, &count) != NC_NOERR) {
        if (strcmp(name, "_FillValue") == 0 && gpc_column_type_is_float(v.column.type))
            return {nullptr, {NC_FILL_DOUBLE}, 1};
    } else if (type == NC_CHAR) {
        std::string text(count, '\0');
        check(nc_get_att_text(v.group, v.id, name, text.data()));
        found.text = f.keep(text);
    } else if (type == NC_STRING && count == 1) {
        char *text = nullptr;
        check(nc_get_att_string(v.group, v.id, name, &text));
        found.text = f.keep(text ? text : "");
        nc_free_string(1, &text);
    } else if (gpc_column_type_is_number(column_type(type)) && count <= GPC_MAX_ATTRIBUTE_VALUES) {
        check(nc_get_att_double(v.group, v.id, name, found.numbers));
        found.count = static_cast<uint32_t>(count);
        found.is_f32 = type == NC_FLOAT;
    }
    return found;
}

gpc_status attribute(gpc_variable_file *file, uint32_t index, const char *name, gpc_attribute *found, gpc_error *err) {
    return guard(file->name.c_str(), err, [&] { *found = read_attribute(*file, file->variables[index], name); });
}

gpc_status read_box(gpc_variable_file *file, uint32_t index, const gpc_box *box, void *to, gpc_error *err) {
    const variable &v = file->variables[index];
    gpc_box whole = *box;
    if (v.type == NC_CHAR) {
        whole.start[v.column.dimensions.rank] = 0;
        whole.count[v.column.dimensions.rank] = v.column.fixed_bytes;
    }
    std::string place = file->name + ": " + in_quotes(v.column.name) + ", from row " + std::to_string(box->start[0]);
    return guard(place.c_str(), err, [&] { check(nc_get_vara(v.group, v.id, whole.start, whole.count, to)); });
}

gpc_status read_texts(gpc_variable_file *file, uint32_t index, const gpc_box *box, gpc_values *texts, gpc_error *err) {
    return guard(file->name.c_str(), err, [&] {
        std::vector<char *> pointers(gpc_box_size(&file->variables[index].column.dimensions, box));
        call(read_box, file, index, box, static_cast<void *>(pointers.data()));
        add_texts(texts, pointers, [](char *text) { nc_free_string(1, &text); });
    });
}

void close_file(gpc_variable_file *file) { delete file; }

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL const gpc_variable_library gpc_variables = {.open = gpc::open_file,
                                                              .variable = gpc::variable_at,
                                                              .attribute = gpc::attribute,
                                                              .read = gpc::read_box,
                                                              .read_texts = gpc::read_texts,
                                                              .close = gpc::close_file,
                                                              .write = gpc::write_netcdf};
