/* The table of formats, and the ways to find one in it. */
#include "formats/format.h"

#include "io/codec.h"

#include <stdio.h>
#include <strings.h>

/* A row X(abc) stands for the extension .abc, and for gpc_abc_format, which the format's own file defines. */
// clang-format off
#define FORMATS(X) \
    X(text) \
    X(raw) \
    X(npy) \
    X(bin) \
    X(fbin) \
    X(ibin) \
    X(u8bin) \
    X(fvecs) \
    X(ivecs) \
    X(bvecs) \
    X(las) \
    X(gt) \
    X(csv) \
    X(tsv) \
    X(txt) \
    X(xyz) \
    X(f16bin) \
    X(i8bin) \
    X(laz) \
    X(pgm) \
    X(ply) \
    X(safetensors) \
    X(hbin) \
    X(parquet) \
    X(arrow) \
    X(feather) \
    X(h5) \
    X(hdf5) \
    X(nc)
// clang-format on

#define DECLARATION(extension) extern const gpc_format gpc_##extension##_format;
#define ADDRESS(extension) &gpc_##extension##_format,
#define NAME(extension) #extension,

FORMATS(DECLARATION)
static const gpc_format *const formats[] = {FORMATS(ADDRESS) NULL};
const char *const gpc_format_names[] = {FORMATS(NAME) NULL};

const gpc_format *gpc_format_at(size_t index) { return index < GPC_COUNT(formats) ? formats[index] : NULL; }

const gpc_format *gpc_format_named(const char *extension) {
    extension += *extension == '.';
    for (const gpc_format *const *format = formats; *format; format++)
        if (strcasecmp(extension, (*format)->extension) == 0) return *format;
    return NULL;
}

const gpc_format *gpc_format_of_path(const char *path) {
    const gpc_codec *codec = gpc_codec_of_path(path);
    size_t length = strlen(path) - (codec ? strlen(codec->suffix) : 0);
    const char *dot = memrchr(path, '.', length);
    char extension[32];
    if (!dot) return NULL;
    snprintf(extension, sizeof extension, "%.*s", (int)(path + length - dot), dot);
    return gpc_format_named(extension);
}

gpc_dtype gpc_format_dtype_for(const gpc_format *format, gpc_dtype input) {
    if (format && format->dtype != GPC_UNSET) return (gpc_dtype)format->dtype;
    if (input == GPC_BF16 && format != &gpc_raw_format) return GPC_F32; /* Few programs know bfloat16. */
    if (!format || !format->floats_only || gpc_dtype_is_float(input)) return input;
    return input == GPC_I32 ? GPC_F64 : GPC_F32;
}

gpc_status gpc_format_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    static const char *const usual_formats[] = {
        [GPC_VALUES] = ".npy, .bin, .fbin, .fvecs, .parquet or .csv",
        [GPC_NEIGHBOUR_LISTS] = ".csv, .npy, .parquet, .ibin, .gt or another that 'gpucomp formats' lists",
        [GPC_PAIR_LIST] = ".csv or .npy, or .parquet",
        [GPC_ROW_COUNTS] = ".csv or .npy, or .parquet"};
    *encoder = (gpc_encoder){0};
    if ((double)table->rows * (double)table->columns > 0x1p56)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %" PRIu64 " rows of %" PRIu64 " are past the limit of 2^56 values", name,
                        table->rows, table->columns);
    if (!format || !(format->writes & 1U << table->content))
        return GPC_FAIL(err, GPC_EINPUT, "%s: the extension picks the format; use %s", name,
                        usual_formats[table->content]);
    if (table->content == GPC_VALUES && format->dtype != GPC_UNSET && format->dtype != (int)table->dtype)
        return GPC_FAIL(err, GPC_EINPUT, "%s: .%s holds only %s, not %s; change --dtype, or write .npy", name,
                        format->extension, gpc_dtype_names[format->dtype], gpc_dtype_names[table->dtype]);
    if (table->content == GPC_VALUES && format->floats_only &&
        (!gpc_dtype_is_float(table->dtype) || table->dtype == GPC_BF16))
        return GPC_FAIL(err, GPC_EINPUT, "%s: .%s cannot tell that it holds %s; write .npy, .u8bin, .i8bin or .ibin",
                        name, format->extension, gpc_dtype_names[table->dtype]);
    return format->encoder(format, name, table, encoder, err);
}
