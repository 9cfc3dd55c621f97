/* The task that searches a cell. */
#pragma once

#include "search/cells/tasks.h"

/* The work of GPC_SEARCH_HOMES and of GPC_SEARCH_VISITS. */
gpc_task_work gpc_search_cell;
