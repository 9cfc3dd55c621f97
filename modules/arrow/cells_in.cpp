/* From Arrow's arrays to kept cells. */
#include "cells.h"
#include "json.h"

#include <arrow/extension_type.h>
#include <arrow/scalar.h>

namespace gpc {

using arrow::Type;

cell::cell(const arrow::Array &of, int64_t at) : array(&of), index(at) {
    for (;;) {
        if (array->type_id() == Type::EXTENSION) {
            array = static_cast<const arrow::ExtensionArray *>(array)->storage().get();
        } else if (array->type_id() == Type::DICTIONARY && !is_null()) {
            const auto *coded = static_cast<const arrow::DictionaryArray *>(array);
            index = coded->GetValueIndex(index);
            array = coded->dictionary().get();
            if (index < 0 || index >= array->length()) throw std::runtime_error("an index is outside its dictionary");
        } else {
            return;
        }
    }
}

std::string_view cell::bytes() const {
    if (arrow::is_binary_like(array->type_id())) return static_cast<const arrow::BinaryArray *>(array)->GetView(index);
    if (arrow::is_large_binary_like(array->type_id()))
        return static_cast<const arrow::LargeBinaryArray *>(array)->GetView(index);
    if (arrow::is_binary_view_like(array->type_id()))
        return static_cast<const arrow::BinaryViewArray *>(array)->GetView(index);
    int64_t size = array->type()->byte_width();
    return {array->data()->GetValues<char>(1, (array->offset() + index) * size), static_cast<size_t>(size)};
}

namespace {

template <typename List> cell::items items_of(const cell &c) {
    const auto *list = static_cast<const List *>(c.array);
    return {list->values().get(), list->value_offset(c.index), list->value_length(c.index)};
}

bool is_any_list(Type::type id) { return arrow::is_list_like(id) || arrow::is_list_view(id); }

bool truth_of(const cell &c) { return static_cast<const arrow::BooleanArray *>(c.array)->Value(c.index); }

void pack_count(int64_t count, std::string &to) {
    auto narrow = static_cast<uint32_t>(count);
    to.append(reinterpret_cast<const char *>(&narrow), sizeof narrow);
}

void pack(const cell &c, std::string &to) {
    Type::type id = c.array->type_id();
    to += static_cast<char>(!c.is_null());
    if (c.is_null()) return;
    if (id == Type::BOOL) {
        to += static_cast<char>(truth_of(c));
    } else if (id == Type::STRUCT) {
        for (int i = 0; i < c.array->num_fields(); i++) pack(c.field(i), to);
    } else if (is_any_list(id)) {
        cell::items items = c.list();
        pack_count(items.count, to);
        for (int64_t i = 0; i < items.count; i++) pack({*items.array, items.first + i}, to);
    } else {
        if (!arrow::is_fixed_width(id)) pack_count(static_cast<int64_t>(c.bytes().size()), to);
        to += c.bytes();
    }
}

std::string number_text(double value) {
    char text[GPC_NUMBER_CHARS];
    return {text, gpc_write_double(text, value)};
}

/* A point as well-known text, or else nothing. */
std::string point_text(std::string_view wkb) {
    double xyz[3];
    gpc_error ignored;
    if (gpc_wkb_point(span_of(wkb), xyz, &ignored) != GPC_OK) return "";
    if (std::isnan(xyz[0])) return "POINT EMPTY";
    std::string xy = number_text(xyz[0]) + " " + number_text(xyz[1]);
    return std::isnan(xyz[2]) ? "POINT (" + xy + ")" : "POINT Z (" + xy + " " + number_text(xyz[2]) + ")";
}

/* Binary values are hexadecimal. */
std::string scalar_text(const cell &c) {
    Type::type id = c.array->type_id();
    if (arrow::is_string(id) || id == Type::STRING_VIEW) return std::string(c.bytes());
    if (!arrow::is_binary(id) && id != Type::BINARY_VIEW && id != Type::FIXED_SIZE_BINARY)
        return check(c.array->GetScalar(c.index))->ToString();
    std::string text;
    for (unsigned char byte : c.bytes()) text += {"0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
    return text;
}

/* Lists and structs are JSON. */
std::string text_of(const cell &c, bool is_inner) {
    Type::type id = c.array->type_id();
    std::string text;
    if (c.is_null()) return "null";
    if (id == Type::STRUCT) {
        for (int i = 0; i < c.array->num_fields(); i++)
            text += (i ? "," : "") + json_string(c.array->type()->field(i)->name()) + ":" + text_of(c.field(i), true);
        return "{" + text + "}";
    }
    if (is_any_list(id)) {
        cell::items items = c.list();
        for (int64_t i = 0; i < items.count; i++)
            text += (i ? "," : "") + text_of({*items.array, items.first + i}, true);
        return "[" + text + "]";
    }
    return is_inner && !arrow::is_numeric(id) && !arrow::is_decimal(id) && id != Type::BOOL
               ? json_string(scalar_text(c))
               : scalar_text(c);
}

void add_numbers(const arrow::Array &array, int64_t first, int64_t count, gpc_column_type type, gpc_values *values) {
    size_t size = gpc_column_type_size(type), added = static_cast<size_t>(count);
    void *room = nullptr;
    call(gpc_values_extend, values, added, size, &room);
    if (arrow::is_primitive(array.type_id()) && type != GPC_COLUMN_BOOL && !array.null_count()) {
        memcpy(room, cell(array, first).bytes().data(), added * size);
        return;
    }
    memset(room, 0, added * size);
    for (size_t i = 0; i < added; i++) {
        cell c(array, first + static_cast<int64_t>(i));
        char *to = static_cast<char *>(room) + i * size;
        if (c.is_null())
            values->missing[values->count - added + i] = 1;
        else if (type == GPC_COLUMN_BOOL)
            *to = static_cast<char>(truth_of(c));
        else
            memcpy(to, c.bytes().data(), size);
    }
}

} // namespace

cell::items cell::list() const {
    switch (array->type_id()) {
    case Type::LARGE_LIST: return items_of<arrow::LargeListArray>(*this);
    case Type::LIST_VIEW: return items_of<arrow::ListViewArray>(*this);
    case Type::LARGE_LIST_VIEW: return items_of<arrow::LargeListViewArray>(*this);
    case Type::FIXED_SIZE_LIST: return items_of<arrow::FixedSizeListArray>(*this);
    default: return items_of<arrow::ListArray>(*this);
    }
}

void add_cells(const arrow::Array &array, int64_t first, int64_t count, const gpc_column &column, bool is_geometry,
               const gpc_cell_read &read) {
    bool as_text = column.is_opaque && !read.as_bytes;
    if (!as_text && gpc_column_type_is_number(column.type) && column.dimensions.rank == 1 && !column.is_rounded)
        return add_numbers(array, first, count, column.type, read.values);
    bool is_binary = arrow::is_binary_like(plain_type(array.type())->id());
    std::string made;
    for (int64_t i = first; i < first + count; i++) {
        cell c(array, i);
        gpc_span value{};
        if (!c.is_null() && is_binary && !as_text) {
            value = span_of(c.bytes().empty() ? "" : c.bytes());
        } else if (!c.is_null()) {
            made = as_text && is_geometry && is_binary ? point_text(c.bytes()) : "";
            if (!as_text) pack(c, made);
            if (made.empty()) made = text_of(c, false);
            value = span_of(made);
        }
        call(gpc_values_add, read.values, value);
    }
}

} // namespace gpc
