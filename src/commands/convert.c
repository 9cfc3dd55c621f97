/* gpucomp convert. */
#include "commands/tiled_command.h"

#include <inttypes.h>

enum { SPAN_VALUES = 1 << 15 };

typedef struct convert {
    gpc_tiled_command command;
    gpc_dtype dtype;
    bool may_round;
} convert;

typedef struct casting {
    const convert *c;
    const void *from;
    void *to;
    uint64_t first_row;
} casting;

static gpc_status cast_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const casting *job = context;
    const gpc_input *in = job->c->command.run.io.inputs[0];
    gpc_dtype dtype = job->c->dtype;
    for (size_t i = begin; i < end; i++) {
        double value = gpc_value(job->from, in->dtype, i);
        gpc_store_value(job->to, dtype, i, value);
        double kept = gpc_value(job->to, dtype, i);
        if (kept == value || (isnan(kept) && isnan(value))) continue;
        bool in_range = gpc_dtype_is_float(dtype) ? isfinite(kept) : kept == rint(value);
        if (in_range && job->c->may_round) continue;
        gpc_error_set(err, "%s: row %" PRIu64 ": %s cannot hold %.17g", in->name, job->first_row + i / in->columns,
                      gpc_dtype_names[dtype], value);
        if (in_range)
            gpc_error_append(err, " exactly; give --dtype %s to round it, or write .npy", gpc_dtype_names[dtype]);
        if (!in_range) gpc_error_append(err, "; choose a wider type");
        return GPC_EINPUT;
    }
    return GPC_OK;
}

static gpc_status convert_tile(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    convert *c = context;
    gpc_input *in = c->command.run.io.inputs[0];
    uint64_t first = tile * c->command.plan.tile_items, rows = gpc_min(c->command.plan.tile_items, in->rows - first);
    size_t values = rows * in->columns;
    casting job = {c, worker->own, worker->own, first};
    GPC_TRY(gpc_worker_upload(worker, gpc_input_rows(in), first, rows, worker->own, err));
    if (c->dtype != in->dtype) {
        job.to = worker->own + gpc_round_up(rows * gpc_input_row_bytes(in), sizeof(double));
        GPC_TRY(gpc_parallel_try(worker->threads, values, SPAN_VALUES, cast_span, &job, err));
    }
    GPC_TRY(gpc_worker_deliver(worker, job.to, values, gpc_dtype_size(c->dtype), gpc_tiled_command_write, c, err));
    gpc_worker_advance(worker, (double)rows);
    return GPC_OK;
}

static gpc_status plan_convert(void *context, gpc_budget budget, gpc_strbuf *out, gpc_error *err) {
    convert *c = context;
    const gpc_input *in = c->command.run.io.inputs[0];
    size_t row_bytes = gpc_round_up(gpc_input_row_bytes(in), sizeof(double)) + in->columns * gpc_dtype_size(c->dtype);
    GPC_TRY(gpc_plan_tiled(&c->command.plan, (gpc_tiled_request){in->rows, gpc_max(row_bytes, 1)}, budget, err));
    gpc_strbuf_add(out, "tiles    %" PRIu64 " of %zu rows, from %s to %s\n", c->command.plan.tiles,
                   c->command.plan.tile_items, gpc_dtype_names[in->dtype], gpc_dtype_names[c->dtype]);
    return GPC_OK;
}

static gpc_status prepare(void *context, gpc_error *err) {
    convert *c = context;
    gpc_run *run = &c->command.run;
    const gpc_job *job = run->job;
    char *out = job->operands[1].text;
    GPC_TRY(gpc_run_open_input(run, 0, gpc_input_overlay(job->settings.obs, job->settings.both), (gpc_read_options){0},
                               err));
    const gpc_input *in = run->io.inputs[0];
    const gpc_format *format = job->settings.output_format ? job->settings.output_format : gpc_format_of_path(out);
    c->may_round = job->settings.both.dtype != GPC_UNSET;
    c->dtype = c->may_round ? (gpc_dtype)job->settings.both.dtype : gpc_format_dtype_for(format, in->dtype);
    c->command.gpu_seconds = INFINITY; /* There is nothing for a GPU to do. */
    c->command.total_rows = (double)in->rows;
    gpc_table table = {in->rows, in->columns, .dtype = c->dtype};
    if (in->columns && in->columns <= GPC_PREVIEWED_COLUMNS && in->metadata.names.count == in->columns)
        table.names = in->metadata.names.texts;
    return gpc_run_name_outputs(run, &(gpc_texts){&out, 1}, table, err);
}

static void summarise(const void *context, gpc_strbuf *out) {
    const convert *c = context;
    const gpc_input *in = c->command.run.io.inputs[0];
    gpc_strbuf_add(out, "converted %" PRIu64 " rows of %u %s", in->rows, in->columns, gpc_dtype_names[c->dtype]);
}

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    if (job->operand_count == 2 && job->operands[1].text) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "convert takes two files: gpucomp convert IN OUT");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    static const gpc_tiled_steps steps = {.stage = "converting",
                                          .prepare = prepare,
                                          .plan = plan_convert,
                                          .run_tile = convert_tile,
                                          .summarise = summarise};
    convert c = {0};
    return gpc_run_tiled_command(&c.command, job, &steps, err);
}

const gpc_command gpc_cmd_convert = {
    .info = {"convert", "IN OUT", "write an array in another format, compressed or not"},
    .id = GPC_CONVERT,
    .max_operands = 2,
    .check = check_operands,
    .run = run_job};
