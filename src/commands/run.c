#include "commands/run.h"

#include "base/system.h"
#include "plan/budget.h"
#include "table/renumber.h"

#include <inttypes.h>

static void *warm(void *argument) {
    const gpc_run *run = argument;
    gpc_backend *backend;
    gpc_error ignored; /* it comes again when the device is needed */
    gpc_context_backend(run->job->context, run->devices.each[0], &backend, &ignored);
    return NULL;
}

/* The GPU that holds an array, or GPC_UNSET. */
static int nearest_gpu(const gpc_job *job) {
    for (size_t i = 0; i < job->operand_count; i++)
        if (job->operands[i].gpu != GPC_HOST) return job->operands[i].gpu;
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++)
        if (job->wants_array[i] && job->arrays[i].gpu != GPC_HOST) return job->arrays[i].gpu;
    return GPC_UNSET;
}

/* Also waits for the caller's work on that GPU. */
static gpc_status reach(const gpc_run *run, int gpu, gpc_copier *copier, gpc_error *err) {
    gpc_backend *backend;
    *copier = (gpc_copier){0};
    if (gpu == GPC_HOST) return GPC_OK;
    GPC_TRY(gpc_context_backend(run->job->context, gpu, &backend, err));
    *copier = (gpc_copier){backend->ops->copy, backend};
    return copier->copy(backend, NULL, NULL, 0, err);
}

void gpc_run_begin(gpc_run *run, gpc_job *job) {
    const gpc_settings *settings = &job->settings;
    *run = (gpc_run){job, gpc_now(), .stats_sink = GPC_NO_OUTPUT_FILE, .method = "none"};
    const gpc_share *share = &job->share;
    gpc_devices *devices = &run->devices;
    *devices = settings->devices.all ? gpc_all_devices() : settings->devices;
    /* Jobs side by side take one device each. With `all`, only a lone job adds the CPU. */
    if (share->jobs_left && devices->count > 1)
        *devices = (gpc_devices){{devices->each[share->number % (devices->count - settings->devices.all)]}, 1};
    run->device = devices->count ? devices->each[0] : nearest_gpu(job);
    /* CUDA is slow to start, so it starts while the inputs open. */
    run->warming = devices->count && run->device >= 0 && !job->context->gpu_started &&
                   pthread_create(&run->warmer, NULL, warm, run) == 0;
    gpc_machine machine = gpc_context_machine(job->context);
    uint64_t memory = settings->memory ? settings->memory : (share->depot->host_limit ? UINT64_MAX : machine.memory);
    uint64_t threads = settings->threads ? settings->threads : (share->threads ? share->threads : machine.cores);
    run->reading_bytes = gpc_min(memory, share->reading_bytes ? share->reading_bytes : memory);
    run->budget = (gpc_budget){
        .host_bytes = gpc_min(memory, share->depot->host_limit ? share->depot->host_limit : memory),
        .threads = (unsigned)gpc_min(threads, share->threads ? share->threads : UINT16_MAX),
        .streams = settings->streams,
        .obs_tile = settings->obs_tile,
        .ref_tile = settings->ref_tile,
        .always_cells = job->context->always_cells,
        .stays_on_gpu = job->operand_count && job->operands[0].gpu != GPC_HOST && !settings->outputs.count,
    };
    run->budget.threads = gpc_budget_threads(&run->budget);
}

void gpc_run_release(gpc_run *run) {
    gpc_pipeline_close(&run->pipeline);
    gpc_lease_end(&run->lease);
}

void gpc_run_end(gpc_run *run) {
    if (run->warming) pthread_join(run->warmer, NULL);
    gpc_run_release(run);
    gpc_writer_close(&run->writer);
    gpc_output_file_close(&run->stats_sink);
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) gpc_input_close(&run->inputs[i]);
}

