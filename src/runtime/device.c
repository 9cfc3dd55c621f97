/* Chooses a run's device, and plans again, smaller, until the device grants the plan's memory. */
#include "commands/run.h"

#include "base/files.h"
#include "base/numbers.h"

static uint64_t bytes_on_disk(const gpc_source *source) { return source->fd >= 0 ? source->bytes : 0; }

/* What opening an input has already put on scratch: a pipe's bytes, unpacked columns, labels and skipped rows. */
static uint64_t scratch_of(const gpc_input *input) {
    uint64_t bytes = bytes_on_disk(&input->spool.source) + bytes_on_disk(&input->skips.list.source);
    for (const gpc_labels *labels = input->labels; labels < input->labels + GPC_LABEL_ROLES; labels++)
        bytes += bytes_on_disk(&labels->ends.source) + bytes_on_disk(&labels->text.source);
    return bytes + (input->file.opened.st_mode ? 0 : bytes_on_disk(&input->file));
}

static void describe_scratch(const gpc_run *run, gpc_page *page) {
    uint64_t bytes = run->scratch_bytes;
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) bytes += run->inputs[i] ? scratch_of(run->inputs[i]) : 0;
    gpc_page_add(page, "scratch  %s", bytes ? gpc_bytes_text((double)bytes).text : (run->spills_pairs ? "" : "none"));
    if (run->spills_pairs)
        gpc_page_add(page, "%s%zu bytes for each pair of an OBS tile,", bytes ? ", and " : "", sizeof(gpc_pair));
    if (bytes || run->spills_pairs) gpc_page_add(page, " in %s", gpc_scratch_folder(run->job->settings.scratch));
    gpc_page_add(page, "\n");
}

static void describe(const gpc_run *run, const gpc_page *tiling, gpc_page *page) {
    const gpc_pipeline_plan *plan = &run->plan;
    gpc_page_add(page, "device   %s (%s), %u streams, %u threads\n%s", run->backend->name, run->backend->description,
                 plan->workers, plan->threads, tiling->text);
    gpc_page_add(page, "memory   %s on the host", gpc_bytes_text((double)plan->host_bytes).text);
    if (run->backend->ops->upload)
        gpc_page_add(page, ", %s on the device", gpc_bytes_text((double)plan->device_bytes).text);
    gpc_page_add(page, "\n");
    describe_scratch(run, page);
    for (const gpc_output *output = run->writer.outputs; output < run->writer.outputs + run->writer.count; output++)
        if (run->writer.table.content == GPC_PAIR_LIST)
            gpc_page_add(page, "output   %s, as long as the pairs are many\n", output->file.name);
        else
            gpc_page_add(page, "output   %s, %s%s\n", output->file.name,
                         output->compressed ? "unpacked " : (output->encoding.text ? "about " : ""),
                         gpc_bytes_text((double)output->encoding.bytes).text);
}

static gpc_status open_pipeline(gpc_run *run, gpc_error *err) {
    const gpc_job *job = run->job;
    const gpc_pipeline_plan *plan = &run->plan;
    size_t ref_bytes = run->shares_ref ? plan->workers_offset : 0,
           pinned_bytes = plan->staging_bytes * GPC_STAGING_BUFFERS * plan->workers;
    run->lease = (gpc_lease){job->share.depot,
                             run->backend,
                             {ref_bytes, plan->device_bytes - ref_bytes, pinned_bytes},
                             plan->host_bytes - (run->backend->ops->upload ? pinned_bytes : plan->device_bytes),
                             run->ref_key};
    GPC_TRY(gpc_lease_take(&run->lease, &job->callbacks, err));
    char *const *lent = run->lease.memory;
    gpc_pipeline_memory memory = {lent[ref_bytes ? GPC_LENT_REF : GPC_LENT_DEVICE],
                                  lent[GPC_LENT_DEVICE] + (plan->workers_offset - ref_bytes), lent[GPC_LENT_PINNED]};
    return gpc_pipeline_open(&run->pipeline, run->backend, job->context->pool, plan, memory, &job->callbacks, err);
}

