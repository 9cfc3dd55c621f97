/* A task takes some particles through all their steps, a chunk of steps at a time. */
#include "commands/brownian.h"
#include "plan/memory_shares.h"

#include "commands/tiled_command.h"

#include <inttypes.h>

enum { MIN_WHOLE_PATH_BYTES = 64 << 10, MAX_WHOLE_PATH_BYTES = 16 << 20, MAX_CHUNK_STEPS = 1 << 20 };

typedef struct brownian {
    gpc_tiled_command command;
    gpc_brownian_chunk motion; /* What all chunks share. */
    uint64_t particles, steps, kept;
    uint64_t kept_in_tile; /* Positions of one particle. If that is not all of them, a tile has no other particle. */
} brownian;

gpc_status gpc_check_brownian(const gpc_job *job, gpc_dtype dtype, gpc_error *err) {
    const gpc_settings *s = &job->settings;
    if (!s->steps) return GPC_FAIL(err, GPC_EINPUT, "brownian needs --steps, such as --steps 1000");
    if (s->every > s->steps)
        return GPC_FAIL(err, GPC_EINPUT, "--every is more than --steps, so nothing would be kept; lower it");
    if (s->boundary > GPC_OPEN && !(s->box > 0))
        return GPC_FAIL(err, GPC_EINPUT, "--boundary needs the box's side, such as --box 100");
    if (s->boundary <= GPC_OPEN && s->box >= 0)
        return GPC_FAIL(err, GPC_EINPUT, "--box needs --boundary reflect, periodic or absorb");
    if (s->sigma > 1e18 || s->box > 1e36)
        return GPC_FAIL(err, GPC_EINPUT, "--sigma is past 1e18, or --box past 1e36; use a larger unit");
    if (dtype != GPC_F32 && dtype != GPC_F64)
        return GPC_FAIL(err, GPC_EINPUT, "brownian cannot be made as %s; use f32 or f64", gpc_dtype_names[dtype]);
    return GPC_OK;
}

static gpc_status open_start(brownian *b, gpc_error *err) {
    const gpc_settings *settings = &b->command.run.job->settings;
    GPC_TRY(gpc_run_open_operand(&b->command.run, &(gpc_operand){settings->start}, 0, settings->both,
                                 (gpc_read_options){.check_values = true}, err));
    const gpc_input *start = b->command.run.io.inputs[0];
    if ((settings->has_rows && settings->rows != start->rows) || (settings->dim && settings->dim != start->columns) ||
        !start->columns)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it has %" PRIu64
                        " rows of %u columns, and must have a row for each particle; leave out --rows and --dim",
                        start->name, start->rows, start->columns);
    b->particles = start->rows;
    b->motion.columns = start->columns;
    return GPC_OK;
}

static gpc_status read_start(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                             gpc_error *err) {
    const brownian *b = context;
    gpc_input *start = b->command.run.io.inputs[0];
    GPC_TRY(gpc_input_read(start, threads, first, count, to, err));
    gpc_widen(to, start->dtype, GPC_F64, count * start->columns);
    for (size_t i = 0; i < count * start->columns; i++) {
        double value = ((const double *)to)[i];
        if (!(fabs(value) <= gpc_lesser(b->motion.half_box, GPC_MAX_MAGNITUDE)))
            return GPC_FAIL(
                err, GPC_EINPUT, "%s: row %" PRIu64 ": %g is %s", start->name, first + i / start->columns, value,
                isfinite(b->motion.half_box) ? "outside the box, whose centre is 0; move it, or give a larger --box"
                                             : "no position; correct this row");
    }
    return GPC_OK;
}

static size_t row_bytes(const brownian *b) { return b->motion.columns * gpc_dtype_size(b->motion.dtype); }

/* Short enough for a watchdog or a cancel, and for its kept positions to fit. */
static uint32_t chunk_steps(const brownian *b, const gpc_worker *worker, uint32_t particles) {
    uint64_t moves = worker->backend->is_gpu ? (uint64_t)1 << 31 : (uint64_t)1 << 24;
    uint64_t steps = gpc_min(moves / ((uint64_t)particles * b->motion.columns), MAX_CHUNK_STEPS);
    if (b->kept_in_tile < b->kept) steps = gpc_min(steps, b->kept_in_tile * b->motion.every);
    return (uint32_t)gpc_max(steps / 4 * 4, 4);
}

