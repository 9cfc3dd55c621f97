/* The tasks that bring what the cells found for a run back to its rows. */
#pragma once

#include "search/cells/tasks.h"

/* The work of GPC_FOLD_FINDS. */
gpc_task_work gpc_fold_finds;

/* The work of GPC_MERGE, for lists and counts, and for pairs. */
gpc_task_work gpc_merge_results, gpc_merge_pairs;

/* The rows of a merging task's run. */
static inline gpc_run_rows gpc_run_rows_of(const gpc_task *task, gpc_range rows) {
    const gpc_search_request *request = &task->cells->search->request;
    return (gpc_run_rows){request->problem, rows.first, request->ref.rows};
}

/* How many of a run's first rows were written before the search was resumed. */
static inline uint64_t gpc_rows_written(const gpc_task *task, gpc_range rows) {
    return gpc_max(task->cells->first_unwritten, rows.first) - rows.first;
}
