#include "commands/recall_scoring.h"

#include <stdlib.h>

enum { BATCH_ITEMS = 1 << 15, SPAN_ITEMS = 512 };

static int by_id(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* One row of the batch that is being scored. */
typedef struct scored_row {
    const gpc_scoring *scoring;
    size_t number;
    double *room;    /* For two points and a stored row. */
    double farthest; /* The distance of its farthest true neighbour, or NaN until that is needed. */
} scored_row;

static size_t room_bytes(const gpc_scoring *s) {
    return 3 * sizeof(double) * gpc_point_columns(&s->search->request.problem);
}

/* The distance as it is printed, but negated for an inner product, so that less is nearer. */
static gpc_status distance_to(const scored_row *r, uint64_t index, double *distance, gpc_error *err) {
    const gpc_search *search = r->scoring->search;
    const gpc_problem *problem = &search->request.problem;
    uint32_t columns = gpc_point_columns(problem);
    double *points[] = {r->room, r->room + columns}, *stored = r->room + 2 * (size_t)columns;
    const void *rows[] = {r->scoring->obs_values + r->number * gpc_input_row_bytes(search->obs), stored};
    GPC_TRY(gpc_input_read(search->ref, (gpc_threads){NULL, 1}, index, 1, stored, err));
    for (gpc_side side = GPC_OBS; side <= GPC_REF; side++) {
        gpc_rows *source = gpc_rows_of_side(search, side);
        gpc_error cause;
        if (gpc_row_check(problem->metric, rows[side], source->dtype, problem->columns, &cause) != GPC_OK)
            return gpc_rows_fail_at(source, side == GPC_REF ? index : r->scoring->rows + r->number, cause.message, err);
        gpc_row_to_point(problem->metric, rows[side], source->dtype, problem->columns, points[side]);
        for (uint32_t c = 0; c < columns; c++)
            points[side][c] = gpc_wrap(points[side][c], gpc_period_of(&problem->periods, c));
    }
    *distance = gpc_key_to_distance(problem->metric,
                                    gpc_key(problem->metric.id, &problem->periods, points[0], points[1], columns));
    if (!gpc_metric_is_distance(problem->metric.id)) *distance = -*distance;
    return GPC_OK;
}

static gpc_status ties_with_truth(scored_row *r, const int64_t *true_ids, size_t count, uint64_t index, bool *ties,
                                  gpc_error *err) {
    const gpc_search *search = r->scoring->search;
    double distance;
    GPC_TRY(gpc_rows_pass(&search->request.problem.filter, search->attributes, r->scoring->rows + r->number, index,
                          ties, err));
    if (!*ties) return GPC_OK;
    for (size_t i = 0, unknown = isnan(r->farthest) ? count : 0; i < unknown; i++) {
        GPC_TRY(distance_to(r, (uint64_t)true_ids[i], &distance, err));
        r->farthest = gpc_greater(r->farthest, distance);
    }
    GPC_TRY(distance_to(r, index, &distance, err));
    *ties = distance <= r->farthest;
    return GPC_OK;
}

/* Turns the number of a row in REF's file into its index among the valid rows, or -1. */
static gpc_status index_of(const gpc_input *ref, int64_t *id, gpc_error *err) {
    uint64_t row = (uint64_t)*id - ref->first_row, index = GPC_SKIPPED;
    if (row < gpc_input_all_rows(ref)) GPC_TRY(gpc_skipped_rows_index_of(&ref->skipped, row, &index, err));
    *id = (int64_t)index;
    return GPC_OK;
}

/* Sorts ids, and moves to the front those that are neither -1 nor repeats. Gives their number. */
static size_t keep_distinct(int64_t *ids, size_t count) {
    size_t kept = 0;
    qsort(ids, count, sizeof *ids, by_id);
    for (size_t i = 0; i < count; i++)
        if (ids[i] >= 0 && (!kept || ids[i] != ids[kept - 1])) ids[kept++] = ids[i];
    return kept;
}

/* Under --self a row's own id is right, since other tools return it. */
static gpc_status score_row(scored_row r, gpc_error *err) {
    const gpc_scoring *s = r.scoring;
    const gpc_problem *problem = &s->search->request.problem;
    int64_t *ids = s->ids + r.number * s->k, *true_ids = s->true_ids + r.number * problem->k;
    gpc_row_score *score = &s->scores[r.number];
    score->wanted = keep_distinct(true_ids, problem->k);
    for (size_t i = 0; i < s->k; i++) GPC_TRY(index_of(s->search->ref, &ids[i], err));
    for (size_t i = 0, count = keep_distinct(ids, s->k); i < count && score->right < score->wanted; i++) {
        bool is_right = (problem->self && (uint64_t)ids[i] == gpc_own_ref_row(problem, s->rows + r.number)) ||
                        bsearch(&ids[i], true_ids, score->wanted, sizeof *true_ids, by_id);
        if (!is_right) GPC_TRY(ties_with_truth(&r, true_ids, score->wanted, (uint64_t)ids[i], &is_right, err));
        score->right += is_right;
    }
    return GPC_OK;
}

static gpc_status score_span(void *scoring, size_t begin, size_t end, gpc_error *err) {
    double *room = malloc(room_bytes(scoring));
    if (!room) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (size_t i = begin; i < end && status == GPC_OK; i++)
        status = score_row((scored_row){scoring, i, room, NAN}, err);
    free(room);
    return status;
}

static uint64_t missed(gpc_row_score score) { return score.wanted - score.right; }

static void add_score(gpc_scoring *s, gpc_row_score score) {
    s->right += score.right;
    s->wanted += score.wanted;
    if (!missed(score)) return;
    size_t index = gpc_min(s->imperfect_rows++, GPC_WORST_ROWS);
    for (; index && missed(s->worst[index - 1]) < missed(score); index--) s->worst[index] = s->worst[index - 1];
    s->worst[index] = score;
}

/* The number in OBS's file of a row of the batch. */
static gpc_status file_row(const gpc_scoring *s, size_t number, uint64_t *row, gpc_error *err) {
    GPC_TRY(gpc_skipped_rows_row_at(&s->search->obs->skipped, s->rows + number, row, err));
    *row += s->search->obs->first_row;
    return GPC_OK;
}

static size_t batch_rows(const gpc_scoring *s) { return gpc_min(s->capacity, s->search->obs->rows - s->rows); }

static gpc_status score_batch(gpc_scoring *s, gpc_threads threads, gpc_error *err) {
    size_t rows = batch_rows(s);
    GPC_TRY(gpc_input_read(s->search->obs, threads, s->rows, rows, s->obs_values, err));
    for (size_t i = 0; i < rows; i++) {
        s->scores[i] = (gpc_row_score){0};
        GPC_TRY(file_row(s, i, &s->scores[i].row, err));
        GPC_TRY(gpc_recall_input_take(&s->found, s->scores[i].row, s->k, s->ids + i * s->k, err));
    }
    GPC_TRY(gpc_parallel_try(threads, rows, gpc_ceil_div(SPAN_ITEMS, s->k), score_span, s, err));
    for (size_t i = 0; i < rows; i++) add_score(s, s->scores[i]);
    s->rows += rows;
    s->items = 0;
    return GPC_OK;
}

static gpc_status take_truth(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count,
                             gpc_error *err) {
    gpc_scoring *s = (gpc_scoring *)sink;
    for (const gpc_neighbour *item = items; count--; item++) {
        s->true_ids[s->items++] = item->ref;
        if (s->items == batch_rows(s) * s->search->request.problem.k) GPC_TRY(score_batch(s, threads, err));
    }
    return GPC_OK;
}

gpc_status gpc_score_against(gpc_scoring *s, gpc_recall_input *truth, gpc_error *err) {
    const gpc_search *search = s->search;
    const gpc_env *env = search->env;
    uint32_t k = search->request.problem.k;
    GPC_TRY(gpc_input_spool(search->ref, env->threads, env->callbacks, err));
    while (s->rows < search->obs->rows) {
        GPC_TRY(
            gpc_report_progress(env->callbacks, "scoring", (double)s->rows, (double)search->obs->rows, "rows", err));
        for (size_t i = 0; i < batch_rows(s); i++) {
            uint64_t row;
            GPC_TRY(file_row(s, i, &row, err));
            GPC_TRY(gpc_recall_input_take(truth, row, k, s->true_ids + i * k, err));
            for (int64_t *id = s->true_ids + i * k; id < s->true_ids + (i + 1) * k; id++) {
                int64_t given = *id;
                GPC_TRY(index_of(search->ref, id, err));
                if (given >= 0 && *id < 0)
                    return GPC_FAIL(err, GPC_EINPUT,
                                    "%s: row %" PRIu64 ": its neighbour %" PRId64
                                    " takes no part in this search; give the options that it was made with",
                                    truth->input->name, row, given);
            }
        }
        GPC_TRY(score_batch(s, env->threads, err));
    }
    return GPC_OK;
}

static size_t lay_out_batch(gpc_scoring *s, void *memory) {
    gpc_arena arena = gpc_arena_at(memory);
    s->true_ids = GPC_TAKE(&arena, int64_t, s->capacity * s->k);
    s->ids = GPC_TAKE(&arena, int64_t, s->capacity * s->k);
    s->scores = GPC_TAKE(&arena, gpc_row_score, s->capacity);
    s->obs_values = gpc_arena_take(&arena, s->capacity * gpc_input_row_bytes(s->search->obs));
    return arena.used;
}

gpc_status gpc_scoring_open(gpc_scoring *s, uint64_t *held_bytes, gpc_error *err) {
    s->sink.put = take_truth;
    s->capacity = gpc_ceil_div(BATCH_ITEMS, s->k + s->search->request.problem.columns);
    size_t bytes = lay_out_batch(s, NULL);
    *held_bytes += bytes + s->search->env->threads.count * room_bytes(s) + GPC_MIB;
    lay_out_batch(s, malloc(bytes));
    return s->true_ids ? GPC_OK : GPC_NO_MEMORY(err);
}

void gpc_scoring_close(gpc_scoring *s) {
    free(s->true_ids);
    gpc_recall_input_close(&s->found);
}
