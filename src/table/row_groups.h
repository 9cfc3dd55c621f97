/* Goes once through an input's rows, and finds each one's group. A row that fails a condition gets none. */
#pragma once

#include "table/group_ids.h"

/* What decides the groups of one side. Without a column or a file, every row is in group 0. */
typedef struct gpc_grouping {
    const char *const *conditions[2]; /* Two lists, all of which must hold. */
    size_t condition_counts[2];
    const char *column;
    gpc_input *file; /* It has a row for each row of the whole input. */
} gpc_grouping;

/* What was found. */
typedef struct gpc_row_groups {
    gpc_spill_buffer ids;     /* A uint32_t for each row of the input's slice. The caller closes it. */
    uint64_t failed, lacking; /* The rows that fail a condition, and the others that have no group. */
} gpc_row_groups;

/* Finds the groups, before any row has been skipped. */
gpc_status gpc_find_row_groups(gpc_input *input, const gpc_grouping *grouping, gpc_group_ids *ids,
                               gpc_row_groups *found, gpc_error *err);
