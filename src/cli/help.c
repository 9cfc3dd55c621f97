#include "cli/help.h"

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

void gpc_print_command_help(FILE *to, const gpc_command_info *command) {
    static const gpc_option_info own[] = {{"help", 'h', NULL, "print this"}, {"version", 0, NULL, "print the version"}};
    fprintf(to, "Usage: gpucomp %s %s%s[options]\n\nIt will %s.\n\nOptions:\n", command->name, command->operands,
            *command->operands ? " " : "", command->help);
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_at(command->name, i)); i++) print_option(to, option);
    print_option(to, &own[0]);
    print_option(to, &own[1]);
}
