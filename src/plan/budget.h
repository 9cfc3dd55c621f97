/* What every kind of plan shares: the pipeline's host memory, and whether a plan fits. */
#pragma once

#include "plan/plan.h"

unsigned gpc_budget_threads(const gpc_budget *budget);
unsigned gpc_budget_workers(const gpc_budget *budget);

/* Completes a plan whose lanes, threads and device memory are set, and says whether it fits. A transfer moves at most
 * `most_bytes` at a time, and cannot be cut finer than `least_bytes`. */
bool gpc_budget_admits(const gpc_budget *budget, gpc_pipeline_plan *plan, size_t min_bytes, size_t max_bytes);

/* Names the cap that is too small, and the least with which `fits` holds. */
gpc_status gpc_budget_refuse(gpc_budget budget, bool (*fits)(const void *planning, const gpc_budget *budget),
                             const void *planning, gpc_error *err);