gpc_status gpc_run_open_operand(gpc_run *run, const gpc_operand *operand, size_t index, gpc_input_settings settings,
                                gpc_read_options options, gpc_error *err) {
    static const char *const array_names[] = {"OBS", "REF", "FOUND"};
    const gpc_job *job = run->job;
    gpc_input **reader = &run->inputs[index];
    options.format = settings.format;
    options.columns = settings.columns;
    options.header = settings.header;
    options.text = settings.text;
    if (index == 0 && *job->settings.replaced) gpc_note(&job->callbacks, "warning: %s", job->settings.replaced);
    options.hints =
        (gpc_layout_hints){options.purpose == GPC_TO_WEIGH ? options.hints.dim : job->settings.dim, settings.dtype,
                           options.purpose == GPC_TO_DESCRIBE ? NULL : job->command_line.text,
                           options.purpose == GPC_TO_WEIGH ? "filters-" : ""};
    options.scratch = job->settings.scratch;
    options.memory = run->reading_bytes;
    options.threads = gpc_run_threads(run);
    options.callbacks = &job->callbacks;
    gpc_source array = {array_names[index], -1, operand->values, .bytes = gpc_layout_bytes(&operand->layout)};
    if (!operand->text) GPC_TRY(reach(run, operand->gpu, &array.copier, err));
    GPC_TRY(operand->text ? gpc_input_open(reader, operand->text, &options, err)
                          : gpc_input_of_array(reader, array, operand->layout, &options, err));
    run->budget.held_bytes += gpc_input_held_bytes(*reader);
    return GPC_OK;
}

/* Against the inputs, and the first `earlier` outputs. */
static gpc_status check_sink(const gpc_run *run, const gpc_output_file *sink, size_t earlier, gpc_error *err) {
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++)
        if (run->inputs[i] && run->inputs[i]->as_rows.file_count &&
            gpc_output_file_would_replace(sink, &run->inputs[i]->id))
            return GPC_FAIL(err, GPC_EINPUT, "%s: this output is also the input %s; choose another name", sink->name,
                            run->inputs[i]->name);
    for (size_t i = 0; i < earlier; i++)
        if (gpc_output_files_collide(sink, &run->writer.outputs[i].file))
            return GPC_FAIL(err, GPC_EINPUT, "%s: two outputs go here; choose another name for one", sink->name);
    return GPC_OK;
}

gpc_status gpc_run_name_outputs(gpc_run *run, const gpc_texts *paths, gpc_table table, gpc_error *err) {
    gpc_job *job = run->job;
    gpc_writer *writer = &run->writer;
    writer->table = table;
    for (size_t i = 0; i < paths->count; i++) GPC_TRY(gpc_writer_add_file(writer, paths->items[i], err));
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++) {
        if (!job->wants_array[i]) continue;
        GPC_TRY(reach(run, job->arrays[i].gpu, &job->arrays[i].copier, err));
        GPC_TRY(gpc_writer_add_array(writer, &job->arrays[i], gpc_field_names[i], err));
    }
    if (!writer->count) GPC_TRY(gpc_writer_add_file(writer, "-", err));
    for (size_t i = 0; i < writer->count; i++) GPC_TRY(check_sink(run, &writer->outputs[i].file, i, err));
    for (size_t i = 0; i < writer->count; i++) run->budget.compressed_outputs += writer->outputs[i].compressed;
    if (gpc_table_skips(&table)) run->budget.held_bytes += GPC_RENUMBERING_BYTES;
    bool has_text = false;
    for (size_t i = 0; i < writer->count; i++) has_text |= writer->outputs[i].encoding.text;
    if ((table.labels[0] || table.labels[1]) && !has_text)
        return GPC_FAIL(err, GPC_EINPUT, "only CSV has room for labels; add -o FILE.csv, or leave them out");
    return gpc_run_name_stats(run, err);
}

gpc_status gpc_run_name_stats(gpc_run *run, gpc_error *err) {
    const gpc_job *job = run->job;
    if (!job->settings.stats) return GPC_OK;
    GPC_TRY(gpc_output_file_locate(&run->stats_sink, job->settings.stats, err));
    run->stats_sink.callbacks = &job->callbacks;
    return check_sink(run, &run->stats_sink, job->settings.dry_run ? 0 : run->writer.count, err);
}

gpc_status gpc_run_prepare_outputs(gpc_run *run, bool for_checkpoints, gpc_error *err) {
    gpc_writer_room room = {run->plan.encoding_bytes, run->plan.compression_bytes, run->job->settings.scratch,
                            for_checkpoints, &run->job->callbacks};
    return gpc_writer_prepare(&run->writer, room, err);
}

