#include "plan/methods.h"

#include "core/screen_bound.h"

static const double TILE_SECONDS = 0.5; /* A tile should take no longer, so that the progress bar keeps moving. */

/* ---- What the methods share ---- */

static uint64_t stored_row_bytes(const gpc_search_request *request, gpc_shape shape) {
    return request->problem.columns * gpc_dtype_size(shape.dtype);
}

/* An OBS row with its results. */
static uint64_t obs_row_bytes(const gpc_tiling *t) {
    const gpc_problem *problem = &t->request->problem;
    uint64_t pairs = problem->goal == GPC_PAIRS ? t->method->pairs_for_row : 0;
    return stored_row_bytes(t->request, t->request->obs) + (uint64_t)problem->k * sizeof(gpc_neighbour) +
           pairs * 2 * sizeof(gpc_pair);
}

/* The time to search all of OBS. Fewer rows than `rows_to_fill_gpu` leave part of a GPU idle, and so take as long as
 * that many. */
static double obs_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t rows_to_fill_gpu,
                          double row_seconds) {
    return (double)gpc_max(request->obs.rows, processor.gpu ? rows_to_fill_gpu : 1) * row_seconds;
}

/* The time to load and index REF `passes` times. */
static double ref_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t passes,
                          double row_seconds) {
    return (double)passes * (double)request->ref.rows * row_seconds * gpc_time_factor(processor);
}

/* ---- Brute force: the scan and the screen ---- */

enum { ROWS_IN_A_PANEL = 128 };

/* A key takes an instruction to widen each value and two to add it, but fetching the row takes longer. */
static const double FLOAT64_SHARE_OF_KEYS = 0.2;

/* How many of `rows` pairs, in a random order, beat the k-th best so far. */
static double survivors(const gpc_problem *problem, double rows) {
    double k = gpc_lesser(problem->k, rows);
    return k * (1 + log(rows / k));
}

/* Thresholds carry over between REF tiles, so a further tile costs an OBS row only its start and finish. */
static double brute_force_obs_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                                      double row_seconds) {
    double restarts = (double)(ref_tiles - 1) * gpc_rates_of(processor)->list * gpc_time_factor(processor);
    return obs_seconds(request, processor, ROWS_IN_A_PANEL, row_seconds + restarts);
}

static double tile_row_seconds(const gpc_tiling *t, uint64_t ref_rows) {
    return t->method->row_seconds(&t->request->problem, t->processor, ref_rows);
}

static uint64_t rows_in_time(double seconds_each) { return (uint64_t)gpc_lesser(TILE_SECONDS / seconds_each, 0x1p40); }

/* An OBS tile only has to fill the device. */
static uint64_t brute_force_obs_tile(const gpc_tiling *t) {
    bool gpu = t->processor.gpu;
    uint64_t timely = gpc_clamp(rows_in_time(tile_row_seconds(t, t->request->ref.rows)), gpu ? 1 << 12 : 192, 1 << 18);
    return gpc_min(timely, (gpu ? 512 : 64) * GPC_MIB / obs_row_bytes(t));
}

static uint64_t brute_force_ref_tile(const gpc_tiling *t) {
    const gpc_search_request *request = t->request;
    uint64_t ample = (t->processor.gpu ? 256 : 32) * GPC_MIB / stored_row_bytes(request, request->ref);
    uint64_t timely = rows_in_time(tile_row_seconds(t, ample) / (double)ample * (double)gpc_max(request->obs.rows, 1));
    return gpc_max(gpc_min(ample, gpc_max(timely, 1 << 16)), 8 * (uint64_t)request->problem.k);
}

/* The columns of float32 that cost as much as a row's bytes of bits do. */
static double scored_columns(const gpc_problem *problem, gpc_processor processor, gpc_method method) {
    if (!gpc_metric_takes_bits(problem->metric.id)) return gpc_point_columns(problem);
    return problem->columns * (processor.gpu || method == GPC_SCREEN ? 0.5 : 0.15);
}

static gpc_status scan_serves(const gpc_problem *problem, gpc_error *err) { return GPC_OK; }

static double scan_row_seconds(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows) {
    const gpc_rates *rate = gpc_rates_of(processor);
    double rows = (double)ref_rows, columns = scored_columns(problem, processor, GPC_SCAN);
    double keys = survivors(problem, rows) * (rate->survivor * (1 + processor.gpu) + columns * rate->survivor_step);
    return (rate->list + rows * (columns + rate->scan_start) * rate->scan_step) * gpc_time_factor(processor) +
           keys * gpc_float64_time_factor(processor, FLOAT64_SHARE_OF_KEYS);
}

static double scan_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                           uint64_t passes) {
    double row_seconds = scan_row_seconds(&request->problem, processor, request->ref.rows);
    return brute_force_obs_seconds(request, processor, ref_tiles, row_seconds) +
           ref_seconds(request, processor, passes, request->problem.columns * gpc_rates_of(processor)->value);
}