static gpc_status move_particles(gpc_worker *worker, uint64_t tile, void *context, gpc_error *err) {
    brownian *b = context;
    gpc_brownian_chunk s = b->motion;
    gpc_arena arena = gpc_arena_at(worker->own);
    s.first_particle = tile * b->command.plan.tile_items;
    s.particles = (uint32_t)gpc_min(b->command.plan.tile_items, b->particles - s.first_particle);
    s.positions = GPC_TAKE(&arena, double, (size_t)s.particles *s.columns);
    s.absorbed_at = GPC_TAKE(&arena, uint64_t, s.particles);
    s.paths = arena.base + arena.used;
    s.kept = b->kept_in_tile;
    s.from_origin = !b->command.run.io.inputs[0];
    if (!s.from_origin)
        GPC_TRY(gpc_worker_upload_by(worker, gpc_input_rows(b->command.run.io.inputs[0]), s.first_particle, s.particles,
                                     s.columns * sizeof(double), s.positions, read_start, b, err));
    for (uint32_t most = chunk_steps(b, worker, s.particles); s.steps_before < b->steps; s.from_origin = false) {
        s.steps = (uint32_t)gpc_min(most, b->steps - s.steps_before);
        worker->ops->brownian_chunk(worker->stream, &s);
        GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
        s.steps_before += s.steps;
        gpc_worker_advance(worker, (double)s.particles * s.steps / (double)s.every);
        if (s.kept == b->kept && s.steps_before < b->steps) continue;
        uint64_t kept = s.steps_before / s.every - s.kept_before;
        GPC_TRY(gpc_worker_deliver(worker, s.paths, s.particles * kept * s.columns, gpc_dtype_size(s.dtype),
                                   gpc_tiled_command_write, b, err));
        s.kept_before += kept;
    }
    return GPC_OK;
}

static gpc_status plan_brownian(void *context, gpc_budget budget, gpc_strbuf *out, gpc_error *err) {
    brownian *b = context;
    uint64_t room =
        gpc_min(budget.host_bytes, budget.gpu ? budget.device_bytes : UINT64_MAX) / GPC_BROWNIAN_PATHS_DIVISOR;
    b->kept_in_tile =
        gpc_min(gpc_max(gpc_clamp(room, MIN_WHOLE_PATH_BYTES, MAX_WHOLE_PATH_BYTES) / row_bytes(b), 4), b->kept);
    size_t state_bytes = (b->motion.columns + (size_t)1) * sizeof(double);
    gpc_tiled_request request = {b->particles, state_bytes + b->kept_in_tile * row_bytes(b), state_bytes,
                                 2 * (size_t)GPC_ALIGNMENT, .max_items = b->kept_in_tile < b->kept};
    GPC_TRY(gpc_plan_tiled(&b->command.plan, request, budget, err));
    gpc_strbuf_add(out, "tiles    %" PRIu64 " of %zu particles, which each keep %" PRIu64 " positions\n",
                   b->command.plan.tiles, b->command.plan.tile_items, b->kept);
    return GPC_OK;
}

static gpc_status prepare(void *context, gpc_error *err) {
    brownian *b = context;
    gpc_run *run = &b->command.run;
    const gpc_settings *s = &run->job->settings;
    b->motion = (gpc_brownian_chunk){.seed = s->seed,
                                     .dtype = b->motion.dtype,
                                     .boundary = s->boundary == GPC_UNSET ? GPC_OPEN : (gpc_boundary)s->boundary,
                                     .sigma = s->sigma < 0 ? 1 : s->sigma,
                                     .half_box = s->box > 0 ? s->box / 2 : INFINITY,
                                     .columns = s->dim ? (uint32_t)s->dim : 3,
                                     .every = gpc_max(s->every, 1)};
    b->particles = s->rows;
    b->kept = s->steps / b->motion.every;
    b->steps = b->kept * b->motion.every;
    if (s->start) GPC_TRY(open_start(b, err));
    gpc_table table = {.columns = b->motion.columns, .dtype = b->motion.dtype};
    if (__builtin_mul_overflow(b->particles, b->kept, &table.rows))
        table.rows = UINT64_MAX; /* which the writer refuses */
    gpc_brownian_request work = {.particles = b->particles,
                                 .columns = b->motion.columns,
                                 .steps = b->steps,
                                 .path_bytes = b->kept * row_bytes(b)};
    b->command.cpu_seconds = gpc_brownian_seconds(work, (gpc_processor){false, run->env.threads.count});
    b->command.gpu_seconds = gpc_brownian_seconds(work, (gpc_processor){true});
    b->command.total_rows = (double)table.rows;
    return gpc_run_name_outputs(run, &s->outputs, table, err);
}

static void summarise(const void *context, gpc_strbuf *out) {
    const brownian *b = context;
    gpc_strbuf_add(out, "moved %" PRIu64 " particles by %" PRIu64 " steps, for %" PRIu64 " rows", b->particles,
                   b->steps, b->particles * b->kept);
}

gpc_status gpc_run_brownian(gpc_job *job, gpc_dtype dtype, gpc_error *err) {
    static const gpc_tiled_steps steps = {.stage = "generating",
                                          .prepare = prepare,
                                          .plan = plan_brownian,
                                          .run_tile = move_particles,
                                          .summarise = summarise};
    brownian b = {.motion.dtype = dtype};
    return gpc_run_tiled_command(&b.command, job, &steps, err);
}
