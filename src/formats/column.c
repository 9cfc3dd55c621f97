#include "formats/column.h"

#include "core/dtype.h"

#include <assert.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {[GPC_COLUMN_BOOL] = {"bool", 1},  [GPC_COLUMN_I8] = {"i8", 1},     [GPC_COLUMN_U8] = {"u8", 1},
             [GPC_COLUMN_I16] = {"i16", 2},    [GPC_COLUMN_U16] = {"u16", 2},   [GPC_COLUMN_I32] = {"i32", 4},
             [GPC_COLUMN_U32] = {"u32", 4},    [GPC_COLUMN_I64] = {"i64", 8},   [GPC_COLUMN_U64] = {"u64", 8},
             [GPC_COLUMN_F16] = {"f16", 2},    [GPC_COLUMN_BF16] = {"bf16", 2}, [GPC_COLUMN_F32] = {"f32", 4},
             [GPC_COLUMN_F64] = {"f64", 8},    [GPC_COLUMN_TEXT] = {"text", 0}, [GPC_COLUMN_BYTES] = {"bytes", 0},
             [GPC_COLUMN_OTHER] = {"other", 0}};

size_t gpc_column_type_size(gpc_column_type type) { return types[type].size; }

const char *gpc_column_type_name(gpc_column_type type) { return types[type].name; }

gpc_column_type gpc_column_type_named(const char *name) {
    gpc_column_type type = GPC_COLUMN_BOOL;
    while (type < GPC_COLUMN_OTHER && strcmp(types[type].name, name) != 0) type++;
    assert(type != GPC_COLUMN_OTHER);
    return type;
}

int gpc_column_type_dtype(gpc_column_type type) {
    const char *name = type == GPC_COLUMN_BOOL ? "u8" : gpc_column_type_name(type);
    for (int dtype = 0; dtype < GPC_DTYPE_COUNT; dtype++)
        if (strcmp(name, gpc_dtype_names[dtype]) == 0) return dtype;
    return GPC_UNSET;
}

double gpc_column_value(const void *values, gpc_column_type type, size_t index) {
    switch (type) {
    case GPC_COLUMN_BOOL:
    case GPC_COLUMN_U8: return ((const uint8_t *)values)[index];
    case GPC_COLUMN_I8: return ((const int8_t *)values)[index];
    case GPC_COLUMN_I16: return ((const int16_t *)values)[index];
    case GPC_COLUMN_U16: return ((const uint16_t *)values)[index];
    case GPC_COLUMN_I32: return ((const int32_t *)values)[index];
    case GPC_COLUMN_U32: return ((const uint32_t *)values)[index];
    case GPC_COLUMN_I64: return (double)((const int64_t *)values)[index];
    case GPC_COLUMN_U64: return (double)((const uint64_t *)values)[index];
    case GPC_COLUMN_F16: return gpc_half_to_float(((const uint16_t *)values)[index]);
    case GPC_COLUMN_BF16: return gpc_bfloat_to_float(((const uint16_t *)values)[index]);
    case GPC_COLUMN_F32: return ((const float *)values)[index];
    case GPC_COLUMN_F64: return ((const double *)values)[index];
    default: return NAN;
    }
}

bool gpc_column_value_is_exact(const void *values, gpc_column_type type, size_t index) {
    if (type != GPC_COLUMN_I64 && type != GPC_COLUMN_U64) return true;
    uint64_t bits = ((const uint64_t *)values)[index], magnitude = type == GPC_COLUMN_I64 && bits >> 63 ? -bits : bits;
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) >> 53 == 0;
}

void gpc_column_set_nan(void *values, gpc_column_type type, size_t index) {
    if (type == GPC_COLUMN_F64) ((double *)values)[index] = NAN;
    if (type == GPC_COLUMN_F32) ((float *)values)[index] = NAN;
    if (type == GPC_COLUMN_F16 || type == GPC_COLUMN_BF16) ((uint16_t *)values)[index] = 0x7FFF;
}

uint64_t gpc_dimensions_size(const gpc_dimensions *dimensions) {
    uint64_t size = 1;
    for (uint32_t d = 0; d < dimensions->rank; d++)
        if (__builtin_mul_overflow(size, dimensions->sizes[d], &size)) return UINT64_MAX;
    return size;
}

bool gpc_dimensions_agree(const gpc_dimensions *a, const gpc_dimensions *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}
