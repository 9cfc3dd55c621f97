#include "formats/format.h"

#include <stdio.h>
#include <strings.h>

static const gpc_format formats[] = {
    {"text", GPC_TEXT, GPC_UNSET}, {"csv", GPC_TEXT, GPC_UNSET}, {"tsv", GPC_TEXT, GPC_UNSET},
    {"txt", GPC_TEXT, GPC_UNSET},  {"xyz", GPC_TEXT, GPC_UNSET}, {"npy", GPC_NPY, GPC_UNSET},
    {"bin", GPC_BIN, GPC_UNSET},   {"fbin", GPC_BIN, GPC_F32},   {"f16bin", GPC_BIN, GPC_F16},
    {"u8bin", GPC_BIN, GPC_U8},    {"i8bin", GPC_BIN, GPC_I8},   {"ibin", GPC_BIN, GPC_I32},
    {"fvecs", GPC_VECS, GPC_F32},  {"bvecs", GPC_VECS, GPC_U8},  {"ivecs", GPC_VECS, GPC_I32},
    {"raw", GPC_RAW, GPC_UNSET},   {"gt", GPC_TRUTH, GPC_UNSET}, {"las", GPC_LAS, GPC_UNSET},
    {"laz", GPC_LAS, GPC_UNSET},   {"pgm", GPC_PGM, GPC_UNSET},
};

const gpc_format *gpc_format_named(const char *extension) {
    extension += *extension == '.';
    for (size_t i = 0; i < GPC_COUNT(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0) return &formats[i];
    return NULL;
}

static const char packed_suffix[] = ".zst";

bool gpc_is_compressed(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, packed_suffix) == 0;
}

const gpc_format *gpc_format_of_path(const char *path) {
    size_t length = strlen(path) - (gpc_is_compressed(path) ? strlen(packed_suffix) : 0);
    const char *dot = memrchr(path, '.', length);
    char extension[16];
    if (!dot) return NULL;
    snprintf(extension, sizeof extension, "%.*s", (int)(path + length - dot), dot);
    return gpc_format_named(extension);
}

/* Plain .bin holds only floats. */
gpc_dtype gpc_format_dtype_for(const char *path, gpc_dtype input) {
    const gpc_format *format = gpc_format_of_path(path);
    if (format && format->dtype != GPC_UNSET) return (gpc_dtype)format->dtype;
    if (!format || format->container != GPC_BIN || gpc_dtype_is_float(input)) return input;
    return input == GPC_I32 ? GPC_F64 : GPC_F32;
}
