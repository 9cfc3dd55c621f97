/* Reads Parquet. Coordinates come straight from the pages, on all threads; kept columns come as Arrow's arrays. */
#include "pages.h"
#include "table.h"

#include <algorithm>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>
#include <list>
#include <numeric>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

namespace gpc {
namespace {

constexpr size_t batch_levels = 4096;

/* A leaf in one row group. */
struct chunk {
    const leaf *from = nullptr;
    uint64_t first_row = 0, rows = 0;
    int16_t item_level = 0;       /* The least definition level of an entry that is an item of a list. */
    bool has_row_entries = false; /* One entry may fill a whole row: a point, or a missing list. */
    std::mutex lock;
    std::optional<column_chunk> column; /* Once its pages have been found. */
};

struct cursor {
    const chunk *in;
    std::shared_ptr<parquet::ColumnReader> reader;
    uint64_t slot; /* The next one. */
};

/* Some slots of a chunk, for one thread. */
struct task {
    const leaf_read *read;
    chunk *in;
    size_t page;
    uint64_t first, end;
};

double scaled(int64_t digits, int scale) {
    constexpr int max_exact_power = 22;
    if (scale < 0 || scale > max_exact_power || digits > (1LL << 53) || digits < -(1LL << 53))
        return decimal_value(arrow::Decimal128(digits).ToString(scale));
    double power = 1;
    for (int i = 0; i < scale; i++) power *= 10;
    return static_cast<double>(digits) / power;
}

class parquet_table : public table {
  public:
    using table::table;

    void open() override {
        parquet::ArrowReaderProperties properties(false);
        properties.set_pre_buffer(false);
        auto file = parquet::ParquetFileReader::Open(std::make_shared<source_file>(source, context),
                                                     reader_properties(context));
        metadata = file->metadata();
        reader = check(parquet::arrow::FileReader::Make(&context.pool, std::move(file), properties));
        std::shared_ptr<arrow::Schema> schema;
        check(reader->GetSchema(&schema));
        for (int group = 0; group < metadata->num_row_groups(); group++) {
            auto rows = static_cast<uint64_t>(metadata->RowGroup(group)->num_rows());
            if (rows > uint64_t{1} << 40) throw std::runtime_error("a row group counts too many rows");
            first_rows.push_back(first_rows.back() + rows);
        }
        held_bytes = size_t{8} * metadata->size();
        describe(*schema->WithMetadata(metadata->key_value_metadata()), first_rows.back(), typed_geometries());
    }

  private:
    std::vector<geometry> typed_geometries() const {
        std::vector<geometry> found;
        for (const parquet::arrow::SchemaField &field : reader->manifest().schema_fields) {
            const parquet::LogicalType *type =
                field.is_leaf() ? metadata->schema()->Column(field.column_index)->logical_type().get() : nullptr;
            if (type && type->is_geometry())
                found.push_back(geometry_of_type(field.field->name(),
                                                 static_cast<const parquet::GeometryLogicalType *>(type)->crs()));
            if (type && type->is_geography())
                found.push_back(geometry_of_type(field.field->name(),
                                                 static_cast<const parquet::GeographyLogicalType *>(type)->crs()));
        }
        return found;
    }

    const parquet::arrow::SchemaField &stored_field(const leaf &l) const {
        const parquet::arrow::SchemaField *field = &reader->manifest().schema_fields.at(static_cast<size_t>(l.field));
        if (l.child >= 0) field = &field->children.at(static_cast<size_t>(l.child));
        return l.is_list ? field->children.at(0) : *field;
    }

    size_t group_of(uint64_t row) const {
        return static_cast<size_t>(std::upper_bound(first_rows.begin(), first_rows.end(), row) - first_rows.begin()) -
               1;
    }

    /* Calls `body` with a reader as the class of its physical type. */
    template <typename Body> static auto with_type(const leaf &l, parquet::ColumnReader &column, Body body) {
        switch (column.type()) {
        case parquet::Type::BOOLEAN: return body(static_cast<parquet::BoolReader &>(column));
        case parquet::Type::INT32: return body(static_cast<parquet::Int32Reader &>(column));
        case parquet::Type::INT64: return body(static_cast<parquet::Int64Reader &>(column));
        case parquet::Type::FLOAT: return body(static_cast<parquet::FloatReader &>(column));
        case parquet::Type::DOUBLE: return body(static_cast<parquet::DoubleReader &>(column));
        case parquet::Type::BYTE_ARRAY: return body(static_cast<parquet::ByteArrayReader &>(column));
        case parquet::Type::FIXED_LEN_BYTE_ARRAY: return body(static_cast<parquet::FixedLenByteArrayReader &>(column));
        default: throw std::runtime_error(in_quotes(l.name) + " is of a type that cannot be a coordinate");
        }
    }