gpc_status gpc_run_create_outputs(gpc_run *run, gpc_error *err) {
    GPC_TRY(gpc_run_prepare_outputs(run, false, err));
    return gpc_writer_create(&run->writer, err);
}

gpc_status gpc_run_write(void *run, gpc_threads threads, const void *cells, size_t count, gpc_error *err) {
    return gpc_writer_put(&((gpc_run *)run)->writer, threads, cells, count, err);
}

double gpc_run_kernel_seconds(const gpc_run *run) {
    return run->backend->ops->kernel_seconds || run->devices.count > 1 ? gpc_context_kernel_seconds(run->job->context)
                                                                       : 0;
}

static void write_stats(const gpc_run *run, double seconds, gpc_page *page) {
    const gpc_backend_ops *ops = run->backend->ops;
    uint64_t bytes_read = run->more_bytes_read;
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) bytes_read += run->inputs[i] ? run->inputs[i]->bytes_read : 0;
    gpc_page_add(page, "{\n  \"format_version\": 1,\n  \"device\": \"%s%s\",\n  \"method\": \"%s\",\n",
                 run->backend->name, run->more_devices.text, run->method);
    gpc_page_add(page, "  \"obs_tiles\": %" PRIu64 ",\n  \"ref_tiles\": %" PRIu64 ",\n", run->obs_tiles,
                 run->ref_tiles);
    gpc_page_add(page, "  \"bytes_read\": %" PRIu64 ",\n  \"exact_pairs\": %" PRIu64 ",\n", bytes_read,
                 run->counters.exact_pairs);
    if (run->ranks.all)
        gpc_page_add(page, "  \"ranks\": %u,\n  \"gpu_ranks\": %u,\n  \"shared_out\": \"%s\",\n", run->ranks.all,
                     run->ranks.on_gpus, run->ranks.share_ref ? "ref" : "obs");
    if (run->job->command->id == GPC_RADIUS && !run->omits_pairs)
        gpc_page_add(page, "  \"pairs\": %" PRIu64 ",\n", run->pairs);
    gpc_page_add_decimal(page, "resumed_fraction", run->resumed_fraction);
    gpc_page_add_decimal(page, "seconds", seconds);
    gpc_page_add_decimal(page, "gpu_seconds", gpc_run_kernel_seconds(run) - run->kernel_seconds_before);
    gpc_page_add(page, "  \"peak_host_bytes\": %" PRIu64 ",\n  \"peak_device_bytes\": %zu\n}\n",
                 gpc_peak_resident_bytes(), (ops->upload ? run->plan.device_bytes : 0) + run->more_device_bytes);
}

static gpc_status publish(gpc_run *run, gpc_error *err) {
    gpc_counters_add(&run->counters, gpc_pipeline_counters(run->pipeline));
    gpc_run_release(run); /* while the disk catches up */
    GPC_TRY(gpc_writer_flush(&run->writer, gpc_run_threads(run), err));
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++)
        if (run->inputs[i]) GPC_TRY(gpc_input_verify(run->inputs[i], err));
    /* In this order, a kill in between costs time, but leaves no checkpoint without its partial outputs. */
    if (run->checkpoint) gpc_checkpoint_discard(run->checkpoint);
    return gpc_writer_publish(&run->writer, err);
}

gpc_status gpc_run_finish(gpc_run *run, const char *what, gpc_error *err) {
    gpc_job *job = run->job;
    bool ran = run->pipeline != NULL;
    if (ran) GPC_TRY(publish(run, err));
    double seconds = gpc_now() - run->began;
    if (ran && run->ranks.all)
        gpc_page_add(&job->summary, "%s on %u ranks, %u with a GPU, in %.2f s", what, run->ranks.all,
                     run->ranks.on_gpus, seconds);
    else if (ran)
        gpc_page_add(&job->summary, "%s on %s (%s)%s in %.*f s", what, run->backend->name, run->backend->description,
                     run->more_devices.text, seconds < 0.1 ? 3 : 2, seconds);
    gpc_page stats = {""};
    write_stats(run, seconds, &stats);
    GPC_TRY(gpc_book_add(&job->stats, stats.text, err));
    return job->settings.stats ? gpc_output_file_write_whole(&run->stats_sink, stats.text, err) : GPC_OK;
}
