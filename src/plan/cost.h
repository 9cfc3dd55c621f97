/* Rough times, good enough to choose a device, a method and a tile size. They never change a result. */
#pragma once

#include "plan/plan.h"

#define GPC_GPU_START_SECONDS 0.35
#define GPC_USUAL_CARD 3.0        /* times as slow as the one that was measured */
#define GPC_GPU_JOB_SECONDS 0.003 /* for each job, once it has started */

typedef struct gpc_processor {
    bool gpu;
    unsigned threads;
} gpc_processor;

/* For one OBS row against `ref_rows` rows, in one tile. */
double gpc_row_seconds(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows);
/* With REF cut in `ref_tiles`, and each of those indexed `passes` times. */
double gpc_search_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                          uint64_t passes);
double gpc_cells_seconds(const gpc_search_request *request, gpc_processor processor, const gpc_search_plan *plan);
/* By the fastest method that `method` allows, with ample memory. */
double gpc_best_search_seconds(gpc_search_request request, int method, gpc_processor processor);
double gpc_generate_seconds(uint64_t values, gpc_dtype dtype, gpc_processor processor);

typedef struct gpc_brownian_request {
    uint64_t particles, columns, steps, path_bytes;
} gpc_brownian_request;

double gpc_brownian_seconds(gpc_brownian_request request, gpc_processor processor);
double gpc_filter_seconds(double weights_in_step, uint64_t steps, uint64_t sets, gpc_processor processor);
