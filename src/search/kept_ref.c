#include "search/kept_ref.h"

#include "search/tiles.h"
#include "search/tree_trial.h"

/* The method is the fastest for so many queries, which are taken to lie as REF's own rows do. */
enum { USUAL_QUERIES = 1 << 20, USUAL_K = 10 };

typedef struct keeping {
    gpc_search *search;
    gpc_search_device device;
    gpc_kept_ref *kept;
} keeping;

/* An index that is too large is refused, since a method that needs less memory may be a thousand times as slow. */
static gpc_status plan_index(const gpc_search *s, gpc_budget budget, gpc_search_plan *plan, gpc_error *err) {
    gpc_search_request request = s->request;
    request.obs.rows = USUAL_QUERIES;
    budget.obs_tile = budget.streams = 1;
    budget.ref_tile = 0;
    gpc_budget ample = budget;
    ample.host_bytes = ample.device_bytes = (uint64_t)1 << 60;
    GPC_TRY(gpc_plan_search(plan, request, s->method, ample, err));
    return gpc_plan_search(plan, request, (int)plan->variant->method, budget, err);
}

/* The device run gets only the work space. The index's memory outlasts it, and is allocated apart. */
static gpc_status plan_device(void *context, gpc_budget budget, gpc_device_plan *device_plan, gpc_strbuf *out,
                              gpc_error *err) {
    keeping *k = context;
    const gpc_search_plan *plan = &k->device.plan;
    GPC_TRY(plan_index(k->search, budget, &k->device.plan, err));
    size_t bytes = k->kept->bytes = plan->pipeline.workers_offset;
    *device_plan = (gpc_device_plan){.pipeline = plan->pipeline};
    device_plan->pipeline.workers_offset = 0;
    device_plan->pipeline.device_bytes -= bytes;
    k->kept->method = plan->variant->method;
    k->kept->host_room = budget.host_bytes - budget.held_bytes - (budget.gpu ? 0 : bytes);
    k->kept->device_room = budget.gpu ? budget.device_bytes - bytes : 0;
    gpc_strbuf_add(out, "method   %s, for an index of %s\n", gpc_method_names[plan->variant->method],
                   gpc_bytes_text((double)bytes).text);
    return GPC_OK;
}

static gpc_status build(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    keeping *k = context;
    gpc_range rows = {0, k->search->request.ref.rows};
    gpc_device_tile ref = gpc_place_tile(k->search, &k->device, GPC_REF, rows, k->kept->memory, worker->spare);
    return gpc_build_index(k->search, &k->device, worker, ref, &k->kept->index, err);
}

static gpc_status take_memory(keeping *k, gpc_error *err) {
    gpc_search *s = k->search;
    GPC_TRY(gpc_device_open(&k->device.run, s->env, 0, (gpc_planner){.plan = plan_device, .context = k}, NULL, s->stats,
                            err));
    gpc_backend *backend = k->kept->backend = k->device.run.backend;
    return backend->ops->allocate(backend, k->kept->bytes, (void **)&k->kept->memory, err);
}

static gpc_status open_and_build(keeping *k, gpc_error *err) {
    gpc_search *s = k->search;
    gpc_error why;
    gpc_status status = take_memory(k, &why);
    if (status == GPC_EINPUT || status == GPC_ENOMEM)
        return GPC_FAIL(err, GPC_ENOMEM, "%s: its index does not fit: %s; a search without an index streams it instead",
                        s->ref->name, why.message);
    if (status != GPC_OK) return GPC_FAIL(err, status, "%s", why.message);
    gpc_pipeline_begin_stage(k->device.run.pipeline, s->env->callbacks, "indexing", 0);
    return gpc_pipeline_run(k->device.run.pipeline, 1, build, k, err);
}

gpc_status gpc_keep_ref(gpc_search *s, gpc_kept_ref *kept, gpc_error *err) {
    if (s->request.ref.rows > GPC_MAX_TILE_ROWS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: an index holds at most 2^30 rows; search without one", s->ref->name);
    s->obs = s->ref;
    s->request.obs = s->request.ref;
    s->request.problem.k = (uint32_t)gpc_min(USUAL_K, s->request.ref.rows);
    GPC_TRY(gpc_try_tree(s, err));
    kept->tree_trial = s->request.tree_trial;
    keeping k = {.search = s, .kept = kept};
    gpc_status status = open_and_build(&k, err);
    gpc_device_close(&k.device.run, s->stats);
    return status;
}

void gpc_kept_ref_free(gpc_kept_ref *kept) {
    if (kept->memory) kept->backend->ops->release(kept->backend, kept->memory, kept->bytes);
    kept->memory = NULL;
}
