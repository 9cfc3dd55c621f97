/* .bin and its typed relatives, headerless files, and .fvecs and its relatives. */
#include "formats/layout.h"

#include "core/key.h"

#include <inttypes.h>

enum { HEADER_BYTES = 8, SHOWN_VALUES = 8, SAMPLED_WORDS = 1024 };

gpc_status gpc_layout_check_size(const gpc_source *source, const gpc_layout *layout, gpc_error *err) {
    uint64_t wanted = gpc_layout_bytes(layout);
    if (wanted == source->bytes) return GPC_OK;
    gpc_error_set(err, "%s: the header says %" PRIu64 " rows of %" PRIu64 " columns, which take ", source->name,
                  layout->rows, layout->columns);
    if (wanted == UINT64_MAX)
        gpc_error_append(err, "more than 2^64");
    else
        gpc_error_append(err, "%" PRIu64, wanted);
    gpc_error_append(err, " bytes, but the file has %" PRIu64 "; %s", source->bytes,
                     wanted > source->bytes ? "it is cut short or of another format: copy it again, or give --format"
                                            : "correct the header, or give --format if it is of another format");
    return GPC_EINPUT;
}

static gpc_status ask_for_dim(const gpc_source *source, gpc_dtype dtype, gpc_layout_hints hints, gpc_error *err) {
    double first[SHOWN_VALUES];
    size_t size = gpc_dtype_size(dtype), count = gpc_min(SHOWN_VALUES, source->bytes / size);
    GPC_TRY(gpc_source_read(source, first, count * size, 0, err));
    gpc_error_set(err, "%s: no header agrees with its %" PRIu64 " bytes, so its columns are unknown. As %s it starts",
                  source->name, source->bytes, gpc_dtype_names[dtype]);
    for (size_t i = 0; i < count; i++) gpc_error_append(err, " %.7g", gpc_value(first, dtype, i));
    gpc_error_append(err,
                     "\n'gpucomp info' lists the layouts that fit. Give the number of columns, and --dtype if those "
                     "values look wrong:\n  %s --%sdim COLUMNS",
                     hints.command_line, hints.prefix ? hints.prefix : "");
    return GPC_EINPUT;
}

static gpc_status raw_layout(const gpc_source *source, gpc_layout_hints hints, gpc_layout *layout, gpc_error *err) {
    gpc_dtype dtype = hints.dtype == GPC_UNSET ? GPC_F32 : (gpc_dtype)hints.dtype;
    *layout = (gpc_layout){.columns = hints.dim, .type = (int)dtype};
    if (source->bytes == 0) return GPC_OK;
    if (!hints.dim && !hints.command_line) {
        *layout = (gpc_layout){.rows = source->bytes, .columns = 1, .type = GPC_U8, .unknown = true};
        return GPC_OK;
    }
    if (!hints.dim) return ask_for_dim(source, dtype, hints, err);
    uint64_t row_bytes = hints.dim * gpc_dtype_size(dtype);
    layout->rows = source->bytes / row_bytes;
    if (source->bytes % row_bytes == 0) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64 ": the file ends mid-row, as its %" PRIu64 " bytes are no multiple of %" PRIu64
                    " %s values; check --dim and --dtype, or copy it again",
                    source->name, layout->rows, source->bytes, hints.dim, gpc_dtype_names[dtype]);
}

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
static gpc_status tell_truth_from_float64(const gpc_source *source, gpc_layout_hints hints, gpc_layout *layout,
                                          gpc_error *err) {
    uint32_t ids[SAMPLED_WORDS];
    float distances[SAMPLED_WORDS];
    uint64_t cells = layout->rows * layout->columns;
    size_t count = gpc_min(cells, SAMPLED_WORDS);
    GPC_TRY(gpc_source_read(source, ids, count * sizeof *ids, HEADER_BYTES, err));
    if (!look_like_ids(ids, count)) return GPC_OK;
    GPC_TRY(gpc_source_read(source, distances, count * sizeof *distances, HEADER_BYTES + cells * sizeof *ids, err));
    if (!look_like_distances(distances, count, layout->columns)) return GPC_OK;
    if (!hints.command_line) return gpc_truth_layout(source, layout, err);
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: it holds ground truth (neighbours' ids, then distances), not points; name the points' file, "
                    "or give --dtype f64 if these really are float64 points",
                    source->name);
}

