/* What every kind of plan shares: the pipeline's host memory, and whether a plan fits. */
#pragma once

#include "plan/plan.h"

/* How many threads the budget allows and has memory for. */
unsigned gpc_budget_threads(const gpc_budget *budget);
/* How many workers a plan starts from. Each has a stream and a tile of its own. */
unsigned gpc_budget_workers(const gpc_budget *budget);

/* Completes a plan whose workers, threads and device memory are set, and says whether it fits. A transfer moves at
 * most `max_bytes` at a time, and cannot be cut finer than `min_bytes`. */
bool gpc_budget_admits(const gpc_budget *budget, gpc_pipeline_plan *plan, size_t min_bytes, size_t max_bytes);

/* Fails with a message that names the cap that is too small, and the least value with which `fits` holds. */
gpc_status gpc_budget_refuse(gpc_budget budget, bool (*fits)(const void *planning, const gpc_budget *budget),
                             const void *planning, gpc_error *err);
