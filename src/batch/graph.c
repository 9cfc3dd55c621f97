/* Which job waits for which: each for those that write the files that it reads. */
#include "batch/batch.h"

#include "base/files.h"
#include "io/output_file.h"
#include "table/file_set.h"

#include <stdlib.h>
#include <unistd.h>

/* An output, or a job's name. */
typedef struct claim {
    const char *text;
    const gpc_node *node;
    gpc_task *task;
    bool holds_rows;
} claim;

static int by_text(const void *a, const void *b) { return strcmp(((const claim *)a)->text, ((const claim *)b)->text); }

static int by_text_then_job(const void *a, const void *b) {
    const claim *left = a, *right = b;
    return by_text(a, b) ? by_text(a, b) : (left->task > right->task) - (left->task < right->task);
}

static void refuse_repeats(gpc_batch *b, claim *claims, size_t count, const char *what) {
    qsort(claims, count, sizeof *claims, by_text_then_job);
    for (size_t i = 1; i < count; i++)
        if (by_text(&claims[i - 1], &claims[i]) == 0)
            gpc_batch_add_error(b, claims[i].node, "%s is also the %s at line %u; give each job its own",
                                claims[i].text, what, claims[i - 1].node->line);
}

static void refuse_overwriting(gpc_batch *b, const claim *outputs, size_t count, const char *path, const char *what) {
    char resolved[PATH_MAX];
    const claim *found = path && gpc_resolve_path(path, resolved)
                             ? bsearch(&(claim){resolved}, outputs, count, sizeof *outputs, by_text)
                             : NULL;
    if (found) gpc_batch_add_error(b, found->node, "%s is also %s; choose another name", found->text, what);
}

/* Adds to a job's inputs the outputs that will lie in one of its folders, or match one of its patterns. */
static gpc_status expand_set(gpc_batch *b, gpc_task *task, gpc_task_file set, const claim *outputs, size_t count,
                             gpc_error *err) {
    size_t before = task->file_count;
    for (const claim *output = outputs; output < outputs + count; output++) {
        if (!gpc_file_set_would_hold(set.path, output->text, output->holds_rows)) continue;
        gpc_task_file *grown = realloc(task->files, (task->file_count + 1) * sizeof *grown);
        if (!grown) return GPC_NO_MEMORY(err);
        task->files = grown;
        grown[task->file_count] = (gpc_task_file){strdup(output->text), set.node};
        if (!grown[task->file_count].path) return GPC_NO_MEMORY(err);
        task->file_count++;
    }
    gpc_file_set files = {0};
    gpc_error why;
    if (task->file_count == before && gpc_file_set_list(&files, set.path, NULL, &gpc_no_callbacks, &why) != GPC_OK &&
        !files.count)
        gpc_batch_add_error(b, set.node, "%s, and no job makes one; paths start from the job file's folder",
                            why.message);
    gpc_file_set_free(&files);
    return GPC_OK;
}

static gpc_status find_producers(gpc_batch *b, claim *claims, gpc_error *err) {
    char stats[PATH_MAX] = "", own[PATH_MAX];
    if (b->settings.stats && gpc_resolve_path(b->settings.stats, stats) && gpc_resolve_path(b->path, own) &&
        strcmp(stats, own) == 0)
        gpc_batch_add_error(b, b->root, "the statistics would replace this file; send them elsewhere");
    size_t count = 0;
    for (gpc_task *task = b->tasks; task < b->tasks + b->count; task++)
        for (const gpc_task_file *file = task->files; file < task->files + task->file_count; file++)
            if (file->written)
                claims[count++] =
                    (claim){.text = file->path, .node = file->node, .task = task, .holds_rows = file->holds_rows};
    refuse_repeats(b, claims, count, "output");
    refuse_overwriting(b, claims, count, b->path, "the job file");
    refuse_overwriting(b, claims, count, b->settings.stats, "where the statistics go");
    for (gpc_task *task = b->tasks; task < b->tasks + b->count; task++) {
        for (size_t i = 0; i < task->file_count; i++)
            if (task->files[i].is_set) GPC_TRY(expand_set(b, task, task->files[i], claims, count, err));
        for (gpc_task_file *file = task->files; file < task->files + task->file_count; file++) {
            if (file->written || file->is_set) continue;
            const claim *made = bsearch(&(claim){file->path}, claims, count, sizeof *claims, by_text);
            gpc_error why;
            file->producer = made ? made->task : NULL;
            if (strcmp(stats, file->path) == 0)
                gpc_batch_add_error(b, file->node, "the statistics would replace this input; send them elsewhere");
            if (made || access(file->path, R_OK) == 0) continue;
            gpc_file_error(&why, file->path, "open");
            gpc_batch_add_error(b, file->node, "%s, and no job makes it; paths start from the job file's folder",
                                why.message);
        }
    }
    return GPC_OK;
}

/* The states mark the walk: running while a job's makers are placed, and then done. */
static void place(gpc_batch *b, gpc_task *task, size_t *placed) {
    task->state = GPC_RUNNING;
    for (const gpc_task_file *file = task->files; file < task->files + task->file_count; file++) {
        if (file->producer == task)
            gpc_batch_add_error(b, file->node, "'%s' reads its own output, which is a cycle; write to another file",
                                task->name);
        else if (file->producer && file->producer->state == GPC_RUNNING)
            gpc_batch_add_error(b, file->node,
                                "'%s' waits for '%s', which waits for it, in a cycle; write to another file",
                                task->name, file->producer->name);
        else if (file->producer && file->producer->state == GPC_WAITING)
            place(b, file->producer, placed);
    }
    task->state = GPC_DONE;
    b->order[(*placed)++] = task;
}

gpc_status gpc_batch_link(gpc_batch *b, gpc_error *err) {
    size_t room = b->count + 1, placed = 0;
    if (!b->count) return GPC_OK;
    for (size_t i = 0; i < b->count; i++) room += b->tasks[i].file_count;
    b->order = malloc((b->count + 1) * sizeof(gpc_task *));
    claim *claims = b->order ? malloc(room * sizeof *claims) : NULL;
    if (!claims) return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < b->count; i++) claims[i] = (claim){b->tasks[i].name, b->tasks[i].node, &b->tasks[i]};
    refuse_repeats(b, claims, b->count, "name");
    gpc_status status = find_producers(b, claims, err);
    free(claims);
    GPC_TRY(status);
    for (size_t i = 0; i < b->count; i++)
        if (b->tasks[i].state == GPC_WAITING) place(b, &b->tasks[i], &placed);
    for (size_t i = 0; i < b->count; i++) b->tasks[i].state = GPC_WAITING;
    return GPC_OK;
}

const gpc_task *gpc_task_producer_in(const gpc_task *task, unsigned states) {
    for (const gpc_task_file *file = task->files; file < task->files + task->file_count; file++)
        if (file->producer && states >> file->producer->state & 1) return file->producer;
    return NULL;
}
