/* gpucomp-mpi as Slurm starts it. Only srun's environment variables are imitated. */
#include "support.h"

/* MPI starts no daemon and opens no port. Its libraries leak. */
#define SINGLETON                                                                                                      \
    "export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self\n"                                    \
    "export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0\n"                                                               \
    "search() { env \"$@\" ${G}-mpi knn a.csv --self --device cpu -q -o o.csv 2>said; echo $? $(ls o.csv); }\n"

TestSuite(slurm, .init = set_up, .fini = tear_down);

Test(slurm, tasks_that_start_as_singletons_are_refused) {
    save_text("a.csv", "0\n1\n");
    expect_shell(SINGLETON "search SLURM_STEP_NUM_TASKS=8; grep -c '8 tasks.*srun --mpi=pmix' said", "2\n1\n");
}

Test(slurm, one_task_of_a_larger_allocation_runs) {
    save_text("a.csv", "0\n1\n");
    expect_shell(SINGLETON "search SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1", "0 o.csv\n");
}

Test(slurm, the_example_script_names_an_mpi) {
    expect_shell("srun() { echo $1; }; SLURM_CPUS_PER_TASK=1; unset SLURM_MPI_TYPE\n"
                 "for SLURM_MPI_TYPE in '' pmi2; do . '" GPC_SOURCE_ROOT "/configs/search.sbatch'; done",
                 "--mpi=pmix\n--mpi=pmi2\n");
}
