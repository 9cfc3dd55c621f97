#include "formats/las/header.h"

#include "formats/layout.h"

enum {
    MIN_HEADER_BYTES = 227,
    MIN_POINT_BYTES = 20,
    MAX_PADDING_BYTES = 4096,
    MAX_VLRS = 1024,
    MAX_VLR_BYTES = 4 << 20
};

_Static_assert(offsetof(gpc_las_header, waveform_offset) == MIN_HEADER_BYTES && sizeof(gpc_las_header) == 375,
               "LAS 1.4");

gpc_status gpc_las_read_header(const gpc_source *source, gpc_las_header *h, gpc_error *err) {
    size_t got;
    *h = (gpc_las_header){0};
    GPC_TRY(gpc_source_read_some(source, h, sizeof *h, 0, &got, err));
    if (h->minor < 3 || h->header_bytes < offsetof(gpc_las_header, evlr_offset)) h->waveform_offset = 0;
    if (h->minor < 4 || h->header_bytes < offsetof(gpc_las_header, by_return))
        h->points = h->evlr_offset = h->evlr_count = 0;
    return GPC_OK;
}

/* Where the points must end: at the waveform data, the first EVLR, or the end of the file. */
static uint64_t end_of_points(const gpc_las_header *h, uint64_t file_bytes) {
    int format = h->point_format;
    bool has_waveforms = format == 4 || format == 5 || format == 9 || format == 10;
    bool holds_waveforms =
        h->encoding & GPC_LAS_WAVEFORMS_INSIDE || (has_waveforms && !(h->encoding & GPC_LAS_WAVEFORMS_OUTSIDE));
    uint64_t end = file_bytes;
    if (holds_waveforms && h->waveform_offset >= h->points_offset) end = gpc_min(end, h->waveform_offset);
    if (h->evlr_count && h->evlr_offset >= h->points_offset) end = gpc_min(end, h->evlr_offset);
    return end;
}

void gpc_las_layout(const gpc_las_header *h, gpc_layout *layout) {
    *layout = (gpc_layout){.offset = h->points_offset,
                           .rows = gpc_las_points(h),
                           .columns = 3,
                           .type = GPC_SCALED,
                           .scale = {h->scale[0], h->scale[1], h->scale[2]},
                           .shift = {h->shift[0], h->shift[1], h->shift[2]},
                           .has_trailer = true,
                           .row_padding = h->point_bytes - 3U * (uint32_t)sizeof(int32_t)};
}

/* Padding may follow the points: less than a point, or a block of zeros. */
static gpc_status check_count(const gpc_source *source, const gpc_las_header *h, gpc_error *err) {
    gpc_layout layout;
    gpc_las_layout(h, &layout);
    uint64_t needed = gpc_layout_bytes(&layout), end = end_of_points(h, source->bytes);
    if (needed > source->bytes) return gpc_layout_check_size(source, &layout, err);
    if (needed <= end && end - needed < h->point_bytes) return GPC_OK;
    if (needed <= end && end - needed <= MAX_PADDING_BYTES && layout.rows) {
        static const char zeros[MAX_PADDING_BYTES];
        char padding[MAX_PADDING_BYTES];
        GPC_TRY(gpc_source_read(source, padding, end - needed, needed, err));
        if (memcmp(padding, zeros, end - needed) == 0) return GPC_OK;
    }
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the header counts %" PRIu64 " points, but the file holds %" PRIu64
                    "; correct the header, as 'lasinfo -i IN.las -repair' does, or export it again",
                    source->name, layout.rows, (end - h->points_offset) / h->point_bytes);
}

gpc_status gpc_las_check_header(const gpc_source *source, const gpc_las_header *h, gpc_error *err) {
    if (memcmp(h->signature, "LASF", sizeof h->signature) != 0)
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no LAS file; export it as LAS, or give --format", source->name);
    if (h->major != 1 || h->minor > 4)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is LAS %u.%u, and only 1.0 to 1.4 can be read; export it as 1.4",
                        source->name, h->major, h->minor);
    bool sound = source->bytes >= MIN_HEADER_BYTES && h->points_offset >= gpc_max(h->header_bytes, MIN_HEADER_BYTES) &&
                 h->point_bytes >= MIN_POINT_BYTES;
    for (int c = 0; c < 3; c++) sound &= isfinite(h->scale[c]) && h->scale[c] != 0 && isfinite(h->shift[c]);
    if (!sound)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the LAS header is damaged or cut short; export it again", source->name);
    return h->point_format & GPC_LAS_COMPRESSED ? GPC_OK : check_count(source, h, err);
}

static gpc_status read_list(const gpc_source *source, uint64_t offset, uint32_t count, size_t size_bytes,
                            gpc_values *vlrs, gpc_error *err) {
    const size_t size_at = offsetof(gpc_las_vlr, bytes),
                 start_bytes = sizeof(gpc_las_vlr) - sizeof(uint16_t) + size_bytes;
    for (uint64_t i = 0, bytes = 0; i < gpc_min(count, MAX_VLRS) && vlrs->used < MAX_VLR_BYTES; i++, offset += bytes) {
        char start[sizeof(gpc_las_vlr) + sizeof bytes];
        if (offset > source->bytes || source->bytes - offset < start_bytes) break;
        GPC_TRY(gpc_source_read(source, start, start_bytes, offset, err));
        memcpy(&bytes, start + size_at, size_bytes);
        offset += start_bytes;
        if (bytes > source->bytes - offset) break;
        if (bytes > UINT16_MAX) continue;
        memmove(start + offsetof(gpc_las_vlr, description), start + size_at + size_bytes,
                start_bytes - size_at - size_bytes);
        GPC_TRY(gpc_values_reserve(vlrs, 1, sizeof(gpc_las_vlr) + bytes, err));
        GPC_TRY(gpc_values_add(vlrs, (gpc_span){start, start + sizeof(gpc_las_vlr)}, err));
        GPC_TRY(gpc_source_read(source, vlrs->bytes + vlrs->used, bytes, offset, err));
        vlrs->offsets[vlrs->count] = vlrs->used += bytes;
    }
    return GPC_OK;
}

gpc_status gpc_las_read_vlrs(const gpc_source *source, const gpc_las_header *h, gpc_values *vlrs, gpc_error *err) {
    GPC_TRY(read_list(source, h->header_bytes, h->vlr_count, sizeof(uint16_t), vlrs, err));
    return read_list(source, h->evlr_offset, h->evlr_count, sizeof(uint64_t), vlrs, err);
}
