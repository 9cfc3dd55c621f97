#include "runtime/plan_text.h"

#include "base/files.h"
#include "base/numbers.h"

static void describe_scratch(const gpc_device_plan *plan, const gpc_env *env, const gpc_io *io, gpc_page *page) {
    uint64_t bytes = plan->scratch_bytes;
    for (size_t i = 0; io && i < GPC_MAX_INPUTS; i++)
        bytes += io->inputs[i] ? gpc_input_scratch_bytes(io->inputs[i]) : 0;
    gpc_page_add(page, "scratch  %s", bytes ? gpc_bytes_text((double)bytes).text : (plan->spills_pairs ? "" : "none"));
    if (plan->spills_pairs)
        gpc_page_add(page, "%s%zu bytes for each pair of an OBS tile,", bytes ? ", and " : "", sizeof(gpc_pair));
    if (bytes || plan->spills_pairs) gpc_page_add(page, " in %s", gpc_scratch_folder(env->scratch));
    gpc_page_add(page, "\n");
}

static void describe_outputs(const gpc_writer *writer, gpc_page *page) {
    for (const gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        if (writer->table.content == GPC_PAIR_LIST)
            gpc_page_add(page, "output   %s, as long as the pairs are many\n", output->file.name);
        else
            gpc_page_add(page, "output   %s, %s%s\n", output->file.name,
                         output->codec ? "unpacked " : (output->encoder.text ? "about " : ""),
                         gpc_bytes_text((double)output->encoder.bytes).text);
}

gpc_status gpc_show_plan(const gpc_device_run *run, const gpc_env *env, const char *tiles, const gpc_io *io,
                         gpc_error *err) {
    if (!env->dry_run && !env->verbose) return GPC_OK;
    const gpc_pipeline_plan *plan = &run->plan.pipeline;
    gpc_page page = {""};
    gpc_page_add(&page, "device   %s (%s), %u streams, %u threads\n%s", run->backend->name, run->backend->description,
                 plan->workers, plan->threads, tiles);
    gpc_page_add(&page, "memory   %s on the host", gpc_bytes_text((double)plan->host_bytes).text);
    if (run->backend->is_gpu)
        gpc_page_add(&page, ", %s on the device", gpc_bytes_text((double)plan->device_bytes).text);
    gpc_page_add(&page, "\n");
    describe_scratch(&run->plan, env, io, &page);
    if (io) describe_outputs(&io->writer, &page);
    if (env->dry_run) return gpc_book_add(env->report, page.text, err);
    char *rest = NULL;
    for (char *line = strtok_r(page.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        gpc_note(env->callbacks, "%s", line);
    return GPC_OK;
}
