/* A command of the program. Each exports one of these; api/registry.c lists them. */
#pragma once

#include "commands/options.h"

typedef struct gpc_command {
    gpc_command_info info;
    gpc_command_id id;
    size_t max_operands;
    /* Optional: checks what can be checked without opening a file. */
    gpc_status (*check)(const gpc_job *job, gpc_error *err);
    /* Runs a job that has passed that check. */
    gpc_status (*run)(gpc_job *job, gpc_error *err);
} gpc_command;

extern const gpc_command gpc_cmd_knn, gpc_cmd_radius, gpc_cmd_recall, gpc_cmd_info, gpc_cmd_gen, gpc_cmd_filter,
    gpc_cmd_convert, gpc_cmd_devices, gpc_cmd_formats, gpc_cmd_selftest;

/* All commands, ended by NULL. A job carries it, since `run` is a command that makes jobs of the others. */
typedef const gpc_command *const *gpc_command_table;

/* The command of this name, or NULL. */
const gpc_command *gpc_command_named(gpc_command_table table, const char *name);

/* The command that a mistyped name is nearest to, or NULL. */
const gpc_command *gpc_guess_command(gpc_command_table table, const char *name);

/* A command's option of this name. If there is none, it gives NULL, and `guess` has seen all the command's options. */
const gpc_option_info *gpc_option_named(const gpc_command *command, const char *name, gpc_guess *guess);
