/* Plans a job whose items pass through in tiles and meet no others, as in gen, convert and filter. */
#include "base/arena.h"
#include "plan/budget.h"

enum { HOST_TILE_BYTES = 16 << 20, GPU_TILE_BYTES = 512 << 20, MIN_TILE_BYTES = 4096 };

typedef struct planning {
    gpc_tiled_plan *plan;
    gpc_tiled_request request;
} planning;

static bool fit(const void *context, const gpc_budget *budget) {
    const planning *p = context;
    const gpc_tiled_request *request = &p->request;
    gpc_tiled_plan *plan = p->plan;
    gpc_pipeline_plan *pipeline = &plan->pipeline;
    unsigned workers = gpc_budget_workers(budget);
    uint64_t preferred = gpc_ceil_div(budget->gpu ? GPU_TILE_BYTES : HOST_TILE_BYTES, request->item_bytes);
    for (size_t tile = gpc_clamp(request->items, 1, request->max_items ? request->max_items : preferred); workers;) {
        *plan = (gpc_tiled_plan){tile, gpc_ceil_div(request->items, tile)};
        pipeline->workers = (unsigned)gpc_clamp(plan->tiles, 1, workers);
        pipeline->threads = gpc_budget_threads(budget);
        pipeline->workers_offset = gpc_round_up(request->shared_bytes, GPC_ALIGNMENT);
        pipeline->worker_bytes = gpc_round_up(tile * request->item_bytes + request->tile_bytes, GPC_ALIGNMENT);
        pipeline->device_bytes = pipeline->workers_offset + pipeline->workers * pipeline->worker_bytes;
        size_t unit = request->unit_bytes ? request->unit_bytes : request->item_bytes;
        if (gpc_budget_admits(budget, pipeline, unit, gpc_max(pipeline->worker_bytes, pipeline->workers_offset)))
            return true;
        if (tile > (workers > 1 ? gpc_ceil_div(MIN_TILE_BYTES, request->item_bytes) : 1))
            tile = gpc_max(tile / 2, 1);
        else
            workers /= 2;
    }
    return false;
}

gpc_status gpc_plan_tiled(gpc_tiled_plan *plan, gpc_tiled_request request, gpc_budget budget, gpc_error *err) {
    planning p = {plan, request};
    return fit(&p, &budget) ? GPC_OK : gpc_budget_refuse(budget, fit, &p, err);
}
