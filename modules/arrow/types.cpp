#include "types.h"

#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

namespace gpc {

using arrow::Type;

type_pointer plain_type(const type_pointer &type) {
    arrow::FieldVector fields;
    for (const auto &field : type->fields()) fields.push_back(field->WithType(plain_type(field->type())));
    switch (type->id()) {
    case Type::DICTIONARY: return plain_type(static_cast<const arrow::DictionaryType &>(*type).value_type());
    case Type::EXTENSION: return plain_type(static_cast<const arrow::ExtensionType &>(*type).storage_type());
    case Type::LARGE_STRING:
    case Type::STRING_VIEW: return arrow::utf8();
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW: return arrow::binary();
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW: return arrow::list(fields[0]);
    case Type::FIXED_SIZE_LIST:
        return arrow::fixed_size_list(fields[0], static_cast<const arrow::FixedSizeListType &>(*type).list_size());
    case Type::MAP: return check(arrow::MapType::Make(fields[0]));
    case Type::STRUCT: return arrow::struct_(fields);
    default: return type;
    }
}

type_pointer arrow_type(gpc_column_type type) {
    const type_pointer types[] = {arrow::boolean(), arrow::int8(),    arrow::uint8(),  arrow::int16(),
                                  arrow::uint16(),  arrow::int32(),   arrow::uint32(), arrow::int64(),
                                  arrow::uint64(),  arrow::float16(), arrow::null(),   arrow::float32(),
                                  arrow::float64(), arrow::utf8(),    arrow::binary()};
    return types[type];
}

gpc_column_type column_type(const arrow::DataType &type) {
    if (type.id() == Type::NA) return GPC_COLUMN_TEXT;
    for (int ours = 0; ours < GPC_COLUMN_OTHER; ours++)
        if (arrow_type(static_cast<gpc_column_type>(ours))->id() == type.id())
            return static_cast<gpc_column_type>(ours);
    if (arrow::is_decimal(type.id())) return GPC_COLUMN_F64;
    if (arrow::is_temporal(type.id()) || type.id() == Type::DURATION)
        return type.byte_width() == 4 ? GPC_COLUMN_I32 : GPC_COLUMN_I64;
    for (const auto &field : type.fields())
        if (column_type(*field->type()) == GPC_COLUMN_OTHER) return GPC_COLUMN_OTHER;
    bool known = arrow::is_list_like(type.id()) || type.id() == Type::STRUCT || type.id() == Type::FIXED_SIZE_BINARY;
    return known ? GPC_COLUMN_BYTES : GPC_COLUMN_OTHER;
}

std::string native_of(const std::shared_ptr<arrow::Field> &field) {
    return check(arrow::ipc::SerializeSchema(arrow::Schema({field}), arrow::system_memory_pool()))->ToString();
}

std::shared_ptr<arrow::Field> field_of(gpc_span native) {
    if (!native.begin || *native.begin != '\xFF') return nullptr; /* Each of Arrow's messages starts so. */
    arrow::io::BufferReader bytes(arrow::Buffer::FromString({native.begin, native.end}));
    arrow::ipc::DictionaryMemo dictionaries;
    return check(arrow::ipc::ReadSchema(&bytes, &dictionaries))->field(0);
}

double decimal_value(const std::string &digits) {
    double value = NAN;
    gpc_parse_double(digits.data(), digits.data() + digits.size(), &value);
    return value;
}

} // namespace gpc
