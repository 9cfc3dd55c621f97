/* gpucomp filter. Each step is a pass over bands of rows. Between steps the image stays on the device, with FILTERS if
 * that fits too; or else it goes through scratch, and each band brings its halo. */
#include "commands/tiled_command.h"

#include <inttypes.h>

enum { LAUNCHES_IN_FLIGHT = 8 };

typedef struct filter {
    gpc_tiled_command command;
    gpc_input *image, *filters;
    gpc_image_filter shape; /* what all bands share */
    uint64_t height, sets, steps, step;
    bool image_stays, filters_stay;
    gpc_spill_buffer between[2]; /* an image that does not stay, after an even and an odd step */
} filter;

static size_t line_bytes(const filter *f) { return f->shape.width * gpc_dtype_size(f->shape.dtype); }
static size_t weight_line_bytes(const filter *f) { return f->shape.width * gpc_input_row_bytes(f->filters); }
static size_t image_bytes(const filter *f) { return gpc_round_up(f->height * line_bytes(f), GPC_ALIGNMENT); }
static uint64_t halo(const filter *f) { return f->shape.size / 2; }

static gpc_status check_shapes(filter *f, gpc_error *err) {
    const gpc_input *image = f->image, *filters = f->filters;
    const uint64_t *grid = gpc_input_grid(filters);
    uint64_t pixels = image->rows * image->columns, size = (uint64_t)sqrt(filters->columns);
    if (!pixels) return GPC_FAIL(err, GPC_EINPUT, "%s: it has no pixels; name an image with at least one", image->name);
    if (grid[0] && (grid[0] != image->rows || grid[1] != image->columns))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it is for %" PRIu64 " x %" PRIu64 " pixels, but %s has %" PRIu64 " x %u; make them agree",
                        filters->name, grid[0], grid[1], image->name, image->rows, image->columns);
    if (!filters->rows || filters->rows % pixels)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it has %" PRIu64 " rows, but %s has %" PRIu64
                        " pixels; give a row of weights for each, or whole sets of those",
                        filters->name, filters->rows, image->name, pixels);
    if (size * size != filters->columns || size % 2 == 0)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: %u weights make no square with a centre; give 1, 9, 25 or another odd square",
                        filters->name, filters->columns);
    int boundary = f->command.run.job->settings.boundary;
    f->shape =
        (gpc_image_filter){image->dtype == GPC_F64 || image->dtype == GPC_I32 ? GPC_F64 : GPC_F32, filters->dtype,
                           boundary == GPC_UNSET ? GPC_OPEN : (gpc_boundary)boundary, (uint32_t)size, image->columns};
    f->height = image->rows;
    f->sets = filters->rows / pixels;
    f->steps = f->command.run.job->settings.steps ? f->command.run.job->settings.steps : f->sets;
    f->sets = gpc_min(f->sets, f->steps);
    return GPC_OK;
}

/* A gpc_producer of the image before this step. Its lines count from the top of the first band's halo. */
static gpc_status read_lines(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                             gpc_error *err) {
    const filter *f = context;
    for (size_t done = 0, run; done < count; done += run) {
        int64_t line = (int64_t)(first + done) - (int64_t)halo(f),
                from = gpc_index_inside(f->shape.boundary, line, (int64_t)f->height);
        char *place = (char *)to + done * line_bytes(f);
        run = line >= 0 && line == from ? gpc_min(count - done, f->height - (uint64_t)line) : 1;
        if (from < 0) {
            memset(place, 0, line_bytes(f));
        } else if (f->step) {
            GPC_TRY(gpc_source_read(&f->between[(f->step - 1) % 2].source, place, run * line_bytes(f),
                                    (uint64_t)from * line_bytes(f), err));
        } else {
            GPC_TRY(gpc_input_read(f->image, threads, (uint64_t)from, run, place, err));
            gpc_widen(place, f->image->dtype, f->shape.dtype, run * f->shape.width);
        }
    }
    return GPC_OK;
}

/* A gpc_consumer of the image after this step. */
static gpc_status take_pixels(void *context, gpc_threads threads, const void *pixels, size_t count, gpc_error *err) {
    filter *f = context;
    if (f->step + 1 >= f->steps) return gpc_tiled_command_write(f, threads, pixels, count, err);
    return gpc_spill_buffer_append(&f->between[f->step % 2], pixels, count * gpc_dtype_size(f->shape.dtype), err);
}

