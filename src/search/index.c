#include "search/index.h"

#include "core/screen_bound.h"
#include "search/kept_ref.h"
#include "search/tiles.h"

/* Only a file can be known again, and only within a job file: a program may rewrite one within a tick of its clock. The
 * key says nothing of filters and periods, so a REF that has those is not kept. */
void gpc_plan_index_cache(const gpc_search *search, const gpc_search_plan *plan, gpc_device_plan *device_plan) {
    const gpc_problem *problem = &plan->problem;
    const gpc_rows *ref = gpc_input_rows(search->ref);
    if (search->kept_ref) return;
    device_plan->caches_ref = plan->ref_resident && !plan->cell_levels && ref->file_count &&
                              search->env->share.memory_pool->host_limit && !gpc_filter_is_set(&problem->filter) &&
                              !problem->periods.count;
    const uint64_t facts[] = {search->ref->metadata.reading_hash,
                              ref->count,
                              ref->columns,
                              ref->dtype,
                              problem->metric.id,
                              problem->metric.radians,
                              (uintptr_t)plan->variant,
                              plan->ref.kept_bytes,
                              plan->variant->method == GPC_TREE && problem->k == 1, /* It has other leaves. */
                              plan->variant->drops_copies ? gpc_copies_kept(problem) : 0};
    XXH128_hash_t key = XXH3_128bits(facts, sizeof facts);
    for (const gpc_file_id *file = ref->files; device_plan->caches_ref && file < ref->files + ref->file_count; file++) {
        const uint64_t more[] = {key.low64,
                                 key.high64,
                                 file->device,
                                 file->inode,
                                 file->bytes,
                                 (uint64_t)file->changed.tv_sec,
                                 (uint64_t)file->changed.tv_nsec};
        key = XXH3_128bits(more, sizeof more);
    }
    device_plan->ref_key = key;
}

typedef struct building {
    gpc_search *search;
    gpc_search_device *device;
    gpc_range rows;
} building;

/* No worker has a tile yet, so their memory serves as the work space. */
static gpc_status build(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    const building *b = context;
    gpc_device_tile ref = gpc_place_tile(b->search, b->device, GPC_REF, b->rows, worker->shared, worker->spare);
    return gpc_build_index(b->search, b->device, worker, ref, &b->device->index, err);
}

gpc_status gpc_obtain_index(gpc_search *search, gpc_search_device *device, gpc_range rows, gpc_error *err) {
    if (device->index.ready) return GPC_OK;
    if (search->kept_ref)
        device->index = search->kept_ref->index;
    else
        GPC_TRY(gpc_reservation_claim_index(&device->run.reservation, &device->index, search->env->callbacks, err));
    if (device->index.beyond_radians) search->beyond_radians = true;
    if (device->index.ready) return GPC_OK;
    building b = {.search = search, .device = device, .rows = rows};
    gpc_status status = gpc_pipeline_run(device->run.pipeline, 1, build, &b, err);
    gpc_reservation_publish_index(&device->run.reservation, &device->index);
    return status;
}
