/* What jobs share: the threads, a memory pool, and each device, which is opened once. */
#pragma once

#include "cpu/cpu.h"
#include "runtime/memory_pool.h"

enum { GPC_MAX_GPUS = 64, GPC_MAX_DEVICES = 32 };

/* A device is a GPU's number, this, or GPC_UNSET for whichever finishes first. */
enum { GPC_DEVICE_CPU = -2 };

/* The devices that a job is to use. An empty list leaves the choice to the planner. */
typedef struct gpc_device_list {
    int each[GPC_MAX_DEVICES];
    size_t count;
    bool all;     /* The user said "all". */
    bool any_gpu; /* The user said "gpu", without a number. */
} gpc_device_list;

/* What jobs take where they are given no caps. */
typedef struct gpc_machine {
    uint64_t memory;
    unsigned cores;
} gpc_machine;

struct gpc_context {
    gpc_thread_pool *pool;
    const gpc_kernels *kernels;
    gpc_memory_pool memory_pool;
    const struct gpc_comm *comm; /* Set by gpucomp-mpi; else NULL. */
    bool without_slack;          /* For tests: the screen ignores its rounding errors. */
    gpc_int8_use int8_use;       /* For tests and the selftest. */
    bool always_cells;           /* For tests: every search by the tree uses spatial cells. */
    _Atomic bool gpu_started, told_of_no_gpu;

    pthread_mutex_t gpu_lock; /* Guards the GPUs. The CPU has another, so that it can work while CUDA starts. */
    gpc_backend *gpus[GPC_MAX_GPUS];

    pthread_mutex_t cpu_lock; /* Guards the rest. */
    gpc_backend *cpu;
    gpc_machine machine;
    double surveyed_at;
};

/* The machine's free memory and cores. The answer may be a second old, since looking takes longer than a small job. */
gpc_machine gpc_context_machine(gpc_context *context);

/* Gives the back end of GPC_DEVICE_CPU or of a GPU, and opens it at the first call. The context owns it. */
gpc_status gpc_context_backend(gpc_context *context, int device, gpc_backend **backend, gpc_error *err);

/* The time in which kernels have run, summed over all its GPUs. */
double gpc_context_kernel_seconds(gpc_context *context);

/* Every GPU that is new enough, and then the CPU. */
gpc_device_list gpc_all_devices(void);
