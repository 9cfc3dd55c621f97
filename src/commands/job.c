/* The public functions of a job. */
#include "commands/job.h"

#include "base/cancel.h"

#include <stdlib.h>

static const gpc_command commands[] = {
    {{"knn", "OBS REF", "find the k nearest REF rows of each OBS row"}, GPC_KNN, 2, gpc_check_query, gpc_run_knn},
    {{"radius", "OBS REF", "find every pair of rows within a distance"},
     GPC_RADIUS,
     2,
     gpc_check_query,
     gpc_run_radius},
    {{"recall", "OBS REF FOUND", "score another tool's neighbours against the true ones"},
     GPC_RECALL,
     3,
     gpc_check_query,
     gpc_run_recall},
    {{"info", "FILE...", "tell what files hold"}, GPC_INFO, SIZE_MAX, gpc_check_info, gpc_run_info},
    {{"gen", "KIND", "make random rows: uniform, normal, sphere or brownian", gpc_kind_names},
     GPC_GEN,
     1,
     gpc_check_gen,
     gpc_run_gen},
    {{"filter", "IMAGE FILTERS", "apply a filter of its own to each pixel"},
     GPC_FILTER,
     2,
     gpc_check_filter,
     gpc_run_filter},
    {{"convert", "IN OUT", "write an array in another format, packed or not"},
     GPC_CONVERT,
     2,
     gpc_check_convert,
     gpc_run_convert},
    {{"run", "JOBS.yaml", "run the jobs of a file, side by side"}, GPC_RUN, 1, gpc_check_batch, gpc_run_batch},
    {{"devices", "", "list the GPUs and the CPU's features"}, GPC_DEVICES, 0, NULL, gpc_run_devices},
};

static const gpc_command *command_named(const char *name) {
    for (size_t i = 0; name && i < GPC_COUNT(commands); i++)
        if (strcmp(name, commands[i].info.name) == 0) return &commands[i];
    return NULL;
}

const char *gpc_version(void) { return GPC_VERSION; }

const gpc_command_info *gpc_command_at(size_t index) {
    return index < GPC_COUNT(commands) ? &commands[index].info : NULL;
}

const gpc_command_info *gpc_command_like(const char *name) {
    gpc_guess guess = {name};
    for (size_t i = 0; i < GPC_COUNT(commands); i++) gpc_guess_consider(&guess, commands[i].info.name);
    return guess.best ? &command_named(guess.best)->info : NULL;
}

const gpc_option_info *gpc_option_at(const char *command, size_t index) {
    return command_named(command) ? gpc_option_of(command_named(command)->id, index) : NULL;
}

const gpc_option_info *gpc_option_named(const char *command, const char *name, gpc_guess *guess) {
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_at(command, i)) && strcmp(name, option->name) != 0; i++)
        gpc_guess_consider(guess, option->name);
    return option;
}

gpc_status gpc_job_new(gpc_context *context, const char *command, gpc_job **job) {
    *job = NULL;
    if (!context || !command_named(command)) return GPC_EINPUT;
    *job = calloc(1, sizeof **job);
    if (!*job) return GPC_ENOMEM;
    (*job)->context = context;
    (*job)->share.depot = &context->depot;
    (*job)->command = command_named(command);
    (*job)->settings = gpc_default_settings();
    gpc_page_add(&(*job)->command_line, "gpucomp %s", command);
    return GPC_OK;
}

static void forget_outcome(gpc_job *job) {
    free(job->report);
    free(job->stats);
    free(job->long_message);
    job->report = job->stats = job->long_message = NULL;
    *job->histogram.text = *job->summary.text = *job->error.message = 0;
    job->checkpoint_refused = false;
}

void gpc_job_free(gpc_job *job) {
    if (!job) return;
    for (size_t i = 0; i < job->operand_count; i++) free(job->operands[i].text);
    free(job->operands);
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++)
        if (job->arrays[i].grows) free(job->arrays[i].memory);
    forget_outcome(job);
    gpc_settings_free(&job->settings);
    free(job);
}

gpc_status gpc_job_set(gpc_job *job, const char *name, const char *value) {
    GPC_TRY(gpc_settings_set(&job->settings, job->command->id, name, value, &job->error));
    gpc_page_add(&job->command_line, " %s%s", strlen(name) == 1 ? "-" : "--", name);
    if (value) gpc_page_add_word(&job->command_line, value);
    return GPC_OK;
}

gpc_status gpc_job_make_room(gpc_job *job, const char *what) {
    if (job->operand_count == job->command->max_operands)
        return GPC_FAIL(&job->error, GPC_EINPUT, "'%s' is one operand too many; the usage is gpucomp %s %s", what,
                        job->command->info.name, job->command->info.operands);
    gpc_operand *grown = realloc(job->operands, (job->operand_count + 1) * sizeof *grown);
    if (!grown) return GPC_NO_MEMORY(&job->error);
    job->operands = grown;
    return GPC_OK;
}

gpc_status gpc_job_add_operand(gpc_job *job, const char *text) {
    GPC_TRY(gpc_job_make_room(job, text));
    char *copy = strdup(text);
    if (!copy) return GPC_NO_MEMORY(&job->error);
    job->operands[job->operand_count++] = (gpc_operand){copy, .gpu = GPC_HOST};
    gpc_page_add_word(&job->command_line, text);
    return GPC_OK;
}

void gpc_job_on_progress(gpc_job *job, gpc_progress_callback *callback, void *user) {
    job->callbacks.progress = callback;
    job->callbacks.progress_user = user;
}

void gpc_job_on_note(gpc_job *job, gpc_note_callback *callback, void *user) {
    job->callbacks.note = callback;
    job->callbacks.note_user = user;
}

gpc_status gpc_job_run(gpc_job *job) {
    gpc_error err;
    forget_outcome(job);
    struct gpc_cancel_state state = {.thread = pthread_self(), .stage = "waiting", .unit = "bytes"};
    job->callbacks.state = &state;
    gpc_status status = job->command->check ? job->command->check(job, &err) : GPC_OK;
    if (status == GPC_OK) status = job->command->run(job, &err);
    job->callbacks.state = NULL;
    if (status != GPC_OK && !job->long_message) job->error = err;
    return status;
}

const char *gpc_job_message(const gpc_job *job) {
    return *job->error.message || !job->long_message ? job->error.message : job->long_message;
}
const char *gpc_job_report(const gpc_job *job) { return job->report ? job->report : ""; }
const char *gpc_job_histogram(const gpc_job *job) { return job->histogram.text; }
const char *gpc_job_summary(const gpc_job *job) { return job->summary.text; }
const char *gpc_job_stats(const gpc_job *job) { return job->stats ? job->stats : ""; }