/* Plain .bin has a header only if that agrees with the file's size. */
static gpc_status untyped_layout(const gpc_source *source, gpc_layout_hints hints, gpc_layout *layout, gpc_error *err) {
    if (layout->columns == 0 || layout->columns > GPC_MAX_COLUMNS) return raw_layout(source, hints, layout, err);
    if (hints.dtype != GPC_UNSET && fits_as(source, layout, hints.dtype)) return GPC_OK;
    if (fits_as(source, layout, GPC_F32) || fits_as(source, layout, GPC_F16)) return GPC_OK;
    if (fits_as(source, layout, GPC_F64)) return tell_truth_from_float64(source, hints, layout, err);
    if (fits_as(source, layout, GPC_U8))
        return GPC_FAIL(err, GPC_EINPUT, "%s: its values take 1 byte each; give --dtype u8 or --dtype i8",
                        source->name);
    if (layout->columns != hints.dim) return raw_layout(source, hints, layout, err);
    layout->type = hints.dtype == GPC_UNSET ? GPC_F32 : hints.dtype;
    gpc_status status = gpc_layout_check_size(source, layout, err);
    gpc_error_append(err, " (--format raw if it has no header)");
    return status;
}

gpc_status gpc_bin_layout(const gpc_source *source, const gpc_format *format, gpc_layout_hints hints,
                          gpc_layout *layout, gpc_error *err) {
    bool typed = format->dtype != GPC_UNSET;
    if (format->container == GPC_RAW || (!typed && source->bytes < HEADER_BYTES))
        return raw_layout(source, hints, layout, err);
    if (source->bytes < HEADER_BYTES)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: the file has %" PRIu64 " bytes, but its header alone takes 8; copy it again", source->name,
                        source->bytes);
    uint32_t header[2];
    GPC_TRY(gpc_source_read(source, header, sizeof header, 0, err));
    *layout = (gpc_layout){.offset = HEADER_BYTES, .rows = header[0], .columns = header[1], .type = format->dtype};
    return typed ? gpc_layout_check_size(source, layout, err) : untyped_layout(source, hints, layout, err);
}

gpc_status gpc_truth_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err) {
    uint32_t header[2];
    GPC_TRY(gpc_source_read(source, header, sizeof header, 0, err));
    *layout = (gpc_layout){HEADER_BYTES, header[0], header[1], GPC_U32, .neighbours = true};
    gpc_layout with_distances = *layout;
    with_distances.value_padding = sizeof(float);
    return gpc_layout_bytes(layout) == source->bytes ? GPC_OK : gpc_layout_check_size(source, &with_distances, err);
}

gpc_status gpc_vecs_layout(const gpc_source *source, const gpc_format *format, gpc_layout *layout, gpc_error *err) {
    int32_t columns = 0;
    *layout = (gpc_layout){.type = format->dtype, .prefix = sizeof columns};
    if (source->bytes == 0) return GPC_OK;
    if (source->bytes >= sizeof columns) GPC_TRY(gpc_source_read(source, &columns, sizeof columns, 0, err));
    if (columns <= 0 || columns > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: row 0: a count of %d columns shows that this is no .%s file; give --format", source->name,
                        columns, format->extension);
    layout->columns = (uint64_t)columns;
    uint64_t row_bytes = layout->prefix + layout->columns * gpc_type_size(layout->type);
    layout->rows = source->bytes / row_bytes;
    if (source->bytes % row_bytes == 0) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64 ": the file ends mid-row, as its %" PRIu64 " bytes are no multiple of %" PRIu64
                    "; copy it again",
                    source->name, layout->rows, source->bytes, row_bytes);
}
