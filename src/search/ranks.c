#include "search/ranks.h"

#include "backend/gpu.h"

#include <sched.h>
#include <stdlib.h>

/* Ranks that may use the same cores divide them. */
static void share_host(const gpc_comm *comm, gpc_machine machine, gpc_settings *settings) {
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    unsigned on_machine = comm->count_alike(0), on_cores = comm->count_alike(XXH3_64bits(&cores, sizeof cores));
    if (!settings->memory) settings->memory = machine.memory / on_machine;
    if (!settings->threads) settings->threads = gpc_max(machine.cores / on_cores, 1);
}

/* A launcher may show each rank other cards under the same numbers, so only their ids tell which are shared. */
static void share_gpus(const gpc_comm *comm, gpc_job *job) {
    gpc_devices *asked = &job->settings.devices, usable = {0};
    bool named = asked->count && !asked->any_gpu;
    if (!named) usable = gpc_all_devices();
    int device = named ? asked->each[comm->local_rank % asked->count]
                       : usable.each[comm->local_rank % gpc_max(usable.count - 1, 1)];
    gpc_gpu_info card = {0};
    gpc_error ignored; /* it comes again when the device is needed */
    if (device != GPC_DEVICE_CPU) gpc_gpu_describe(device, &card, &ignored);
    job->share.gpu = device == GPC_DEVICE_CPU ? 0 : device;
    job->share.gpu_sharers = comm->count_alike(XXH3_64bits(card.id, sizeof card.id));
    if (asked->count || asked->all) *asked = (gpc_devices){{asked->any_gpu ? job->share.gpu : device}, 1};
}

gpc_status gpc_ranks_join(gpc_ranks *ranks, gpc_job *job, gpc_error *err) {
    const gpc_comm *comm = job->context->comm;
    *ranks = (gpc_ranks){comm, .gathered = calloc(comm->count, GPC_MAX_GATHERED_BYTES)};
    share_host(comm, gpc_context_machine(job->context), &job->settings);
    share_gpus(comm, job);
    for (size_t i = 0; i < job->operand_count; i++)
        if (strcmp(job->operands[i].text, "-") == 0)
            return GPC_FAIL(err, GPC_EINPUT, "standard input reaches only one rank; save it to a file");
    return ranks->gathered ? GPC_OK : GPC_NO_MEMORY(err);
}

gpc_status gpc_ranks_leave(gpc_ranks *ranks, gpc_status status, gpc_error *err) {
    if (!ranks->failed) status = gpc_ranks_confer(ranks, status, err);
    /* A rank that ends takes the others with it, and rank 0 may still be saving a checkpoint. */
    ranks->comm->lowest(0);
    free(ranks->gathered);
    return status;
}

gpc_status gpc_ranks_confer(gpc_ranks *ranks, gpc_status status, gpc_error *err) {
    const gpc_comm *comm = ranks->comm;
    const uint64_t cancelled = comm->count, well = cancelled + 1;
    if (status != GPC_OK) comm->alarm();
    uint64_t failed = comm->lowest(status == GPC_OK ? well : (status == GPC_ECANCELLED ? cancelled : comm->rank));
    if (failed == well) return GPC_OK;
    ranks->failed = true;
    if (failed == cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    comm->broadcast(&status, sizeof status, (unsigned)failed);
    comm->broadcast(err, sizeof *err, (unsigned)failed);
    if (failed) gpc_error_append(err, " (on rank %u)", (unsigned)failed);
    return status;
}

const void *gpc_ranks_gather(gpc_ranks *ranks, const void *own, size_t bytes) {
    ranks->comm->gather(own, ranks->gathered, bytes);
    return ranks->gathered;
}

gpc_status gpc_ranks_agree(gpc_search *s, bool *alone, gpc_error *err) {
    gpc_status status = GPC_OK;
    GPC_TRY(gpc_ranks_confer(s->ranks, GPC_OK, err));
    *alone = gpc_ranks_any(s->ranks, s->plan.cell_levels);
    for (size_t i = 0; i < 2; i++) {
        const gpc_input *input = i ? s->obs : s->ref;
        const struct stat *file = &input->file.opened;
        const uint64_t own[] = {input->rows, input->columns, input->file.bytes, (uint64_t)file->st_mtim.tv_sec,
                                input->file.sample_hash};
        if (memcmp(own, gpc_ranks_gather(s->ranks, own, sizeof own), sizeof own) != 0)
            status = GPC_FAIL(err, GPC_EINPUT, "%s: rank 0 sees another file; put it on a file system that all share",
                              input->name);
    }
    return gpc_ranks_confer(s->ranks, status, err);
}

typedef struct account {
    uint64_t bytes_read, exact_pairs;
    bool on_gpu, bound_breached;
} account;

gpc_status gpc_ranks_add_up(gpc_search *s, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    gpc_run *run = s->run;
    gpc_counters counters = gpc_pipeline_counters(run->pipeline);
    account own = {0, counters.exact_pairs, run->backend->ops->upload != NULL, counters.bound_breached};
    for (size_t i = 0; i < GPC_MAX_INPUTS && run->inputs[i]; i++) {
        own.bytes_read += run->inputs[i]->bytes_read;
        GPC_TRY(gpc_input_verify(run->inputs[i], err));
    }
    GPC_TRY(gpc_ranks_confer(s->ranks, gpc_parts_sync(&run->writer, err), err));
    const account *all = gpc_ranks_gather(s->ranks, &own, sizeof own);
    unsigned gpus = own.on_gpu;
    for (unsigned rank = 1; rank < comm->count; rank++) {
        run->more_bytes_read += all[rank].bytes_read;
        run->counters.exact_pairs += all[rank].exact_pairs;
        run->counters.bound_breached |= all[rank].bound_breached;
        gpus += all[rank].on_gpu;
        gpc_histogram other = s->histogram;
        comm->carry(&other, sizeof other, rank);
        if (gpc_ranks_lead(s->ranks)) gpc_histogram_merge(&s->histogram, &other);
    }
    run->ranks = (gpc_rank_counts){comm->count, gpus, s->crew->shares_ref};
    return GPC_OK;
}
