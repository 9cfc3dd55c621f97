#include "runtime/plan_text.h"

#include "base/files.h"
#include "base/numbers.h"

static void describe_scratch(const gpc_device_plan *plan, const gpc_env *env, const gpc_io *io, gpc_strbuf *out) {
    uint64_t bytes = plan->scratch_bytes;
    for (size_t i = 0; io && i < GPC_MAX_INPUTS; i++)
        bytes += io->inputs[i] ? gpc_input_scratch_bytes(io->inputs[i]) : 0;
    gpc_strbuf_add(out, "scratch  %s", bytes ? gpc_bytes_text((double)bytes).text : (plan->spills_pairs ? "" : "none"));
    if (plan->spills_pairs || plan->stores_pairs)
        gpc_strbuf_add(out, "%s%zu bytes for each pair%s,", bytes ? ", and " : "", sizeof(gpc_pair),
                       plan->spills_pairs ? " of an OBS tile" : "");
    if (bytes || plan->spills_pairs) gpc_strbuf_add(out, " in %s", gpc_scratch_folder(env->scratch));
    gpc_strbuf_add(out, "\n");
}

static void describe_outputs(const gpc_writer *writer, gpc_strbuf *out) {
    for (const gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        if (output->export && writer->table.content != GPC_PAIR_LIST)
            gpc_strbuf_add(out, "output   %s, written at the end from %s of results\n", output->file.name,
                           gpc_bytes_text((double)output->encoder.bytes).text);
        else if (writer->table.content == GPC_PAIR_LIST)
            gpc_strbuf_add(out, "output   %s, as long as the pairs are many\n", output->file.name);
        else
            gpc_strbuf_add(out, "output   %s, %s%s\n", output->file.name,
                           output->codec ? "unpacked " : (output->encoder.text ? "about " : ""),
                           gpc_bytes_text((double)output->encoder.bytes).text);
}

gpc_status gpc_show_plan(const gpc_device_run *run, const gpc_env *env, const char *tiles, const gpc_io *io,
                         gpc_error *err) {
    if (!env->dry_run && !env->verbose) return GPC_OK;
    const gpc_pipeline_plan *plan = &run->plan.pipeline;
    GPC_LOCAL_STRBUF(out);
    gpc_strbuf_add(&out, "device   %s (%s), %u streams, %u threads\n%s", run->backend->name, run->backend->description,
                   plan->workers, plan->threads, tiles);
    gpc_strbuf_add(&out, "memory   %s on the host", gpc_bytes_text((double)plan->host_bytes).text);
    if (run->backend->is_gpu)
        gpc_strbuf_add(&out, ", %s on the device", gpc_bytes_text((double)plan->device_bytes).text);
    gpc_strbuf_add(&out, "\n");
    describe_scratch(&run->plan, env, io, &out);
    if (io) describe_outputs(&io->writer, &out);
    if (env->dry_run) return gpc_strbuf_append(env->report, gpc_strbuf_text(&out), err);
    GPC_TRY(gpc_strbuf_check(&out, err));
    char *rest = NULL;
    for (char *line = strtok_r(out.memory, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        gpc_note(env->callbacks, "%s", line);
    return GPC_OK;
}
