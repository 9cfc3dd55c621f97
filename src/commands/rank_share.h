/* Divides a machine among the ranks of gpucomp-mpi that run on it. */
#pragma once

#include "commands/job.h"
#include "search/comm.h"

/* Gives the job this rank's GPU, and its part of the memory and the cores. Every rank must call it. */
gpc_status gpc_take_rank_share(gpc_job *job, const gpc_comm *comm, gpc_error *err);
