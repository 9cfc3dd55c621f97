/* The CPU back end. Its device memory is the host's, and its work is done by the time a call returns. */
#pragma once

#include "backend/backend.h"

typedef struct gpc_kernels gpc_kernels;

/* The CPU's table of variants. */
extern const gpc_variant_table gpc_cpu_variants;

/* The kernels for each instruction set that this processor runs, from plain C to the fastest; then NULL. */
const gpc_kernels *gpc_cpu_kernels_at(size_t index);
/* The kernels for the fastest instruction set that this processor runs. */
const gpc_kernels *gpc_cpu_best_kernels(void);
/* The instruction set's name, such as "AVX2". */
const char *gpc_cpu_kernels_name(const gpc_kernels *kernels);

/* Opens the CPU as a back end with these kernels. The back end's `close` frees it. */
gpc_status gpc_cpu_open(const gpc_kernels *kernels, gpc_backend **backend, gpc_error *err);
