/* gpucomp gen. */
#include "commands/brownian.h"
#include "commands/option_values.h"
#include "commands/tiled_command.h"

#include <inttypes.h>

static const char *const kind_names[] = {"uniform", "normal", "sphere", "brownian", NULL};

typedef struct gen {
    gpc_tiled_command command;
    gpc_random_params params;
    uint64_t columns, values;
} gen;

/* The type that was asked for, or that an output's format needs, or else f32. */
static gpc_dtype dtype_to_make(const gpc_settings *settings) {
    if (settings->both.dtype != GPC_UNSET) return (gpc_dtype)settings->both.dtype;
    if (settings->output_format) return gpc_format_dtype_for(settings->output_format, GPC_F32);
    for (size_t i = 0; i < settings->outputs.count; i++) {
        const gpc_format *format = gpc_format_of_path(settings->outputs.items[i]);
        if (format && format->dtype != GPC_UNSET) return (gpc_dtype)format->dtype;
    }
    return GPC_F32;
}

static gpc_status read_params(gen *g, const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    if (!job->operand_count || !job->operands[0].text)
        return GPC_FAIL(err, GPC_EINPUT, "gen needs a KIND: uniform, normal, sphere or brownian");
    int kind;
    GPC_TRY(gpc_parse_word("gen", job->operands[0].text, kind_names, &kind, err));
    g->params = (gpc_random_params){(gpc_kind)kind, dtype_to_make(settings), settings->radians, settings->seed};
    g->columns = settings->dim ? settings->dim : (kind == GPC_SPHERE ? 2 : 3);
    if (!settings->has_rows && !settings->start)
        return GPC_FAIL(err, GPC_EINPUT, "gen needs --rows, such as --rows 1e6");
    if (kind == GPC_SPHERE && g->columns != 2)
        return GPC_FAIL(err, GPC_EINPUT, "sphere has 2 columns, latitude and longitude; leave out --dim");
    if (kind != GPC_SPHERE && settings->radians) return GPC_FAIL(err, GPC_EINPUT, "--radians is only for sphere");
    if (kind == GPC_BROWNIAN) return gpc_check_brownian(job, g->params.dtype, err);
    if (settings->steps || settings->every || settings->start || settings->sigma >= 0 || settings->box >= 0 ||
        settings->boundary != GPC_UNSET)
        return GPC_FAIL(err, GPC_EINPUT,
                        "--steps, --every, --sigma, --boundary, --box and --start are only for brownian");
    if (kind != GPC_UNIFORM && !gpc_dtype_is_float(g->params.dtype))
        return GPC_FAIL(err, GPC_EINPUT, "%s cannot be made as %s; use f32, f64 or f16, or gen uniform",
                        kind_names[kind], gpc_dtype_names[g->params.dtype]);
    g->values = settings->rows * g->columns; /* the writer refuses a count that overflows */
    return GPC_OK;
}

static gpc_status plan_gen(void *context, gpc_budget budget, gpc_strbuf *out, gpc_error *err) {
    gen *g = context;
    GPC_TRY(
        gpc_plan_tiled(&g->command.plan, (gpc_tiled_request){g->values, gpc_dtype_size(g->params.dtype)}, budget, err));
    gpc_strbuf_add(out, "tiles    %" PRIu64 " of %zu %s values\n", g->command.plan.tiles, g->command.plan.tile_items,
                   gpc_dtype_names[g->params.dtype]);
    return GPC_OK;
}

static gpc_status fill_tile(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    gen *g = context;
    uint64_t first = tile * g->command.plan.tile_items, count = gpc_min(g->command.plan.tile_items, g->values - first);
    worker->ops->generate(worker->stream, &g->params, first, count, worker->own);
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    GPC_TRY(gpc_worker_deliver(worker, worker->own, count, gpc_dtype_size(g->params.dtype), gpc_tiled_command_write, g,
                               err));
    gpc_worker_advance(worker, (double)count / (double)g->columns);
    return GPC_OK;
}

static gpc_status prepare(void *context, gpc_error *err) {
    gen *g = context;
    gpc_run *run = &g->command.run;
    const gpc_settings *settings = &run->job->settings;
    g->command.cpu_seconds =
        gpc_generate_seconds(g->values, g->params.dtype, (gpc_processor){false, run->env.threads.count});
    g->command.gpu_seconds = gpc_generate_seconds(g->values, g->params.dtype, (gpc_processor){true});
    g->command.total_rows = (double)settings->rows;
    return gpc_run_name_outputs(run, &settings->outputs,
                                (gpc_table){settings->rows, g->columns, .dtype = g->params.dtype}, err);
}

static void summarise(const void *context, gpc_strbuf *out) {
    const gen *g = context;
    gpc_strbuf_add(out, "made %" PRIu64 " rows of %" PRIu64 " %s", g->command.run.job->settings.rows, g->columns,
                   gpc_dtype_names[g->params.dtype]);
}

static gpc_status check_options(const gpc_job *job, gpc_error *err) { return read_params(&(gen){0}, job, err); }

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    static const gpc_tiled_steps steps = {
        .stage = "generating", .prepare = prepare, .plan = plan_gen, .run_tile = fill_tile, .summarise = summarise};
    gen g = {0};
    GPC_TRY(read_params(&g, job, err));
    if (g.params.kind == GPC_BROWNIAN) return gpc_run_brownian(job, g.params.dtype, err);
    return gpc_run_tiled_command(&g.command, job, &steps, err);
}

const gpc_command gpc_cmd_gen = {
    .info = {"gen", "KIND", "make random rows: uniform, normal, sphere or brownian", kind_names},
    .id = GPC_GEN,
    .max_operands = 1,
    .check = check_options,
    .run = run_job};
