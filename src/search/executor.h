/* The search loop: runs a block on all devices and ranks. */
#pragma once

#include "search/block.h"

/* Starts a count of progress, which the blocks that follow add to. */
void gpc_executor_begin_stage(gpc_search *search, const char *name, gpc_side counted, double total_rows);

/* Searches a block and puts its results into its sink, with checkpoints on the way. It succeeds only if every row of
 * the block has been searched. */
gpc_status gpc_execute(gpc_search *search, const gpc_block *block, gpc_error *err);
