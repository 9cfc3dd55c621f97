#!/bin/sh
# One search on 64 GPUs, from files that all nodes share. See docs/clusters.md.
#   sbatch configs/search.sbatch knn queries.u8bin base.u8bin -k 100 -o truth.npy
#SBATCH --job-name=gpucomp
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=12
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=TERM@120
set -eu

# --mpi must suit the MPI library: pmix for Open MPI, pmi2 for MPICH and Intel MPI. "srun --mpi=list" shows the choice.
# --resume starts afresh where there is no checkpoint, so the same command serves a job that is submitted again.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    gpucomp-mpi "$@" --device gpu --resume
