#include "batches.h"

#include <algorithm>
#include <arrow/array/array_decimal.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>

namespace gpc {
namespace {

/* An extension's name and description. They stay in the field's metadata unless the process has registered the type. */
std::pair<std::string, std::string> extension_of(const arrow::Field &field) {
    if (field.type()->id() == arrow::Type::EXTENSION) {
        const auto &type = static_cast<const arrow::ExtensionType &>(*field.type());
        return {type.extension_name(), type.Serialize()};
    }
    if (!field.metadata()) return {};
    return {field.metadata()->Get("ARROW:extension:name").ValueOr(""),
            field.metadata()->Get("ARROW:extension:metadata").ValueOr("")};
}

/* A leaf's value in a row: a number, a list or well-known binary. */
cell value_of(const leaf &l, const arrow::Array &array, int64_t index) {
    cell whole(array, index);
    return l.child < 0 || whole.is_null() ? whole : whole.field(l.child);
}

bool has_nulls(const arrow::ArrayData &data) {
    return data.GetNullCount() || (data.dictionary && has_nulls(*data.dictionary)) ||
           std::any_of(data.child_data.begin(), data.child_data.end(),
                       [](const auto &child) { return has_nulls(*child); });
}

void copy_numbers(const leaf_read &read, const arrow::Array &array, int64_t first, uint64_t count, uint64_t index) {
    size_t size = gpc_column_type_size(read.from->number_type);
    if (arrow::is_numeric(array.type_id()) && !array.null_count()) {
        memcpy(read.values + index * size, cell(array, first).bytes().data(), count * size);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        cell c(array, first + static_cast<int64_t>(i));
        char *to = read.values + (index + i) * size;
        if (c.is_null()) {
            read.set_missing(index + i, 1);
        } else if (c.array->type_id() == arrow::Type::BOOL) {
            *to = static_cast<char>(static_cast<const arrow::BooleanArray *>(c.array)->Value(c.index));
        } else if (arrow::is_decimal(c.array->type_id())) {
            double value = decimal_value(check(c.array->GetScalar(c.index))->ToString());
            memcpy(to, &value, size);
        } else {
            memcpy(to, c.bytes().data(), size);
        }
    }
}

} // namespace

void batched_table::describe_batches(const arrow::Schema &schema) {
    std::vector<geometry> found;
    for (const auto &field : schema.fields()) {
        auto [kind, description] = extension_of(*field);
        if (kind == "geoarrow.wkb" || kind == "geoarrow.point")
            found.push_back(geometry_of_extension(field->name(), kind == "geoarrow.wkb", description));
    }
    describe(schema, first_rows.back(), found);
}

void batched_table::survey(leaf &l, const arrow::Array &array) {
    l.nullable |= has_nulls(*array.data());
    for (int64_t i = 0; !l.width && i < array.length(); i++)
        if (cell list = value_of(l, array, i); !list.is_null()) l.width = static_cast<uint64_t>(list.list().count);
}

size_t batched_table::batch_of(uint64_t row) const {
    return static_cast<size_t>(std::upper_bound(first_rows.begin(), first_rows.end(), row) - first_rows.begin()) - 1;
}

void batched_table::read_batch(const leaf_read &read, size_t batch) {
    const leaf &l = *read.from;
    uint64_t first = gpc_max(read.first, first_rows[batch]), end = gpc_min(read.end, first_rows[batch + 1]);
    if (first == end) return;
    array_pointer array = array_of_batch(l.field, batch);
    /* Numbers that lie in one run are copied as one. */
    auto start = static_cast<int64_t>(first - first_rows[batch]);
    bool is_whole_struct = array->type_id() == arrow::Type::STRUCT && !array->null_count();
    if (!l.is_list && !l.is_wkb() && (l.child < 0 || is_whole_struct))
        return copy_numbers(read,
                            l.child < 0 ? *array : *static_cast<const arrow::StructArray &>(*array).field(l.child),
                            start, end - first, first - read.first);
    if (array->type_id() == arrow::Type::FIXED_SIZE_LIST && !array->null_count()) {
        cell::items items = cell(*array, start).list();
        return copy_numbers(read, *items.array, items.first, (end - first) * l.width, (first - read.first) * l.width);
    }
    for (uint64_t row = first, index = (first - read.first) * l.width; row < end; row++, index += l.width) {
        cell c = value_of(l, *array, static_cast<int64_t>(row - first_rows[batch]));
        if (c.is_null()) {
            read.set_missing(index, l.width);
        } else if (l.is_wkb()) {
            parse_point(c.bytes(), row, read.values + index * sizeof(double));
        } else {
            cell::items items = l.is_list ? c.list() : cell::items{c.array, c.index, 1};
            if (static_cast<uint64_t>(items.count) != l.width) throw ragged(l, row);
            copy_numbers(read, *items.array, items.first, l.width, index);
        }
    }
}

void batched_table::read_leaves(gpc_threads threads, const std::vector<leaf_read> &reads) {
    size_t first = batch_of(reads[0].first), batches = batch_of(reads[0].end - 1) + 1 - first;
    threads.count = static_cast<unsigned>(gpc_min(threads.count, max_threads));
    parallel(name, threads, batches * reads.size(), [&](size_t task) {
        size_t batch = first + task / reads.size();
        context.translate("near row " + std::to_string(first_rows[batch]) + ": ",
                          [&] { read_batch(reads[task % reads.size()], batch); });
    });
}

} // namespace gpc
