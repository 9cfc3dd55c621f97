/* What a filter adds to a tile's memory on the device: the order of its rows, and for tags REF's postings. The planner
 * measures with the same function that the search lays its memory out with. */
#pragma once

#include "core/filter_ops.h"
#include "plan/plan.h"

typedef struct gpc_filter_space {
    /* These last as long as the tile. One that the search does not need is NULL. */
    gpc_keyed order;
    gpc_keyed postings;         /* Only for REF. */
    gpc_interval *own_postings; /* Only for OBS, with the next. */
    uint32_t *method_rows;

    /* These serve a sort, and lie in the tile's work space. */
    gpc_keyed unsorted;
    void *sort_work;
} gpc_filter_space;

/* Takes the arrays for a tile of one side from its own memory and its work space. */
gpc_filter_space gpc_filter_space_of(gpc_arena *own, gpc_arena *work, const gpc_search_plan *plan, gpc_side side);
