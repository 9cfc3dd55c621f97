/* gpucomp gen brownian, which makes paths where the other kinds make independent values. */
#pragma once

#include "commands/job.h"

/* Checks its options, for values of this type. */
gpc_status gpc_check_brownian(const gpc_job *job, gpc_dtype dtype, gpc_error *err);

/* Runs a job that has passed that check. */
gpc_status gpc_run_brownian(gpc_job *job, gpc_dtype dtype, gpc_error *err);
