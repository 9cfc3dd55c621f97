/* The program, from its words to its exit status: one client of gpucomp.h. */
#pragma once

#include "gpucomp.h"

#include <stdbool.h>

enum { GPC_EXIT_BAD_INPUT = 2 };

typedef struct gpc_program {
    gpc_context *context;    /* NULL if memory ran out */
    bool (*must_stop)(void); /* for another reason than a signal; or NULL */
    int errors_fd;           /* where standard error ends up: a terminal there gets a bar */
} gpc_program;

/* Sets the environment variables that tune CUDA and Arrow. It must come before any thread starts. */
void gpc_tune_libraries(void);

/* Runs a command line, and gives the exit status. */
int gpc_program_run(const gpc_program *program, int argc, char **argv);
