/* Ground truth under the names that ann-benchmarks gives it. */
#include "hdf5/handle.h"

namespace gpc {
namespace {

struct array {
    array(hid_t file, const char *name, hid_t value_type, const gpc_dimensions &shape)
        : type(value_type), dimensions(shape) {
        const hsize_t sizes[] = {shape.sizes[0], shape.sizes[1]};
        handle properties(H5Pcreate(H5P_DATASET_CREATE));
        check(H5Pset_obj_track_times(properties, false)); /* So that the same search gives the same bytes. */
        dataset = handle(H5Dcreate2(file, name, type, handle(H5Screate_simple(2, sizes, nullptr)), H5P_DEFAULT,
                                    properties, H5P_DEFAULT));
    }

    void append(const gpc_values &values) {
        for (uint64_t done = 0, count = 0; done < values.count; done += count, written += count) {
            gpc_box box;
            count = gpc_space_box(&dimensions, written, values.count - done, &box);
            selection part(dataset, dimensions.rank, box);
            check(H5Dwrite(dataset, type, part.in_memory, part.in_file, H5P_DEFAULT,
                           values.bytes + done * H5Tget_size(type)));
        }
    }

    hid_t type;
    gpc_dimensions dimensions;
    handle dataset;
    uint64_t written = 0;
};

void write_file(gpc_export *out) {
    handle properties(H5Pcreate(H5P_FILE_CREATE));
    check(H5Pset_obj_track_times(properties, false));
    handle file(H5Fcreate(out->path, H5F_ACC_TRUNC, properties, H5P_DEFAULT));
    array neighbours(file, "neighbors", H5T_NATIVE_INT64, out->columns[0].dimensions);
    array distances(file, "distances", H5T_NATIVE_DOUBLE, out->columns[1].dimensions);
    for (size_t rows = 1; rows;) {
        const gpc_values *values = nullptr;
        call(out->next, out, &values, &rows);
        neighbours.append(values[0]);
        distances.append(values[1]);
    }
    neighbours.dataset.close();
    distances.dataset.close();
    file.close();
}

} // namespace

gpc_status write_hdf5(gpc_export *out, gpc_error *err) {
    return guard_quietly(out->name, err, [&] {
        try {
            write_file(out);
        } catch (const std::runtime_error &caught) {
            throw failure(GPC_EIO, std::string(out->name) + ": cannot write it; " + caught.what());
        }
    });
}

} // namespace gpc
