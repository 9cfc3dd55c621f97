/* The GPU back end's entry points: cuda/ has them, or a stand-in that says why there is none. */
#pragma once

#include "backend/backend.h"

GPC_C_BEGIN

enum { GPC_MIN_CAPABILITY = 75 };

typedef struct gpc_gpu_info {
    char model[256], id[16];
    int major, minor, multiprocessors;
    uint64_t total_bytes;
    int driver_version, runtime_version; /* of CUDA, as 1000 * major + 10 * minor */
} gpc_gpu_info;

/* Counts the GPUs. It fails, with the reason, unless there is at least one. */
gpc_status gpc_gpu_count(int *count, gpc_error *err);
/* Describes a GPU without starting a context on it. */
gpc_status gpc_gpu_describe(int ordinal, gpc_gpu_info *info, gpc_error *err);
/* Starts a GPU. The back end's `close` frees it. */
gpc_status gpc_gpu_open(int ordinal, gpc_backend **backend, gpc_error *err);

GPC_C_END