static gpc_image_filter band_of(const filter *f, const gpc_worker *worker, uint64_t band) {
    gpc_image_filter b = f->shape;
    gpc_arena arena = gpc_arena_at(worker->own);
    uint64_t top = band * f->command.plan.tile_items;
    b.rows = (uint32_t)gpc_min(f->command.plan.tile_items, f->height - top);
    b.weights = f->filters_stay
                    ? worker->shared + 2 * image_bytes(f) + (f->step % f->sets * f->height + top) * weight_line_bytes(f)
                    : gpc_arena_take(&arena, b.rows * weight_line_bytes(f));
    b.first = f->image_stays ? top : halo(f);
    b.held = f->image_stays ? f->height : b.rows + 2 * halo(f);
    b.image =
        f->image_stays ? worker->shared + f->step % 2 * image_bytes(f) : gpc_arena_take(&arena, b.held * line_bytes(f));
    b.to = f->image_stays ? worker->shared + (f->step + 1) % 2 * image_bytes(f) + top * line_bytes(f)
                          : arena.base + arena.used;
    return b;
}

static gpc_status filter_band(gpc_worker *worker, uint64_t band, void *context, gpc_error *err) {
    filter *f = context;
    gpc_image_filter b = band_of(f, worker, band);
    uint64_t top = band * f->command.plan.tile_items, pixels = (uint64_t)b.rows * b.width;
    GPC_TRY(gpc_worker_upload(worker, gpc_input_rows(f->filters), (f->step % f->sets * f->height + top) * b.width,
                              pixels, (void *)b.weights, err));
    if (!f->image_stays)
        GPC_TRY(gpc_worker_fill(worker, (void *)b.image, top, b.held, line_bytes(f), read_lines, f, err));
    worker->ops->image_filter(worker->stream, &b);
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    if (!f->image_stays)
        GPC_TRY(gpc_worker_deliver(worker, b.to, pixels, gpc_dtype_size(b.dtype), take_pixels, f, err));
    gpc_worker_advance(worker, b.rows);
    return GPC_OK;
}

/* With everything on the device, the steps that are left need only one stream's order. */
static gpc_status filter_in_place(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    filter *f = context;
    for (uint64_t launches = 1; f->step < f->steps; f->step++) {
        for (uint64_t band = 0; band < f->command.plan.tiles; band++) {
            gpc_image_filter b = band_of(f, worker, band);
            worker->ops->image_filter(worker->stream, &b);
            gpc_worker_advance(worker, b.rows);
            if (launches++ % LAUNCHES_IN_FLIGHT == 0) GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
        }
    }
    return gpc_worker_synchronize(worker, NULL, err);
}

static gpc_status upload_image(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    filter *f = context;
    GPC_TRY(gpc_worker_fill(worker, worker->shared, halo(f), f->height, line_bytes(f), read_lines, f, err));
    return gpc_worker_synchronize(worker, NULL, err);
}

static gpc_status download_image(gpc_worker *worker, uint64_t task, void *context, gpc_error *err) {
    filter *f = context;
    return gpc_worker_deliver(worker, worker->shared + f->steps % 2 * image_bytes(f), f->height * f->shape.width,
                              gpc_dtype_size(f->shape.dtype), take_pixels, f, err);
}

static gpc_status run_passes(void *context, gpc_error *err) {
    filter *f = context;
    gpc_run *run = &f->command.run;
    if (!f->image_stays) GPC_TRY(gpc_input_spool(f->image, run->env.threads, &run->job->callbacks, err));
    if (!f->filters_stay && f->steps > f->sets)
        GPC_TRY(gpc_input_spool(f->filters, run->env.threads, &run->job->callbacks, err));
    if (f->image_stays) GPC_TRY(gpc_pipeline_run(f->command.device.pipeline, 1, upload_image, f, err));
    for (; f->step < (f->filters_stay ? f->sets : f->steps); f->step++) {
        gpc_spill_buffer_close(&f->between[f->step % 2]);
        GPC_TRY(gpc_pipeline_run(f->command.device.pipeline, f->command.plan.tiles, filter_band, f, err));
    }
    if (f->filters_stay) GPC_TRY(gpc_pipeline_run(f->command.device.pipeline, 1, filter_in_place, f, err));
    return f->image_stays ? gpc_pipeline_run(f->command.device.pipeline, 1, download_image, f, err) : GPC_OK;
}

