/* The conditions, groups and tags of a search. A row that can take no part is skipped, as an invalid one is. The rest
 * is the problem's filter. */
#pragma once

#include "commands/run.h"
#include "search/state.h"
#include "table/group_ids.h"

/* Whether the job has any of those. Its inputs must then be opened with `defers_skipping`. */
bool gpc_job_filters(const gpc_job *job);

/* Refuses such options where they do not go together. */
gpc_status gpc_check_filter(const gpc_job *job, gpc_error *err);

/* The column that holds a side's groups, or NULL. */
const char *gpc_group_column(const gpc_job *job, gpc_side side);

/* Reads them for a search whose inputs are open, skips rows, and sets the search's filter and attributes. */
gpc_status gpc_open_filter(gpc_run *run, gpc_search *search, gpc_error *err);

/* The same for one side, as an index reads REF and each of its queries OBS. They share the groups' `ids`. */
gpc_status gpc_open_filter_of_side(gpc_run *run, gpc_search *search, gpc_side side, gpc_group_ids *ids, gpc_error *err);
