/* HDF5's identifiers and errors, as objects and exceptions. */
#pragma once

#include "support.h"

#include <hdf5.h>
#include <stdexcept>
#include <utility>

namespace gpc {

/* Throws the innermost cause, if a call has failed. */
template <typename Result> Result check(Result result) {
    if (result >= 0) return result;
    std::string cause;
    auto first = [](unsigned number, const H5E_error2_t *error, void *text) -> herr_t {
        if (number == 0 && error->desc) *static_cast<std::string *>(text) = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, first, &cause);
    throw std::runtime_error("HDF5 reports: " + cause);
}

class handle {
  public:
    handle() = default;
    explicit handle(hid_t opened) : id(check(opened)) {}
    handle(handle &&other) noexcept : id(std::exchange(other.id, -1)) {}
    handle &operator=(handle &&other) noexcept {
        std::swap(id, other.id);
        return *this;
    }
    ~handle() {
        if (id >= 0) H5Idec_ref(id);
    }

    operator hid_t() const { return id; }

    /* Closes it now, so that a failure is seen. */
    void close() { check(H5Idec_ref(std::exchange(id, -1))); }

  private:
    hid_t id = -1;
};

/* Like guard. HDF5 would print its errors, unless it is told not to on each thread. */
template <typename Body> gpc_status guard_quietly(const char *name, gpc_error *err, Body body) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return guard(name, err, body);
}

/* A box of a data set: where it lies in the file, and its shape in memory. */
struct selection {
    selection(hid_t dataset, uint32_t rank, const gpc_box &box) : in_file(H5Dget_space(dataset)) {
        hsize_t start[GPC_MAX_RANK], count[GPC_MAX_RANK];
        for (uint32_t d = 0; d < rank; d++) {
            start[d] = box.start[d];
            values *= count[d] = box.count[d];
        }
        check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, count, nullptr));
        in_memory = handle(H5Screate_simple(static_cast<int>(rank), count, nullptr));
    }

    handle in_file, in_memory;
    size_t values = 1;
};

/* Writes `neighbors` and `distances`. */
gpc_export_function write_hdf5;

} // namespace gpc
