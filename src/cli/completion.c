/* Run by the build: prints the completion for bash, from the library's tables. */
#include "gpucomp.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static void print_flags(const gpc_option_info *option, const char *between) {
    if (option->letter) printf("-%c%s", option->letter, option->name[1] ? between : "");
    if (option->name[1]) printf("--%s", option->name);
}

/* With no reply, bash offers files. */
static void print_value_case(const gpc_option_info *option) {
    fputs("        ", stdout);
    print_flags(option, " | ");
    fputs(") words='", stdout);
    for (const char *const *word = option->words; word && *word; word++) printf("%s ", *word);
    bool files = strcmp(option->value, "FILE") == 0 || strcmp(option->value, "DIR") == 0;
    printf("'%s ;;\n", files ? "" : " files=");
}

static void print_command(const gpc_command_info *command) {
    const gpc_option_info *option;
    printf("    %s)\n        case $previous in\n", command->name);
    for (size_t i = 0; (option = gpc_option_at(command->name, i)); i++)
        if (option->value) print_value_case(option);
    fputs("        *) if [[ $current == -* ]]; then words='--help", stdout);
    for (size_t i = 0; (option = gpc_option_at(command->name, i)); i++) {
        putchar(' ');
        print_flags(option, " ");
    }
    fputs("'; else words='", stdout);
    for (const char *const *word = command->words; word && *word; word++) printf("%s ", *word);
    puts("'; fi ;;\n        esac ;;");
}

int main(void) {
    const gpc_command_info *command;
    puts("# shellcheck shell=bash\n_gpucomp() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' files=yes\n"
         "    if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD "
         "- 2]}; fi\n"
         "    if ((COMP_CWORD > 1)); then case ${COMP_WORDS[1]} in");
    for (size_t i = 0; (command = gpc_command_at(i)); i++) print_command(command);
    fputs("    esac; else files='' words='--help --version", stdout);
    for (size_t i = 0; (command = gpc_command_at(i)); i++) printf(" %s", command->name);
    puts("'; fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "    [[ $files ]] || compopt +o default 2>/dev/null\n"
         "    return 0\n"
         "}\ncomplete -o default -F _gpucomp gpucomp");
    return fflush(stdout) != 0 || ferror(stdout);
}
