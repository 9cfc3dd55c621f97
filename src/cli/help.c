#include "cli/help.h"

#include <string.h>

static const char obs_and_ref[] = "OBS holds the rows to find neighbours for, and REF the rows to find them among.\n";

void gpc_print_overview(FILE *to) {
    fputs("Usage: gpucomp COMMAND [options]\n\n"
          "Exact nearest neighbours, on a GPU or the CPU, for files of any size.\n\nCommands:\n",
          to);
    const gpc_command_info *command;
    for (size_t i = 0; (command = gpc_command_at(i)); i++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s %s", command->name, command->operands);
        fprintf(to, "  %-21s %s\n", usage, command->help);
    }
    fprintf(to, "\n%s", obs_and_ref);
    fputs("\nTry:\n"
          "  gpucomp gen uniform --rows 1e6 -o obs.bin\n"
          "  gpucomp gen uniform --rows 1e5 --seed 1 -o ref.bin\n"
          "  gpucomp knn obs.bin ref.bin -k 3 -o nearest.csv\n\n"
          "'gpucomp COMMAND --help' lists a command's options, and 'man gpucomp' has the rest.\n",
          to);
}

static void print_option(FILE *to, const gpc_option_info *option) {
    char letter[8] = "    ", flags[64];
    if (option->letter) snprintf(letter, sizeof letter, option->name[1] ? "-%c, " : "-%c", option->letter);
    snprintf(flags, sizeof flags, "%s%s%s %s", letter, option->name[1] ? "--" : "", option->name[1] ? option->name : "",
             option->value ? option->value : "");
    fprintf(to, "  %-25s %s\n", flags, option->help);
}

/* The number of a command's first option under a heading. */
static size_t first_in_group(const char *command, const char *group) {
    size_t first = 0;
    while (gpc_option_at(command, first)->group != group) first++;
    return first;
}

static void print_group(FILE *to, const char *command, const char *group) {
    const gpc_option_info *option;
    fprintf(to, "\n%s:\n", group ? group : "Common options");
    for (size_t i = 0; (option = gpc_option_at(command, i)); i++)
        if (option->group == group) print_option(to, option);
}

void gpc_print_command_help(FILE *to, const gpc_command_info *command) {
    static const gpc_option_info own[] = {{"help", 'h', NULL, "print this"}, {"version", 0, NULL, "print the version"}};
    fprintf(to, "Usage: gpucomp %s %s%s[options]\n\nIt will %s.\n", command->name, command->operands,
            *command->operands ? " " : "", command->help);
    if (strstr(command->operands, "REF")) fputs(obs_and_ref, to);
    print_group(to, command->name, NULL);
    print_option(to, &own[0]);
    print_option(to, &own[1]);
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_at(command->name, i)); i++)
        if (option->group && i == first_in_group(command->name, option->group))
            print_group(to, command->name, option->group);
}
