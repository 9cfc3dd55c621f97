#include "commands/command.h"

const gpc_command *gpc_command_named(gpc_command_table table, const char *name) {
    while (*table && (!name || strcmp(name, (*table)->info.name) != 0)) table++;
    return *table;
}

const gpc_command *gpc_guess_command(gpc_command_table table, const char *name) {
    gpc_guess guess = {name};
    for (gpc_command_table command = table; *command; command++) gpc_guess_consider(&guess, (*command)->info.name);
    return gpc_command_named(table, guess.best);
}

const gpc_option_info *gpc_option_named(const gpc_command *command, const char *name, gpc_guess *guess) {
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_of(command->id, i)) && strcmp(name, option->name) != 0; i++)
        gpc_guess_consider(guess, option->name);
    return option;
}
