#include "search/keeper.h"

#include "base/system.h"

#include <inttypes.h>

static const double USUAL_INTERVAL = 60, MAX_SHARE = 0.01;

/* The change time cannot be set back, so it shows even an edit that kept the size and the modification time. */
static void identify_input(gpc_page *page, const char *role, const gpc_input *reader) {
    const struct stat *file = &reader->file.opened;
    gpc_page_add(page, "%s: %" PRIu64 " %lld.%09ld %lld.%09ld\n", role, reader->file.bytes,
                 (long long)file->st_mtim.tv_sec, file->st_mtim.tv_nsec, (long long)file->st_ctim.tv_sec,
                 file->st_ctim.tv_nsec);
    gpc_page_add(page, "how %s is read: %" PRIu64 " x %u %s, %016" PRIx64 "\n", role, reader->rows, reader->columns,
                 gpc_dtype_names[reader->dtype], reader->reading_hash);
}

/* Files from one archive can agree in size and in both times. */
static void identify_content(gpc_page *page, const char *role, const gpc_source *file) {
    char path[PATH_MAX];
    const char *name = gpc_resolve_path(file->is_stdin ? "/dev/stdin" : file->name, path) ? path : file->name;
    gpc_page_add(page, "%s: %016" PRIx64 " %016" PRIx64 "\n", role, gpc_hash_of_name(name), file->sample_hash);
}

static void identify_extras(gpc_page *page, const gpc_job *job) {
    const gpc_settings *settings = &job->settings;
    uint64_t labels[GPC_LABEL_ROLES] = {0};
    char reach[GPC_NUMBER_CHARS + 1] = "";
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        if (settings->labels[i]) labels[i] = XXH3_64bits(settings->labels[i], strlen(settings->labels[i]));
    gpc_write_double(reach, settings->reach);
    gpc_page_add(page, "the command: %s\nthe distance: %s\n--count: %d\n--skip-invalid: %d\n", job->command->info.name,
                 reach, settings->count, settings->skip_invalid);
    gpc_page_add(page, "a label: %016" PRIx64 " %016" PRIx64 "\n", labels[0], labels[1]);
}

/* These lines are part of the checkpoint's format. */
static void identify(gpc_keeper *keeper, const gpc_run *run) {
    const gpc_settings *settings = &run->job->settings;
    gpc_page *page = &keeper->identity;
    gpc_page_add(page, "-k: %" PRIu64 "\n--metric: %s\n--radians: %d\n--self: %d\n", gpc_max(settings->k, 1),
                 gpc_metric_names[settings->metric], settings->radians, settings->self);
    identify_extras(page, run->job);
    for (size_t i = 0; i < GPC_MAX_INPUTS && run->inputs[i]; i++) {
        keeper->checkpoint.roles[i].role = i ? "REF" : "OBS";
        keeper->checkpoint.roles[i].name = run->inputs[i]->name;
        identify_input(page, keeper->checkpoint.roles[i].role, run->inputs[i]);
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < run->writer.count; i++) {
        const char *name = basename(run->writer.outputs[i].file.name);
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }
    gpc_page_add(page, "the list of outputs: %016" PRIx64 "\n", hash);
    keeper->checkpoint.version_1_bytes = strlen(page->text);
    for (size_t i = 0; i < GPC_MAX_INPUTS && run->inputs[i]; i++)
        identify_content(page, keeper->checkpoint.roles[i].role, &run->inputs[i]->file);
}

static bool is_all_files(const gpc_run *run) {
    bool files = run->writer.count > 0 && !run->job->keeps_keys;
    for (size_t i = 0; i < run->job->operand_count; i++) files &= run->inputs[i]->file.opened.st_mode != 0;
    for (size_t i = 0; i < run->writer.count; i++) files &= gpc_output_file_is_file(&run->writer.outputs[i].file);
    return files;
}

gpc_status gpc_keeper_open(gpc_keeper *keeper, gpc_run *run, gpc_error *err) {
    const gpc_job *job = run->job;
    const gpc_settings *settings = &job->settings;
    keeper->start.summary_largest = -INFINITY;
    if (!is_all_files(run)) {
        if (settings->resume)
            return GPC_FAIL(err, GPC_EINPUT, "--resume needs every input and output to be a file; give -o FILE");
        return gpc_run_create_outputs(run, err);
    }
    gpc_checkpoint *checkpoint = &keeper->checkpoint;
    gpc_checkpoint_begin(checkpoint, &run->writer, keeper->identity.text, settings->scratch);
    keeper->enabled = true;
    identify(keeper, run);
    GPC_TRY(gpc_run_prepare_outputs(run, true, err));
    run->checkpoint = checkpoint;
    bool found = gpc_checkpoint_exists(checkpoint);
    keeper->resumed = found && (settings->resume || job->resumes_if_it_can);
    if (found && !keeper->resumed && !job->starts_again)
        gpc_note(&job->callbacks, "%s will be replaced; to go on from it instead, stop now and add --resume",
                 checkpoint->path);
    gpc_status status = keeper->resumed ? gpc_checkpoint_load(checkpoint, &keeper->start, &job->callbacks, err)
                                        : gpc_writer_create(&run->writer, err);
    run->job->checkpoint_refused = keeper->resumed && status == GPC_EINPUT;
    GPC_TRY(status);
    keeper->lists_end = keeper->start.first_list_row + keeper->start.list_rows;
    keeper->patient = settings->checkpoint_seconds < 0;
    keeper->interval = keeper->patient ? USUAL_INTERVAL : settings->checkpoint_seconds;
    keeper->next_due = gpc_now() + keeper->interval;
    return GPC_OK;
}

