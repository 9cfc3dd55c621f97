/* Plans a job whose items pass through in tiles and meet no others, as in gen, convert and filter. */
#include "base/arena.h"
#include "plan/budget.h"

enum { HOST_TILE_BYTES = 16 << 20, GPU_TILE_BYTES = 512 << 20, LEAST_TILE_BYTES = 4096 };

typedef struct problem {
    gpc_fill_plan *plan;
    gpc_fill_request request;
} problem;

static bool fit(const void *context, const gpc_budget *budget) {
    const problem *p = context;
    const gpc_fill_request *request = &p->request;
    gpc_fill_plan *plan = p->plan;
    gpc_pipeline_plan *pipeline = &plan->pipeline;
    unsigned lanes = gpc_budget_lanes(budget);
    uint64_t liked = gpc_ceil_div(budget->gpu ? GPU_TILE_BYTES : HOST_TILE_BYTES, request->item_bytes);
    for (size_t tile = gpc_clamp(request->items, 1, request->most_items ? request->most_items : liked); lanes;) {
        *plan = (gpc_fill_plan){tile, gpc_ceil_div(request->items, tile)};
        pipeline->lanes = (unsigned)gpc_clamp(plan->tiles, 1, lanes);
        pipeline->threads = gpc_budget_threads(budget);
        pipeline->lanes_offset = gpc_round_up(request->shared_bytes, GPC_ALIGNMENT);
        pipeline->lane_bytes = gpc_round_up(tile * request->item_bytes + request->tile_bytes, GPC_ALIGNMENT);
        pipeline->device_bytes = pipeline->lanes_offset + pipeline->lanes * pipeline->lane_bytes;
        size_t unit = request->unit_bytes ? request->unit_bytes : request->item_bytes;
        if (gpc_budget_admits(budget, pipeline, unit, gpc_max(pipeline->lane_bytes, pipeline->lanes_offset)))
            return true;
        if (tile > (lanes > 1 ? gpc_ceil_div(LEAST_TILE_BYTES, request->item_bytes) : 1))
            tile = gpc_max(tile / 2, 1);
        else
            lanes /= 2;
    }
    return false;
}

gpc_status gpc_plan_fill(gpc_fill_plan *plan, gpc_fill_request request, gpc_budget budget, gpc_error *err) {
    problem p = {plan, request};
    return fit(&p, &budget) ? GPC_OK : gpc_budget_refuse(budget, fit, &p, err);
}
