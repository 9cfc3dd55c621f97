#include "plan/filter_spaces.h"

static bool needs_order(const gpc_search_plan *plan, gpc_side side) {
    const gpc_filter *filter = &plan->problem.filter;
    gpc_row_order order = plan->variant->row_order;
    if (order != GPC_OWN_ORDER && filter->match == GPC_SAME_GROUP) return true;
    if (side == GPC_OBS) return filter->has_tags;
    return order == GPC_IN_RISING_STRATA || (order == GPC_IN_STRATA && gpc_filter_is_set(filter));
}

gpc_filter_space gpc_filter_space_of(gpc_arena *own, gpc_arena *work, const gpc_search_plan *plan, gpc_side side) {
    const gpc_filter *filter = &plan->problem.filter;
    uint32_t rows = (side == GPC_OBS ? plan->obs : plan->ref).tile_rows;
    uint64_t sorted = needs_order(plan, side) ? rows : 0;
    gpc_filter_space space = {0};
    if (sorted) space.order = gpc_keyed_layout(own, rows);
    if (filter->has_tags && side == GPC_OBS) {
        space.own_postings = GPC_TAKE(own, gpc_interval, rows);
        space.method_rows = GPC_TAKE(own, uint32_t, 1);
    }
    if (filter->has_tags && side == GPC_REF) {
        uint64_t postings = gpc_most_tags(filter->tags[GPC_REF], rows);
        space.postings = gpc_keyed_layout(own, postings);
        sorted = gpc_max(sorted, postings);
    }
    if (!sorted) return space;
    space.unsorted = gpc_keyed_layout(work, sorted);
    space.sort_work = gpc_arena_take(work, plan->variants->sort_work_bytes((uint32_t)sorted, plan->pipeline.threads));
    return space;
}
