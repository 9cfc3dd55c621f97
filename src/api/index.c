/* The public functions of a kept index. */
#include "commands/index.h"

#include "base/cancel.h"
#include "commands/search_command.h"

#include <stdlib.h>

enum { IDLE_BUFFERS = 8 };

static gpc_status check_job(const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    if (job->command != &gpc_cmd_knn || job->index || job->operand_count != 1)
        return GPC_FAIL(err, GPC_EINPUT, "an index is made from a knn job whose only operand is REF");
    if (settings->k || settings->reach.distance >= 0 || settings->outputs.count || settings->plot || settings->stats ||
        settings->dry_run || settings->obs.rows.is_set)
        return GPC_FAIL(err, GPC_EINPUT,
                        "-k, --max-distance, --obs-rows, --output, --plot, --stats and --dry-run belong to a query, "
                        "not to its index");
    if (settings->devices.count > 1 || settings->devices.all)
        return GPC_FAIL(err, GPC_EINPUT, "an index lies on one device; give --device cpu or --device gpu");
    return gpc_check_search_options(job, err);
}

void gpc_index_free(gpc_index *index) {
    if (!index) return;
    gpc_memory_pool_close(&index->memory_pool);
    gpc_kept_ref_free(&index->kept);
    gpc_group_ids_free(&index->group_ids);
    gpc_input_close(&index->ref);
    gpc_job_free(index->job);
    free(index);
}

/* Without a device, an index lies where its rows do. The work space of the build is not worth keeping. */
static gpc_status build(gpc_job *job, gpc_index *index, gpc_error *err) {
    gpc_memory_pool *shared_pool = job->share.memory_pool;
    struct gpc_cancel_state state = {.thread = pthread_self(), .stage = "waiting", .unit = "bytes"};
    int gpu = job->operands[0].gpu;
    if (!job->settings.devices.count)
        job->settings.devices = (gpc_device_list){{gpu == GPC_HOST ? GPC_DEVICE_CPU : gpu}, 1};
    job->share.memory_pool = &index->memory_pool;
    job->callbacks.state = &state;
    gpc_status status = gpc_build_kept_index(job, index, err);
    job->callbacks.state = NULL;
    job->share.memory_pool = shared_pool;
    return status;
}

gpc_status gpc_index_new(gpc_job *job, gpc_index **index) {
    *index = NULL;
    GPC_TRY(check_job(job, &job->error));
    gpc_index *made = calloc(1, sizeof *made);
    if (!made) return GPC_NO_MEMORY(&job->error);
    made->memory_pool = gpc_memory_pool_new(0, 0, 0);
    gpc_status status = build(job, made, &job->error);
    if (status != GPC_OK) {
        gpc_index_free(made);
        return status;
    }
    const gpc_kept_ref *kept = &made->kept;
    job->callbacks = gpc_no_callbacks;
    made->job = job;
    made->memory_pool = gpc_memory_pool_new(kept->host_room, kept->device_room, IDLE_BUFFERS);
    made->info = (gpc_index_info){.rows = gpc_input_all_rows(made->ref),
                                  .columns = made->ref->columns,
                                  .bytes = kept->bytes,
                                  .device = kept->backend->name,
                                  .method = gpc_method_names[kept->method]};
    *index = made;
    return GPC_OK;
}

const gpc_index_info *gpc_index_describe(const gpc_index *index) { return &index->info; }

gpc_status gpc_index_new_query(gpc_index *index, const char *command, gpc_job **query) {
    const gpc_job *own = index->job;
    const gpc_command *found = gpc_command_named(own->commands, command);
    *query = NULL;
    if (found != &gpc_cmd_knn && found != &gpc_cmd_radius) return GPC_EINPUT;
    GPC_TRY(gpc_job_create(own->context, own->commands, found, query));
    gpc_job *job = *query;
    job->index = index;
    job->share.memory_pool = &index->memory_pool;
    job->share.reading_bytes = index->kept.host_room;
    job->groups[GPC_REF] = own->groups[GPC_REF]; /* This only tells that there are some. */
    gpc_status status = gpc_settings_copy(&job->settings, &own->settings, &job->error);
    job->settings.method = (int)index->kept.method;
    job->settings.ref_tile = 0;
    *job->settings.replaced = 0;
    if (status == GPC_OK) return GPC_OK;
    gpc_job_free(job);
    *query = NULL;
    return status;
}
