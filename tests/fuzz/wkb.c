/* A libFuzzer target for well-known binary. A point's coordinates must be among its bytes, in either order. */
#include "formats/wkb.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    double xyz[3];
    gpc_error err;
    if (gpc_wkb_point((gpc_span){(const char *)data, (const char *)data + size}, xyz, &err) != GPC_OK) return 0;
    for (size_t i = 0; i < 3; i++) {
        uint64_t bits = *data ? gpc_double_bits(xyz[i]) : __builtin_bswap64(gpc_double_bits(xyz[i]));
        if (!isnan(xyz[i]) && !memmem(data, size, &bits, sizeof bits)) abort();
    }
    return 0;
}
