#include "pages.h"

#include <functional>
#include <parquet/column_page.h>
#include <utility>

namespace gpc {
namespace {

/* Gives data pages, and the dictionary just before the first that needs it. Writers give a dictionary up once it grows
 * large, so the later pages of a chunk often do not. */
class later_pages : public parquet::PageReader {
  public:
    using opener = std::function<std::unique_ptr<PageReader>()>;

    later_pages(std::unique_ptr<PageReader> from_page, opener from_start)
        : data(std::move(from_page)), open_start(std::move(from_start)) {}

    std::shared_ptr<parquet::Page> NextPage() override {
        if (waiting) return std::exchange(waiting, nullptr);
        start.reset();
        std::shared_ptr<parquet::Page> next = data->NextPage();
        if (!open_start || !next || next->type() == parquet::PageType::DICTIONARY_PAGE) return next;
        parquet::Encoding::type encoding = static_cast<const parquet::DataPage &>(*next).encoding();
        if (encoding != parquet::Encoding::RLE_DICTIONARY && encoding != parquet::Encoding::PLAIN_DICTIONARY)
            return next;
        waiting = next;
        start = std::exchange(open_start, nullptr)();
        next = start->NextPage();
        if (!next || next->type() != parquet::PageType::DICTIONARY_PAGE)
            throw std::runtime_error("a dictionary is missing");
        return next;
    }

    void set_max_page_header_size(uint32_t size) override { data->set_max_page_header_size(size); }

  private:
    std::unique_ptr<PageReader> data, start;
    opener open_start;
    std::shared_ptr<parquet::Page> waiting;
};

} // namespace

parquet::ReaderProperties reader_properties(file_context &context) {
    parquet::ReaderProperties properties(&context.pool);
    properties.enable_buffered_stream();
    properties.set_buffer_size(64 << 10);
    properties.set_page_checksum_verification(true);
    return properties;
}

column_chunk::column_chunk(const gpc_source *from, file_context &shared, const parquet::ColumnChunkMetaData &metadata,
                           const parquet::ColumnDescriptor &descriptor)
    : source(from), context(shared), column(descriptor), start(metadata.data_page_offset()),
      levels(static_cast<uint64_t>(metadata.num_values())),
      unpacked_bytes(static_cast<uint64_t>(metadata.total_uncompressed_size())), codec(metadata.compression()) {
    if (metadata.has_dictionary_page() && metadata.dictionary_page_offset() > 0)
        start = std::min(start, metadata.dictionary_page_offset());
}

std::unique_ptr<parquet::PageReader> column_chunk::open_pages(const std::shared_ptr<source_file> &stream,
                                                              uint64_t levels_left) const {
    return parquet::PageReader::Open(stream, static_cast<int64_t>(levels_left), codec, reader_properties(context),
                                     column);
}

void column_chunk::find_pages() {
    auto stream = std::make_shared<source_file>(source, context, start);
    std::unique_ptr<parquet::PageReader> reader = open_pages(stream, levels);
    uint64_t seen = 0;
    reader->set_data_page_filter([&](const parquet::DataPageStats &header) {
        if (header.num_values) pages.push_back({stream->peeked_at, seen, seen});
        seen += static_cast<uint64_t>(header.num_values);
        return stream->skips_next_read = true;
    });
    while (reader->NextPage()) {
    }
    if (seen != levels) throw std::runtime_error("its pages do not hold the values that it counts");
    pages.push_back({check(stream->Tell()), seen, seen});
}

std::shared_ptr<parquet::ColumnReader> column_chunk::reader_at(size_t number) const {
    auto from = [this](int64_t offset, uint64_t first_level) {
        return open_pages(std::make_shared<source_file>(source, context, offset), levels - first_level);
    };
    auto reader = std::make_unique<later_pages>(from(pages[number].offset, pages[number].first_level),
                                                [this, from] { return from(start, 0); });
    return parquet::ColumnReader::Make(&column, std::move(reader), &context.pool);
}

uint64_t column_chunk::reader_bytes() const {
    int64_t largest = 0;
    for (size_t i = 1; i < pages.size(); i++) largest = std::max(largest, pages[i].offset - pages[i - 1].offset);
    double expansion = static_cast<double>(unpacked_bytes) / static_cast<double>(pages.back().offset - start + 1);
    return static_cast<uint64_t>(gpc_lesser(static_cast<double>(largest + pages[0].offset - start) * (1 + expansion),
                                            static_cast<double>(context.memory) / 2));
}

} // namespace gpc
