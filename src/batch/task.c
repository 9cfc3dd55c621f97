/* Turns one job's keys into a gpc_job, through the options table that the flags use. */
#include "batch/batch.h"

#include "base/numbers.h"
#include "base/spelling.h"
#include "io/output_file.h"
#include "table/file_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* With `checked`, the job is being checked. Its errors are added there, and the task's files are listed. */
typedef struct job_builder {
    const gpc_batch *batch;
    gpc_batch *checked;
    gpc_task *task;
    gpc_job *job;
    gpc_status status; /* Of the first failure. */
} job_builder;

static gpc_short_text excerpt_of(const gpc_node *node) { return gpc_excerpt_of(node->text); }

/* Takes note of a step's outcome. After a failure, the job has the message. */
static void check_step(job_builder *m, const gpc_node *at, gpc_status status) {
    if (status != GPC_OK && m->checked) gpc_batch_add_error(m->checked, at, "%s", gpc_job_message(m->job));
    if (m->status == GPC_OK) m->status = status;
}

#define REFUSE(m, at, ...) check_step(m, at, GPC_FAIL(&(m)->job->error, GPC_EINPUT, __VA_ARGS__))

static const gpc_node *own_or_default(const job_builder *m, const char *name) {
    const gpc_node *key = gpc_yaml_key(m->task->node, name);
    return key ? key : gpc_yaml_key(m->batch->defaults, name);
}

static const char *beside_job_file(const job_builder *m, const char *path, gpc_strbuf *room) {
    if (!*path || *path == '/' || strcmp(path, "-") == 0) return path;
    int folder_bytes = (int)(basename(m->batch->path) - m->batch->path);
    gpc_strbuf_free(room);
    gpc_strbuf_add(room, "%.*s%s", folder_bytes, m->batch->path, path);
    if (*path != '@' || access(gpc_strbuf_text(room), F_OK) == 0) return gpc_strbuf_text(room);
    gpc_strbuf_free(room);
    gpc_strbuf_add(room, "@%.*s%s", path[1] == '/' ? 0 : folder_bytes, m->batch->path, path + 1);
    return gpc_strbuf_text(room);
}

typedef enum file_use { READ, WRITTEN_ROWS, WRITTEN_REPORT } file_use;

static gpc_status list_file(job_builder *m, const gpc_node *node, const char *path, file_use use) {
    bool written = use != READ;
    gpc_task *task = m->task;
    gpc_error *err = &m->job->error;
    gpc_output_file output = GPC_NO_OUTPUT_FILE;
    if (!m->checked || !task) return GPC_OK;
    if (!written && strcmp(path, "-") == 0)
        return GPC_FAIL(err, GPC_EINPUT, "a job cannot read standard input; name a file");
    if (written) GPC_TRY(gpc_output_file_locate(&output, path, err));
    if (written && *output.path && S_ISCHR(output.older.st_mode)) return GPC_OK;
    if (!written && !gpc_resolve_path(path, output.path)) snprintf(output.path, sizeof output.path, "%s", path);
    gpc_task_file *grown = realloc(task->files, (task->file_count + 1) * sizeof *grown);
    if (!grown) return GPC_NO_MEMORY(err);
    task->files = grown;
    grown[task->file_count] = (gpc_task_file){.path = strdup(*output.path ? output.path : output.name),
                                              .node = node,
                                              .written = written,
                                              .is_set = !written && gpc_names_file_set(path),
                                              .holds_rows = use == WRITTEN_ROWS};
    if (!grown[task->file_count].path) return GPC_NO_MEMORY(err);
    task->file_count++;
    return GPC_OK;
}

/* The files of an @LIST are known now, so they are listed one by one, with the list itself. */
static gpc_status list_input(job_builder *m, const gpc_node *node, const char *path) {
    if (!m->checked || *path != '@' || !gpc_names_file_set(path)) return list_file(m, node, path, READ);
    gpc_file_set set = {0};
    gpc_status status = gpc_file_set_list(&set, path, NULL, &gpc_no_callbacks, &m->job->error);
    for (size_t i = 0; i < set.count && status == GPC_OK; i++) status = list_file(m, node, set.paths[i], READ);
    gpc_file_set_free(&set);
    return status == GPC_OK ? list_file(m, node, path + 1, READ) : status;
}

static gpc_status list_output(job_builder *m, const gpc_node *node, const char *path) {
    struct stat older;
    bool stream = strcmp(path, "-") == 0 || (stat(path, &older) == 0 && !S_ISREG(older.st_mode));
    if (!stream && !gpc_format_of_path(path) && !own_or_default(m, "output-format"))
        return GPC_FAIL(&m->job->error, GPC_EINPUT,
                        "%s: the extension picks the format; use .npy, .csv or another that 'man gpucomp' lists", path);
    return list_file(m, node, path, WRITTEN_ROWS);
}

