/* Opens a job's operands as inputs. */
#pragma once

#include "commands/run.h"

/* Opens a file or an array as run->io.inputs[index]. `wanted` has what the command asks of it, such as the metric and
 * the labels; the user's options for reading are added here. It takes --dim, unless `wanted` names
 * another option for that. */
gpc_status gpc_run_open_operand(gpc_run *run, const gpc_operand *operand, size_t index, gpc_input_settings settings,
                                gpc_read_options wanted, gpc_error *err);

/* Opens the job's operand of that index. */
static inline gpc_status gpc_run_open_input(gpc_run *run, size_t index, gpc_input_settings settings,
                                            gpc_read_options wanted, gpc_error *err) {
    return gpc_run_open_operand(run, &run->job->operands[index], index, settings, wanted, err);
}
