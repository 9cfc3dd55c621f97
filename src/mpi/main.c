/* gpucomp-mpi: the program on every rank. Only rank 0 prints. */
#include "cli/program.h"
#include "mpi/comm.h"
#include "runtime/context.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* mpirun gives its ranks a pipe for errors, and copies that to its own. */
static int open_launchers_errors(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/2", (int)getppid());
    struct stat errors;
    if (stat(path, &errors) != 0 || !S_ISCHR(errors.st_mode)) return STDERR_FILENO;
    return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
}

static bool is_shared_out(const char *word) {
    for (size_t i = 0; word && gpc_command_at(i); i++)
        if (strcmp(word, gpc_command_at(i)->name) == 0) return strcmp(word, "knn") == 0 || strcmp(word, "radius") == 0;
    return true; /* it is no command, as the program will say */
}

/* How many processes the launcher started. mpirun's figure comes first, since mpirun may itself run in a Slurm step. */
static long launched_processes(void) {
    const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < GPC_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value) return strtol(value, NULL, 10);
    }
    return 1;
}

int main(int argc, char **argv) {
    gpc_tune_libraries();
    const gpc_comm *comm = gpc_mpi_start();
    FILE *nowhere = comm->rank ? fopen("/dev/null", "we") : NULL;
    if (nowhere) stdout = stderr = nowhere;
    gpc_program program = {gpc_context_new(), gpc_mpi_is_aborted, open_launchers_errors()};
    if (program.context && comm->count > 1) program.context->comm = comm;
    int code = GPC_EXIT_BAD_INPUT;
    /* Singletons would each do the whole search, and write the same output. */
    if (comm->count == 1 && launched_processes() > 1)
        fprintf(stderr,
                "gpucomp: %ld tasks were started, but MPI sees each as a job of one rank; start them with "
                "'srun --mpi=pmix' (or pmi2; see 'srun --mpi=list'), or with this MPI library's own mpirun\n",
                launched_processes());
    else if (is_shared_out(argv[1]))
        code = gpc_program_run(&program, argc, argv);
    else
        fprintf(stderr, "gpucomp: only knn and radius run on ranks; use gpucomp %s\n", argv[1]);
    gpc_context_free(program.context);
    gpc_mpi_end();
    return code;
}