/* A text is a list of one. */
static const gpc_node *first_item(const gpc_node *value) { return value->kind == GPC_NODE_LIST ? value->first : value; }

static bool is_flat(job_builder *m, const gpc_node *key, bool may_be_list) {
    const gpc_node *odd =
        key->value->kind == GPC_NODE_LIST && may_be_list && key->value->first ? key->value->first : key->value;
    while (odd && odd->kind == GPC_NODE_TEXT && *odd->text) odd = odd->next;
    if (odd) REFUSE(m, key, "'%s' needs %s", key->text, may_be_list ? "a value, or a list of them" : "one plain value");
    return !odd;
}

static gpc_status list_option_file(job_builder *m, const gpc_option_info *option, const gpc_node *at,
                                   const char *path) {
    if (option->letter == 'o') return list_output(m, at, path);
    return gpc_option_has(option->name, GPC_OPTION_REPORTS) ? list_file(m, at, path, WRITTEN_REPORT)
                                                            : list_input(m, at, path);
}

static void set_value(job_builder *m, const gpc_option_info *option, const gpc_node *at, const char *value) {
    GPC_LOCAL_STRBUF(room);
    bool is_file = option->value && strcmp(option->value, "FILE") == 0;
    if (is_file || (option->value && strcmp(option->value, "DIR") == 0)) value = beside_job_file(m, value, &room);
    gpc_status status = gpc_job_set(m->job, option->name, value);
    if (status == GPC_OK && is_file) status = list_option_file(m, option, at, value);
    check_step(m, at, status);
}

static void set_option(job_builder *m, const gpc_node *key) {
    gpc_guess guess = {key->text};
    const gpc_option_info *option = gpc_option_named(m->job->command, key->text, &guess);
    bool repeats = gpc_option_has(option->name, GPC_OPTION_REPEATS),
         joins = gpc_option_has(option->name, GPC_OPTION_IS_LIST);
    if (!is_flat(m, key, repeats || joins)) return;
    GPC_LOCAL_STRBUF(joined);
    for (const gpc_node *item = first_item(key->value); item; item = item->next) {
        if (joins) gpc_strbuf_add(&joined, "%s%s", item->text, item->next ? "," : "");
        if (!joins) set_value(m, option, item, item->text);
    }
    if (joins) set_value(m, option, key->value, gpc_strbuf_text(&joined));
}

gpc_status gpc_batch_set_option(const gpc_batch *batch, gpc_batch *checked, gpc_job *job, const gpc_node *key) {
    job_builder m = {batch, checked, NULL, job};
    set_option(&m, key);
    return m.status;
}

static void add_files(job_builder *m, const gpc_node *key, bool written) {
    GPC_LOCAL_STRBUF(room);
    if (!key || !is_flat(m, key, true)) return;
    for (const gpc_node *item = first_item(key->value); item; item = item->next) {
        const char *path = beside_job_file(m, item->text, &room);
        written |= m->job->command->id == GPC_CONVERT && m->job->operand_count == 1;
        gpc_status status = gpc_job_add_operand(m->job, path);
        if (status == GPC_OK) status = written ? list_output(m, item, path) : list_input(m, item, path);
        check_step(m, item, status);
    }
}

/* The keys that stand for the command's operands. convert's OUT may be its `output`. */
static bool is_operand_key(const gpc_command *command, const char *name, gpc_guess *guess) {
    const char *const keys[] = {"name", "command",
                                command->info.words ? "kind" : (command->max_operands ? "inputs" : "name"),
                                command->id == GPC_CONVERT ? "output" : "name"};
    for (size_t i = 0; i < GPC_COUNT(keys); i++) gpc_guess_consider(guess, keys[i]);
    return guess->best && strcmp(guess->best, name) == 0;
}

static void add_operands(job_builder *m) {
    const gpc_command *command = m->job->command;
    const gpc_node *kind = own_or_default(m, "kind");
    if (command->info.words && kind && is_flat(m, kind, false))
        check_step(m, kind->value, gpc_job_add_operand(m->job, kind->value->text));
    if (!command->info.words && command->max_operands) add_files(m, own_or_default(m, "inputs"), false);
    if (command->id == GPC_CONVERT) add_files(m, own_or_default(m, "output"), true);
}

/* The order of keys does not matter, nor do those that cannot change a result. */
static void hash_key(job_builder *m, const gpc_node *key) {
    if (!m->checked || strcmp(key->text, "name") == 0 || gpc_option_has(key->text, GPC_OPTION_IS_RESOURCE)) return;
    uint64_t hash = XXH3_64bits(key->text, strlen(key->text));
    for (const gpc_node *item = first_item(key->value); item; item = item->next)
        hash = XXH3_64bits_withSeed(item->text, strlen(item->text), hash);
    m->task->options_hash += hash;
}

