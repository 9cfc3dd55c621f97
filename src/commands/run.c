#include "commands/run.h"

#include "base/system.h"
#include "formats/plot/plot.h"
#include "plan/budget.h"
#include "table/renumber.h"

static void *start_gpu(void *argument) {
    const gpc_run *run = argument;
    gpc_backend *backend;
    gpc_error ignored; /* It comes again when the device is needed. */
    gpc_context_backend(run->job->context, run->starting_gpu, &backend, &ignored);
    return NULL;
}

/* The GPU that holds one of the job's arrays, or GPC_UNSET. */
static int gpu_of_arrays(const gpc_job *job) {
    for (size_t i = 0; i < job->operand_count; i++)
        if (job->operands[i].gpu != GPC_HOST) return job->operands[i].gpu;
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++)
        if (job->wants_array[i] && job->arrays[i].gpu != GPC_HOST) return job->arrays[i].gpu;
    return GPC_UNSET;
}

/* Jobs side by side take one device of a list each. With `all`, only a lone job adds the CPU. */
static gpc_device_list devices_of(const gpc_job *job) {
    const gpc_device_list *asked = &job->settings.devices;
    gpc_device_list devices = asked->all ? gpc_all_devices() : *asked;
    if (!devices.count) return (gpc_device_list){{gpu_of_arrays(job)}, 1};
    if (!job->share.jobs_left || devices.count == 1) return devices;
    return (gpc_device_list){{devices.each[job->share.number % (devices.count - asked->all)]}, 1};
}

static void set_budget(gpc_env *env, const gpc_job *job) {
    const gpc_settings *settings = &job->settings;
    const gpc_share *share = &job->share;
    gpc_machine machine = gpc_context_machine(job->context);
    uint64_t pool_limit = share->memory_pool->host_limit;
    uint64_t memory = settings->memory ? settings->memory : (pool_limit ? UINT64_MAX : machine.memory);
    uint64_t threads = settings->threads ? settings->threads : (share->threads ? share->threads : machine.cores);
    env->reading_bytes = gpc_min(memory, share->reading_bytes ? share->reading_bytes : memory);
    env->budget = (gpc_budget){
        .traits.portable_kernels = settings->portable_kernels,
        .host_bytes = gpc_min(memory, pool_limit ? pool_limit : memory),
        .threads = (unsigned)gpc_min(threads, share->threads ? share->threads : UINT16_MAX),
        .streams = settings->streams,
        .obs_tile = settings->obs_tile,
        .ref_tile = settings->ref_tile,
        .always_cells = job->context->always_cells,
        .stays_on_gpu =
            job->operand_count && job->operands[0].gpu != GPC_HOST && !settings->outputs.count && !settings->plot,
    };
    env->threads = (gpc_threads){job->context->pool, gpc_budget_threads(&env->budget)};
}

void gpc_run_begin(gpc_run *run, gpc_job *job) {
    const gpc_settings *settings = &job->settings;
    *run = (gpc_run){.job = job, .io = GPC_NO_IO, .stats = {.began = gpc_now(), .method = "none"}};
    run->env = (gpc_env){.context = job->context,
                         .callbacks = &job->callbacks,
                         .scratch = settings->scratch,
                         .share = job->share,
                         .devices = devices_of(job),
                         .device_memory = settings->device_memory,
                         .dry_run = settings->dry_run,
                         .verbose = settings->verbose,
                         .report = &job->report};
    run->starting_gpu = run->env.devices.each[0];
    run->starts_gpu = (settings->devices.count || settings->devices.all) && run->starting_gpu >= 0 &&
                      !job->context->gpu_started && pthread_create(&run->starter, NULL, start_gpu, run) == 0;
    set_budget(&run->env, job);
}

void gpc_run_end(gpc_run *run) {
    if (run->starts_gpu) pthread_join(run->starter, NULL);
    gpc_io_close(&run->io);
}

gpc_status gpc_run_copier(const gpc_run *run, int gpu, gpc_copier *copier, gpc_error *err) {
    gpc_backend *backend;
    *copier = (gpc_copier){0};
    if (gpu == GPC_HOST) return GPC_OK;
    GPC_TRY(gpc_context_backend(run->env.context, gpu, &backend, err));
    *copier = (gpc_copier){backend->ops->copy, backend};
    return copier->copy(backend, NULL, NULL, 0, err);
}

gpc_status gpc_run_name_outputs(gpc_run *run, const gpc_texts *paths, gpc_table table, gpc_error *err) {
    gpc_job *job = run->job;
    gpc_writer *writer = &run->io.writer;
    writer->table = table;
    for (size_t i = 0; i < paths->count; i++)
        GPC_TRY(gpc_writer_add_file(writer, paths->items[i], job->settings.output_format, err));
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++) {
        if (!job->wants_array[i]) continue;
        GPC_TRY(gpc_run_copier(run, job->arrays[i].gpu, &job->arrays[i].copier, err));
        GPC_TRY(gpc_writer_add_array(writer, &job->arrays[i], gpc_field_names[i], err));
    }
    if (!writer->count) GPC_TRY(gpc_writer_add_file(writer, "-", job->settings.output_format, err));
    if (job->settings.plot) GPC_TRY(gpc_writer_add_file(writer, job->settings.plot, &gpc_plot_format, err));

    for (size_t i = 0; i < writer->count; i++) {
        GPC_TRY(gpc_io_check_output(&run->io, gpc_output_target(&writer->outputs[i]), i, err));
        run->env.budget.compressed_outputs += writer->outputs[i].codec != NULL;
    }
    if (gpc_table_is_renumbered(&table)) run->env.budget.held_bytes += GPC_RENUMBERING_BYTES;
    GPC_TRY(gpc_writer_plan_exports(writer, err));
    return gpc_run_name_stats(run, err);
}

gpc_status gpc_run_name_stats(gpc_run *run, gpc_error *err) {
    if (!run->job->settings.stats) return GPC_OK;
    GPC_TRY(gpc_output_file_locate(&run->io.stats_file, run->job->settings.stats, err));
    run->io.stats_file.callbacks = run->env.callbacks;
    return gpc_io_check_output(&run->io, &run->io.stats_file, run->env.dry_run ? 0 : run->io.writer.count, err);
}

gpc_status gpc_run_create_stats(gpc_run *run, gpc_error *err) {
    if (!run->job->settings.stats) return GPC_OK;
    GPC_TRY(gpc_output_file_lock(&run->io.stats_file, err));
    return gpc_output_file_create(&run->io.stats_file, 0, err);
}

gpc_status gpc_run_finish(gpc_run *run, gpc_checkpoint *checkpoint, gpc_error *err) {
    gpc_job *job = run->job;
    gpc_status status = run->env.dry_run ? GPC_OK : gpc_io_publish(&run->io, run->env.threads, checkpoint, err);
    double seconds = gpc_now() - run->stats.began;
    if (!gpc_job_describes_run(job)) return status;
    gpc_stats_summarise(&run->stats, seconds, &job->summary);
    if (run->env.dry_run || status != GPC_OK) gpc_strbuf_free(&job->summary);
    GPC_TRY(status);
    gpc_stats_merge(&run->stats, (gpc_work_done){.bytes_read = gpc_io_bytes_read(&run->io)});
    gpc_stats_write_json(&run->stats, job->context, seconds, &job->stats);
    GPC_TRY(gpc_strbuf_check(&job->stats, err));
    return job->settings.stats ? gpc_output_file_write_whole(&run->io.stats_file, gpc_strbuf_text(&job->stats), err)
                               : GPC_OK;
}