static const gpc_method_info scan_method = {
    .serves = scan_serves,
    .row_seconds = scan_row_seconds,
    .seconds = scan_seconds,
    .preferred_obs_tile = brute_force_obs_tile,
    .preferred_ref_tile = brute_force_ref_tile,
    .pairs_for_row = 128,
};

static gpc_status screen_serves(const gpc_problem *problem, gpc_error *err) {
    if (gpc_metric_form(problem->metric.id) == GPC_OTHER_NORM)
        return GPC_FAIL(err, GPC_EINPUT, "--method screen cannot serve %s; use --method auto",
                        gpc_metric_names[problem->metric.id]);
    if (problem->periods.count)
        return GPC_FAIL(err, GPC_EINPUT, "--method screen cannot serve --box; use --method auto");
    if (problem->columns > GPC_SCREEN_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "--method screen serves at most %d columns, not %u; use --method auto",
                        GPC_SCREEN_MAX_COLUMNS, problem->columns);
    return GPC_OK;
}

static double screen_row_seconds(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows) {
    const gpc_rates *rate = gpc_rates_of(processor);
    double rows = (double)ref_rows, columns = scored_columns(problem, processor, GPC_SCREEN);
    double keys = survivors(problem, rows) * (rate->survivor + columns * rate->survivor_step);
    return rate->list * gpc_time_factor(processor) +
           rows * (columns + rate->screen_start) * rate->screen_step * gpc_product_time_factor(processor) +
           keys * gpc_float64_time_factor(processor, FLOAT64_SHARE_OF_KEYS);
}

/* On the CPU, choosing the scaling and rounding REF take a time that shows. */
static double screen_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                             uint64_t passes) {
    const double scaling_seconds_for_column = 3e-6;
    const gpc_problem *problem = &request->problem;
    double scaling = processor.gpu ? 0 : problem->columns * scaling_seconds_for_column;
    double ref_row_seconds = problem->columns * gpc_rates_of(processor)->value * (processor.gpu ? 1 : 1.5);
    return scaling +
           brute_force_obs_seconds(request, processor, ref_tiles,
                                   screen_row_seconds(problem, processor, request->ref.rows)) +
           ref_seconds(request, processor, passes, ref_row_seconds);
}

/* Where OBS is REF and one tile holds it all, a GPU scores each pair only once. A larger tile would hold up the
 * progress bar and the checkpoints for too long. */
static uint64_t screen_obs_tile(const gpc_tiling *t) {
    const double most_seconds = 30;
    uint64_t rows = t->request->ref.rows;
    bool is_mirrored = t->processor.gpu && t->request->obs.rows == rows &&
                       gpc_screen_can_mirror(&t->request->problem) &&
                       gpc_screen_tries_int8(&t->request->problem, (uint32_t)gpc_min(rows, UINT32_MAX), 0);
    return is_mirrored && (double)rows * tile_row_seconds(t, rows) < most_seconds ? rows : brute_force_obs_tile(t);
}

static const gpc_method_info screen_method = {
    .serves = screen_serves,
    .row_seconds = screen_row_seconds,
    .seconds = screen_seconds,
    .preferred_obs_tile = screen_obs_tile,
    .preferred_ref_tile = brute_force_ref_tile,
    .pairs_for_row = 128,
    .wants_tensor_cores = true,
};

/* ---- The tree ---- */

static const double FLOAT64_SHARE_OF_WALK = 0.05;

static gpc_status tree_serves(const gpc_problem *problem, gpc_error *err) {
    gpc_metric metric = problem->metric.id;
    if (!gpc_metric_is_distance(metric))
        return GPC_FAIL(err, GPC_EINPUT, "--method tree cannot serve %s, which is no distance; use --method auto",
                        gpc_metric_names[metric]);
    if (gpc_metric_takes_bits(metric))
        return GPC_FAIL(err, GPC_EINPUT, "--method tree cannot serve %s; use --method auto", gpc_metric_names[metric]);
    if (gpc_point_columns(problem) > GPC_TREE_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "--method tree serves at most %d columns, not %u; use --method auto",
                        GPC_TREE_MAX_COLUMNS, problem->columns);
    return GPC_OK;
}

/* The points that a walk meets. Without a trial, they are taken to fill every column, and each dimension that they fill
 * makes them more. Latitudes and longitudes fill only two. */
static double points_met(const gpc_problem *problem, gpc_tree_trial trial, const gpc_rates *rate, double rows) {
    if (trial.rows) return gpc_lesser(rows, trial.met * pow(rows / trial.rows, trial.power));
    double k = gpc_lesser(problem->k, rows);
    double dimensions = gpc_metric_takes_lat_lon(problem->metric.id) ? 2 : problem->columns;
    return gpc_lesser(rows, 2 * k + 4.5 * pow(rate->tree_growth, dimensions) * pow(k, 0.55));
}

