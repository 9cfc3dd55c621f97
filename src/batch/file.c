/* The top of a job file: its own keys, its defaults and its list of jobs. */
#include "batch/batch.h"

#include "base/numbers.h"
#include "base/spelling.h"

#include <stdlib.h>

static void add_key_error(gpc_batch *b, const gpc_node *key, const char *where, gpc_guess guess) {
    gpc_batch_add_error(b, key, "'%s' is no key %s; %s%s%s", gpc_excerpt_of(key->text).text, where,
                        guess.best ? "did you mean '" : "'man 5 gpucomp' lists them", guess.best ? guess.best : "",
                        guess.best ? "'?" : "");
}

static void read_own_key(gpc_batch *b, const gpc_node *key) {
    static const char *const sections[] = {"jobs", "defaults", "version"};
    gpc_guess guess = {key->text};
    for (size_t i = 0; i < GPC_COUNT(sections); i++) gpc_guess_consider(&guess, sections[i]);
    if (gpc_option_named(b->job->command, key->text, &guess))
        gpc_batch_set_option(b, b, b->own, key);
    else if (!guess.best || strcmp(guess.best, key->text) != 0)
        add_key_error(b, key, "of a job file's top level, where jobs' options go under 'defaults'", guess);
}

/* Sets a default in a job that is never run. A failure is added to the errors of `checked`, if that is not NULL. */
static gpc_status try_default(const gpc_batch *b, gpc_batch *checked, const gpc_command *command, const gpc_node *key,
                              bool *is_valid, gpc_error *err) {
    gpc_job *trial;
    GPC_TRY(gpc_batch_new_job(b, command, &trial, err));
    *is_valid = gpc_batch_set_option(b, checked, trial, key) == GPC_OK;
    gpc_job_free(trial);
    return GPC_OK;
}

/* A default is checked even if no job takes it. It must suit at least one command. */
static gpc_status check_default(gpc_batch *b, const gpc_node *key, gpc_error *err) {
    static const char *const shared[] = {"command", "inputs", "kind"};
    gpc_guess guess = {key->text};
    for (size_t i = 0; i < GPC_COUNT(shared); i++) gpc_guess_consider(&guess, shared[i]);
    if (guess.best && strcmp(guess.best, key->text) == 0) return GPC_OK;
    const gpc_command *first = NULL;
    for (gpc_command_table command = b->job->commands; *command; command++) {
        if (*command == b->job->command || !gpc_option_named(*command, key->text, &guess)) continue;
        bool is_valid;
        GPC_TRY(try_default(b, NULL, *command, key, &is_valid, err));
        if (is_valid) return GPC_OK;
        if (!first) first = *command;
    }
    if (first) return try_default(b, b, first, key, &(bool){false}, err);
    add_key_error(b, key, "of any job", guess);
    return GPC_OK;
}

static gpc_status read_defaults(gpc_batch *b, gpc_error *err) {
    const gpc_node *key = gpc_yaml_key(b->root, "defaults");
    if (!key || (key->value->kind == GPC_NODE_TEXT && !*key->value->text)) return GPC_OK;
    if (key->value->kind != GPC_NODE_MAP) {
        gpc_batch_add_error(b, key->value, "'defaults' takes keys and values, as in {metric: cosine}");
        return GPC_OK;
    }
    b->defaults = key->value;
    for (key = b->defaults->first; key; key = key->next) GPC_TRY(check_default(b, key, err));
    return GPC_OK;
}

static gpc_status read_jobs(gpc_batch *b, gpc_error *err) {
    const gpc_node *key = gpc_yaml_key(b->root, "jobs");
    if (!key || key->value->kind != GPC_NODE_LIST || !key->value->first) {
        gpc_batch_add_error(b, key ? key : b->root,
                            "the file needs 'jobs:' and a list under it, each job starting with '- '");
        return GPC_OK;
    }
    size_t count = 0;
    for (const gpc_node *job = key->value->first; job; job = job->next)
        if (++count > GPC_MAX_JOBS)
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: line %u, column %u: more than %d jobs are past the limit; split the file", b->path,
                            job->line, job->column, GPC_MAX_JOBS);
    b->tasks = calloc(count, sizeof *b->tasks);
    if (!b->tasks) return GPC_NO_MEMORY(err);
    for (const gpc_node *job = key->value->first; job; job = job->next) {
        b->tasks[b->count].node = job;
        GPC_TRY(gpc_task_check(b, &b->tasks[b->count++], err));
    }
    return GPC_OK;
}

static void overlay_flags(gpc_batch *b) {
    const gpc_settings *flags = &b->job->settings;
    gpc_settings *s = &b->settings;
    *s = b->own->settings;
    if (flags->has_device) s->devices = flags->devices;
    if (flags->concurrency) s->concurrency = flags->concurrency;
    if (flags->memory) s->memory = flags->memory;
    if (flags->device_memory) s->device_memory = flags->device_memory;
    if (flags->threads) s->threads = flags->threads;
    if (flags->io != GPC_UNSET) s->io = flags->io;
    if (flags->scratch) s->scratch = flags->scratch;
    if (flags->stats) s->stats = flags->stats;
    s->resume |= flags->resume;
    s->dry_run |= flags->dry_run;
    s->verbose |= flags->verbose;
}

gpc_status gpc_batch_read(gpc_batch *b, gpc_error *err) {
    GPC_TRY(gpc_yaml_read(b->path, &b->root, err));
    if (!b->root || b->root->kind != GPC_NODE_MAP)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %u, column 1: this is no job file, which has 'jobs:' and a list under it", b->path,
                        b->root ? b->root->line : 1);
    const gpc_node *version = gpc_yaml_key(b->root, "version");
    if (version && strcmp(version->value->text, "1") != 0)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: line %u, column %u: only version 1 of the format can be read; use a newer gpucomp",
                        b->path, version->line, version->column);
    GPC_TRY(gpc_batch_new_job(b, b->job->command, &b->own, err));
    for (const gpc_node *key = b->root->first; key; key = key->next) read_own_key(b, key);
    overlay_flags(b);
    GPC_TRY(read_defaults(b, err));
    return read_jobs(b, err);
}

void gpc_batch_free(gpc_batch *b) {
    for (gpc_task *task = b->tasks; task && task < b->tasks + b->count; task++) {
        for (size_t i = 0; i < task->file_count; i++) free(task->files[i].path);
        free(task->files);
        free(task->name);
        gpc_strbuf_free(&task->outcome);
        gpc_strbuf_free(&task->report);
        gpc_strbuf_free(&task->stats);
    }
    free(b->tasks);
    free(b->order);
    gpc_strbuf_free(&b->errors);
    gpc_job_free(b->own);
    gpc_yaml_free(b->root);
}
