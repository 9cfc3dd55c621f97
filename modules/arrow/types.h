/* Arrow's types in our terms. */
#pragma once

#include "io.h"

#include <arrow/type.h>

namespace gpc {

using type_pointer = std::shared_ptr<arrow::DataType>;

/* The simplest type that holds the same values: without dictionaries, extensions, views and 64-bit offsets. */
type_pointer plain_type(const type_pointer &type);

/* For a plain type: the type of its numbers, TEXT, BYTES for any other that can be kept, or else OTHER. A time is the
 * integer that stores it, and a decimal is F64. */
gpc_column_type column_type(const arrow::DataType &type);

/* The Arrow type for a column that has no `native`. */
type_pointer arrow_type(gpc_column_type type);

/* A field as gpc_column.native, and back. That gives null for another format's. */
std::string native_of(const std::shared_ptr<arrow::Field> &field);
std::shared_ptr<arrow::Field> field_of(gpc_span native);

/* The key under which a native field's metadata has its geometry::json. */
constexpr char geometry_key[] = "gpucomp:geometry";

/* The float64 that is nearest to a decimal, which is given as Arrow prints it. */
double decimal_value(const std::string &digits);

} // namespace gpc
