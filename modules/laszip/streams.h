/* The core's files as the streams that LASzip takes. A stream cannot carry our errors, so each keeps its own. */
#pragma once

#include "support.h"

#include <array>
#include <streambuf>

namespace gpc {

class file_buffer : public std::streambuf {
  public:
    void throw_failure() const {
        if (status != GPC_OK) throw failure(status, error.message);
    }

  protected:
    pos_type seekpos(pos_type position, std::ios::openmode mode) override {
        return seekoff(position, std::ios::beg, mode);
    }

    std::array<char, 64 << 10> bytes{};
    uint64_t offset = 0; /* Of `bytes` in the file. */
    gpc_status status = GPC_OK;
    gpc_error error{};
};

class source_buffer : public file_buffer {
  public:
    explicit source_buffer(const gpc_source *from) : source(from) {}

  private:
    int_type underflow() override {
        size_t got = 0;
        offset += static_cast<uint64_t>(gptr() - eback());
        if (status == GPC_OK) status = gpc_source_read_some(source, bytes.data(), bytes.size(), offset, &got, &error);
        setg(bytes.data(), bytes.data(), bytes.data() + (status == GPC_OK ? got : 0));
        return gptr() < egptr() ? traits_type::to_int_type(*gptr()) : traits_type::eof();
    }

    pos_type seekoff(off_type distance, std::ios::seekdir from, std::ios::openmode) override {
        uint64_t here = offset + static_cast<uint64_t>(gptr() - eback());
        uint64_t there = (from == std::ios::beg   ? 0
                          : from == std::ios::cur ? here
                                                  : source->bytes) +
                         static_cast<uint64_t>(distance);
        if (there != here) {
            offset = there;
            setg(nullptr, nullptr, nullptr);
        }
        return static_cast<off_type>(there);
    }

    const gpc_source *source;
};

class export_buffer : public file_buffer {
  public:
    explicit export_buffer(gpc_export *to) : out(to) {}

  private:
    int sync() override {
        auto size = static_cast<size_t>(pptr() - pbase());
        if (status == GPC_OK) status = out->write(out, bytes.data(), size, offset, &error);
        offset += size;
        end = gpc_max(end, offset);
        setp(bytes.data(), bytes.data() + bytes.size());
        return status == GPC_OK ? 0 : -1;
    }

    int_type overflow(int_type byte) override {
        return sync() ? traits_type::eof() : sputc(traits_type::to_char_type(byte));
    }

    pos_type seekoff(off_type distance, std::ios::seekdir from, std::ios::openmode) override {
        sync();
        offset = (from == std::ios::beg ? 0 : from == std::ios::cur ? offset : end) + static_cast<uint64_t>(distance);
        return static_cast<off_type>(offset);
    }

    gpc_export *out;
    uint64_t end = 0;
};

} // namespace gpc
