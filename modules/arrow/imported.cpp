/* A caller's table, from the Arrow C stream interface. Its batches stay where they are. */
#include "batches.h"

#include <arrow/c/bridge.h>
#include <arrow/chunked_array.h>
#include <arrow/util/key_value_metadata.h>

namespace gpc {
namespace {

struct imported : gpc_imported_table {
    std::shared_ptr<arrow::Schema> schema;
    std::vector<arrow::ArrayVector> batches;

    explicit imported(ArrowArrayStream *stream)
        : gpc_imported_table{[](gpc_imported_table *table) { delete static_cast<imported *>(table); }} {
        ArrowSchema exported;
        std::shared_ptr<arrow::Field> whole;
        if (stream->get_schema(stream, &exported) == 0) whole = arrow::ImportField(&exported).ValueOr(nullptr);
        /* This reports the stream's own error if there was no schema. */
        std::shared_ptr<arrow::ChunkedArray> chunks = check(arrow::ImportChunkedArray(stream));
        if (!whole) throw std::runtime_error("its schema cannot be read");
        /* A stream of anything but a plain struct is a single column, such as a series. */
        bool is_table = whole->type()->id() == arrow::Type::STRUCT &&
                        !(whole->metadata() && whole->metadata()->Contains("ARROW:extension:name"));
        schema = is_table ? arrow::schema(whole->type()->fields(), whole->metadata()) : arrow::schema({whole});
        for (const array_pointer &chunk : chunks->chunks()) {
            check(chunk->Validate());
            batches.push_back(is_table ? check(static_cast<const arrow::StructArray &>(*chunk).Flatten())
                                       : arrow::ArrayVector{chunk});
        }
    }
};

class imported_table : public batched_table {
  public:
    imported_table(const gpc_source *from, const gpc_read_options &options)
        : batched_table(from, options), held(*static_cast<const imported *>(from->table)) {
        decodes_blocks = false;
    }

    void open() override {
        for (const arrow::ArrayVector &batch : held.batches)
            first_rows.push_back(first_rows.back() + static_cast<uint64_t>(batch.empty() ? 0 : batch[0]->length()));
        describe_batches(*held.schema);
    }

  private:
    array_pointer array_of_batch(int field, size_t batch) override {
        return held.batches[batch][static_cast<size_t>(field)];
    }

    void prepare_leaf(leaf &l) override {
        l.nullable = gpc_column_type_is_float(l.number_type);
        for (size_t batch = 0; batch < held.batches.size(); batch++) survey(l, *array_of_batch(l.field, batch));
    }

    void prepare_fields(const std::vector<int> &) override {}

    void next_array(int field, uint64_t row, placed_array &current) override {
        current = {array_of_batch(field, batch_of(row)), first_rows[batch_of(row)]};
    }

    const imported &held;
};

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL gpc_status gpc_import_stream(ArrowArrayStream *stream, gpc_imported_table **table, gpc_error *err) {
    return gpc::guard("the table", err, [&] { *table = new gpc::imported(stream); });
}

GPC_MODULE_SYMBOL gpc_status gpc_open_imported(const gpc_source *source, const gpc_read_options *options,
                                               gpc_dataset **dataset, gpc_error *err) {
    return gpc::open_table<gpc::imported_table>(source, options, dataset, err);
}
