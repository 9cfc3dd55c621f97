/* A stand-in for a GPU that does all work as late as the contract allows, after random pauses, with the CPU's kernels.
 * A missing wait in the pipeline then gives wrong bytes. It can also fail its Nth call. */
#pragma once

#include "backend/backend.h"

#include <stdatomic.h>

typedef struct late_backend {
    gpc_backend base;
    gpc_backend *cpu;
    uint64_t fail_at; /* the call to fail, from 1; or 0 */
    size_t grantable; /* larger device allocations fail */
    bool cannot_pin;
    _Atomic uint64_t calls;
    _Atomic int64_t held; /* allocations and streams */
    size_t device_bytes, peak_device_bytes;
    _Atomic size_t copied_bytes; /* between the host and a caller's arrays */
    _Atomic size_t narrowed;     /* neighbours */
} late_backend;

/* It becomes the context's gpu:0. */
late_backend *install_late_backend(gpc_context *owner);
