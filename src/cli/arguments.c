/* getopt_long is not used: it takes abbreviations, which every new option could then break. */
#include "cli/arguments.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct parser {
    gpc_job *job;
    const char *command;
    char **rest;
    gpc_arguments *found;
    bool names_stdout;
} parser;

/* `name` may be a letter. */
static const gpc_option_info *find_option(const parser *p, const char *name) {
    const gpc_option_info *option;
    for (size_t i = 0; (option = gpc_option_at(p->command, i)); i++)
        if (strcmp(name, option->name) == 0 || (name[0] && !name[1] && name[0] == option->letter)) break;
    return option;
}

/* `value` is what came in the same word, or NULL. */
static gpc_status take_option(parser *p, const char *name, const char *value) {
    p->found->help |= strcmp(name, "help") == 0 || strcmp(name, "h") == 0;
    p->found->version |= strcmp(name, "version") == 0;
    if (p->found->help || p->found->version) return GPC_OK;
    const gpc_option_info *option = find_option(p, name);
    if (!option) return gpc_job_set(p->job, name, value);
    if (!value && option->value && *p->rest && strncmp(*p->rest, "--", 2) != 0) value = *p->rest++;
    if (option->letter == 'q') p->found->quiet = !value || strchr("tTyY", *value) || strcasecmp(value, "on") == 0;
    if (option->letter == 'o' && value) {
        p->names_stdout |= strcmp(value, "-") == 0;
        p->found->writes_file = !p->names_stdout;
    }
    return gpc_job_set(p->job, option->name, value);
}

static gpc_status take_long(parser *p, const char *word) {
    const char *equals = strchrnul(word, '=');
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
    return take_option(p, name, *equals ? equals + 1 : NULL);
}

/* As in -qk5. */
static gpc_status take_letters(parser *p, const char *letters) {
    gpc_status status = GPC_OK;
    for (; *letters && status == GPC_OK; letters++) {
        const char name[] = {*letters, 0};
        const gpc_option_info *option = find_option(p, name);
        if (option && option->value) return take_option(p, name, letters[1] ? letters + 1 + (letters[1] == '=') : NULL);
        status = take_option(p, name, NULL);
    }
    return status;
}

gpc_status gpc_parse_arguments(gpc_job *job, const char *command, char **words, gpc_arguments *found) {
    parser p = {job, command, words, found};
    gpc_status status = GPC_OK;
    for (bool options = true; *p.rest && status == GPC_OK && !found->help && !found->version;) {
        const char *word = *p.rest++;
        if (!options || word[0] != '-' || !word[1])
            status = gpc_job_add_operand(job, word);
        else if (word[1] != '-')
            status = take_letters(&p, word + 1);
        else if (word[2])
            status = take_long(&p, word + 2);
        else
            options = false;
    }
    return status;
}
