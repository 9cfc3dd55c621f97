#include "commands/operands.h"

gpc_status gpc_run_open_operand(gpc_run *run, const gpc_operand *operand, size_t index, gpc_input_settings settings,
                                gpc_read_options options, gpc_error *err) {
    static const char *const array_names[] = {"OBS", "REF", "FOUND"};
    const gpc_job *job = run->job;
    gpc_input **reader = &run->io.inputs[index];
    options.format = settings.format;
    options.columns = settings.columns;
    options.header = settings.header;
    options.text = settings.text;
    if (index == 0 && *job->settings.replaced) gpc_note(&job->callbacks, "warning: %s", job->settings.replaced);
    options.hints =
        (gpc_layout_hints){options.purpose == GPC_TO_WEIGH ? options.hints.dim : job->settings.dim, settings.dtype,
                           options.purpose == GPC_TO_DESCRIBE ? NULL : job->command_line.text,
                           options.purpose == GPC_TO_WEIGH ? "filters-" : ""};
    options.scratch = job->settings.scratch;
    options.memory = run->env.reading_bytes;
    options.threads = run->env.threads;
    options.callbacks = &job->callbacks;
    gpc_source array = {array_names[index], -1, operand->values, .bytes = gpc_layout_bytes(&operand->layout)};
    if (!operand->text) GPC_TRY(gpc_run_copier(run, operand->gpu, &array.copier, err));
    GPC_TRY(operand->text ? gpc_input_open(reader, operand->text, &options, err)
                          : gpc_input_of_array(reader, array, operand->layout, &options, err));
    run->env.budget.held_bytes += gpc_input_held_bytes(*reader);
    return GPC_OK;
}
