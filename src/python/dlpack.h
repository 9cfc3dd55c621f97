/* The part of DLPack's ABI that tells where an array lies. */
#pragma once

#include <stdint.h>

#define GPC_DLPACK_CAPSULE "dltensor"

typedef struct gpc_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    uint8_t type_code, type_bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* in items; NULL strides are C's order */
    uint64_t byte_offset;
} gpc_dl_tensor;
