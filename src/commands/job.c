/* The public functions of a job. */
#include "commands/job.h"

#include "base/cancel.h"
#include "formats/arrow.h"

#include <stdlib.h>

gpc_status gpc_job_create(gpc_context *context, gpc_command_table commands, const gpc_command *command, gpc_job **job) {
    *job = calloc(1, sizeof **job);
    if (!*job) return GPC_ENOMEM;
    (*job)->context = context;
    (*job)->share.memory_pool = &context->memory_pool;
    (*job)->commands = commands;
    (*job)->command = command;
    (*job)->settings = gpc_default_settings();
    gpc_strbuf_add(&(*job)->command_line, "gpucomp %s", command->info.name);
    return GPC_OK;
}

static void forget_outcome(gpc_job *job) {
    gpc_strbuf *const texts[] = {&job->report, &job->stats, &job->long_message, &job->histogram, &job->summary};
    for (size_t i = 0; i < GPC_COUNT(texts); i++) gpc_strbuf_free(texts[i]);
    *job->error.message = 0;
    job->checkpoint_refused = false;
}

static void free_operand(gpc_operand *operand) {
    if (operand->supplied && operand->supplied->table) operand->supplied->table->close(operand->supplied->table);
    free(operand->supplied);
    gpc_texts_free(&operand->paths);
    free(operand->text);
}

void gpc_job_free(gpc_job *job) {
    if (!job) return;
    for (size_t i = 0; i < job->operand_count; i++) free_operand(&job->operands[i]);
    free(job->operands);
    for (size_t i = 0; i < GPC_COUNT(job->arrays); i++)
        if (job->arrays[i].grows) free(job->arrays[i].memory);
    forget_outcome(job);
    gpc_strbuf_free(&job->command_line);
    gpc_settings_free(&job->settings);
    free(job);
}

gpc_status gpc_job_set(gpc_job *job, const char *name, const char *value) {
    if (job->index && gpc_option_shapes_index(name))
        return GPC_FAIL(&job->error, GPC_EINPUT,
                        "--%s cannot change from query to query; give it when the index is made", name);
    GPC_TRY(gpc_settings_set(&job->settings, job->command->id, name, value, &job->error));
    gpc_strbuf_add(&job->command_line, " %s%s", strlen(name) == 1 ? "-" : "--", name);
    if (value) gpc_strbuf_add_word(&job->command_line, value);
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
    gpc_strbuf_add_word(&job->command_line, text);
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
    if (status != GPC_OK && !job->long_message.length) job->error = err;
    return status;
}

const char *gpc_job_message(const gpc_job *job) {
    return *job->error.message || !job->long_message.length ? job->error.message : gpc_strbuf_text(&job->long_message);
}
const char *gpc_job_report(const gpc_job *job) { return gpc_strbuf_text(&job->report); }
const char *gpc_job_histogram(const gpc_job *job) { return gpc_strbuf_text(&job->histogram); }
const char *gpc_job_summary(const gpc_job *job) { return gpc_strbuf_text(&job->summary); }
const char *gpc_job_stats(const gpc_job *job) { return gpc_strbuf_text(&job->stats); }