    /* The length of the first list that is not missing, or 0. */
    template <typename Reader> static uint64_t first_length(Reader &column, int16_t item_level) {
        int16_t definitions[batch_levels], repetitions[batch_levels];
        typename Reader::T values[batch_levels];
        uint64_t length = 0;
        for (int64_t read = 0, count = 0;
             length <= UINT32_MAX >> 8 &&
             (count = column.ReadBatch(batch_levels, definitions, repetitions, values, &read));) {
            for (int64_t i = 0; i < count; i++) {
                if (length && !repetitions[i]) return length;
                length += definitions[i] >= item_level;
            }
        }
        return length;
    }

    void prepare_leaf(leaf &l) override {
        const parquet::arrow::SchemaField &field = stored_field(l);
        std::deque<chunk> &own = chunks[&l];
        l.nullable = false;
        for (int group = 0; group < metadata->num_row_groups(); group++) {
            chunk &c = own.emplace_back();
            c.from = &l;
            c.first_row = first_rows[own.size() - 1];
            c.rows = first_rows[own.size()] - c.first_row;
            c.item_level = field.level_info.repeated_ancestor_def_level;
            if (!l.nullable && field.level_info.def_level) {
                auto statistics = gpc_column_type_is_float(l.number_type)
                                      ? nullptr
                                      : metadata->RowGroup(group)->ColumnChunk(field.column_index)->statistics();
                l.nullable = !statistics || !statistics->HasNullCount() || statistics->null_count();
            }
            if (!l.width && c.rows)
                l.width = with_type(l, *reader->parquet_reader()->RowGroup(group)->Column(field.column_index),
                                    [&](auto &column) { return first_length(column, c.item_level); });
        }
        if (!first_rows.back() || !l.width || l.width > UINT32_MAX >> 8) return;
        chunk &first = own[group_of(0)];
        find_pages(first, group_of(0));
        reader_bytes = gpc_max(reader_bytes, first.column->reader_bytes() + 1);
        max_threads = gpc_clamp(context.memory / 16 / reader_bytes, 1, thread_count);
        max_idle = gpc_min(max_idle + 2, gpc_max(context.memory / 32 / reader_bytes, 1));
        held_bytes = size_t{8} * metadata->size() + (max_threads + max_idle) * reader_bytes;
    }

    void find_pages(chunk &c, size_t group) {
        std::lock_guard<std::mutex> held(c.lock);
        if (c.column || !c.rows) return;
        int index = stored_field(*c.from).column_index;
        column_chunk column(source, context, *metadata->RowGroup(static_cast<int>(group))->ColumnChunk(index),
                            *metadata->schema()->Column(index));
        column.find_pages();
        uint64_t slots = c.rows * c.from->width;
        c.has_row_entries = column.pages.back().first_level != slots;
        if (c.from->is_list) {
            if (c.has_row_entries) count_slots(c, column);
        } else {
            if (column.pages.back().first_level != c.rows)
                throw std::runtime_error("a column does not have a value for each row");
            for (page &p : column.pages) p.first_slot *= c.from->width;
        }
        if (column.pages.back().first_slot != slots) throw ragged(*c.from, c.first_row + c.rows - 1);
        c.column.emplace(std::move(column));
    }

    /* Where lists are missing, only their levels tell at which slot a page starts. */
    void count_slots(const chunk &c, column_chunk &column) {
        cursor at{&c, column.reader_at(0), 0};
        for (size_t i = 1; i < column.pages.size(); i++) {
            for (uint64_t left = column.pages[i].first_level - column.pages[i - 1].first_level; left;)
                left -= step(at, left, nullptr, UINT64_MAX);
            column.pages[i].first_slot = at.slot;
        }
    }

    template <typename Value>
    void store(const leaf &l, const parquet::ColumnDescriptor &column, const Value &value, uint64_t row,
               char *to) const {
        size_t size = gpc_column_type_size(l.number_type);
        double number = 0;
        const void *from = &number;
        if constexpr (std::is_class_v<Value>) {
            int32_t bytes = column.type_length();
            if constexpr (std::is_same_v<Value, parquet::ByteArray>) bytes = static_cast<int32_t>(value.len);
            if (l.is_wkb())
                return parse_point({reinterpret_cast<const char *>(value.ptr), static_cast<size_t>(bytes)}, row, to);
            if (l.number_type == GPC_COLUMN_F16)
                from = value.ptr;
            else
                number = decimal_value(
                    check(arrow::Decimal256::FromBigEndian(value.ptr, bytes)).ToString(column.type_scale()));
        } else if (arrow::is_decimal(l.type->id())) {
            number = scaled(static_cast<int64_t>(value), column.type_scale());
        } else {
            if (size > sizeof value)
                throw std::runtime_error(in_quotes(l.name) + " is stored in a type that is too small");
            from = &value;
        }
        memcpy(to, from, size);
    }

