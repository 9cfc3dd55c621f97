/* The text of a device's plan, for --dry-run and --verbose. */
#pragma once

#include "runtime/device.h"

/* Adds the plan to the report of a dry run, or gives it as notes in a verbose one. `tiles` is the planner's own
 * description. With `io`, the outputs and the inputs' scratch space are shown too. */
gpc_status gpc_show_plan(const gpc_device_run *run, const gpc_env *env, const char *tiles, const gpc_io *io,
                         gpc_error *err);