static double walk_seconds(const gpc_problem *problem, gpc_tree_trial trial, gpc_processor processor,
                           uint64_t ref_rows) {
    const gpc_rates *rate = gpc_rates_of(processor);
    double rows = (double)ref_rows, columns = gpc_point_columns(problem), k = gpc_lesser(problem->k, rows);
    bool is_wide = trial.rows || (processor.gpu && columns > GPC_NARROW_COLUMNS);
    double met = points_met(problem, trial, rate, rows),
           point_seconds = is_wide ? rate->wide_point : columns * rate->tree_step;
    double seconds = met * point_seconds + k * log2(k) * rate->heap + survivors(problem, met) * k * rate->shift +
                     log2(rows + 1) * rate->tree_level / 4;
    return seconds * gpc_float64_time_factor(processor, FLOAT64_SHARE_OF_WALK);
}

static double tree_row_seconds(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows) {
    return walk_seconds(problem, (gpc_tree_trial){0}, processor, ref_rows);
}

/* Building one level for one row. A GPU does it in shared memory only for points of up to 3 columns. */
static double level_seconds(const gpc_problem *problem, gpc_processor processor) {
    double columns = gpc_point_columns(problem);
    return gpc_rates_of(processor)->tree_level * gpc_greater(columns / GPC_NARROW_COLUMNS, 1) *
           (processor.gpu && columns > 3 ? 1.5 : 1);
}

static double tree_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                           uint64_t passes) {
    enum { ROWS_TO_FILL_A_CARD = 4000 };
    const gpc_rates *rate = gpc_rates_of(processor);
    uint64_t tile_rows = gpc_ceil_div(request->ref.rows, ref_tiles);
    double walks = (double)ref_tiles * walk_seconds(&request->problem, request->tree_trial, processor, tile_rows);
    walks += (double)(ref_tiles - 1) * rate->later_tile * gpc_time_factor(processor);
    double level = level_seconds(&request->problem, processor);
    double ref_row_seconds = request->problem.columns * rate->value + log2((double)tile_rows + 1) * level;
    return obs_seconds(request, processor, ROWS_TO_FILL_A_CARD, walks) +
           ((double)ref_tiles * (double)passes - 1) * rate->tile_pair +
           ref_seconds(request, processor, passes, ref_row_seconds);
}

/* An OBS tile should be as dense as REF, so that consecutive walks share their path. */
static uint64_t tree_obs_tile(const gpc_tiling *t) {
    uint64_t ref_rows = t->request->ref.rows;
    if (t->processor.gpu)
        return gpc_min(gpc_max(t->stays_on_gpu ? 1 << 24 : 1 << 22, ref_rows),
                       (t->stays_on_gpu ? 16 : 8) * GPC_GIB / obs_row_bytes(t));
    return gpc_min(gpc_clamp(ref_rows / 2, 1 << 18, 1 << 20), 128 * GPC_MIB / obs_row_bytes(t));
}

static uint64_t tree_ref_tile(const gpc_tiling *t) { return t->request->ref.rows; }

static const gpc_method_info tree_method = {
    .serves = tree_serves,
    .row_seconds = tree_row_seconds,
    .seconds = tree_seconds,
    .preferred_obs_tile = tree_obs_tile,
    .preferred_ref_tile = tree_ref_tile,
    .pairs_for_row = 24, /* A walk is cheap to repeat. */
    .wants_large_ref_tiles = true,
    .serves_cells = true,
};

/* ---- The table ---- */

#define NAME(id, name) #name,
const char *const gpc_method_names[] = {GPC_METHODS(NAME) NULL};

#define ROW(id, name) &name##_method,
static const gpc_method_info *const methods[] = {GPC_METHODS(ROW)};

const gpc_method_info *gpc_method_info_of(gpc_method method) { return methods[method]; }

gpc_status gpc_method_serves(int method, const gpc_problem *problem, gpc_error *err) {
    return method == GPC_UNSET ? GPC_OK : methods[method]->serves(problem, err);
}

bool gpc_method_is_candidate(gpc_method method, int asked, const gpc_problem *problem) {
    gpc_error ignored;
    return (asked == GPC_UNSET || asked == (int)method) && methods[method]->serves(problem, &ignored) == GPC_OK;
}

const gpc_variant *gpc_choose_variant(const gpc_variant_table *table, gpc_method method, gpc_device_traits device,
                                      const gpc_problem *problem) {
    for (const gpc_variant *const *row = table->rows; *row; row++)
        if ((*row)->method == method && (!(*row)->usable || (*row)->usable(device, problem))) return *row;
    return NULL;
}
