/* From kept cells to Arrow's arrays. */
#include "cells.h"

#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

namespace gpc {
namespace {

using arrow::Type;
using buffer_pointer = std::shared_ptr<arrow::Buffer>;

/* A bit for each byte, which is set if the byte is 0 or, with `if_set`, if it is not. */
buffer_pointer bits_of(const void *bytes, size_t count, bool if_set) {
    std::vector<uint8_t> bits(count / 8 + 1);
    const auto *next = static_cast<const uint8_t *>(bytes);
    arrow::internal::GenerateBitsUnrolled(bits.data(), 0, static_cast<int64_t>(count),
                                          [&] { return (*next++ != 0) == if_set; });
    return arrow::Buffer::FromVector(std::move(bits));
}

/* Builds an array of any plain type from packed values. */
class unpacker {
  public:
    explicit unpacker(type_pointer plain) : type(std::move(plain)) {
        for (const auto &field : type->fields()) children.emplace_back(field->type());
    }

    void add(const char *&at) {
        if (!*at++) return add_empty(true);
        missing.push_back(0);
        uint32_t count = fixed_count();
        if (has_count()) {
            memcpy(&count, at, sizeof count);
            at += sizeof count;
        }
        if (has_offsets()) offsets.push_back(offsets.back() + static_cast<int32_t>(count));
        for (unpacker &child : children)
            for (uint32_t i = 0; i < count; i++) child.add(at);
        if (arrow::is_nested(type->id())) return;
        bytes.append(at, count);
        at += count;
    }

    /* What lies under a missing value is not missing itself, as its type may not allow that. */
    void add_empty(bool is_missing) {
        missing.push_back(is_missing);
        if (has_offsets()) return offsets.push_back(offsets.back());
        for (unpacker &child : children)
            for (uint32_t i = 0; i < fixed_count(); i++) child.add_empty(false);
        if (!arrow::is_nested(type->id())) bytes.append(fixed_count(), '\0');
    }

    std::shared_ptr<arrow::ArrayData> finish() {
        auto length = static_cast<int64_t>(missing.size());
        if (type->id() == Type::NA) return arrow::ArrayData::Make(type, length, {nullptr}, length);
        arrow::BufferVector buffers{bits_of(missing.data(), missing.size(), false)};
        arrow::ArrayDataVector parts;
        if (has_offsets()) buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
        if (!arrow::is_nested(type->id()))
            buffers.push_back(type->id() == Type::BOOL ? bits_of(bytes.data(), bytes.size(), true)
                                                       : arrow::Buffer::FromString(std::move(bytes)));
        for (unpacker &child : children) parts.push_back(child.finish());
        return arrow::ArrayData::Make(type, length, buffers, parts);
    }

  private:
    bool has_count() const { return arrow::is_binary_like(type->id()) || arrow::is_list_like(type->id()); }
    bool has_offsets() const { return has_count() && type->id() != Type::FIXED_SIZE_LIST; }

    /* The bytes of a value, or the items that it has in each child. */
    uint32_t fixed_count() const {
        if (type->id() == Type::FIXED_SIZE_LIST)
            return static_cast<uint32_t>(static_cast<const arrow::FixedSizeListType &>(*type).list_size());
        return static_cast<uint32_t>(std::max(type->byte_width(), 1));
    }

    type_pointer type;
    std::vector<uint8_t> missing;
    std::vector<int32_t> offsets{0};
    std::string bytes;
    std::vector<unpacker> children;
};

std::shared_ptr<arrow::ArrayData> flat_data(const gpc_values &values, const gpc_column &column,
                                            const type_pointer &type) {
    arrow::BufferVector buffers{memchr(values.missing, 1, values.count) ? bits_of(values.missing, values.count, false)
                                                                        : nullptr};
    if (!gpc_column_type_is_number(column.type)) {
        std::vector<int32_t> offsets(values.count + 1);
        for (size_t i = 0; i <= values.count; i++)
            offsets[i] = static_cast<int32_t>(column.fixed_bytes ? i * column.fixed_bytes : values.offsets[i]);
        buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
    }
    buffers.push_back(column.type == GPC_COLUMN_BOOL ? bits_of(values.bytes, values.count, true)
                                                     : arrow::Buffer::Wrap(values.bytes, values.used));
    return arrow::ArrayData::Make(type, static_cast<int64_t>(values.count), buffers);
}

} // namespace

std::shared_ptr<arrow::Array> array_of(const gpc_values &values, const gpc_column &column, const type_pointer &type) {
    if (column.dimensions.rank) {
        auto rows = static_cast<int64_t>(values.count / gpc_dimensions_size(&column.dimensions));
        return arrow::MakeArray(
            arrow::ArrayData::Make(type, rows, {nullptr}, {flat_data(values, column, type->field(0)->type())}));
    }
    if (gpc_column_type_is_number(column.type) || arrow::is_binary_like(type->id()))
        return arrow::MakeArray(flat_data(values, column, type));
    unpacker builder(type);
    for (size_t i = 0; i < values.count; i++) {
        const char *at = gpc_values_at(&values, 0, i).begin;
        if (values.missing[i])
            builder.add_empty(true);
        else
            builder.add(at);
    }
    return arrow::MakeArray(builder.finish());
}

} // namespace gpc
