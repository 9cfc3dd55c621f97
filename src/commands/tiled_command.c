#include "commands/tiled_command.h"

typedef struct planning {
    gpc_tiled_command *command;
    const gpc_tiled_steps *steps;
} planning;

static gpc_status plan_device(void *context, gpc_budget budget, gpc_device_plan *plan, gpc_strbuf *out,
                              gpc_error *err) {
    const planning *p = context;
    GPC_TRY(p->steps->plan(p->command, budget, out, err));
    *plan = (gpc_device_plan){.pipeline = p->command->plan.pipeline, .scratch_bytes = p->command->scratch_bytes};
    p->command->run.stats.obs_tiles = p->command->plan.tiles;
    return GPC_OK;
}

static gpc_status run_steps(gpc_tiled_command *c, const gpc_tiled_steps *steps, gpc_error *err) {
    gpc_run *run = &c->run;
    GPC_TRY(steps->prepare(c, err));
    gpc_planner planner = {.cpu_seconds = c->cpu_seconds,
                           .gpu_seconds = c->gpu_seconds,
                           .plan = plan_device,
                           .context = &(planning){c, steps}};
    GPC_TRY(gpc_device_open(&c->device, &run->env, 0, planner, &run->io, &run->stats, err));
    GPC_TRY(gpc_run_create_stats(run, err));
    if (!run->env.dry_run) {
        GPC_TRY(gpc_io_create_outputs(&run->io, &run->env, &c->plan.pipeline, err));
        gpc_pipeline_begin_stage(c->device.pipeline, run->env.callbacks, steps->stage, c->total_rows);
        GPC_TRY(steps->run_passes ? steps->run_passes(c, err)
                                  : gpc_pipeline_run(c->device.pipeline, c->plan.tiles, steps->run_tile, c, err));
    }
    gpc_device_close(&c->device, &run->stats);
    steps->summarise(c, &run->job->summary);
    return gpc_run_finish(run, NULL, err);
}

gpc_status gpc_run_tiled_command(gpc_tiled_command *command, gpc_job *job, const gpc_tiled_steps *steps,
                                 gpc_error *err) {
    gpc_run_begin(&command->run, job);
    command->run.env.devices.count = 1;
    gpc_status status = run_steps(command, steps, err);
    gpc_device_close(&command->device, &command->run.stats);
    gpc_run_end(&command->run);
    return status;
}

gpc_status gpc_tiled_command_write(void *command, gpc_threads threads, const void *items, size_t count,
                                   gpc_error *err) {
    return gpc_writer_put(&((gpc_tiled_command *)command)->run.io.writer, threads, items, count, err);
}
