/* Stands in for the CUDA back end in a build without it. */
#include "backend/gpu.h"

static gpc_status absent(gpc_error *err) {
    return GPC_FAIL(err, GPC_EDEVICE, "this build has no CUDA; install the CUDA toolkit and build again");
}

gpc_status gpc_gpu_count(int *count, gpc_error *err) {
    *count = 0;
    return absent(err);
}

gpc_status gpc_gpu_describe(int ordinal, gpc_gpu_info *info, gpc_error *err) { return absent(err); }

gpc_status gpc_gpu_open(int ordinal, gpc_backend **backend, gpc_error *err) { return absent(err); }
