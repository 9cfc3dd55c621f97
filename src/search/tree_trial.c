#include "search/tree_trial.h"

#include "base/system.h"
#include "cpu/cpu.h"
#include "plan/cost.h"
#include "plan/memory_shares.h"
#include "plan/methods.h"

enum {
    OBS_SAMPLES = 64,
    MIN_REF_SAMPLES = 1 << 10,
    MAX_REF_SAMPLES = 1 << 16,
    PART_DIVISOR = 8,
    MIN_SAMPLES_FOR_NEIGHBOUR = 32
};

/* A REF sample costs at most this for each of its values, when every walk meets it. */
static const double SAMPLE_VALUE_SECONDS = 1e-7;
static const double SHARE_OF_SEARCH = 0.02;

typedef struct trial {
    gpc_search *search;
    gpc_threads threads;
    const gpc_variant *tree;
    gpc_tile_pair tile_pair;
    gpc_tile part; /* Every PART_DIVISOR-th row of the REF sample. */
    void *index_work;
    gpc_backend *cpu;
    gpc_stream *stream;
} trial;

static size_t lay_out(trial *t, uint32_t ref_rows, void *memory) {
    const gpc_search_request *request = &t->search->request;
    gpc_tile_pair *pair = &t->tile_pair;
    const gpc_problem *problem = &pair->problem;
    uint32_t obs_rows = (uint32_t)gpc_min(OBS_SAMPLES, request->obs.rows);
    gpc_arena arena = gpc_arena_at(memory);
    pair->obs = gpc_tile_layout(&arena, problem, request->obs.dtype, obs_rows);
    pair->ref = gpc_tile_layout(&arena, problem, request->ref.dtype, ref_rows);
    t->part = gpc_tile_layout(&arena, problem, request->ref.dtype, ref_rows / PART_DIVISOR);
    pair->index = gpc_arena_take(&arena, t->tree->index_bytes(problem, ref_rows));
    t->index_work = gpc_arena_take(&arena, t->tree->index_work_bytes(problem, ref_rows, t->threads.count));
    pair->work = gpc_arena_take(&arena, t->tree->search_work_bytes(problem, obs_rows, t->threads.count));
    pair->lists =
        gpc_arena_take(&arena, problem->goal == GPC_NEAREST ? (size_t)obs_rows * problem->k * sizeof *pair->lists
                                                            : gpc_cpu_variants.pair_buffer_bytes(problem, obs_rows, 0));
    return arena.used;
}

/* Reads a tile's rows in runs that are spread evenly over the input. Runs are few where each is dear. */
static gpc_status read_sample(gpc_input *input, const gpc_tile *tile, gpc_error *err) {
    enum { RUNS = 512, GPU_RUNS = 32, DECODED_RUNS = 4 };
    uint64_t runs = gpc_input_rows(input)->sequential ? 1 : input->metadata.decodes_blocks ? DECODED_RUNS : RUNS;
    if (gpc_rows_on_device(gpc_input_rows(input), 0, NULL)) runs = GPU_RUNS;
    runs = gpc_min(runs, tile->rows);
    for (uint64_t run = 0; run < runs; run++) {
        uint64_t begin = run * tile->rows / runs, end = (run + 1) * tile->rows / runs;
        uint64_t passed_over = (input->rows - tile->rows) / runs * run;
        GPC_TRY(gpc_input_read(input, (gpc_threads){NULL, 1}, passed_over + begin, end - begin,
                               (char *)tile->stored + begin * gpc_input_row_bytes(input), err));
    }
    return GPC_OK;
}

/* The points that a walk meets in `ref`, on average. It is 0 if a sample has a bad row, which the search
 * will report. */
static gpc_status count_met(trial *t, gpc_tile ref, double *met, gpc_error *err) {
    const gpc_backend_ops *ops = t->cpu->ops;
    gpc_tile_pair pair = t->tile_pair;
    gpc_counters counters;
    pair.ref = ref;
    *met = 0;
    ops->load(t->stream, &pair.problem, &pair.obs);
    ops->load(t->stream, &pair.problem, &pair.ref);
    GPC_TRY(ops->synchronize(t->stream, &counters, err));
    if (counters.bad_row != GPC_NO_ROW) return GPC_OK;
    ops->index(t->stream, t->tree, &pair.problem, &pair.ref, pair.index, t->index_work);
    ops->search(t->stream, t->tree, &pair);
    GPC_TRY(ops->synchronize(t->stream, &counters, err));
    *met = 1 + (double)counters.exact_pairs / pair.obs.rows;
    return GPC_OK;
}

