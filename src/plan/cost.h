/* Rough times, good enough to choose a device, a method and a tile size. They never change a result. */
#pragma once

#include "plan/plan.h"
#include "plan/rates.h"

#define GPC_GPU_START_SECONDS 0.35
#define GPC_GPU_JOB_SECONDS 0.003 /* for each job, once it has started */

/* The time for a search in the spatial cells of `plan`. */
double gpc_cells_seconds(const gpc_search_request *request, gpc_processor processor, const gpc_search_plan *plan);
/* The time for a search with ample memory, by `method`, or by the fastest if that is GPC_UNSET. */
double gpc_best_search_seconds(gpc_search_request request, int method, gpc_processor processor);
/* The time to draw and write random values. */
double gpc_generate_seconds(uint64_t values, gpc_dtype dtype, gpc_processor processor);

typedef struct gpc_brownian_request {
    uint64_t particles, columns, steps, path_bytes;
} gpc_brownian_request;

/* The time to simulate and write Brownian paths. */
double gpc_brownian_seconds(gpc_brownian_request request, gpc_processor processor);
/* The time for `steps` filtering steps that use `sets` sets of weights. */
double gpc_filter_seconds(double weights_in_step, uint64_t steps, uint64_t sets, gpc_processor processor);
