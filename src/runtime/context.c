#include "runtime/context.h"

#include "backend/gpu.h"
#include "base/system.h"

#include <stdlib.h>

gpc_context *gpc_context_new(void) {
    gpc_context *context = malloc(sizeof *context);
    if (!context) return NULL;
    *context = (gpc_context){.pool = gpc_thread_pool_new(),
                             .kernels = gpc_cpu_best_kernels(),
                             .memory_pool = gpc_memory_pool_new(0, 0, 0),
                             .gpu_lock = PTHREAD_MUTEX_INITIALIZER,
                             .cpu_lock = PTHREAD_MUTEX_INITIALIZER};
    if (context->pool) return context;
    free(context);
    return NULL;
}

void gpc_context_free(gpc_context *context) {
    if (!context) return;
    gpc_memory_pool_close(&context->memory_pool);
    if (context->cpu) context->cpu->ops->close(context->cpu);
    for (size_t i = 0; i < GPC_MAX_GPUS; i++)
        if (context->gpus[i]) context->gpus[i]->ops->close(context->gpus[i]);
    gpc_thread_pool_free(context->pool);
    free(context);
}

void gpc_context_keep_buffers(gpc_context *context) { context->memory_pool.max_idle = GPC_BUFFER_KIND_COUNT; }

gpc_machine gpc_context_machine(gpc_context *context) {
    pthread_mutex_lock(&context->cpu_lock);
    if (!context->machine.cores || gpc_now() > context->surveyed_at + 1) {
        context->machine = (gpc_machine){gpc_usable_memory() / 4 * 3, gpc_usable_cores()};
        context->surveyed_at = gpc_now();
    }
    gpc_machine machine = context->machine;
    pthread_mutex_unlock(&context->cpu_lock);
    return machine;
}

gpc_status gpc_context_backend(gpc_context *context, int device, gpc_backend **backend, gpc_error *err) {
    if (device >= GPC_MAX_GPUS) return GPC_FAIL(err, GPC_EDEVICE, "there is no gpu:%d", device);
    gpc_backend **kept = device == GPC_DEVICE_CPU ? &context->cpu : &context->gpus[device];
    gpc_status status = GPC_OK;
    pthread_mutex_t *lock = device == GPC_DEVICE_CPU ? &context->cpu_lock : &context->gpu_lock;
    pthread_mutex_lock(lock);
    if (!*kept)
        status = device == GPC_DEVICE_CPU ? gpc_cpu_open(context->kernels, kept, err) : gpc_gpu_open(device, kept, err);
    *backend = *kept;
    if (device != GPC_DEVICE_CPU && *kept) context->gpu_started = true;
    pthread_mutex_unlock(lock);
    return status;
}

double gpc_context_kernel_seconds(gpc_context *context) {
    double seconds = 0;
    pthread_mutex_lock(&context->gpu_lock);
    for (gpc_backend **gpu = context->gpus; gpu < context->gpus + GPC_MAX_GPUS; gpu++)
        if (*gpu && (*gpu)->ops->kernel_seconds) seconds += (*gpu)->ops->kernel_seconds(*gpu);
    pthread_mutex_unlock(&context->gpu_lock);
    return seconds;
}

gpc_device_list gpc_all_devices(void) {
    gpc_device_list all = {0};
    gpc_gpu_info info;
    gpc_error ignored;
    for (int ordinal = 0; ordinal < GPC_MAX_DEVICES - 1 && gpc_gpu_describe(ordinal, &info, &ignored) == GPC_OK;
         ordinal++)
        if (info.major * 10 + info.minor >= GPC_MIN_CAPABILITY) all.each[all.count++] = ordinal;
    all.each[all.count++] = GPC_DEVICE_CPU;
    return all;
}