    /* Whether the lists among some entries all start at a row's first slot, and only there. */
    static bool starts_agree(const int16_t *repetitions, size_t count, uint64_t slot, uint64_t width) {
        uint32_t starts = 0, expected = 0;
#pragma omp simd reduction(+ : starts)
        for (size_t i = 0; i < count; i++) starts += repetitions[i] == 0;
        for (size_t i = (width - slot % width) % width; i < count; i += width, expected++)
            if (repetitions[i]) return false;
        return starts == expected;
    }

    template <typename Reader>
    uint64_t step_typed(Reader &column, cursor &at, size_t wanted, const leaf_read *read, uint64_t end) const {
        using value_type = typename Reader::T;
        const chunk &c = *at.in;
        const leaf &l = *c.from;
        int16_t definitions[batch_levels], repetitions[batch_levels], defined = column.descr()->max_definition_level();
        value_type values[batch_levels];
        int64_t value_count = 0;
        auto count = static_cast<size_t>(
            column.ReadBatch(static_cast<int64_t>(wanted), definitions, repetitions, values, &value_count));
        if (!count) throw std::runtime_error("a column ends too soon");
        size_t size = gpc_column_type_size(l.number_type);
        uint64_t base =
            read ? (c.first_row - read->first) * l.width : 0; /* It may wrap round, and the slot undoes that. */
        bool is_plain = !std::is_class_v<value_type> && size == sizeof(value_type) && !arrow::is_decimal(l.type->id());
        if (is_plain && static_cast<size_t>(value_count) == count &&
            (!l.is_list || starts_agree(repetitions, count, at.slot, l.width))) {
            if (read) memcpy(read->values + (base + at.slot) * size, values, count * size);
            at.slot += count;
            return count;
        }
        for (size_t i = 0, next = 0; i < count; i++) {
            uint64_t row = c.first_row + at.slot / l.width;
            int level = defined ? definitions[i] : 0;
            bool starts_row = at.slot % l.width == 0, is_item = l.is_list && level >= c.item_level;
            if (l.is_list && starts_row != !repetitions[i]) throw ragged(l, row - (starts_row && at.slot));
            uint64_t slots = is_item ? 1 : l.width;
            if ((l.is_list && level == c.item_level - 1) || at.slot + slots > end || (!is_item && !starts_row))
                throw ragged(l, row);
            if (read && level < defined) read->set_missing(base + at.slot, slots);
            if (read && level >= defined && static_cast<int64_t>(next) < value_count)
                store(l, *column.descr(), values[next++], row, read->values + (base + at.slot) * size);
            at.slot += slots;
        }
        return count;
    }

    /* Reads up to so many entries, whose slots must not pass `end`, and gives their number. Without `read`, they are
     * dropped. */
    uint64_t step(cursor &at, uint64_t levels, const leaf_read *read, uint64_t end) const {
        return with_type(*at.in->from, *at.reader, [&](auto &column) {
            return step_typed(column, at, gpc_min(levels, batch_levels), read, end);
        });
    }

    void advance(cursor &at, uint64_t end, const leaf_read *read) const {
        while (at.slot < end)
            step(at, at.in->has_row_entries ? gpc_max((end - at.slot) / at.in->from->width, 1) : end - at.slot, read,
                 end);
    }

    /* A read that ends within a page leaves its cursor for the next, as some writers make one page of a whole chunk. */
    void run(const task &t) {
        const std::vector<page> &pages = t.in->column->pages;
        cursor at{t.in, nullptr, pages[t.page].first_slot};
        std::unique_lock<std::mutex> held(lock);
        auto found = std::find_if(idle.begin(), idle.end(), [&](const cursor &other) {
            return other.in == t.in && other.slot >= at.slot && other.slot <= t.first;
        });
        if (found != idle.end()) {
            at = std::move(*found);
            idle.erase(found);
        }
        held.unlock();
        if (!at.reader) at.reader = t.in->column->reader_at(t.page);
        advance(at, t.first, nullptr);
        advance(at, t.end, t.read);
        if (t.read->end >= t.in->first_row + t.in->rows || t.end != (t.read->end - t.in->first_row) * t.in->from->width)
            return;
        held.lock();
        idle.push_back(std::move(at));
        if (idle.size() > max_idle) idle.pop_front();
    }

