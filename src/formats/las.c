/* ASPRS LAS 1.0 to 1.4. Every point format starts with x, y and z as int32, which the header scales and shifts. */
#include "formats/las.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MIN_HEADER_BYTES = 227, MIN_POINT_BYTES = 20, MAX_PADDING_BYTES = 4096 };
enum { COMPRESSED = 0xC0 };                            /* bits of the point format */
enum { WAVEFORMS_INSIDE = 2, WAVEFORMS_OUTSIDE = 4 };  /* bits of the encoding */
enum { FLAGS_OFFSET = 15, FIRST_EXTENDED_FORMAT = 6 }; /* of a point */
enum { BLOCK_BYTES = 128 << 10, MAX_BLOCKS = 2048 };   /* read to count withheld points */

_Static_assert(offsetof(gpc_las_header, waveform_offset) == MIN_HEADER_BYTES && offsetof(gpc_las_header, points) == 247,
               "LAS 1.4");

/* Where the points must end: at the waveform data, the first extended record (EVLR), or the end of the file. */
static uint64_t end_of_points(const gpc_las_header *h, uint64_t file_bytes) {
    int format = h->point_format;
    bool has_waveforms = format == 4 || format == 5 || format == 9 || format == 10;
    bool holds_waveforms = h->encoding & WAVEFORMS_INSIDE || (has_waveforms && !(h->encoding & WAVEFORMS_OUTSIDE));
    uint64_t end = file_bytes;
    if (holds_waveforms && h->waveform_offset >= h->points_offset) end = gpc_min(end, h->waveform_offset);
    if (h->evlr_count && h->evlr_offset >= h->points_offset) end = gpc_min(end, h->evlr_offset);
    return end;
}

/* Fails unless the counted points fill their room. Padding may follow them: less than a point, or a block of zeros. */
static gpc_status check_count(const gpc_source *source, const gpc_las_header *h, const gpc_layout *layout,
                              gpc_error *err) {
    uint64_t needed = gpc_layout_bytes(layout), end = end_of_points(h, source->bytes);
    if (needed > source->bytes) return gpc_layout_check_size(source, layout, err);
    if (needed <= end && end - needed < h->point_bytes) return GPC_OK;
    if (needed <= end && end - needed <= MAX_PADDING_BYTES && layout->rows) {
        static const char zeros[MAX_PADDING_BYTES];
        char padding[MAX_PADDING_BYTES];
        GPC_TRY(gpc_source_read(source, padding, end - needed, needed, err));
        if (memcmp(padding, zeros, end - needed) == 0) return GPC_OK;
    }
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the header counts %" PRIu64 " points, but the file holds %" PRIu64
                    "; correct the header, as 'lasinfo -i IN.las -repair' does, or export it again",
                    source->name, layout->rows, (end - h->points_offset) / h->point_bytes);
}

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    static const char axes[] = "xyz";
    static const gpc_span axis_names[] = {{axes, axes + 1}, {axes + 1, axes + 2}, {axes + 2, axes + 3}};
    const gpc_source *source = request->source;
    gpc_las_header h;
    GPC_TRY(gpc_las_read_header(source, &h, err));
    if (memcmp(h.signature, "LASF", sizeof h.signature) != 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no LAS file; export it as LAS, or give --format", source->name);
    if (h.point_format & COMPRESSED)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this is LAZ, which is compressed; unpack it first, with 'laszip -i IN.laz -o OUT.las' or "
                        "'pdal translate IN.laz OUT.las'",
                        source->name);
    if (h.major != 1 || h.minor > 4)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is LAS %u.%u, and only 1.0 to 1.4 can be read; export it as 1.4",
                        source->name, h.major, h.minor);
    *layout = (gpc_layout){.offset = h.points_offset,
                           .rows = h.points ? h.points : h.legacy_points,
                           .columns = 3,
                           .type = GPC_SCALED,
                           .names = axis_names,
                           .has_trailer = true,
                           .row_padding = h.point_bytes - 3U * (uint32_t)sizeof(int32_t)};
    bool sound = source->bytes >= MIN_HEADER_BYTES && h.points_offset >= gpc_max(h.header_bytes, MIN_HEADER_BYTES) &&
                 h.point_bytes >= MIN_POINT_BYTES;
    for (int c = 0; c < 3; c++) {
        layout->scale[c] = h.scale[c];
        layout->shift[c] = h.shift[c];
        sound &= isfinite(h.scale[c]) && h.scale[c] != 0 && isfinite(h.shift[c]);
    }
    if (!sound)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the LAS header is damaged or cut short; export it again", source->name);
    return check_count(source, &h, layout, err);
}

