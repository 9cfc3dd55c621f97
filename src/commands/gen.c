/* gpucomp gen. */
#include "commands/gen.h"

#include <inttypes.h>
#include <stdio.h>

const char *const gpc_kind_names[] = {"uniform", "normal", "sphere", "brownian", NULL};

typedef struct gen {
    gpc_run run;
    gpc_random_params params;
    uint64_t columns, values;
    gpc_tiled_plan plan;
} gen;

gpc_dtype gpc_gen_dtype(const gpc_settings *settings) {
    if (settings->both.dtype != GPC_UNSET) return (gpc_dtype)settings->both.dtype;
    for (size_t i = 0; i < settings->outputs.count; i++) {
        const gpc_format *format = gpc_format_of_path(settings->outputs.items[i]);
        if (format && format->dtype != GPC_UNSET) return (gpc_dtype)format->dtype;
    }
    return GPC_F32;
}

static gpc_status read_recipe(gen *g, const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    if (!job->operand_count || !job->operands[0].text)
        return GPC_FAIL(err, GPC_EINPUT, "gen needs a KIND: uniform, normal, sphere or brownian");
    int kind;
    GPC_TRY(gpc_parse_word("gen", job->operands[0].text, gpc_kind_names, &kind, err));
    g->params = (gpc_random_params){(gpc_kind)kind, gpc_gen_dtype(settings), settings->radians, settings->seed};
    g->columns = settings->dim ? settings->dim : (kind == GPC_SPHERE ? 2 : 3);
    if (!settings->has_rows && !settings->start)
        return GPC_FAIL(err, GPC_EINPUT, "gen needs --rows, such as --rows 1e6");
    if (kind == GPC_SPHERE && g->columns != 2)
        return GPC_FAIL(err, GPC_EINPUT, "sphere has 2 columns, latitude and longitude; leave out --dim");
    if (kind != GPC_SPHERE && settings->radians) return GPC_FAIL(err, GPC_EINPUT, "--radians is only for sphere");
    if (kind == GPC_BROWNIAN) return gpc_check_brownian(job, err);
    if (settings->steps || settings->every || settings->start || settings->sigma >= 0 || settings->box >= 0 ||
        settings->boundary != GPC_UNSET)
        return GPC_FAIL(err, GPC_EINPUT,
                        "--steps, --every, --sigma, --boundary, --box and --start are only for brownian");
    if (kind != GPC_UNIFORM && !gpc_dtype_is_float(g->params.dtype))
        return GPC_FAIL(err, GPC_EINPUT, "%s cannot be made as %s; use f32, f64 or f16, or gen uniform",
                        gpc_kind_names[kind], gpc_dtype_names[g->params.dtype]);
    g->values = settings->rows * g->columns; /* the writer refuses a count that overflows */
    return GPC_OK;
}

static gpc_status plan_gen(void *context, gpc_budget budget, gpc_page *page, gpc_error *err) {
    gen *g = context;
    GPC_TRY(gpc_plan_tiled(&g->plan, (gpc_tiled_request){g->values, gpc_dtype_size(g->params.dtype)}, budget, err));
    g->run.plan = g->plan.pipeline;
    g->run.obs_tiles = g->plan.tiles;
    gpc_page_add(page, "tiles    %" PRIu64 " of %zu %s values\n", g->plan.tiles, g->plan.tile_items,
                 gpc_dtype_names[g->params.dtype]);
    return GPC_OK;
}

static gpc_status fill_tile(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    gen *g = context;
    uint64_t first = tile * g->plan.tile_items, count = gpc_min(g->plan.tile_items, g->values - first);
    worker->ops->generate(worker->stream, &g->params, first, count, worker->own);
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    GPC_TRY(
        gpc_worker_deliver(worker, worker->own, count, gpc_dtype_size(g->params.dtype), gpc_run_write, &g->run, err));
    gpc_worker_advance(worker, (double)count / (double)g->columns);
    return GPC_OK;
}

static gpc_status generate(gen *g, gpc_error *err) {
    gpc_run *run = &g->run;
    uint64_t rows = run->job->settings.rows;
    GPC_TRY(gpc_run_name_outputs(run, &run->job->settings.outputs,
                                 (gpc_table){rows, g->columns, .dtype = g->params.dtype}, err));
    gpc_planner planner = {
        gpc_generate_seconds(g->values, g->params.dtype, (gpc_processor){false, run->budget.threads}),
        gpc_generate_seconds(g->values, g->params.dtype, (gpc_processor){true}), plan_gen, g};
    GPC_TRY(gpc_run_place(run, planner, err));
    if (run->pipeline) {
        GPC_TRY(gpc_run_create_outputs(run, err));
        gpc_pipeline_stage(run->pipeline, "generating", (double)rows);
        GPC_TRY(gpc_pipeline_run(run->pipeline, g->plan.tiles, fill_tile, g, err));
    }
    char what[128];
    snprintf(what, sizeof what, "made %" PRIu64 " rows of %" PRIu64 " %s", rows, g->columns,
             gpc_dtype_names[g->params.dtype]);
    return gpc_run_finish(run, what, err);
}

gpc_status gpc_check_gen(const gpc_job *job, gpc_error *err) { return read_recipe(&(gen){0}, job, err); }

gpc_status gpc_run_gen(gpc_job *job, gpc_error *err) {
    gen g = {0};
    GPC_TRY(read_recipe(&g, job, err));
    if (g.params.kind == GPC_BROWNIAN) return gpc_run_brownian(job, err);
    gpc_run_begin(&g.run, job);
    gpc_status status = generate(&g, err);
    gpc_run_end(&g.run);
    return status;
}
