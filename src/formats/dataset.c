#include "formats/dataset.h"

#include "core/dtype.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {[GPC_COLUMN_BOOL] = {"bool", 1}, [GPC_COLUMN_I8] = {"i8", 1},      [GPC_COLUMN_U8] = {"u8", 1},
             [GPC_COLUMN_I16] = {"i16", 2},   [GPC_COLUMN_U16] = {"u16", 2},    [GPC_COLUMN_I32] = {"i32", 4},
             [GPC_COLUMN_U32] = {"u32", 4},   [GPC_COLUMN_I64] = {"i64", 8},    [GPC_COLUMN_U64] = {"u64", 8},
             [GPC_COLUMN_F16] = {"f16", 2},   [GPC_COLUMN_BF16] = {"bf16", 2},  [GPC_COLUMN_F32] = {"f32", 4},
             [GPC_COLUMN_F64] = {"f64", 8},   [GPC_COLUMN_OTHER] = {"other", 0}};

size_t gpc_column_type_size(gpc_column_type type) { return types[type].size; }

const char *gpc_column_type_name(gpc_column_type type) { return types[type].name; }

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
    case GPC_COLUMN_BF16: return gpc_bits_float((uint32_t)((const uint16_t *)values)[index] << 16);
    case GPC_COLUMN_F32: return ((const float *)values)[index];
    case GPC_COLUMN_F64: return ((const double *)values)[index];
    case GPC_COLUMN_OTHER: break;
    }
    return NAN;
}

uint64_t gpc_dimensions_size(const gpc_dimensions *dimensions) {
    uint64_t size = 1;
    for (uint32_t d = 0; d < dimensions->rank; d++)
        if (__builtin_mul_overflow(size, dimensions->sizes[d], &size)) return UINT64_MAX;
    return size;
}

void gpc_dataset_close(gpc_dataset **dataset) {
    if (*dataset) (*dataset)->ops->close(*dataset);
    *dataset = NULL;
}
