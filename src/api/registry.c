/* The table of commands, and the public functions that look things up in it. */
#include "batch/batch.h"

static const gpc_command *const commands[] = {&gpc_cmd_knn,     &gpc_cmd_radius,  &gpc_cmd_recall,   &gpc_cmd_info,
                                              &gpc_cmd_gen,     &gpc_cmd_filter,  &gpc_cmd_convert,  &gpc_cmd_run,
                                              &gpc_cmd_devices, &gpc_cmd_formats, &gpc_cmd_selftest, NULL};

const char *gpc_version(void) { return GPC_VERSION; }

const gpc_command_info *gpc_command_at(size_t index) {
    return index < GPC_COUNT(commands) - 1 ? &commands[index]->info : NULL;
}

const gpc_command_info *gpc_command_like(const char *name) {
    const gpc_command *found = gpc_guess_command(commands, name);
    return found ? &found->info : NULL;
}

const gpc_option_info *gpc_option_at(const char *command, size_t index) {
    const gpc_command *found = gpc_command_named(commands, command);
    return found ? gpc_option_of(found->id, index) : NULL;
}

gpc_status gpc_job_new(gpc_context *context, const char *command, gpc_job **job) {
    const gpc_command *found = gpc_command_named(commands, command);
    *job = NULL;
    return context && found ? gpc_job_create(context, commands, found, job) : GPC_EINPUT;
}
