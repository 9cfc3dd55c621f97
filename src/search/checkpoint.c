#include "search/checkpoint.h"

#include "base/system.h"

static const double DEFAULT_INTERVAL = 60, MAX_SHARE_OF_TIME = 0.01;

gpc_status gpc_checkpointer_open(gpc_checkpointer *c, const gpc_checkpoint_options *options, gpc_io *io,
                                 const gpc_env *env, const gpc_pipeline_plan *plan, gpc_error *err) {
    static const char *const roles[] = {"OBS", "REF"};
    c->start.summary_largest = -INFINITY;
    if (!options->identity) return gpc_io_create_outputs(io, env, plan, err);
    gpc_checkpoint_begin(&c->file, &io->writer, options->identity, env->scratch);
    c->file.version_1_bytes = options->version_1_bytes;
    for (size_t i = 0; i < GPC_COUNT(roles) && io->inputs[i]; i++) {
        c->file.roles[i].role = roles[i];
        c->file.roles[i].name = io->inputs[i]->name;
    }
    c->enabled = true;
    GPC_TRY(gpc_io_prepare_outputs(io, env, plan, true, err));
    bool found = gpc_checkpoint_exists(&c->file);
    c->resumed = found && options->resumes;
    if (found && !c->resumed && !options->replaces_quietly)
        gpc_note(env->callbacks, "%s will be replaced; to go on from it instead, stop now and add --resume",
                 c->file.path);
    gpc_status status = c->resumed ? gpc_checkpoint_load(&c->file, &c->start, env->callbacks, err)
                                   : gpc_writer_create(&io->writer, err);
    c->refused = c->resumed && status == GPC_EINPUT;
    GPC_TRY(status);
    c->lists_end = c->start.first_list_row + c->start.list_rows;
    c->adapts = options->seconds < 0;
    c->interval = c->adapts ? DEFAULT_INTERVAL : options->seconds;
    c->next_due = gpc_now() + c->interval;
    return GPC_OK;
}

void gpc_checkpointer_close(gpc_checkpointer *c) {
    if (c->enabled) gpc_checkpoint_close(&c->file);
}

bool gpc_checkpointer_found_cells(const gpc_checkpointer *c) {
    return c->resumed && !c->start.list_rows && c->file.offset < c->file.end;
}

bool gpc_checkpoint_is_due(const gpc_checkpointer *c) { return c->enabled && !c->on_hold && gpc_now() >= c->next_due; }

static uint64_t list_length(const gpc_checkpointer *c) { return c->file.writer->table.filled; }

static gpc_status put_entries(void *file, gpc_threads threads, const void *entries, size_t count, gpc_error *err) {
    return gpc_checkpoint_put(file, entries, count * sizeof(gpc_topk_entry), err);
}

static gpc_status put_lists(gpc_checkpointer *c, gpc_threads threads, const gpc_saved_lists *lists, gpc_error *err) {
    size_t count = gpc_range_size(lists->obs_rows) * list_length(c);
    if (!lists->worker) return put_entries(&c->file, threads, lists->entries, count, err);
    return gpc_worker_deliver(lists->worker, lists->entries, count, sizeof(gpc_topk_entry), put_entries, &c->file, err);
}

static bool is_worth_saving(const gpc_checkpointer *c, const gpc_progress *progress) {
    /* Whoever forgot --resume, and stops the run at once, must find the older checkpoint. */
    if (!c->file.ours && !gpc_checkpoint_is_due(c) && gpc_checkpoint_exists(&c->file)) return false;
    bool loses_lists = progress->items_done / list_length(c) + progress->list_rows < c->lists_end;
    if (c->body.put) return !loses_lists || gpc_checkpoint_is_due(c);
    return !loses_lists && (progress->list_rows || progress->items_done != c->start.items_done ||
                            progress->summary_count != c->start.summary_count);
}

gpc_status gpc_checkpointer_save(gpc_checkpointer *c, gpc_threads threads, gpc_progress progress,
                                 const gpc_saved_lists *lists, gpc_error *err) {
    if (lists) {
        progress.first_list_row = lists->obs_rows.first;
        progress.list_rows = gpc_range_size(lists->obs_rows);
        progress.ref_done = lists->ref_done;
    }
    if (!c->enabled || !is_worth_saving(c, &progress)) return GPC_OK;
    double began = gpc_now();
    GPC_TRY(gpc_checkpoint_start(&c->file, threads, &progress, err));
    if (lists) GPC_TRY(put_lists(c, threads, lists, err));
    if (c->body.put) GPC_TRY(c->body.put(c->body.context, err));
    GPC_TRY(gpc_checkpoint_commit(&c->file, err));
    c->lists_end = progress.items_done / list_length(c) + progress.list_rows;
    c->next_due = gpc_now() + gpc_greater(c->interval, c->adapts ? (gpc_now() - began) / MAX_SHARE_OF_TIME : 0);
    return GPC_OK;
}

static gpc_status read_entries(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                               gpc_error *err) {
    const gpc_checkpoint *file = context;
    return gpc_source_read(&file->loaded, to, count * sizeof(gpc_topk_entry),
                           file->offset + first * sizeof(gpc_topk_entry), err);
}

gpc_status gpc_checkpointer_restore(gpc_checkpointer *c, const gpc_saved_lists *lists, gpc_error *err) {
    uint64_t first = (lists->obs_rows.first - c->start.first_list_row) * list_length(c);
    size_t count = gpc_range_size(lists->obs_rows) * list_length(c);
    if (!lists->worker) return read_entries(&c->file, (gpc_threads){NULL, 1}, first, count, lists->entries, err);
    return gpc_worker_fill(lists->worker, lists->entries, first, count, sizeof(gpc_topk_entry), read_entries, &c->file,
                           err);
}
