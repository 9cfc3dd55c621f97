/* The table of commands, and the public functions that look things up in it. */
#include "batch/batch.h"

static const gpc_command *const commands[] = {&gpc_cmd_knn,     &gpc_cmd_radius, &gpc_cmd_recall,
                                              &gpc_cmd_info,    &gpc_cmd_gen,    &gpc_cmd_filter,
                                              &gpc_cmd_convert, &gpc_cmd_run,    &gpc_cmd_devices};

static const gpc_command *command_named(const char *name) {
    for (size_t i = 0; name && i < GPC_COUNT(commands); i++)
        if (strcmp(name, commands[i]->info.name) == 0) return commands[i];
    return NULL;
}

const char *gpc_version(void) { return GPC_VERSION; }

const gpc_command_info *gpc_command_at(size_t index) {
    return index < GPC_COUNT(commands) ? &commands[index]->info : NULL;
}

const gpc_command_info *gpc_command_like(const char *name) {
    gpc_guess guess = {name};
    for (size_t i = 0; i < GPC_COUNT(commands); i++) gpc_guess_consider(&guess, commands[i]->info.name);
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
    return context && command_named(command) ? gpc_job_create(context, command_named(command), job) : GPC_EINPUT;
}
