/* What the ranks of a search in spatial cells tell one another. They send only tables; rows go through the store, which
 * they share. For a process that works alone, these functions do nothing. */
#pragma once

#include "search/cells/cells.h"

/* Takes the outcome of making or restoring the cells on rank 0, and gives the other ranks its tables and its store. */
gpc_status gpc_cells_share(gpc_cells_search *c, gpc_status status, gpc_error *err);

/* Takes this rank's outcome of a batch, and gives that of all. Each rank then knows what all have done, even after a
 * cancel. Task i of `pending` was dealt to rank i, counted round; and all knew the first `known_slices` of
 * the pairs. */
gpc_status gpc_cells_exchange(gpc_cells_search *c, const uint64_t *pending, uint64_t count, size_t known_slices,
                              gpc_status status, gpc_error *err);