static void take_key(job_builder *m, const gpc_node *key, bool is_default) {
    const char *command = m->job->command->info.name;
    gpc_guess guess = {key->text};
    bool is_operand = is_operand_key(m->job->command, key->text, &guess),
         is_option = !is_operand && gpc_option_named(m->job->command, key->text, &guess);
    if (is_option) set_option(m, key);
    if (is_option || is_operand)
        hash_key(m, key);
    else if (!is_default && guess.best)
        REFUSE(m, key, "'%s' is no key of a %s job; did you mean '%s'?", excerpt_of(key).text, command, guess.best);
    else if (!is_default)
        REFUSE(m, key, "'%s' is no key of a %s job; 'gpucomp %s --help' lists its options", excerpt_of(key).text,
               command, command);
}

static gpc_status make(job_builder *m, gpc_error *err) {
    const gpc_batch *b = m->batch;
    GPC_TRY(gpc_batch_new_job(b, m->task->command, &m->job, err));
    gpc_settings *settings = &m->job->settings;
    add_operands(m);
    for (const gpc_node *key = m->task->node->first; key; key = key->next) take_key(m, key, false);
    for (const gpc_node *key = b->defaults ? b->defaults->first : NULL; key; key = key->next)
        if (!gpc_yaml_key(m->task->node, key->text)) take_key(m, key, true);
    gpc_guess ignored = {""};
    if (gpc_option_named(m->task->command, "device", &ignored) &&
        (!settings->has_device || b->job->settings.has_device))
        settings->devices = b->settings.devices;
    if (gpc_option_named(m->task->command, "scratch", &ignored) && !settings->scratch && b->settings.scratch)
        check_step(m, m->task->node, gpc_job_set(m->job, "scratch", b->settings.scratch));
    if (gpc_option_named(m->task->command, "output", &ignored) && !settings->outputs.count && m->status == GPC_OK)
        check_step(m, m->task->node, list_file(m, m->task->node, "-", WRITTEN_ROWS));
    if (settings->io == GPC_UNSET) settings->io = b->settings.io;
    settings->verbose |= b->settings.verbose;
    settings->dry_run |= b->settings.dry_run;
    return GPC_OK;
}

gpc_status gpc_task_make_job(const gpc_batch *batch, gpc_task *task, gpc_job **job, gpc_error *err) {
    job_builder m = {batch, NULL, task};
    gpc_status status = make(&m, err);
    *job = m.job;
    GPC_TRY(status);
    *err = m.job->error;
    return m.status;
}

static gpc_status name_task(gpc_batch *b, gpc_task *task, gpc_error *err) {
    const gpc_node *name = gpc_yaml_key(task->node, "name");
    char numbered[32];
    snprintf(numbered, sizeof numbered, "job %zu", (size_t)(task - b->tasks) + 1);
    const char *text = name && *name->value->text ? name->value->text : numbered;
    bool plain = strlen(text) <= 100 && (!name || name->value->kind == GPC_NODE_TEXT);
    for (const char *at = text; *at; at++) plain &= (unsigned char)*at >= ' ' && *at != 0x7F;
    if (name && !plain) gpc_batch_add_error(b, name->value, "a name is one line of at most 100 bytes");
    task->name = strdup(plain ? text : numbered);
    task->files = malloc(sizeof *task->files);
    return task->name && task->files ? GPC_OK : GPC_NO_MEMORY(err);
}

static const gpc_command *find_command(const job_builder *m) {
    const gpc_node *key = own_or_default(m, "command");
    if (m->task->node->kind != GPC_NODE_MAP || !key) {
        gpc_batch_add_error(m->checked, m->task->node, "a job needs a command, as in 'command: knn'");
        return NULL;
    }
    const gpc_command *like = gpc_guess_command(m->batch->job->commands, key->value->text);
    bool exact = like && strcmp(like->info.name, key->value->text) == 0;
    if (exact && like != m->batch->job->command) return like;
    if (exact)
        gpc_batch_add_error(m->checked, key->value, "a job cannot run another job file; list its jobs here");
    else
        gpc_batch_add_error(m->checked, key->value, "'%s' is no command; %s%s%s", excerpt_of(key->value).text,
                            like ? "did you mean '" : "'gpucomp --help' lists them", like ? like->info.name : "",
                            like ? "'?" : "");
    return NULL;
}

gpc_status gpc_task_check(gpc_batch *b, gpc_task *task, gpc_error *err) {
    job_builder m = {b, b, task};
    GPC_TRY(name_task(b, task, err));
    task->command = find_command(&m);
    if (!task->command) return GPC_OK;
    gpc_status status = make(&m, err);
    if (status == GPC_OK && m.status == GPC_OK && m.job->command->check)
        check_step(&m, task->node, m.job->command->check(m.job, &m.job->error));
    gpc_job_free(m.job);
    return status;
}