static gpc_status plan_bands(filter *f, gpc_budget budget, bool image_stays, bool filters_stay, gpc_error *err) {
    gpc_tiled_request request = {f->height, weight_line_bytes(f) + (image_stays ? 0 : 2 * line_bytes(f)),
                                 gpc_max(line_bytes(f), gpc_input_row_bytes(f->filters)),
                                 image_stays ? 0 : 2 * (halo(f) * line_bytes(f) + GPC_ALIGNMENT)};
    if (image_stays)
        request.shared_bytes = 2 * image_bytes(f) + (filters_stay ? f->sets * f->height * weight_line_bytes(f) : 0);
    f->image_stays = image_stays;
    f->filters_stay = filters_stay;
    return gpc_plan_tiled(&f->command.plan, request, budget, err);
}

static gpc_status plan_filter(void *context, gpc_budget budget, gpc_strbuf *out, gpc_error *err) {
    filter *f = context;
    if ((f->steps == f->sets || plan_bands(f, budget, true, true, err) != GPC_OK) &&
        (f->steps == 1 || plan_bands(f, budget, true, false, err) != GPC_OK))
        GPC_TRY(plan_bands(f, budget, false, false, err));
    f->command.scratch_bytes = f->image_stays ? 0 : gpc_min(f->steps - 1, 2) * image_bytes(f);
    gpc_strbuf_add(out, "tiles    %" PRIu64 " bands of %zu rows, for %" PRIu64 " steps; IMAGE %s, and FILTERS %s\n",
                   f->command.plan.tiles, f->command.plan.tile_items, f->steps,
                   f->image_stays ? "stays on the device" : "streams",
                   f->filters_stay ? "stays on the device" : "streams");
    return GPC_OK;
}

static gpc_status prepare(void *context, gpc_error *err) {
    filter *f = context;
    gpc_run *run = &f->command.run;
    const gpc_settings *settings = &run->job->settings;
    gpc_input_settings weights =
        gpc_input_overlay(settings->ref, (gpc_input_settings){settings->both.dtype, GPC_UNSET});
    GPC_TRY(gpc_run_open_input(run, 0, settings->both, (gpc_read_options){0}, err));
    GPC_TRY(gpc_run_open_input(
        run, 1, weights,
        (gpc_read_options){.accept_grids = true, .hints = {.dim = settings->filters_dim, .prefix = "filters-"}}, err));
    f->image = run->io.inputs[0];
    f->filters = run->io.inputs[1];
    GPC_TRY(check_shapes(f, err));
    GPC_TRY(gpc_run_name_outputs(run, &settings->outputs,
                                 (gpc_table){f->height, f->shape.width, .dtype = f->shape.dtype}, err));
    double each_step = (double)f->height * f->shape.width * f->filters->columns;
    f->command.cpu_seconds =
        gpc_filter_seconds(each_step, f->steps, f->sets, (gpc_processor){false, run->env.threads.count});
    f->command.gpu_seconds = gpc_filter_seconds(each_step, f->steps, f->sets, (gpc_processor){true});
    f->command.total_rows = (double)f->steps * (double)f->height;
    return GPC_OK;
}

static void summarise(const void *context, gpc_strbuf *out) {
    const filter *f = context;
    gpc_strbuf_add(out, "filtered %" PRIu64 " x %u pixels by %u x %u weights, %" PRIu64 " time%s,", f->height,
                   f->shape.width, f->shape.size, f->shape.size, f->steps, f->steps > 1 ? "s" : "");
}

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    return job->operand_count == 2
               ? GPC_OK
               : GPC_FAIL(err, GPC_EINPUT, "filter takes two files: gpucomp filter IMAGE FILTERS -o FILE");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    static const gpc_tiled_steps steps = {.stage = "filtering",
                                          .prepare = prepare,
                                          .plan = plan_filter,
                                          .run_passes = run_passes,
                                          .summarise = summarise};
    filter f = {
        .between = {gpc_spill_buffer_new(job->settings.scratch, 0), gpc_spill_buffer_new(job->settings.scratch, 0)}};
    gpc_status status = gpc_run_tiled_command(&f.command, job, &steps, err);
    for (size_t i = 0; i < GPC_COUNT(f.between); i++) gpc_spill_buffer_close(&f.between[i]);
    return status;
}

const gpc_command gpc_cmd_filter = {.info = {"filter", "IMAGE FILTERS", "apply a filter of its own to each pixel"},
                                    .id = GPC_FILTER,
                                    .max_operands = 2,
                                    .check = check_operands,
                                    .run = run_job};
