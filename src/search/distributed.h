/* One search on the ranks of gpucomp-mpi, each of which has one device. They work in rounds: each takes a range of the
 * split side, sized by its speed, and then they exchange what they have found. For a process that works alone, a round
 * is all that is left, and there is nothing to exchange. */
#pragma once

#include "search/block.h"

typedef struct gpc_round {
    gpc_range all, own; /* The rows of all ranks, and this rank's part of them. */
    double began;
    uint64_t items_before; /* This rank's count of results when the round began. */
} gpc_round;

/* Fails unless all ranks see the same inputs. */
gpc_status gpc_distributed_compare_inputs(gpc_search *search, gpc_error *err);

/* Shares out some of the rows that are left. */
gpc_status gpc_distributed_begin_round(gpc_search *search, gpc_range left, gpc_round *round, gpc_error *err);

/* Begins a round whose rows the caller has shared out, in the order of the ranks. Rank 0 must have some. */
gpc_status gpc_distributed_enter_round(gpc_search *search, gpc_round *round, gpc_error *err);

/* How long this rank would like the next round to take. */
double gpc_distributed_round_seconds(gpc_search *search);

/* Takes this rank's outcome of a round, and gives that of all. Where OBS is split, it joins their results. */
gpc_status gpc_distributed_end_round(gpc_search *search, const gpc_round *round, gpc_status status, gpc_error *err);

/* Between rounds: saves a checkpoint if any rank wants one, once all ranks' parts of the outputs are on disk. */
gpc_status gpc_distributed_save(gpc_search *search, bool is_wanted, gpc_error *err);

/* Merges all ranks' host lists into rank 0's. */
void gpc_distributed_merge_lists(gpc_search *search, const gpc_block *block);

/* After the search: checks that no rank's inputs have changed, and tells rank 0 what the others have done. */
gpc_status gpc_distributed_finish(gpc_search *search, gpc_error *err);
