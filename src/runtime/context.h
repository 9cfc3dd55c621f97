/* What jobs share: the threads, and each GPU, which is opened once. */
#pragma once

#include "commands/options.h"
#include "cpu/cpu.h"
#include "runtime/memory_pool.h"

enum { GPC_MAX_GPUS = 64 };

/* What jobs take where they are given no caps. */
typedef struct gpc_machine {
    uint64_t memory;
    unsigned cores;
} gpc_machine;

struct gpc_context {
    gpc_thread_pool *pool;
    const gpc_kernels *kernels;
    bool without_slack;          /* for tests: see gpc_problem */
    bool always_cells;           /* for tests: see gpc_budget */
    const struct gpc_comm *comm; /* only for gpucomp-mpi */
    gpc_depot depot;
    pthread_mutex_t cpu_lock, gpu_lock; /* apart, so that the CPU can work while CUDA starts */
    gpc_backend *cpu, *gpus[GPC_MAX_GPUS];
    _Atomic bool gpu_started, told_of_no_gpu;
    gpc_machine machine; /* under cpu_lock, as is the next */
    double surveyed_at;
};

/* At most a second old, since looking takes longer than a small job. */
gpc_machine gpc_context_machine(gpc_context *context);
/* `device` is GPC_DEVICE_CPU or a GPU's number. The context keeps the back end. */
gpc_status gpc_context_backend(gpc_context *context, int device, gpc_backend **backend, gpc_error *err);
/* Over all its GPUs. */
double gpc_context_kernel_seconds(gpc_context *context);
/* Every GPU that is new enough, and the CPU. */
gpc_devices gpc_all_devices(void);
