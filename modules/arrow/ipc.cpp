/* Arrow's own files (Feather) and streams. They are read a record batch at a time. */
#include "batches.h"

#include <algorithm>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <list>

namespace gpc {
namespace {

bool has_dictionary(const arrow::DataType &type) {
    return type.id() == arrow::Type::DICTIONARY ||
           std::any_of(type.fields().begin(), type.fields().end(),
                       [](const auto &field) { return has_dictionary(*field->type()); });
}

class ipc_table : public batched_table {
  public:
    using batched_table::batched_table;

    void open() override {
        char magic[8] = "";
        size_t got = 0;
        call(gpc_source_read_some, source, magic, sizeof magic - 2, uint64_t{0}, &got);
        is_stream = strcmp(magic, "ARROW1") != 0;
        source_file start(source, context);
        schema = is_stream ? check(arrow::ipc::ReadSchema(&start, &dictionaries))
                           : check(arrow::ipc::RecordBatchFileReader::Open(
                                       std::make_shared<source_file>(source, context), options_for(-1)))
                                 ->schema();
        file_readers.resize(static_cast<size_t>(schema->num_fields()));
        streams.resize(file_readers.size());
        if (is_stream) find_messages(start);
        count_rows();
        describe_batches(*schema);
    }

  private:
    arrow::ipc::IpcReadOptions options_for(int field) {
        auto options = arrow::ipc::IpcReadOptions::Defaults();
        options.memory_pool = &context.pool;
        options.use_threads = false;
        if (field >= 0) options.included_fields = {field};
        return options;
    }

    void find_messages(source_file &stream) {
        for (int64_t offset = check(stream.Tell());
             auto message = check(arrow::ipc::ReadMessage(&stream, &context.pool)); offset = check(stream.Tell())) {
            if (message->type() == arrow::ipc::MessageType::RECORD_BATCH) offsets.push_back(offset);
            message_bytes = gpc_max(message_bytes, static_cast<uint64_t>(message->body_length()));
        }
    }

    /* Arrow tells a batch's rows only as it reads some field, so this takes the narrowest. */
    void count_rows() {
        int narrowest = -1, least = INT32_MAX;
        for (int field = 0; field < schema->num_fields(); field++) {
            const arrow::DataType &type = *schema->field(field)->type();
            int bits = type.bit_width() > 0 ? type.bit_width() : arrow::is_nested(type.id()) ? 1024 : 512;
            if (bits >= least || (is_stream && has_dictionary(type))) continue;
            narrowest = field;
            least = bits;
        }
        if (narrowest < 0) throw failure(GPC_EINPUT, name + std::string(": it has no column of numbers"));
        open_field(narrowest);
        size_t batches = is_stream
                             ? offsets.size()
                             : static_cast<size_t>(file_readers[static_cast<size_t>(narrowest)]->num_record_batches());
        for (size_t batch = 0; batch < batches; batch++)
            first_rows.push_back(first_rows.back() + static_cast<uint64_t>(load(narrowest, batch)->length()));
    }

    void open_field(int field) {
        auto &reader = file_readers[static_cast<size_t>(field)];
        if (!is_stream && !reader)
            reader = check(arrow::ipc::RecordBatchFileReader::Open(std::make_shared<source_file>(source, context),
                                                                   options_for(field)));
    }

    static array_pointer only_column(const std::shared_ptr<arrow::RecordBatch> &batch) {
        if (!batch) throw std::runtime_error("a batch is missing");
        check(batch->ValidateFull());
        return batch->column(0);
    }

    array_pointer load(int field, size_t batch) {
        if (!is_stream)
            return only_column(
                check(file_readers[static_cast<size_t>(field)]->ReadRecordBatch(static_cast<int>(batch))));
        source_file stream(source, context, offsets[batch]);
        auto message = check(arrow::ipc::ReadMessage(&stream, &context.pool));
        return only_column(message
                               ? check(arrow::ipc::ReadRecordBatch(*message, schema, &dictionaries, options_for(field)))
                               : nullptr);
    }

    /* Only integers are read through here, to find their nulls; of floats, the first list will do. */
    void prepare_leaf(leaf &l) override {
        uint64_t batch_bytes = message_bytes;
        l.nullable = gpc_column_type_is_float(l.number_type);
        open_field(l.field);
        for (size_t batch = 0; batch + 1 < first_rows.size() && (!batch || !l.nullable || !l.width); batch++) {
            array_pointer array = load(l.field, batch);
            survey(l, *array);
            batch_bytes = gpc_max(batch_bytes, static_cast<uint64_t>(arrow::util::TotalBufferSize(*array)));
        }
        max_threads = gpc_min(max_threads, gpc_clamp(context.memory / 16 / (batch_bytes + 1), 1,
                                                     gpc_min(thread_count, first_rows.size())));
        held_bytes += batch_bytes * gpc_min(max_threads + 2, first_rows.size());
        cache_capacity += 2;
    }

    /* A batch is often larger than a read, so the latest are kept. One thread at a time reads batches that
     * are large. */
    array_pointer array_of_batch(int field, size_t batch) override {
        std::unique_lock<std::mutex> held(lock);
        for (const cache_entry &entry : cache)
            if (entry.field == field && entry.batch == batch) return entry.array;
        while (cache.size() >= cache_capacity) cache.pop_front();
        if (max_threads > 1) held.unlock();
        array_pointer array = load(field, batch);
        if (static_cast<uint64_t>(array->length()) != first_rows[batch + 1] - first_rows[batch])
            throw std::runtime_error("its columns differ in length");
        if (!held) held.lock();
        cache.push_back({field, batch, array});
        return array;
    }

    /* A stream's dictionaries may change as it goes, so a field that has any is read from the start. */
    void prepare_fields(const std::vector<int> &fields) override {
        for (int field : fields) {
            open_field(field);
            if (is_stream && has_dictionary(*schema->field(field)->type()))
                streams[static_cast<size_t>(field)] = check(arrow::ipc::RecordBatchStreamReader::Open(
                    std::make_shared<source_file>(source, context), options_for(field)));
        }
    }

    void next_array(int field, uint64_t row, placed_array &current) override {
        const auto &stream = streams[static_cast<size_t>(field)];
        size_t batch = batch_of(row);
        current = {nullptr, stream ? current.end() : first_rows[batch]};
        current.array = stream ? only_column(check(stream->Next())) : load(field, batch);
        if (!stream && current.end() != first_rows[batch + 1]) throw std::runtime_error("its columns differ in length");
    }

    struct cache_entry {
        int field;
        size_t batch;
        array_pointer array;
    };

    bool is_stream = false;
    std::shared_ptr<arrow::Schema> schema;
    arrow::ipc::DictionaryMemo dictionaries;
    std::vector<int64_t> offsets;                                                 /* Of a stream's batches. */
    uint64_t message_bytes = 0;                                                   /* Of the largest of them. */
    std::vector<std::shared_ptr<arrow::ipc::RecordBatchFileReader>> file_readers; /* For each field that is read. */
    std::vector<std::shared_ptr<arrow::RecordBatchReader>> streams;
    std::mutex lock;
    std::list<cache_entry> cache;
    size_t cache_capacity = 0;
};

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL gpc_status gpc_open_ipc(const gpc_source *source, const gpc_read_options *options,
                                          gpc_dataset **dataset, gpc_error *err) {
    return gpc::open_table<gpc::ipc_table>(source, options, dataset, err);
}
