/* The engine's gpc_comm, on MPI. One thread calls all of it. */
#pragma once

#include "search/comm.h"

/* Starts MPI. From here on, an error in MPI itself ends all ranks. */
const gpc_comm *gpc_mpi_start(void);

/* Ends MPI. Every rank must call it. */
void gpc_mpi_end(void);

/* Whether another rank has failed or was cancelled. */
bool gpc_mpi_is_aborted(void);
