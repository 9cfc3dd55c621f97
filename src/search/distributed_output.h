/* The outputs of ranks that split OBS: each writes its own part of them. Rank 0's part of a round comes first, so its
 * writer is always that of a single process, which after the round takes note of the others' parts. */
#pragma once

#include "search/state.h"
#include "table/rank_parts.h"

/* Whether each rank writes its own rows. Otherwise rank 0 writes all. */
static inline bool gpc_ranks_write_parts(const gpc_search *search) {
    return search->split_side == GPC_OBS && !search->request.joins_pairs;
}

/* The host memory in which a rank holds bytes whose place in the output is not yet known. */
size_t gpc_distributed_held_bytes(const gpc_env *env);

/* Takes the outcome of opening the outputs on rank 0. The other ranks then learn where the search starts, and open
 * rank 0's files. */
gpc_status gpc_distributed_join_outputs(gpc_search *search, gpc_status status, gpc_error *err);

/* Readies a secondary rank to write the results from this OBS row on. */
gpc_status gpc_distributed_begin_part(gpc_search *search, uint64_t first_row, gpc_error *err);

/* Puts the parts of a round that ends at `end_row` together. This rank's part has `items` results. */
gpc_status gpc_distributed_join_parts(gpc_search *search, uint64_t items, uint64_t end_row, gpc_error *err);