static gpc_status place_on(gpc_run *run, int device, gpc_planner planner, gpc_page *tiling, gpc_error *err) {
    const gpc_job *job = run->job;
    GPC_TRY(gpc_context_backend(job->context, device, &run->backend, err));
    gpc_budget budget = run->budget;
    budget.footprint = run->backend->ops->footprint;
    budget.gpu = device != GPC_DEVICE_CPU;
    budget.device_bytes = gpc_depot_device_limit(job->share.depot, run->backend);
    if (job->settings.device_memory) budget.device_bytes = gpc_min(budget.device_bytes, job->settings.device_memory);
    budget.device_sharers = (unsigned)gpc_max(gpc_max(run->device_sharers, job->share.gpu_sharers), 1);
    budget.device_bytes /= budget.device_sharers;
    for (gpc_status refused = GPC_OK;;) {
        gpc_error why;
        *tiling->text = 0;
        gpc_status planned = planner.plan(planner.context, budget, tiling, refused ? &why : err);
        if (planned != GPC_OK) return refused ? refused : planned;
        if (job->settings.dry_run) return GPC_OK;
        refused = open_pipeline(run, err);
        if (refused != GPC_OK) gpc_run_release(run);
        if (refused != GPC_ENOMEM) return refused;
        if (budget.gpu)
            budget.device_bytes = run->plan.device_bytes / 2;
        else
            budget.host_bytes = run->plan.host_bytes / 2;
    }
}

static gpc_status choose(gpc_run *run, gpc_planner planner, gpc_page *tiling, gpc_error *err) {
    const gpc_job *job = run->job;
    if (run->device != GPC_UNSET) {
        gpc_status status = place_on(run, run->device, planner, tiling, err);
        if (status != GPC_EDEVICE || run->backend) return status;
        gpc_error why = *err;
        return GPC_FAIL(err, status, "no GPU can be used: %s; --device cpu gives the same result", why.message);
    }
    double start = job->context->gpu_started ? 0 : GPC_GPU_START_SECONDS / (double)gpc_max(job->share.jobs_left, 1);
    if (start + GPC_GPU_JOB_SECONDS + planner.gpu_seconds < planner.cpu_seconds) {
        gpc_error why;
        gpc_status status = place_on(run, job->share.gpu, planner, tiling, &why);
        if (status == GPC_OK) return GPC_OK;
        if (status == GPC_ECANCELLED) return GPC_FAIL(err, status, "cancelled");
        if (!job->share.jobs_left || !atomic_exchange(&job->context->told_of_no_gpu, true))
            gpc_note(&job->callbacks, "running on the CPU, though a GPU would be faster: %s", why.message);
    }
    return place_on(run, GPC_DEVICE_CPU, planner, tiling, err);
}

gpc_status gpc_run_place(gpc_run *run, gpc_planner planner, gpc_error *err) {
    gpc_job *job = run->job;
    gpc_page tiling, plan = {""};
    GPC_TRY(choose(run, planner, &tiling, err));
    run->kernel_seconds_before = gpc_run_kernel_seconds(run);
    if (job->settings.stats && !run->is_secondary) GPC_TRY(gpc_output_file_lock(&run->stats_sink, err));
    if (job->settings.stats && !run->is_secondary) GPC_TRY(gpc_output_file_create(&run->stats_sink, 0, err));
    if (!job->settings.dry_run && !job->settings.verbose) return GPC_OK;
    describe(run, &tiling, &plan);
    if (job->settings.dry_run) return gpc_book_add(&job->report, plan.text, err);
    char *rest = NULL;
    for (char *line = strtok_r(plan.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        gpc_note(&job->callbacks, "%s", line);
    return GPC_OK;
}
