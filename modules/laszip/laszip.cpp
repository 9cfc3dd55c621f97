/* The LASzip module: see formats/las/laz.h. */
#include "laszip/record.h"
#include "laszip/streams.h"

#include <list>
#include <mutex>

namespace gpc {
namespace {

/* One of LASzip's readers or writers. */
class handle {
  public:
    handle() {
        if (laszip_create(&pointer)) throw std::bad_alloc();
        laszip_get_point_pointer(pointer, &point);
    }
    handle(const handle &) = delete;
    handle &operator=(const handle &) = delete;
    ~handle() {
        if (close) close(pointer);
        laszip_destroy(pointer);
    }

    std::string error() const {
        laszip_CHAR *message = nullptr;
        laszip_get_error(pointer, &message);
        return message ? message : "";
    }

    laszip_POINTER pointer = nullptr;
    laszip_point *point = nullptr;
    laszip_I32 (*close)(laszip_POINTER) = nullptr; /* Set while it is open. */
};

struct reader {
    explicit reader(const gpc_source *source) : buffer(source), stream(&buffer) {}

    source_buffer buffer;
    std::istream stream;
    handle library;
    uint64_t next = 0; /* The point that `library` holds, if it `has_point`, or else will read. */
    bool has_point = false;
};

} // namespace
} // namespace gpc

struct gpc_laz_decoder {
    const gpc_source *source;
    gpc_las_header header;
    bool only_positions;
    std::mutex lock;
    std::list<gpc::reader> idle; /* The one that has waited longest is first. */
};

struct gpc_laz_encoder {
    gpc_laz_encoder(gpc_export *to, const gpc_las_header &h) : out(to), header(h), buffer(to), stream(&buffer) {}

    gpc_export *out;
    gpc_las_header header;
    gpc::export_buffer buffer;
    std::ostream stream;
    gpc::handle library;
};

namespace gpc {
namespace {

void check_reading(const gpc_laz_decoder &d, const reader &r, laszip_I32 result, uint64_t point) {
    r.buffer.throw_failure();
    if (result)
        throw failure(GPC_EINPUT, std::string(d.source->name) + ": near row " + std::to_string(point) +
                                      ": it is damaged or cut short (" + r.library.error() + "); copy it again");
}

void open_reader(const gpc_laz_decoder &d, reader &r) {
    laszip_BOOL is_compressed = 0;
    if (d.only_positions)
        laszip_decompress_selective(r.library.pointer,
                                    laszip_DECOMPRESS_SELECTIVE_Z | laszip_DECOMPRESS_SELECTIVE_FLAGS);
    check_reading(d, r, laszip_open_reader_stream(r.library.pointer, r.stream, &is_compressed), 0);
    r.library.close = laszip_close_reader;
    if (!is_compressed || !record_fits(d.header, *r.library.point))
        throw std::runtime_error("its header and its compression disagree; export it again");
}

/* Takes the reader that is at `first`, or else any other. The latest ones are likely to be wanted where they are, so
 * a few more are opened than there are threads. */
std::list<reader> take_reader(gpc_laz_decoder &d, uint64_t first) {
    constexpr size_t spare_readers = 2;
    std::list<reader> taken;
    {
        std::lock_guard<std::mutex> held(d.lock);
        auto found = d.idle.begin();
        while (found != d.idle.end() && found->next != first) ++found;
        if (found == d.idle.end() && d.idle.size() > spare_readers) found = d.idle.begin();
        if (found != d.idle.end()) taken.splice(taken.end(), d.idle, found);
    }
    if (taken.empty()) open_reader(d, taken.emplace_back(d.source));
    return taken;
}

/* LASzip notices a damaged chunk only as it enters the next, so each reader stays one point ahead. */
void decode_points(gpc_laz_decoder &d, uint64_t first, size_t count, char *records) {
    std::list<reader> taken = take_reader(d, first);
    reader &r = taken.front();
    if (r.next != first)
        check_reading(d, r, laszip_seek_point(r.library.pointer, static_cast<laszip_I64>(first)), first);
    if (r.next != first || !r.has_point) check_reading(d, r, laszip_read_point(r.library.pointer), first);
    for (r.next = first; r.next < first + count; records += d.header.point_bytes) {
        to_record(d.header, *r.library.point, records);
        r.has_point = ++r.next < gpc_las_points(&d.header);
        if (r.has_point && laszip_read_point(r.library.pointer)) check_reading(d, r, 1, r.next);
    }
    r.buffer.throw_failure();
    std::lock_guard<std::mutex> held(d.lock);
    d.idle.splice(d.idle.end(), taken);
}

gpc_status open_decoder(const gpc_source *source, const gpc_las_header *header, bool only_positions,
                        gpc_laz_decoder **decoder, gpc_error *err) {
    return guard(source->name, err, [&] {
        if (gpc_las_points(header) > UINT32_MAX)
            throw std::runtime_error("LASzip cannot seek among more than 2^32 points; cut it into tiles");
        *decoder = new gpc_laz_decoder{source, *header, only_positions};
    });
}

gpc_status decode(gpc_laz_decoder *decoder, uint64_t first, size_t count, char *records, gpc_error *err) {
    return guard(decoder->source->name, err, [&] { decode_points(*decoder, first, count, records); });
}

void close_decoder(gpc_laz_decoder *decoder) { delete decoder; }

void check_writing(const gpc_laz_encoder &e, laszip_I32 result) {
    e.buffer.throw_failure();
    if (result) throw failure(GPC_EIO, std::string(e.out->name) + ": LASzip cannot write it: " + e.library.error());
}

gpc_status open_encoder(gpc_export *out, gpc_las_header *header, gpc_laz_encoder **encoder, gpc_error *err) {
    return guard(out->name, err, [&] {
        gpc_laz_encoder &e = *(*encoder = new gpc_laz_encoder(out, *header));
        laszip_POINTER writer = e.library.pointer;
        laszip_U8 *bytes = nullptr; /* LASzip frees them. */
        laszip_U32 size = 0;
        check_writing(e, laszip_request_native_extension(writer, 1));
        check_writing(e, laszip_set_point_type_and_size(writer, header->point_format, header->point_bytes));
        check_writing(e, laszip_create_laszip_vlr(writer, &bytes, &size));

        e.stream.seekp(header->points_offset).write(reinterpret_cast<const char *>(bytes), size);
        header->points_offset += size;
        header->vlr_count++;
        check_writing(e, laszip_open_writer_stream(writer, e.stream, 1, 1));
        e.library.close = laszip_close_writer;
    });
}

gpc_status encode(gpc_laz_encoder *e, const char *records, size_t count, gpc_error *err) {
    return guard(e->out->name, err, [&] {
        for (size_t i = 0; i < count; i++) {
            from_record(e->header, records + i * e->header.point_bytes, *e->library.point);
            check_writing(*e, laszip_write_point(e->library.pointer));
        }
        if (count) return;
        e->library.close = nullptr;
        laszip_I32 result = laszip_close_writer(e->library.pointer);
        e->stream.flush();
        check_writing(*e, result);
    });
}

void close_encoder(gpc_laz_encoder *encoder) { delete encoder; }

} // namespace
} // namespace gpc

GPC_MODULE_SYMBOL const gpc_laz_library gpc_laz = {gpc::open_decoder, gpc::decode, gpc::close_decoder,
                                                   gpc::open_encoder, gpc::encode, gpc::close_encoder};