    /* Cuts a chunk's part of a read at the starts of pages, into tasks of about `share` slots. */
    static void add_tasks(const leaf_read &read, chunk &c, uint64_t share, std::vector<task> &tasks) {
        if (!c.rows) return;
        const std::vector<page> &pages = c.column->pages;
        uint64_t first = (gpc_max(read.first, c.first_row) - c.first_row) * c.from->width,
                 end = gpc_min(read.end - c.first_row, c.rows) * c.from->width;
        auto page_of = [&](uint64_t slot) {
            return static_cast<size_t>(std::upper_bound(pages.begin(), pages.end(), slot,
                                                        [](uint64_t s, const page &p) { return s < p.first_slot; }) -
                                       pages.begin()) -
                   1;
        };
        for (; first < end; first = tasks.back().end) {
            size_t number = page_of(first);
            tasks.push_back({&read, &c, number, first,
                             first + share >= end
                                 ? end
                                 : gpc_min(end, pages[gpc_max(page_of(first + share), number + 1)].first_slot)});
        }
    }

    void read_leaves(gpc_threads threads, const std::vector<leaf_read> &reads) override {
        size_t first = group_of(reads[0].first), groups = group_of(reads[0].end - 1) + 1 - first;
        auto near = [](uint64_t row) { return "near row " + std::to_string(row) + ": "; };
        auto chunk_of = [&](size_t i) -> chunk & {
            return chunks.at(reads[i % reads.size()].from)[first + i / reads.size()];
        };
        threads.count = static_cast<unsigned>(gpc_min(threads.count, max_threads));
        parallel(name, threads, groups * reads.size(), [&](size_t i) {
            context.translate(near(chunk_of(i).first_row), [&] { find_pages(chunk_of(i), first + i / reads.size()); });
        });
        std::vector<task> tasks;
        uint64_t parts = threads.count == 1 ? 1 : gpc_ceil_div(threads.count, reads.size());
        for (size_t i = 0; i < groups * reads.size(); i++) {
            const leaf_read &read = reads[i % reads.size()];
            add_tasks(read, chunk_of(i), gpc_ceil_div((read.end - read.first) * read.from->width, parts), tasks);
        }
        parallel(name, threads, tasks.size(), [&](size_t i) {
            const task &t = tasks[i];
            context.translate(near(t.in->first_row + t.first / t.in->from->width), [&] { run(t); });
        });
    }

    static void add_columns(const parquet::arrow::SchemaField &field, std::vector<int> &to) {
        if (field.is_leaf()) to.push_back(field.column_index);
        for (const parquet::arrow::SchemaField &child : field.children) add_columns(child, to);
    }

    void prepare_fields(const std::vector<int> &fields) override {
        constexpr uint64_t max_batch_bytes = 4 << 20, max_batch_rows = 16384;
        uint64_t row_bytes = 1;
        auto group = metadata->RowGroup(static_cast<int>(group_of(0)));
        for (int field : fields) {
            std::vector<int> &own = kept[field].columns;
            add_columns(reader->manifest().schema_fields.at(static_cast<size_t>(field)), own);
            for (int column : own) {
                auto part = group->ColumnChunk(column);
                row_bytes += static_cast<uint64_t>(std::max(part->total_uncompressed_size(), 8 * part->num_values()) /
                                                   group->num_rows());
            }
        }
        reader->set_batch_size(static_cast<int64_t>(
            gpc_clamp(gpc_min(context.memory / 64, max_batch_bytes) / row_bytes, 1, max_batch_rows)));
    }

    void next_array(int field, uint64_t row, placed_array &current) override {
        kept_field &own = kept.at(field);
        size_t group = group_of(row);
        current = {nullptr, current.end()};
        if (!own.batches || own.group != group) {
            own.batches = nullptr;
            own.batches = check(reader->GetRecordBatchReader({static_cast<int>(group)}, own.columns));
            own.group = group;
            current.first = first_rows[group];
        }
        std::shared_ptr<arrow::RecordBatch> batch = check(own.batches->Next());
        if (!batch || !batch->num_rows()) throw std::runtime_error("a column ends too soon");
        current.array = batch->column(0);
    }

    struct kept_field {
        std::vector<int> columns;
        size_t group = 0;
        std::unique_ptr<arrow::RecordBatchReader> batches;
    };

    std::shared_ptr<parquet::FileMetaData> metadata;
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::vector<uint64_t> first_rows{0}; /* Of each row group, and then the number of all rows. */
    std::map<const leaf *, std::deque<chunk>> chunks;
    uint64_t reader_bytes = 0, max_threads = 1, max_idle = 0;
    std::mutex lock;
    std::list<cursor> idle;
    std::map<int, kept_field> kept;
};

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL gpc_status gpc_open_parquet(const gpc_source *source, const gpc_read_options *options,
                                              gpc_dataset **dataset, gpc_error *err) {
    return gpc::open_table<gpc::parquet_table>(source, options, dataset, err);
}