void gpc_keeper_close(gpc_keeper *keeper) {
    if (keeper->enabled) gpc_checkpoint_close(&keeper->checkpoint);
}

bool gpc_keeper_due(const gpc_keeper *keeper) {
    return keeper->enabled && !keeper->held && gpc_now() >= keeper->next_due;
}

static gpc_status save(gpc_keeper *keeper, gpc_threads threads, gpc_progress mark,
                       gpc_status (*put)(void *context, gpc_error *err), void *context, gpc_error *err) {
    gpc_checkpoint *checkpoint = &keeper->checkpoint;
    /* Whoever forgot --resume, and stops the run at once, must find the older checkpoint. */
    if (!checkpoint->ours && !gpc_keeper_due(keeper) && gpc_checkpoint_exists(checkpoint)) return GPC_OK;
    double began = gpc_now();
    GPC_TRY(gpc_checkpoint_start(checkpoint, threads, &mark, err));
    GPC_TRY(put(context, err));
    GPC_TRY(gpc_checkpoint_commit(checkpoint, err));
    keeper->lists_end = mark.items_done / checkpoint->writer->table.filled + mark.list_rows;
    keeper->next_due = gpc_now() + gpc_greater(keeper->interval, keeper->patient ? (gpc_now() - began) / MAX_SHARE : 0);
    return GPC_OK;
}

typedef struct listing {
    gpc_checkpoint *checkpoint;
    gpc_worker *worker;
    const void *lists;
    size_t entries;
} listing;

static gpc_status put_entries(void *checkpoint, gpc_threads threads, const void *entries, size_t count,
                              gpc_error *err) {
    return gpc_checkpoint_put(checkpoint, entries, count * sizeof(gpc_topk_entry), err);
}

static gpc_status put_lists(void *context, gpc_error *err) {
    const listing *l = context;
    if (!l->entries) return GPC_OK;
    if (!l->worker) return gpc_checkpoint_put(l->checkpoint, l->lists, l->entries * sizeof(gpc_topk_entry), err);
    return gpc_worker_deliver(l->worker, l->lists, l->entries, sizeof(gpc_topk_entry), put_entries, l->checkpoint, err);
}

gpc_status gpc_keeper_save(gpc_keeper *keeper, gpc_threads threads, gpc_progress mark, gpc_worker *worker,
                           const void *lists, gpc_error *err) {
    if (!keeper->enabled) return GPC_OK;
    uint64_t k = keeper->checkpoint.writer->table.filled;
    bool nothing_new = mark.items_done == keeper->start.items_done && !mark.list_rows &&
                       mark.summary_count == keeper->start.summary_count;
    if (nothing_new || mark.items_done / k + mark.list_rows < keeper->lists_end) return GPC_OK;
    return save(keeper, threads, mark, put_lists, &(listing){&keeper->checkpoint, worker, lists, mark.list_rows * k},
                err);
}

gpc_status gpc_keeper_save_cells(gpc_keeper *keeper, gpc_threads threads, gpc_progress mark,
                                 gpc_status (*put)(void *context, gpc_error *err), void *context, gpc_error *err) {
    if (!keeper->enabled ||
        (mark.items_done / keeper->checkpoint.writer->table.filled < keeper->lists_end && !gpc_keeper_due(keeper)))
        return GPC_OK;
    return save(keeper, threads, mark, put, context, err);
}

static gpc_status get_lists(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const gpc_checkpoint *checkpoint = context;
    return gpc_source_read(&checkpoint->loaded, to, count * sizeof(gpc_topk_entry),
                           checkpoint->offset + first * sizeof(gpc_topk_entry), err);
}

gpc_status gpc_keeper_restore(gpc_keeper *keeper, gpc_worker *worker, uint64_t first, size_t rows, void *lists,
                              gpc_error *err) {
    uint64_t k = keeper->checkpoint.writer->table.filled;
    uint64_t skipped = (first - keeper->start.first_list_row) * k;
    if (!worker) return get_lists(&keeper->checkpoint, (gpc_threads){NULL, 1}, skipped, rows * k, lists, err);
    return gpc_worker_fill(worker, lists, skipped, rows * k, sizeof(gpc_topk_entry), get_lists, &keeper->checkpoint,
                           err);
}
