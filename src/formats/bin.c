/* .bin and its typed relatives: the rows and the columns as uint32, and then the values. Plain .bin may also lack that
 * header, or hold ground truth. */
#include "formats/ann.h"

enum { SAMPLED_WORDS = 1024 };

static bool fits_as(const gpc_source *source, gpc_layout *layout, int dtype) {
    layout->type = dtype;
    return gpc_layout_bytes(layout) == source->bytes;
}

/* Whether words are uint32 ids. An id below 2e8 as the high half of a float64 makes it less than 1e-248, which is no
 * coordinate. Even among 3e9 rows, one id in 16 is that low. */
static bool look_like_ids(const uint32_t *words, size_t count) {
    size_t nonzero = 0, telling = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!words[i] && !words[i + 1]) continue;
        nonzero++;
        telling += words[i + 1] < 200000000 || words[i + 1] == UINT32_MAX;
    }
    return telling > nonzero / 16;
}

/* Whether values are lists of k distances, which all rise, or all fall as inner products do. */
static bool look_like_distances(const float *values, size_t count, uint64_t k) {
    bool rise = true, fall = true;
    for (size_t i = 0; i < count; i++) {
        float size = fabsf(values[i]);
        if (!(size == 0 || isinf(size) || (size > 1e-30F && size < 1e30F))) return false;
        if (i % k == 0) continue;
        rise &= values[i] >= values[i - 1];
        fall &= values[i] <= values[i - 1];
    }
    return rise || fall;
}

/* Ground truth has the header and the size of a float64 array, so only the values tell the two apart. */
static gpc_status tell_truth_from_float64(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    uint32_t ids[SAMPLED_WORDS];
    float distances[SAMPLED_WORDS];
    uint64_t items = layout->rows * layout->columns;
    size_t count = gpc_min(items, SAMPLED_WORDS);
    GPC_TRY(gpc_source_read(source, ids, count * sizeof *ids, GPC_BIN_HEADER_BYTES, err));
    if (!look_like_ids(ids, count)) return GPC_OK;
    GPC_TRY(
        gpc_source_read(source, distances, count * sizeof *distances, GPC_BIN_HEADER_BYTES + items * sizeof *ids, err));
    if (!look_like_distances(distances, count, layout->columns)) return GPC_OK;
    if (request->options->accept_ids) return gpc_truth_layout(request, layout, err);
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: it holds ground truth (neighbours' ids, then distances), not points; name the points' file, "
                    "or give --dtype f64 if these really are float64 points",
                    source->name);
}

/* Plain .bin has a header only if that agrees with the file's size. */
static gpc_status untyped_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    gpc_raw_hints hints = request->options->hints;
    if (layout->columns == 0 || layout->columns > GPC_MAX_COLUMNS) return gpc_raw_layout(request, layout, err);
    if (hints.dtype != GPC_UNSET && fits_as(source, layout, hints.dtype)) return GPC_OK;
    if (fits_as(source, layout, GPC_F32) || fits_as(source, layout, GPC_F16)) return GPC_OK;
    if (fits_as(source, layout, GPC_F64)) return tell_truth_from_float64(request, layout, err);
    if (fits_as(source, layout, GPC_U8))
        return GPC_FAIL(err, GPC_EINPUT, "%s: its values take 1 byte each; give --dtype u8 or --dtype i8",
                        source->name);
    if (layout->columns != hints.dim) return gpc_raw_layout(request, layout, err);
    layout->type = hints.dtype == GPC_UNSET ? GPC_F32 : hints.dtype;
    gpc_status status = gpc_layout_check_size(source, layout, err);
    gpc_error_append(err, " (--format raw if it has no header)");
    return status;
}

/* cuVS writes the rows and the columns as uint64 where they would not fit. Only the file's size tells. */
static gpc_status try_wide_header(const gpc_open_request *request, gpc_layout *layout, bool *fits, gpc_error *err) {
    uint64_t header[2];
    if (request->source->bytes < sizeof header) return GPC_OK;
    GPC_TRY(gpc_source_read(request->source, header, sizeof header, 0, err));
    gpc_layout wide = {.offset = sizeof header, .rows = header[0], .columns = header[1]};
    *fits = fits_as(request->source, &wide, request->format->dtype);
    if (*fits) *layout = wide;
    return GPC_OK;
}

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    const gpc_format *format = request->format;
    bool typed = format->dtype != GPC_UNSET;
    if (!typed && request->options->prefer_ids) return gpc_truth_layout(request, layout, err);
    if (!typed && source->bytes < GPC_BIN_HEADER_BYTES) return gpc_raw_layout(request, layout, err);
    if (source->bytes < GPC_BIN_HEADER_BYTES)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: the file has %" PRIu64 " bytes, but its header alone takes 8; copy it again", source->name,
                        source->bytes);
    uint32_t header[2];
    bool wide = false;
    GPC_TRY(gpc_source_read(source, header, sizeof header, 0, err));
    *layout =
        (gpc_layout){.offset = GPC_BIN_HEADER_BYTES, .rows = header[0], .columns = header[1], .type = format->dtype};
    if (typed && gpc_layout_bytes(layout) != source->bytes) GPC_TRY(try_wide_header(request, layout, &wide, err));
    if (wide) return GPC_OK;
    /* big-ann names its ground truth .ibin, though distances follow the ids. */
    gpc_layout doubled = *layout;
    if (format->dtype == GPC_I32 && request->options->accept_ids && layout->rows && fits_as(source, &doubled, GPC_F64))
        return gpc_truth_layout(request, layout, err);
    return typed ? gpc_layout_check_size(source, layout, err) : untyped_layout(request, layout, err);
}

static gpc_status open_bin(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, parse_header, rows, err);
}

static gpc_status bin_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    if (table->content == GPC_NEIGHBOUR_LISTS) return gpc_ann_neighbours(encoder, format, name, table, false, err);
    GPC_TRY(gpc_ann_set_header(encoder, name, table, err));
    gpc_encoder_add_items(encoder, table);
    return GPC_OK;
}

#define BIN_FORMAT(name, type, contents)                                                                               \
    {                                                                                                                  \
        .extension = (name), .dtype = (type), .floats_only = (int)(type) == GPC_UNSET, .open = open_bin,               \
        .writes = (contents), .encoder = bin_encoder                                                                   \
    }

const gpc_format gpc_bin_format = BIN_FORMAT("bin", GPC_UNSET, GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS);
const gpc_format gpc_fbin_format = BIN_FORMAT("fbin", GPC_F32, GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS);
const gpc_format gpc_ibin_format = BIN_FORMAT("ibin", GPC_I32, GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS);
const gpc_format gpc_f16bin_format = BIN_FORMAT("f16bin", GPC_F16, GPC_WRITES_VALUES);
const gpc_format gpc_hbin_format = BIN_FORMAT("hbin", GPC_F16, GPC_WRITES_VALUES);
const gpc_format gpc_u8bin_format = BIN_FORMAT("u8bin", GPC_U8, GPC_WRITES_VALUES);
const gpc_format gpc_i8bin_format = BIN_FORMAT("i8bin", GPC_I8, GPC_WRITES_VALUES);
