/* The core's files as Arrow's, and Arrow's statuses as exceptions. */
#pragma once

#include "support.h"

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>
#include <arrow/util/future.h>
#include <mutex>
#include <optional>
#include <stdexcept>

namespace gpc {

inline void check(const arrow::Status &status) {
    if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename Value> Value check(arrow::Result<Value> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

/* Arrow's jemalloc, if it was built with that. Its default allocator keeps 100 MB more, and the system's fragments. */
inline arrow::MemoryPool *allocator() {
    arrow::MemoryPool *pool = nullptr;
    return arrow::jemalloc_memory_pool(&pool).ok() ? pool : arrow::system_memory_pool();
}

/* What one file's reader or writer shares. Arrow rewrites the errors that pass through it, so ours are kept here. */
class file_context {
  public:
    /* Arrow may take half of `job_memory`, whatever a file claims to hold. */
    file_context(const char *file_name, uint64_t job_memory)
        : name(file_name), memory(gpc_min(job_memory, INT64_MAX)), pool(&counted, static_cast<int64_t>(memory / 2)) {}

    /* Gives Arrow the outcome of a call to the core. */
    arrow::Status pass(gpc_status status, const gpc_error &err);

    /* Runs `body`, and turns what Arrow throws into a failure. `place` is such as "row 5: ", or empty. */
    template <typename Body> void translate(const std::string &place, Body body) {
        try {
            body();
        } catch (const failure &) {
            throw;
        } catch (const std::exception &caught) {
            throw explain(place, caught.what());
        }
    }

    const char *name;
    bool is_output = false;
    uint64_t memory;
    arrow::ProxyMemoryPool counted{allocator()};
    arrow::CappedMemoryPool pool;

  private:
    failure explain(const std::string &place, const std::string &cause);

    std::mutex lock;
    std::optional<failure> own_failure;
};

/* Reads a source, at any offset or as a stream. Several threads may call ReadAt. */
class source_file : public arrow::io::RandomAccessFile {
  public:
    using buffer_future = arrow::Future<std::shared_ptr<arrow::Buffer>>;

    source_file(const gpc_source *from, file_context &shared, int64_t start = 0)
        : source(from), context(shared), position(start) {}

    using RandomAccessFile::ReadAt;
    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t bytes, void *to) override;
    arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t bytes) override;
    /* These read at once. A thread of Arrow's own would let go of the buffer later, when its pool may be gone. */
    using RandomAccessFile::ReadAsync;
    buffer_future ReadAsync(const arrow::io::IOContext &, int64_t offset, int64_t bytes, bool may_be_short) override {
        return buffer_future::MakeFinished(ReadAt(offset, bytes, may_be_short));
    }
    buffer_future ReadAsync(const arrow::io::IOContext &, int64_t offset, int64_t bytes) override {
        return buffer_future::MakeFinished(ReadAt(offset, bytes));
    }
    arrow::Result<int64_t> Read(int64_t bytes, void *to) override;
    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override;
    arrow::Result<std::string_view> Peek(int64_t bytes) override;
    arrow::Status Seek(int64_t offset) override;
    arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(source->bytes); }
    arrow::Result<int64_t> Tell() const override { return position; }
    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }

    int64_t peeked_at = 0;
    bool skips_next_read = false; /* Arrow skips bytes by reading them, unless this is set. */

  private:
    const gpc_source *source;
    file_context &context;
    int64_t position;
    std::shared_ptr<arrow::Buffer> peeked;
};

} // namespace gpc
