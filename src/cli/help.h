/* --help, from the library's tables. */
#pragma once

#include "gpucomp.h"

#include <stdio.h>

/* Prints the list of commands. */
void gpc_print_overview(FILE *to);

/* Prints one command's usage and options. */
void gpc_print_command_help(FILE *to, const gpc_command_info *command);
