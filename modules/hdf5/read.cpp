/* The HDF5 module: see formats/variables/library.h. A data set is a variable, and so is each member of a
 * compound one. */
#include "hdf5/handle.h"

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

namespace gpc {
namespace {

struct variable : gpc_variable {
    std::string path, member;
    handle type; /* In memory. For a member, it is a compound of that alone. */
};

} // namespace
} // namespace gpc

struct gpc_variable_file {
    std::string name;
    gpc::handle file, access;
    std::deque<gpc::variable> variables;
    std::deque<std::string> texts;
    std::map<std::string, gpc::handle> being_read; /* Each keeps its cache of chunks. */

    const char *keep(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }
};

namespace gpc {
namespace {

gpc_column_type column_type(hid_t type) {
    size_t size = H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_ENUM: return column_type(handle(H5Tget_super(type)));
    case H5T_STRING: return GPC_COLUMN_TEXT;
    case H5T_FLOAT:
        if (size == 2) return H5Tget_ebias(type) == 15 ? GPC_COLUMN_F16 : GPC_COLUMN_BF16;
        return size == 4 ? GPC_COLUMN_F32 : size == 8 ? GPC_COLUMN_F64 : GPC_COLUMN_OTHER;
    case H5T_INTEGER:
        for (int found = GPC_COLUMN_I8; found <= GPC_COLUMN_I64; found += 2)
            if (gpc_column_type_size(static_cast<gpc_column_type>(found)) == size)
                return static_cast<gpc_column_type>(found + (H5Tget_sign(type) == H5T_SGN_NONE));
        return GPC_COLUMN_OTHER;
    default: return GPC_COLUMN_OTHER;
    }
}

/* Older libraries have no native 16-bit float. */
handle memory_type(hid_t stored, gpc_column_type type) {
    if (type != GPC_COLUMN_F16 && type != GPC_COLUMN_BF16 && type != GPC_COLUMN_TEXT)
        return handle(H5Tget_native_type(stored, H5T_DIR_ASCEND));
    handle copy(H5Tcopy(stored));
    if (type != GPC_COLUMN_TEXT) check(H5Tset_order(copy, H5T_ORDER_LE));
    return copy;
}

gpc_attribute read_attribute(gpc_variable_file &f, const std::string &path, const char *name) {
    gpc_attribute found{};
    if (check(H5Aexists_by_name(f.file, path.c_str(), name, H5P_DEFAULT)) == 0) return found;
    handle attribute(H5Aopen_by_name(f.file, path.c_str(), name, H5P_DEFAULT, H5P_DEFAULT)),
        type(H5Aget_type(attribute));
    hssize_t count = H5Sget_simple_extent_npoints(handle(H5Aget_space(attribute)));
    H5T_class_t kind = H5Tget_class(type);
    if ((kind == H5T_INTEGER || kind == H5T_FLOAT) && count > 0 && count <= GPC_MAX_ATTRIBUTE_VALUES) {
        check(H5Aread(attribute, H5T_NATIVE_DOUBLE, found.numbers));
        found.count = static_cast<uint32_t>(count);
        found.is_f32 = column_type(type) == GPC_COLUMN_F32;
    } else if (kind == H5T_STRING && count == 1 && H5Tis_variable_str(type) > 0) {
        char *text = nullptr;
        check(H5Aread(attribute, type, static_cast<void *>(&text)));
        found.text = f.keep(text ? text : "");
        H5free_memory(text);
    } else if (kind == H5T_STRING && count == 1 && H5Tget_size(type) <= UINT16_MAX) {
        std::string text(H5Tget_size(type), '\0');
        check(H5Aread(attribute, type, text.data()));
        found.text = f.keep(text);
    }
    return found;
}

/* A dimension is named after the scale that is attached to it, as in NetCDF-4. */
void name_dimensions(gpc_variable_file &f, hid_t dataset, const std::string &path, gpc_dimensions &dimensions) {
    const char *kind = read_attribute(f, path, "CLASS").text;
    if (kind && strcmp(kind, "DIMENSION_SCALE") == 0 && dimensions.rank == 1)
        dimensions.names[0] = f.keep(basename(path.c_str()));
    if (check(H5Aexists(dataset, "DIMENSION_LIST")) == 0) return;
    handle attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT)), type(H5Tvlen_create(H5T_STD_REF_OBJ));
    hvl_t scales[GPC_MAX_RANK];
    if (H5Sget_simple_extent_npoints(handle(H5Aget_space(attribute))) != dimensions.rank ||
        H5Aread(attribute, type, scales) < 0)
        return;
    for (uint32_t d = 0; d < dimensions.rank; d++) {
        char name[1024];
        if (scales[d].len && H5Rget_name(dataset, H5R_OBJECT, scales[d].p, name, sizeof name) > 0)
            dimensions.names[d] = f.keep(basename(name));
        H5free_memory(scales[d].p);
    }
}

/* NetCDF-4 stores a dimension that has no values as an empty data set. */
bool is_bare_dimension(gpc_variable_file &f, const std::string &path) {
    const char *name = read_attribute(f, path, "NAME").text;
    return name && strstr(name, "not a netCDF variable");
}

