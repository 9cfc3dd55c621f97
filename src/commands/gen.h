/* What gen's kinds share. */
#pragma once

#include "commands/run.h"

gpc_dtype gpc_gen_dtype(const gpc_settings *settings);

/* brownian.c */
gpc_status gpc_check_brownian(const gpc_job *job, gpc_error *err);
gpc_status gpc_run_brownian(gpc_job *job, gpc_error *err);
