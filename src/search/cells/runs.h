/* The tasks that send a tile's rows to cells, as one run. */
#pragma once

#include "search/cells/tasks.h"

/* Each is the work of the step of its name. */
gpc_task_work gpc_split_ref, gpc_split_obs, gpc_list_visits;
