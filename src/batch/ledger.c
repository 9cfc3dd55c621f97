/* A hash for each finished job, of its options and of its files' sizes and times. man/gpucomp.5 gives the format. */
#include "batch/batch.h"

#include "base/files.h"
#include "io/output_file.h"
#include "table/file_set.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char heading[] = "gpucomp done 1\n";

/* Gives false if it is missing, or is no plain file. */
static bool hash_file(const char *path, uint64_t *hash) {
    struct stat now;
    if (*path != '/' || stat(path, &now) != 0 || !S_ISREG(now.st_mode)) return false;
    const int64_t facts[] = {now.st_size, now.st_mtim.tv_sec, now.st_mtim.tv_nsec, now.st_ctim.tv_sec,
                             now.st_ctim.tv_nsec};
    *hash += XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits(basename(path), strlen(basename(path))));
    return true;
}

static bool hash_set(const char *name, uint64_t *hash) {
    gpc_file_set set = {0};
    gpc_error ignored;
    bool whole = gpc_file_set_list_all(&set, name, &ignored) == GPC_OK && set.count;
    for (size_t i = 0; i < set.count && whole; i++) whole = hash_file(set.paths[i], hash);
    gpc_file_set_free(&set);
    return whole;
}

static bool hash_files(const gpc_task *task, bool written, uint64_t *hash) {
    bool whole = !written;
    for (const gpc_task_file *file = task->files; file < task->files + task->file_count; file++) {
        if (file->written != written) continue;
        if (!(file->is_set ? hash_set : hash_file)(file->path, hash)) return false;
        whole = true;
    }
    return whole;
}

uint64_t gpc_ledger_inputs_hash(const gpc_task *task) {
    uint64_t hash = task->options_hash;
    return hash_files(task, false, &hash) ? hash : 0;
}

static int rising(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

bool gpc_ledger_has(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash) {
    return ledger->count && inputs_hash && hash_files(task, true, &inputs_hash) &&
           bsearch(&inputs_hash, ledger->entries, ledger->count, sizeof inputs_hash, rising);
}

/* A line that is lost, or cut short, only makes its job run again. */
void gpc_ledger_add(const gpc_ledger *ledger, const gpc_task *task, uint64_t inputs_hash) {
    if (ledger->fd >= 0 && inputs_hash && hash_files(task, true, &inputs_hash))
        dprintf(ledger->fd, "%016" PRIx64 "\n", inputs_hash);
}

static gpc_status read_entries(gpc_ledger *ledger, FILE *file, gpc_error *err) {
    char line[64];
    if (!fgets(line, sizeof line, file)) return GPC_OK;
    if (strcmp(line, heading) != 0)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it is damaged, or from a newer gpucomp; run without --resume to start again",
                        ledger->path);
    while (fgets(line, sizeof line, file)) {
        uint64_t *grown = realloc(ledger->entries, (ledger->count + 1) * sizeof *grown);
        if (!grown) return GPC_NO_MEMORY(err);
        ledger->entries = grown;
        grown[ledger->count++] = strtoull(line, NULL, 16);
    }
    if (ledger->count) qsort(ledger->entries, ledger->count, sizeof *ledger->entries, rising);
    return GPC_OK;
}

/* Without --resume the older lines stay too, since they can match only files that are still as their job left them. */
gpc_status gpc_ledger_open(gpc_ledger *ledger, const gpc_batch *b, gpc_error *err) {
    *ledger = (gpc_ledger){malloc(GPC_SIBLING_BYTES), -1};
    if (!ledger->path) return GPC_NO_MEMORY(err);
    gpc_sibling_name(ledger->path, b->path, "done");
    FILE *older = fopen(ledger->path, "re");
    gpc_status status = older ? read_entries(ledger, older, err) : GPC_OK;
    if (older) fclose(older);
    if (b->settings.resume) GPC_TRY(status);
    bool fresh = !ledger->count || (!b->settings.resume && ledger->count > 10 * (size_t)GPC_MAX_JOBS);
    if (!b->settings.resume) ledger->count = 0;
    if (b->settings.dry_run) return GPC_OK;
    gpc_error why;
    ledger->fd =
        open(ledger->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC | (fresh ? O_TRUNC : 0), 0666);
    if (ledger->fd >= 0 && (!fresh || dprintf(ledger->fd, "%s", heading) > 0)) return GPC_OK;
    gpc_file_error(&why, ledger->path, "write");
    gpc_note(&b->job->callbacks, "%s; a later --resume will run the finished jobs again", why.message);
    return GPC_OK;
}

void gpc_ledger_close(gpc_ledger *ledger) {
    if (ledger->fd >= 0) close(ledger->fd);
    free(ledger->entries);
    free(ledger->path);
}
