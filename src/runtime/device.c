#include "runtime/device.h"

#include "plan/cost.h"
#include "runtime/plan_text.h"

#include <stdatomic.h>

/* A device that is being opened. */
typedef struct opening {
    gpc_device_run *run;
    const gpc_env *env;
    gpc_planner planner;
    unsigned sharers; /* How many runs divide the device's memory. */
    gpc_strbuf tiles; /* The planner's description of its last plan. */
} opening;

static void release(gpc_device_run *run) {
    gpc_pipeline_close(&run->pipeline);
    gpc_reservation_end(&run->reservation);
}

static gpc_status open_pipeline(gpc_device_run *run, const gpc_env *env, gpc_error *err) {
    const gpc_pipeline_plan *plan = &run->plan.pipeline;
    size_t ref_bytes = run->plan.caches_ref ? plan->workers_offset : 0;
    size_t pinned_bytes = plan->staging_bytes * GPC_STAGING_BUFFERS * plan->workers;
    run->reservation = (gpc_reservation){.pool = env->share.memory_pool,
                                         .backend = run->backend,
                                         .bytes = {[GPC_BUFFER_REF] = ref_bytes,
                                                   [GPC_BUFFER_DEVICE] = plan->device_bytes - ref_bytes,
                                                   [GPC_BUFFER_PINNED] = pinned_bytes},
                                         .unpooled_bytes = plan->host_bytes -
                                                           (run->backend->is_gpu ? pinned_bytes : plan->device_bytes),
                                         .ref_key = run->plan.ref_key};
    GPC_TRY(gpc_reservation_take(&run->reservation, env->callbacks, err));
    char *const *buffers = run->reservation.memory;
    gpc_pipeline_memory memory = {.shared = buffers[ref_bytes ? GPC_BUFFER_REF : GPC_BUFFER_DEVICE],
                                  .workers = buffers[GPC_BUFFER_DEVICE] + (plan->workers_offset - ref_bytes),
                                  .staging = buffers[GPC_BUFFER_PINNED],
                                  .is_pageable = run->reservation.is_pageable};
    return gpc_pipeline_open(&run->pipeline, run->backend, env->context->pool, plan, memory, err);
}

static gpc_budget budget_on(const opening *o, const gpc_backend *backend) {
    const gpc_env *env = o->env;
    gpc_budget budget = env->budget;
    budget.variants = backend->ops->variants;
    budget.traits.capability = backend->capability;
    budget.traits.speed = backend->speed;
    budget.gpu = backend->is_gpu;
    budget.device_sharers = o->sharers;
    budget.device_bytes = gpc_memory_pool_device_limit(env->share.memory_pool, backend);
    if (env->device_memory) budget.device_bytes = gpc_min(budget.device_bytes, env->device_memory);
    budget.device_bytes /= o->sharers;
    return budget;
}

static gpc_status open_on(opening *o, int device, gpc_error *err) {
    gpc_device_run *run = o->run;
    GPC_TRY(gpc_context_backend(o->env->context, device, &run->backend, err));
    gpc_budget budget = budget_on(o, run->backend);
    for (gpc_status refused = GPC_OK;;) {
        gpc_error why;
        gpc_strbuf_free(&o->tiles);
        gpc_status planned = o->planner.plan(o->planner.context, budget, &run->plan, &o->tiles, refused ? &why : err);
        if (planned != GPC_OK) return refused ? refused : planned;
        if (o->env->dry_run) return GPC_OK;
        refused = open_pipeline(run, o->env, err);
        if (refused != GPC_OK) release(run);
        if (refused != GPC_ENOMEM) return refused;
        if (budget.gpu)
            budget.device_bytes = run->plan.pipeline.device_bytes / 2;
        else
            budget.host_bytes = run->plan.pipeline.host_bytes / 2;
    }
}

static gpc_status open_named(opening *o, int device, gpc_error *err) {
    gpc_status status = open_on(o, device, err);
    if (status != GPC_EDEVICE || o->run->backend) return status;
    gpc_error why = *err;
    return GPC_FAIL(err, status, "no GPU can be used: %s; --device cpu gives the same result", why.message);
}

static gpc_status open_fastest(opening *o, gpc_error *err) {
    const gpc_env *env = o->env;
    double start = env->context->gpu_started ? 0 : GPC_GPU_START_SECONDS / (double)gpc_max(env->share.jobs_left, 1);
    if (start + GPC_GPU_JOB_SECONDS + o->planner.gpu_seconds < o->planner.cpu_seconds) {
        gpc_error why;
        gpc_status status = open_on(o, env->share.gpu, &why);
        if (status == GPC_OK) return GPC_OK;
        if (status == GPC_ECANCELLED) return GPC_FAIL(err, status, "cancelled");
        if (!env->share.jobs_left || !atomic_exchange(&env->context->told_of_no_gpu, true))
            gpc_note(env->callbacks, "running on the CPU, though a GPU would be faster: %s", why.message);
    }
    return open_on(o, GPC_DEVICE_CPU, err);
}

static void count_device(const gpc_device_run *run, const gpc_env *env, gpc_stats *stats) {
    stats->devices[stats->device_count++] = run->backend;
    if (run->backend->is_gpu) stats->device_bytes += run->plan.pipeline.device_bytes;
    if (!run->backend->ops->kernel_seconds || stats->times_kernels) return;
    stats->times_kernels = true;
    stats->kernel_seconds_before = gpc_context_kernel_seconds(env->context);
}

gpc_status gpc_device_open(gpc_device_run *run, const gpc_env *env, size_t number, gpc_planner planner,
                           const gpc_io *io, gpc_stats *stats, gpc_error *err) {
    int device = env->devices.each[number];
    opening o = {.run = run, .env = env, .planner = planner};
    for (size_t i = 0; i < env->devices.count; i++) o.sharers += env->devices.each[i] == device;
    o.sharers = (unsigned)gpc_max(gpc_max(o.sharers, env->share.gpu_sharers), 1);
    gpc_status status = device == GPC_UNSET ? open_fastest(&o, err) : open_named(&o, device, err);
    if (status == GPC_OK) {
        count_device(run, env, stats);
        status = gpc_show_plan(run, env, gpc_strbuf_text(&o.tiles), number == 0 ? io : NULL, err);
    }
    gpc_strbuf_free(&o.tiles);
    return status;
}

void gpc_device_close(gpc_device_run *run, gpc_stats *stats) {
    if (run->pipeline) {
        gpc_counters counters = gpc_pipeline_counters(run->pipeline);
        gpc_stats_merge(stats, (gpc_work_done){.exact_pairs = counters.exact_pairs,
                                               .gpus = run->backend->is_gpu,
                                               .bound_breached = counters.bound_breached});
    }
    release(run);
}