static gpc_status run_trial(trial *t, gpc_error *err) {
    gpc_search *s = t->search;
    gpc_tile ref = t->tile_pair.ref;
    size_t row_bytes = gpc_input_row_bytes(s->ref);
    GPC_TRY(read_sample(s->obs, &t->tile_pair.obs, err));
    GPC_TRY(read_sample(s->ref, &ref, err));
    for (size_t row = 0; row < t->part.rows; row++)
        memcpy((char *)t->part.stored + row * row_bytes, (char *)ref.stored + row * PART_DIVISOR * row_bytes,
               row_bytes);
    double in_all, in_part;
    GPC_TRY(count_met(t, ref, &in_all, err));
    GPC_TRY(count_met(t, t->part, &in_part, err));
    if (in_all > 0)
        s->request.tree_trial =
            (gpc_tree_trial){ref.rows, in_all, gpc_greater(log(in_all / in_part) / log(PART_DIVISOR), 0)};
    return GPC_OK;
}

/* The time that the search would take without a trial: on a fast GPU if one is named or holds OBS, else on the CPU. */
static double seconds_at_stake(const gpc_search *s) {
    const gpc_device_list *devices = &s->env->devices;
    bool gpu = gpc_rows_on_device(gpc_input_rows(s->obs), 0, NULL);
    for (size_t i = 0; i < devices->count; i++)
        gpu |= devices->each[i] != GPC_UNSET && devices->each[i] != GPC_DEVICE_CPU;
    return gpc_best_search_seconds(s->request, GPC_UNSET, (gpc_processor){gpu, s->env->threads.count}) /
           (gpu ? GPC_USUAL_CARD : 1);
}

/* The rows of the REF sample that time and memory allow, or 0 if those are too few to tell anything. */
static uint32_t count_samples(trial *t) {
    const gpc_search *s = t->search;
    const gpc_problem *problem = &s->request.problem;
    double affordable = SHARE_OF_SEARCH * seconds_at_stake(s) / (SAMPLE_VALUE_SECONDS * problem->columns);
    uint32_t rows = (uint32_t)gpc_min((uint64_t)gpc_lesser(affordable, MAX_REF_SAMPLES), s->request.ref.rows);
    uint64_t least = gpc_max(MIN_REF_SAMPLES, (uint64_t)MIN_SAMPLES_FOR_NEIGHBOUR * problem->k);
    while (rows >= least && lay_out(t, rows, NULL) > s->env->budget.host_bytes / GPC_TREE_TRIAL_DIVISOR) rows /= 2;
    return rows >= least ? rows : 0;
}

gpc_status gpc_try_tree(gpc_search *s, gpc_error *err) {
    gpc_problem problem = s->request.problem;
    if (s->method != GPC_UNSET || gpc_point_columns(&problem) <= GPC_NARROW_COLUMNS || !s->request.obs.rows ||
        !gpc_method_is_candidate(GPC_TREE, GPC_UNSET, &problem))
        return GPC_OK;
    problem.k += problem.self; /* A row may be in both samples, and would be its own nearest. */
    problem.self = problem.once = false;
    problem.filter = (gpc_filter){0};
    if (problem.goal == GPC_PAIRS) problem.goal = GPC_COUNTS;
    trial t = {.search = s,
               .threads = s->env->threads,
               .tree = gpc_choose_variant(&gpc_cpu_variants, GPC_TREE, (gpc_device_traits){0}, &problem),
               .tile_pair = {.problem = problem, .use = {.first = true}}};
    uint32_t samples = count_samples(&t);
    if (!samples) return GPC_OK;
    GPC_TRY(gpc_context_backend(s->env->context, GPC_DEVICE_CPU, &t.cpu, err));
    GPC_TRY(t.cpu->ops->open_stream(t.cpu, (gpc_host){.threads = t.threads}, &t.stream, err));
    size_t bytes = lay_out(&t, samples, NULL);
    void *memory = gpc_pages_new(bytes);
    lay_out(&t, samples, memory);
    gpc_status status = memory ? run_trial(&t, err) : GPC_NO_MEMORY(err);
    gpc_pages_free(memory, bytes);
    t.cpu->ops->close_stream(t.stream);
    return status;
}
