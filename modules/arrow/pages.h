/* The pages of a Parquet column chunk. A row group often holds a whole file, so threads must share a chunk, each from
 * a page of its own. Arrow can only start at the first, so these classes show it a chunk that starts later. */
#pragma once

#include "io.h"

#include <parquet/column_reader.h>
#include <parquet/metadata.h>

namespace gpc {

/* A chunk's numbers are counted as if each row had its full width. One of those places is a slot. */
struct page {
    int64_t offset;
    uint64_t first_level; /* Each value has an entry of levels, and so does each missing value or list. */
    uint64_t first_slot;
};

class column_chunk {
  public:
    column_chunk(const gpc_source *from, file_context &shared, const parquet::ColumnChunkMetaData &metadata,
                 const parquet::ColumnDescriptor &descriptor);

    /* Reads the pages' headers. Each page's first slot is set to its first level, which is right if no list
     * is missing. */
    void find_pages();

    /* Makes a reader that starts at a page. */
    std::shared_ptr<parquet::ColumnReader> reader_at(size_t number) const;

    /* About what a reader holds: a page, both packed and unpacked, and a dictionary. */
    uint64_t reader_bytes() const;

    std::vector<page> pages; /* One more marks their end. */

  private:
    std::unique_ptr<parquet::PageReader> open_pages(const std::shared_ptr<source_file> &stream,
                                                    uint64_t levels_left) const;

    const gpc_source *source;
    file_context &context;
    const parquet::ColumnDescriptor &column;
    int64_t start;
    uint64_t levels, unpacked_bytes;
    parquet::Compression::type codec;
};

/* How all Parquet files are read: in small pieces, with their checksums checked. */
parquet::ReaderProperties reader_properties(file_context &context);

} // namespace gpc
