/* A kept index: a REF that was read and prepared once, with the options that it was given. */
#pragma once

#include "commands/job.h"
#include "search/kept_ref.h"
#include "table/group_ids.h"

/* Once it is built, its queries change nothing of it but the pool. */
struct gpc_index {
    gpc_job *job; /* The one that built it. REF's input points into it. */
    gpc_input *ref;
    gpc_kept_ref kept;
    gpc_filter filter; /* REF's part of each query's. */
    gpc_group_ids group_ids;
    gpc_memory_pool memory_pool; /* Holds its queries together within what the budgets leave. */
    gpc_index_info info;
};
