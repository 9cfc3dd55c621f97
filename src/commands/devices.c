/* gpucomp devices. */
#include "commands/devices.h"

#include "backend/gpu.h"
#include "base/numbers.h"
#include "base/system.h"
#include "commands/job.h"

static void list_gpu(gpc_strbuf *out, int ordinal) {
    gpc_gpu_info info;
    gpc_error why;
    if (gpc_gpu_describe(ordinal, &info, &why) != GPC_OK) {
        gpc_strbuf_add(out, "gpu:%-2d cannot be used: %s\n", ordinal, why.message);
        return;
    }
    gpc_strbuf_add(out, "gpu:%-2d %s, %s, %d multiprocessors, compute capability %d.%d", ordinal, info.model,
                   gpc_bytes_text((double)info.total_bytes).text, info.multiprocessors, info.major, info.minor);
    if (info.major * 10 + info.minor < GPC_MIN_CAPABILITY)
        gpc_strbuf_add(out, " (too old: the least that works is 7.5)");
    gpc_strbuf_add(out, "; driver for CUDA %d.%d, built with %d.%d\n", info.driver_version / 1000,
                   info.driver_version % 1000 / 10, info.runtime_version / 1000, info.runtime_version % 1000 / 10);
}

void gpc_list_devices(const gpc_context *context, gpc_strbuf *out) {
    gpc_error why;
    int count = 0;
    if (gpc_gpu_count(&count, &why) != GPC_OK) gpc_strbuf_add(out, "gpu    none can be used: %s\n", why.message);
    for (int ordinal = 0; ordinal < count; ordinal++) list_gpu(out, ordinal);
    gpc_strbuf_add(out, "cpu    %u threads, %s, %s free\n", gpc_usable_cores(), gpc_cpu_kernels_name(context->kernels),
                   gpc_bytes_text((double)gpc_usable_memory()).text);
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    gpc_list_devices(job->context, &job->report);
    return gpc_strbuf_check(&job->report, err);
}

const gpc_command gpc_cmd_devices = {.info = {"devices", "", "list the GPUs and the CPU's features"},
                                     .id = GPC_DEVICES,
                                     .max_operands = 0,
                                     .run = run_job};
