/* The REF that stays on a device for a whole block. Jobs of one file build it once, and share it through their pool. */
#pragma once

#include "search/state.h"

/* Decides whether other jobs may use the REF that `plan` prepares, and under which key. */
void gpc_plan_index_cache(const gpc_search *search, const gpc_search_plan *plan, gpc_device_plan *device_plan);

/* Makes device->index ready for these rows, in the workers' shared memory, unless another job has done that. */
gpc_status gpc_obtain_index(gpc_search *search, gpc_search_device *device, gpc_range rows, gpc_error *err);
