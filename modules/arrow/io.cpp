#include "io.h"

#include <arrow/buffer.h>
#include <utility>

namespace gpc {

arrow::Status file_context::pass(gpc_status status, const gpc_error &err) {
    if (status == GPC_OK) return {};
    std::lock_guard<std::mutex> held(lock);
    if (!own_failure) own_failure.emplace(status, err.message);
    return arrow::Status::IOError(err.message);
}

failure file_context::explain(const std::string &place, const std::string &cause) {
    std::lock_guard<std::mutex> held(lock);
    if (own_failure) return *own_failure;
    std::string start = name + (": " + place), detail = cause.substr(0, gpc_min(cause.find('\n'), 300));
    for (char &c : detail) c = static_cast<unsigned char>(c) < ' ' ? '?' : c;
    if (cause.find("Out of memory") != std::string::npos)
        return {GPC_EINPUT, start + "one of its pages or batches needs more than half of --memory; raise that" +
                                (is_output ? "" : ", or save it in smaller ones")};
    if (is_output) return {GPC_EIO, start + "Arrow cannot write it: " + detail};
    return {GPC_EINPUT, start + "it is damaged, cut short or of another format (" + detail + "); copy it again"};
}

arrow::Result<int64_t> source_file::ReadAt(int64_t offset, int64_t bytes, void *to) {
    if (offset < 0 || bytes < 0) return arrow::Status::Invalid("a negative offset or size");
    size_t got = 0;
    gpc_error err;
    ARROW_RETURN_NOT_OK(context.pass(
        gpc_source_read_some(source, to, static_cast<size_t>(bytes), static_cast<uint64_t>(offset), &got, &err), err));
    return static_cast<int64_t>(got);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> source_file::ReadAt(int64_t offset, int64_t bytes) {
    bytes =
        std::min(bytes, static_cast<int64_t>(source->bytes - gpc_min(source->bytes, static_cast<uint64_t>(offset))));
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(bytes, &context.pool));
    ARROW_ASSIGN_OR_RAISE(int64_t got, ReadAt(offset, bytes, buffer->mutable_data()));
    return got == bytes ? buffer : arrow::SliceBuffer(buffer, 0, got);
}

arrow::Result<int64_t> source_file::Read(int64_t bytes, void *to) {
    ARROW_ASSIGN_OR_RAISE(int64_t got, ReadAt(position, bytes, to));
    position += got;
    return got;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> source_file::Read(int64_t bytes) {
    bool skips = std::exchange(skips_next_read, false);
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, ReadAt(position, skips ? 0 : bytes));
    position += skips ? bytes : buffer->size();
    return buffer;
}

arrow::Result<std::string_view> source_file::Peek(int64_t bytes) {
    peeked_at = position;
    ARROW_ASSIGN_OR_RAISE(peeked, ReadAt(position, bytes));
    return std::string_view(*peeked);
}

arrow::Status source_file::Seek(int64_t offset) {
    position = offset;
    return {};
}

} // namespace gpc