/* A count of withheld points, in blocks that are spread evenly over the file. */
typedef struct withheld_count {
    const gpc_source *source;
    const gpc_layout *layout;
    size_t point_bytes, block_points;
    uint64_t spacing; /* points from one block's start to the next one's */
    uint8_t flag;
    _Atomic uint64_t seen, withheld;
} withheld_count;

static gpc_status count_block(void *context, size_t block, size_t end, gpc_error *err) {
    withheld_count *c = context;
    uint64_t first = block * c->spacing, withheld = 0;
    size_t points = gpc_min(c->block_points, c->layout->rows - first);
    uint8_t *bytes = malloc(points * c->point_bytes);
    if (!bytes) return GPC_NO_MEMORY(err);
    gpc_status status =
        gpc_source_read(c->source, bytes, points * c->point_bytes, c->layout->offset + first * c->point_bytes, err);
    for (size_t i = 0; i < points && status == GPC_OK; i++)
        withheld += (bytes[i * c->point_bytes + FLAGS_OFFSET] & c->flag) != 0;
    free(bytes);
    c->seen += points;
    c->withheld += withheld;
    return status;
}

/* Gives a note if any points are marked as withheld. It reads 256 MiB at most: a larger file is sampled, and the note
 * says so. */
static gpc_status note_withheld(const gpc_source *source, const gpc_layout *layout, gpc_threads threads,
                                const gpc_callbacks *callbacks, gpc_error *err) {
    if (!callbacks || !callbacks->note || !layout->rows) return GPC_OK;
    gpc_las_header h;
    GPC_TRY(gpc_las_read_header(source, &h, err));
    if (h.minor == 0) return GPC_OK; /* LAS 1.0 has no such flag */
    withheld_count c = {.source = source,
                        .layout = layout,
                        .point_bytes = h.point_bytes,
                        .block_points = BLOCK_BYTES / h.point_bytes,
                        .flag = h.point_format < FIRST_EXTENDED_FORMAT ? 0x80 : 0x04};
    c.spacing = gpc_max(c.block_points, gpc_ceil_div(layout->rows, MAX_BLOCKS));
    /* To skip ahead in a compressed file is to decompress it, so its sample is its beginning. */
    if (source->decompressor) {
        c.spacing = c.block_points;
        threads.count = 1;
    }
    size_t blocks = gpc_min(gpc_ceil_div(layout->rows, c.spacing), MAX_BLOCKS);
    GPC_TRY(gpc_parallel_try(threads, blocks, 1, count_block, &c, err));
    if (c.withheld)
        gpc_note(callbacks,
                 "%s: %" PRIu64 " of %s%" PRIu64 " points are marked as withheld, and are used like the others; "
                 "'las2las -drop_withheld' removes them",
                 source->name, c.withheld, c.seen < layout->rows ? "a sample of " : "", c.seen);
    return GPC_OK;
}

static gpc_status open_las(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    gpc_layout layout;
    GPC_TRY(gpc_layout_find(request, parse_header, &layout, err));
    GPC_TRY(note_withheld(request->source, &layout, request->options->threads, request->options->callbacks, err));
    return gpc_strided_rows(request, &layout, rows, err);
}

#define LAS_FORMAT(name)                                                                                               \
    {                                                                                                                  \
        .extension = (name), .dtype = GPC_UNSET,                                                                       \
        .signature = GPC_SIGNATURE("LASF", "a LAS or LAZ file; give --format las"), .open = open_las,                  \
        .compare = gpc_las_compare_crs                                                                                 \
    }

const gpc_format gpc_las_format = LAS_FORMAT("las");
const gpc_format gpc_laz_format = LAS_FORMAT("laz"); /* Its header is read, to say how to decompress it. */
