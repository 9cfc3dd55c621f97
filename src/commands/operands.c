#include "commands/operands.h"

gpc_status gpc_run_open_operand(gpc_run *run, const gpc_operand *operand, size_t index, gpc_input_settings settings,
                                gpc_read_options options, gpc_error *err) {
    static const char *const array_names[] = {"OBS", "REF", "FOUND", [GPC_GROUPS_INPUT] = "OBS's array of groups",
                                              "REF's array of groups"};
    const gpc_job *job = run->job;
    gpc_input **input = &run->io.inputs[index];
    options.format = operand->supplied ? operand->format : settings.format;
    options.supplied = operand->supplied;
    options.paths = operand->paths.items;
    options.path_count = operand->paths.count;
    options.columns = settings.columns;
    options.header = settings.header;
    options.text = settings.text;
    options.rows = settings.rows;
    if (index == 0 && *job->settings.replaced) gpc_note(&job->callbacks, "warning: %s", job->settings.replaced);
    options.hints.dtype = settings.dtype;
    options.hints.command_line = gpc_strbuf_text(&job->command_line);
    if (!options.hints.prefix && index < GPC_GROUPS_INPUT) options.hints.dim = job->settings.dim;
    options.io = job->settings.io == GPC_UNSET ? GPC_IO_AUTO : (gpc_io_mode)job->settings.io;
    options.scratch = job->settings.scratch;
    options.memory = run->env.reading_bytes;
    options.threads = run->env.threads;
    options.callbacks = &job->callbacks;
    const char *name = operand->supplied ? operand->supplied->name = array_names[index] : operand->text;
    gpc_copier copier = {0};
    if (!name) GPC_TRY(gpc_run_copier(run, operand->gpu, &copier, err));
    GPC_TRY(name ? gpc_input_open(input, name, &options, err)
                 : gpc_input_of_array(input, array_names[index], &operand->view, copier, &options, err));
    run->env.budget.decodes_blocks |= (*input)->metadata.decodes_blocks;
    run->env.budget.held_bytes += gpc_input_held_bytes(*input);
    return GPC_OK;
}
