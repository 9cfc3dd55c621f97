/* Writes Parquet. Values go in as plain types, and the file's Arrow schema names the types that they had. */
#include "cells.h"
#include "geo.h"

#include <arrow/extension_type.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

namespace gpc {
namespace {

constexpr uint64_t max_group_bytes = 32 << 20, max_page_bytes = 1 << 20;

class export_stream : public arrow::io::OutputStream {
  public:
    export_stream(gpc_export *to, file_context &shared) : out(to), context(shared) {}

    using OutputStream::Write;
    arrow::Status Write(const void *bytes, int64_t size) override {
        gpc_error err;
        if (is_abandoned) return {};
        position += size;
        return context.pass(
            out->write(out, bytes, static_cast<size_t>(size), static_cast<uint64_t>(position - size), &err), err);
    }
    arrow::Result<int64_t> Tell() const override { return position; }
    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }

    /* Arrow's writer ends its file as it is destroyed. After a failure, a pipe's reader must not get that end. */
    bool is_abandoned = false;

  private:
    gpc_export *out;
    file_context &context;
    int64_t position = 0;
};

class writer {
  public:
    writer(gpc_export *to, file_context &shared)
        : out(to), context(shared), stream(std::make_shared<export_stream>(to, shared)) {}
    writer(const writer &) = delete;
    writer &operator=(const writer &) = delete;
    ~writer() { stream->is_abandoned = true; }

    void write() {
        for (uint32_t c = 0; c < out->column_count; c++) add_field(out->columns[c]);
        open();
        for (uint64_t group_bytes = 0;;) {
            const gpc_values *values = nullptr;
            size_t rows = 0;
            call(out->next, out, &values, &rows);
            if (!rows) break;
            if (group_bytes >= gpc_min(out->memory / 8, max_group_bytes)) {
                check(file->NewBufferedRowGroup());
                group_bytes = 0;
            }
            arrow::ArrayVector arrays(out->column_count);
            parallel(out->name, out->threads, arrays.size(), [&](size_t c) { arrays[c] = column_array(c, values[c]); });
            check(
                file->WriteRecordBatch(*arrow::RecordBatch::Make(file->schema(), static_cast<int64_t>(rows), arrays)));
            for (uint32_t c = 0; c < out->column_count; c++) group_bytes += values[c].used + values[c].count;
        }
        check(file->AddKeyValueMetadata(file_metadata()));
        check(file->Close());
    }

  private:
    void add_field(const gpc_column &column) {
        std::shared_ptr<arrow::Field> field = field_of(column.native);
        if (!field) {
            type_pointer type = arrow_type(column.type);
            if (column.dimensions.rank)
                type = arrow::fixed_size_list(type, static_cast<int32_t>(gpc_dimensions_size(&column.dimensions)));
            field = arrow::field("", type);
        }
        field = field->WithName(column.name)->WithNullable(column.nullable);
        if (field->metadata()) {
            std::shared_ptr<arrow::KeyValueMetadata> own = field->metadata()->Copy();
            if (own->Contains(geometry_key)) geometries.push_back({column.name, check(own->Get(geometry_key))});
            /* A field's id would clash with those of the other input. */
            for (const char *key : {geometry_key, "PARQUET:field_id"})
                if (own->Contains(key)) check(own->Delete(key));
            field = field->WithMetadata(own);
        }
        original.push_back(field);
        /* An extension such as UUID has a Parquet type of its own. */
        const auto *extension = dynamic_cast<const arrow::ExtensionType *>(field->type().get());
        type_pointer plain = plain_type(field->type());
        written.push_back(arrow::field(column.name,
                                       extension && extension->storage_type()->Equals(plain) ? field->type() : plain,
                                       column.nullable));
    }

    /* Floats and row numbers seldom repeat, so a dictionary would only cost time. */
    void open() {
        parquet::WriterProperties::Builder properties;
        auto page_bytes = static_cast<int64_t>(gpc_clamp(out->memory / 32 / out->column_count, 4096, max_page_bytes));
        properties.memory_pool(&context.pool)
            ->compression(parquet::Compression::SNAPPY)
            ->data_pagesize(page_bytes)
            ->dictionary_pagesize_limit(page_bytes);
        properties.max_row_group_length(INT32_MAX)->disable_write_page_index()->disable_dictionary();
        for (const auto &field : written)
            if (arrow::is_string(field->type()->id()) || field->name() == "rank")
                properties.enable_dictionary(field->name());
        threads =
            check(arrow::internal::ThreadPool::Make(static_cast<int>(gpc_min(out->threads.count, out->column_count))));
        auto arrow_properties =
            parquet::ArrowWriterProperties::Builder().set_use_threads(true)->set_executor(threads.get())->build();
        file = check(parquet::arrow::FileWriter::Open(arrow::Schema(written), &context.pool, stream, properties.build(),
                                                      arrow_properties));
    }

    std::shared_ptr<arrow::Array> column_array(size_t c, const gpc_values &values) const {
        const gpc_column &column = out->columns[c];
        const type_pointer &type = written[c]->type();
        std::shared_ptr<arrow::Array> array = array_of(values, column, plain_type(type));
        if (column.type == GPC_COLUMN_TEXT && !column.native.begin && !array->ValidateFull().ok())
            throw std::runtime_error(
                in_quotes(column.name) +
                " has text that is not UTF-8, which Parquet needs; save the input as UTF-8, or write .csv");
        return type->id() == arrow::Type::EXTENSION ? arrow::ExtensionType::WrapArray(type, array) : array;
    }

    std::shared_ptr<arrow::KeyValueMetadata> file_metadata() const {
        auto metadata = std::make_shared<arrow::KeyValueMetadata>();
        if (!geometries.empty()) metadata->Append("geo", geo_metadata(geometries));
        std::shared_ptr<arrow::Buffer> schema =
            check(arrow::ipc::SerializeSchema(arrow::Schema(original, metadata->Copy()), arrow::system_memory_pool()));
        metadata->Append("ARROW:schema", arrow::util::base64_encode(schema->ToString()));
        return metadata;
    }

    gpc_export *out;
    file_context &context;
    std::shared_ptr<export_stream> stream;
    arrow::FieldVector original, written;
    std::vector<geometry> geometries;
    std::shared_ptr<arrow::internal::ThreadPool> threads;
    std::unique_ptr<parquet::arrow::FileWriter> file;
};

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL gpc_status gpc_write_parquet(gpc_export *out, gpc_error *err) {
    return gpc::guard(out->name, err, [&] {
        gpc::file_context context(out->name, out->memory);
        context.is_output = true;
        context.translate("", [&] { gpc::writer(out, context).write(); });
    });
}
