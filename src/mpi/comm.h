/* The engine's gpc_comm, on MPI. One thread calls all of it. */
#pragma once

#include "search/comm.h"

/* Between these two, MPI ends all ranks if it fails. */
const gpc_comm *gpc_mpi_start(void);
void gpc_mpi_end(void);

/* Whether another rank has failed or was cancelled. */
bool gpc_mpi_is_aborted(void);
