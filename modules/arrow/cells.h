/* Kept cells: from Arrow's arrays to gpc_values, and back. Numbers, texts and binary values are stored as they are. A
 * value of any other type is packed: one byte says whether it is there, and then come its bytes if their number is
 * fixed, its fields if it is a struct, and else a count as uint32_t and its bytes or its items. */
#pragma once

#include "types.h"

#include <arrow/array.h>

namespace gpc {

/* One value of an array, once dictionaries and extensions have been seen through. */
struct cell {
    cell(const arrow::Array &of, int64_t at);

    bool is_null() const { return array->IsNull(index); }
    std::string_view bytes() const; /* Of a text, a binary value, or a value of a fixed size but for a boolean. */

    /* Of a list: the array of its items, and which of them are its own. */
    struct items {
        const arrow::Array *array;
        int64_t first, count;
    };
    items list() const;

    /* Of a struct. */
    cell field(int number) const { return {*static_cast<const arrow::StructArray *>(array)->field(number), index}; }

    const arrow::Array *array;
    int64_t index;
};

/* Adds some cells of an array, in the form that gpc_cell_read asks for. */
void add_cells(const arrow::Array &array, int64_t first, int64_t count, const gpc_column &column, bool is_geometry,
               const gpc_cell_read &read);

/* Makes an array of a plain type from an export's values. It may point into them. */
std::shared_ptr<arrow::Array> array_of(const gpc_values &values, const gpc_column &column, const type_pointer &type);

} // namespace gpc
