#include "commands/identity.h"

#include "commands/search_filter.h"

#include <inttypes.h>

static const char *const roles[] = {"OBS", "REF"};
static const char *const filter_roles[] = {"OBS's file of groups", "REF's file of groups", "OBS's file of tags",
                                           "REF's file of tags"};

bool gpc_can_checkpoint(const gpc_run *run) {
    const gpc_writer *writer = &run->io.writer;
    bool files = writer->count > 0 && !run->job->keeps_keys && !run->job->index;
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++)
        if (run->io.inputs[i]) files &= gpc_input_rows(run->io.inputs[i])->file_count > 0;
    for (size_t i = 0; i < writer->count; i++) files &= gpc_output_file_is_file(&writer->outputs[i].file);
    return files;
}

static uint64_t hash_text(uint64_t seed, const char *text) {
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) + 1 : 0, seed + 1);
}

/* Files of groups and tags are identified as inputs. */
static void identify_filter(const gpc_job *job, gpc_strbuf *out) {
    const gpc_settings *settings = &job->settings;
    const gpc_filter_settings *all[] = {&settings->both_filters, &settings->filters[GPC_OBS],
                                        &settings->filters[GPC_REF]};
    uint64_t hash = settings->match > 0;
    for (size_t i = 0; i < GPC_COUNT(all); i++) {
        hash = hash_text(hash, all[i]->group);
        for (size_t j = 0; j < all[i]->where.count; j++) hash = hash_text(hash, all[i]->where.items[j]);
    }
    if (gpc_job_filters(job)) gpc_strbuf_add(out, "the filter: %016" PRIx64 "\n", hash);
}

static void identify_options(const gpc_job *job, gpc_strbuf *out) {
    const gpc_settings *settings = &job->settings;
    uint64_t labels[GPC_LABEL_ROLES] = {0};
    char limit[GPC_NUMBER_CHARS + 1] = "";
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        if (settings->labels[i]) labels[i] = XXH3_64bits(settings->labels[i], strlen(settings->labels[i]));
    gpc_write_double(limit, gpc_settings_reach(settings));
    gpc_strbuf_add(out, "-k: %" PRIu64 "\n--metric: %s\n--radians: %d\n--self: %d\n", gpc_max(settings->k, 1),
                   gpc_metric_names[settings->metric], settings->radians, settings->self);
    gpc_strbuf_add(out, "the command: %s\nthe distance: %s\n--count: %d\n--skip-invalid: %d\n", job->command->info.name,
                   limit, settings->count, settings->skip_invalid);
    gpc_strbuf_add(out, "a label: %016" PRIx64 " %016" PRIx64 "\n", labels[0], labels[1]);
    /* Options that are not set add nothing, so that checkpoints from before these options still match. */
    if (settings->unit != GPC_UNSET) gpc_strbuf_add(out, "--unit: %s\n", gpc_unit_names[settings->unit]);
    if (settings->output_format) gpc_strbuf_add(out, "--output-format: %s\n", settings->output_format->extension);
    if (settings->keep[0] || settings->keep[1] || settings->keep_unmatched)
        gpc_strbuf_add(out, "keeping columns: yes\n");
    if (settings->periods.count)
        gpc_strbuf_add(out, "--box: %016" PRIx64 "\n",
                       XXH3_64bits(settings->periods.lengths, settings->periods.count * sizeof(double)));
    if (settings->once) gpc_strbuf_add(out, "--once: yes\n");
    if (settings->components) gpc_strbuf_add(out, "--components: yes\n");
    identify_filter(job, out);
}

/* One id that stands for all of an input's files. */
static gpc_file_id joint_id(gpc_input *input) {
    const gpc_rows *rows = gpc_input_rows(input);
    gpc_file_id joint = rows->files[0];
    for (const gpc_file_id *file = rows->files + 1; file < rows->files + rows->file_count; file++) {
        const uint64_t facts[] = {file->bytes,
                                  (uint64_t)file->modified.tv_sec,
                                  (uint64_t)file->modified.tv_nsec,
                                  (uint64_t)file->changed.tv_sec,
                                  (uint64_t)file->changed.tv_nsec,
                                  file->name_hash,
                                  file->sample_hash};
        joint.sample_hash = XXH3_64bits_withSeed(facts, sizeof facts, joint.sample_hash);
    }
    return joint;
}

/* The change time cannot be set back, so it shows even an edit that kept the size and the modification time. */
static void identify_input(const char *role, gpc_input *input, gpc_strbuf *out) {
    const gpc_file_id *file = gpc_input_rows(input)->files;
    gpc_strbuf_add(out, "%s: %" PRIu64 " %lld.%09ld %lld.%09ld\n", role, file->bytes, (long long)file->modified.tv_sec,
                   file->modified.tv_nsec, (long long)file->changed.tv_sec, file->changed.tv_nsec);
    gpc_strbuf_add(out, "how %s is read: %" PRIu64 " x %u %s, %016" PRIx64 "\n", role, input->rows, input->columns,
                   gpc_dtype_names[input->dtype], input->metadata.reading_hash);
}

size_t gpc_identify_search(const gpc_run *run, gpc_strbuf *out) {
    gpc_input *const *inputs = run->io.inputs;
    identify_options(run->job, out);
    for (size_t i = 0; i < GPC_COUNT(roles) && inputs[i]; i++) identify_input(roles[i], inputs[i], out);
    uint64_t hash = 0;
    for (size_t i = 0; i < run->io.writer.count; i++) {
        const char *name = basename(run->io.writer.outputs[i].file.name);
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }
    gpc_strbuf_add(out, "the list of outputs: %016" PRIx64 "\n", hash);
    size_t version_1_bytes = out->length;
    /* Files from one archive can agree in size and in both times. */
    for (size_t i = 0; i < GPC_COUNT(roles) && inputs[i]; i++) {
        gpc_file_id files = joint_id(inputs[i]);
        gpc_strbuf_add(out, "%s: %016" PRIx64 " %016" PRIx64 "\n", roles[i], files.name_hash, files.sample_hash);
    }
    for (size_t i = GPC_GROUPS_INPUT; i < GPC_MAX_INPUTS; i++) {
        if (!inputs[i]) continue;
        const char *role = filter_roles[i - GPC_GROUPS_INPUT];
        identify_input(role, inputs[i], out);
        gpc_strbuf_add(out, "%s: %016" PRIx64 "\n", role, joint_id(inputs[i]).sample_hash);
    }
    return version_1_bytes;
}
