#include "search/device_group.h"

#include "base/supervisor.h"
#include "base/system.h"

#include <assert.h>

static const double GRACE_SECONDS = 1; /* How long a cancel waits for claims whose work a checkpoint could keep. */

typedef struct device_group {
    gpc_search *search;
    gpc_device_work work;
    gpc_supervisor supervisor;
    double stop_time; /* After a cancel. */

    pthread_mutex_t lock; /* Guards the rest. */
    gpc_status status;
    gpc_error *err;
} device_group;

static void stop_devices(gpc_search *s) {
    gpc_work_queue_stop(&s->queue);
    for (size_t i = 0; s->device_count > 1 && i < s->device_count; i++) gpc_pipeline_wake(s->devices[i].run.pipeline);
}

/* The first real error wins over a cancel, which it may have caused. */
static void fail(device_group *group, gpc_status status, const gpc_error *err) {
    pthread_mutex_lock(&group->lock);
    if (group->status == GPC_OK || (group->status == GPC_ECANCELLED && status != GPC_ECANCELLED)) {
        group->status = status;
        *group->err = *err;
    }
    pthread_mutex_unlock(&group->lock);
    stop_devices(group->search);
}

static void report_progress(void *context) {
    device_group *group = context;
    gpc_search *s = group->search;
    gpc_error why;
    double done = gpc_lesser(s->stage.done, s->stage.total);
    if (gpc_report_progress(s->env->callbacks, s->stage.name, done, s->stage.total, "rows", &why) != GPC_OK &&
        !s->cancelled) {
        s->cancelled = true;
        group->stop_time = group->work.finishes_on_cancel ? gpc_now() + GRACE_SECONDS : 0;
        gpc_work_queue_pause(&s->queue);
    }
    if (s->cancelled && gpc_now() >= group->stop_time) fail(group, GPC_FAIL(&why, GPC_ECANCELLED, "cancelled"), &why);
}

/* The progress callback of each device's pipeline. A lone device runs on the caller's thread, so it reports
 * from here. */
static int must_stop(void *context, const char *stage, double done, double total, const char *unit) {
    device_group *group = context;
    gpc_supervisor_poll(&group->supervisor);
    if (group->supervisor.runs_inline) gpc_supervisor_wake(&group->supervisor);
    return gpc_work_queue_is_stopped(&group->search->queue);
}

static void run_device(void *context, size_t number) {
    device_group *group = context;
    gpc_search *s = group->search;
    gpc_pipeline *pipeline = s->devices[number].run.pipeline;
    const gpc_callbacks callbacks = {.progress = must_stop, .progress_user = group};
    gpc_error err;
    gpc_pipeline_begin_stage(pipeline, &callbacks, s->stage.name, 0);
    gpc_status status = group->work.loop(group->work.context, number, &err);
    gpc_pipeline_begin_stage(pipeline, NULL, NULL, 0);
    /* Once the last result has left, a device that is still preparing REF has nothing to add. */
    bool is_over = s->split_side == GPC_OBS && gpc_work_queue_is_done(&s->queue);
    if (status != GPC_OK && !(status == GPC_ECANCELLED && is_over)) fail(group, status, &err);
    if (is_over) stop_devices(s);
}

gpc_status gpc_run_devices(gpc_search *s, gpc_device_work work, gpc_error *err) {
    if (s->cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    device_group group = {.search = s,
                          .work = work,
                          .supervisor = gpc_supervisor_new(run_device, report_progress, &group),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .err = err};
    gpc_work_queue_reset(&s->queue, work.claims);
    if (s->device_count == 1)
        gpc_supervisor_run_inline(&group.supervisor);
    else if (!gpc_supervisor_run(&group.supervisor, s->device_count))
        return GPC_NO_THREAD(err);
    assert(group.status != GPC_OK || s->queue.committed == (s->queue.paused ? s->queue.claimed : s->queue.end));
    return group.status;
}