void add_variable(gpc_variable_file &f, hid_t dataset, const std::string &path, const std::string &member, hid_t stored,
                  const gpc_dimensions &dimensions) {
    variable &v = f.variables.emplace_back();
    v.path = path;
    v.member = member;
    v.column = {f.keep(member.empty() ? path : path + "." + member),
                dimensions.rank ? column_type(stored) : GPC_COLUMN_OTHER, dimensions};
    if (v.column.type == GPC_COLUMN_OTHER) return;
    v.type = memory_type(stored, v.column.type);
    bool is_text = v.column.type == GPC_COLUMN_TEXT;
    if (is_text && H5Tis_variable_str(stored) <= 0) v.column.fixed_bytes = static_cast<uint32_t>(H5Tget_size(stored));
    if (!is_text && H5Tget_size(v.type) != gpc_column_type_size(v.column.type)) v.column.type = GPC_COLUMN_OTHER;
    handle properties(H5Dget_create_plist(dataset));
    hsize_t chunk[GPC_MAX_RANK];
    if (H5Pget_layout(properties) == H5D_CHUNKED && H5Pget_nfilters(properties) > 0) {
        v.chunk_bytes = H5Tget_size(handle(H5Dget_type(dataset)));
        for (int d = check(H5Pget_chunk(properties, GPC_MAX_RANK, chunk)); d-- > 0;) v.chunk_bytes *= chunk[d];
    }
    if (!member.empty()) {
        handle compound(H5Tcreate(H5T_COMPOUND, H5Tget_size(v.type)));
        check(H5Tinsert(compound, member.c_str(), 0, v.type));
        v.type = std::move(compound);
    } else if (!is_text && H5Tequal(stored, v.type) > 0 && H5Dget_storage_size(dataset) &&
               H5Dget_offset(dataset) != HADDR_UNDEF) {
        v.offset = H5Dget_offset(dataset);
    }
}

void add_dataset(gpc_variable_file &f, hid_t dataset, const std::string &path) {
    handle space(H5Dget_space(dataset)), type(H5Dget_type(dataset));
    hsize_t sizes[H5S_MAX_RANK];
    int rank = check(H5Sget_simple_extent_dims(space, sizes, nullptr));
    if (rank == 0 || is_bare_dimension(f, path)) return;
    gpc_dimensions dimensions{rank <= GPC_MAX_RANK ? static_cast<uint32_t>(rank) : 0};
    std::copy_n(sizes, dimensions.rank, dimensions.sizes);
    name_dimensions(f, dataset, path, dimensions);
    if (H5Tget_class(type) != H5T_COMPOUND) return add_variable(f, dataset, path, "", type, dimensions);
    for (unsigned i = 0, count = static_cast<unsigned>(check(H5Tget_nmembers(type))); i < count; i++) {
        char *name = H5Tget_member_name(type, i);
        std::string member = name ? name : "?";
        H5free_memory(name);
        add_variable(f, dataset, path, member, handle(H5Tget_member_type(type, i)), dimensions);
    }
}

/* Links to other files are not followed. */
gpc_status open_file(const char *path, const gpc_source *source, size_t cache_bytes, gpc_variable_file **file,
                     gpc_error *err) {
    return guard_quietly(source->name, err, [&] {
        constexpr size_t cache_slots = 10007;
        gpc_variable_file &f = *(*file = new gpc_variable_file{source->name});
        f.file = handle(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
        f.access = handle(H5Pcreate(H5P_DATASET_ACCESS));
        check(H5Pset_chunk_cache(f.access, cache_slots, cache_bytes, 1));
        std::vector<std::string> names;
        auto visit = [](hid_t, const char *name, const H5L_info_t *link, void *list) -> herr_t {
            if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string> *>(list)->emplace_back(name);
            return 0;
        };
        check(H5Lvisit(f.file, H5_INDEX_NAME, H5_ITER_INC, visit, &names));
        for (const std::string &name : names) {
            handle object(H5Oopen(f.file, name.c_str(), H5P_DEFAULT));
            if (H5Iget_type(object) == H5I_DATASET) add_dataset(f, object, name);
        }
    });
}

const gpc_variable *variable_at(gpc_variable_file *file, uint32_t index) {
    return index < file->variables.size() ? &file->variables[index] : nullptr;
}

gpc_status attribute(gpc_variable_file *file, uint32_t index, const char *name, gpc_attribute *found, gpc_error *err) {
    const variable &v = file->variables[index];
    return guard_quietly(file->name.c_str(), err,
                         [&] { *found = v.member.empty() ? read_attribute(*file, v.path, name) : gpc_attribute{}; });
}

gpc_status read_box(gpc_variable_file *file, uint32_t index, const gpc_box *box, void *to, gpc_error *err) {
    const variable &v = file->variables[index];
    std::string place = file->name + ": " + in_quotes(v.column.name) + ", from row " + std::to_string(box->start[0]);
    return guard_quietly(place.c_str(), err, [&] {
        handle &dataset = file->being_read[v.path];
        if (dataset < 0) dataset = handle(H5Dopen2(file->file, v.path.c_str(), file->access));
        selection part(dataset, v.column.dimensions.rank, *box);
        check(H5Dread(dataset, v.type, part.in_memory, part.in_file, H5P_DEFAULT, to));
    });
}

gpc_status read_texts(gpc_variable_file *file, uint32_t index, const gpc_box *box, gpc_values *texts, gpc_error *err) {
    return guard(file->name.c_str(), err, [&] {
        std::vector<char *> pointers(gpc_box_size(&file->variables[index].column.dimensions, box));
        call(read_box, file, index, box, static_cast<void *>(pointers.data()));
        add_texts(texts, pointers, H5free_memory);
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
                                                              .write = gpc::write_hdf5};
