#include "commands/rank_share.h"

#include "backend/gpu.h"

#include <sched.h>

/* Ranks that may use the same cores divide them. */
static void share_host(const gpc_comm *comm, gpc_machine machine, gpc_settings *settings) {
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    unsigned on_machine = comm->count_local(0), on_cores = comm->count_local(XXH3_64bits(&cores, sizeof cores));
    if (!settings->memory) settings->memory = machine.memory / on_machine;
    if (!settings->threads) settings->threads = gpc_max(machine.cores / on_cores, 1);
}

/* A launcher may show each rank other cards under the same numbers, so only their ids tell which are shared. */
static void share_gpus(const gpc_comm *comm, gpc_job *job) {
    gpc_device_list *asked = &job->settings.devices, usable = {0};
    bool named = asked->count && !asked->any_gpu;
    if (!named) usable = gpc_all_devices();
    int device = named ? asked->each[comm->local_rank % asked->count]
                       : usable.each[comm->local_rank % gpc_max(usable.count - 1, 1)];
    gpc_gpu_info card = {0};
    gpc_error ignored; /* It comes again when the device is needed. */
    if (device != GPC_DEVICE_CPU) gpc_gpu_describe(device, &card, &ignored);
    job->share.gpu = device == GPC_DEVICE_CPU ? 0 : device;
    job->share.gpu_sharers = comm->count_local(XXH3_64bits(card.id, sizeof card.id));
    if (asked->count || asked->all) *asked = (gpc_device_list){{asked->any_gpu ? job->share.gpu : device}, 1};
}

gpc_status gpc_take_rank_share(gpc_job *job, const gpc_comm *comm, gpc_error *err) {
    share_host(comm, gpc_context_machine(job->context), &job->settings);
    share_gpus(comm, job);
    for (size_t i = 0; i < job->operand_count; i++)
        if (strcmp(job->operands[i].text, "-") == 0)
            return GPC_FAIL(err, GPC_EINPUT, "standard input reaches only one rank; save it to a file");
    return GPC_OK;
}
