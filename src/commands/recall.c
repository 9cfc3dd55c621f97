/* gpucomp recall: searches, and holds each true list against another tool's. */
#include "commands/recall_input.h"
#include "commands/search_command.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BATCH_ITEMS = 1 << 15, WORST_ROWS = 10, SPAN_ITEMS = 512 };

typedef struct score {
    uint64_t row, right;
} score;

/* The result sink that takes the true lists. */
typedef struct scoring {
    gpc_result_sink sink;
    gpc_search *search;
    gpc_recall_input found;
    uint64_t k, wanted; /* ids for each row, and true neighbours */
    uint64_t right, imperfect_rows;
    score worst[WORST_ROWS + 1];

    /* A batch of whole rows. */
    uint64_t first;
    size_t capacity, items;
    gpc_neighbour *truth;
    int64_t *ids;
    score *scores;
    char *obs_values;
} scoring;

static int by_id(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* `room` takes two points and a stored row. */
static gpc_status is_as_near(const scoring *s, size_t i, uint64_t index, double *room, bool *near, gpc_error *err) {
    const gpc_search *search = s->search;
    const gpc_problem *problem = &search->request.problem;
    uint32_t columns = gpc_point_columns(problem);
    double *ref_point = room + columns, *stored = ref_point + columns;
    gpc_error cause;
    GPC_TRY(gpc_input_read(search->ref, (gpc_threads){NULL, 1}, index, 1, stored, err));
    if (gpc_row_check(problem->metric, stored, search->ref->dtype, problem->columns, &cause) != GPC_OK)
        return GPC_FAIL(err, GPC_EIO, "%s: the file changed while it was read; run again", search->ref->name);
    gpc_row_to_point(problem->metric, s->obs_values + i * gpc_input_row_bytes(search->obs), search->obs->dtype,
                     problem->columns, room);
    gpc_row_to_point(problem->metric, stored, search->ref->dtype, problem->columns, ref_point);
    double distance = gpc_key_to_distance(problem->metric, gpc_key(problem->metric.id, room, ref_point, columns));
    double last = s->truth[i * problem->k + s->wanted - 1].distance;
    *near = gpc_metric_is_distance(problem->metric.id) ? distance <= last : distance >= last;
    return GPC_OK;
}

/* Only an id that is not in the true list needs its row read: it may be a tie. */
static gpc_status score_row(const scoring *s, size_t i, int64_t *true_ids, double *room, gpc_error *err) {
    const gpc_search *search = s->search;
    const gpc_problem *problem = &search->request.problem;
    int64_t *ids = s->ids + i * s->k;
    for (size_t rank = 0; rank < s->wanted; rank++) true_ids[rank] = s->truth[i * problem->k + rank].ref;
    qsort(true_ids, s->wanted, sizeof *true_ids, by_id);
    qsort(ids, s->k, sizeof *ids, by_id);
    for (size_t j = 0; j < s->k; j++) {
        uint64_t index = GPC_SKIPPED;
        uint64_t row = (uint64_t)ids[j] - search->ref->first_row;
        if (row < gpc_input_all_rows(search->ref) && (j == 0 || ids[j] != ids[j - 1]))
            GPC_TRY(gpc_skipped_rows_index_of(&search->ref->skipped, row, &index, err));
        if (index == GPC_SKIPPED || (problem->self && index == gpc_own_ref_row(problem, s->first + i))) continue;
        bool right = bsearch(&index, true_ids, s->wanted, sizeof *true_ids, by_id);
        if (!right) GPC_TRY(is_as_near(s, i, index, room, &right, err));
        s->scores[i].right += right;
    }
    return GPC_OK;
}

static size_t room_bytes(const scoring *s) {
    return (s->k + 3 * (size_t)gpc_point_columns(&s->search->request.problem)) * sizeof(double);
}

static gpc_status score_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const scoring *s = context;
    double *room = malloc(room_bytes(s));
    if (!room) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (size_t i = begin; i < end && status == GPC_OK; i++)
        status = score_row(s, i, (int64_t *)room, room + s->k, err);
    free(room);
    return status;
}

static void add_score(scoring *s, score row) {
    s->right += row.right;
    if (row.right == s->wanted) return;
    size_t index = gpc_min(s->imperfect_rows++, WORST_ROWS);
    for (; index && s->worst[index - 1].right > row.right; index--) s->worst[index] = s->worst[index - 1];
    s->worst[index] = row;
}

static gpc_status score_batch(scoring *s, gpc_threads threads, gpc_error *err) {
    gpc_input *obs = s->search->obs;
    size_t rows = s->items / s->search->request.problem.k;
    GPC_TRY(gpc_input_read(obs, threads, s->first, rows, s->obs_values, err));
    for (size_t i = 0; i < rows; i++) {
        s->scores[i].right = 0;
        GPC_TRY(gpc_skipped_rows_row_at(&obs->skipped, s->first + i, &s->scores[i].row, err));
        s->scores[i].row += obs->first_row;
        GPC_TRY(gpc_recall_input_take(&s->found, s->scores[i].row, s->k, s->ids + i * s->k, err));
    }
    GPC_TRY(gpc_parallel_try(threads, rows, gpc_ceil_div(SPAN_ITEMS, s->k), score_span, s, err));
    for (size_t i = 0; i < rows; i++) add_score(s, s->scores[i]);
    s->first += rows;
    s->items = 0;
    return GPC_OK;
}

static gpc_status take_truth(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count,
                             gpc_error *err) {
    scoring *s = (scoring *)sink;
    for (size_t done = 0, part; done < count; done += part) {
        size_t whole = gpc_min(s->capacity, s->search->obs->rows - s->first) * s->search->request.problem.k;
        part = gpc_min(count - done, whole - s->items);
        memcpy(s->truth + s->items, (const gpc_neighbour *)items + done, part * sizeof *s->truth);
        s->items += part;
        if (s->items == whole) GPC_TRY(score_batch(s, threads, err));
    }
    return GPC_OK;
}

static size_t layout_batch(scoring *s, void *memory) {
    gpc_arena arena = gpc_arena_at(memory);
    s->truth = GPC_TAKE(&arena, gpc_neighbour, s->capacity * s->k);
    s->ids = GPC_TAKE(&arena, int64_t, s->capacity * s->k);
    s->scores = GPC_TAKE(&arena, score, s->capacity);
    s->obs_values = gpc_arena_take(&arena, s->capacity * gpc_input_row_bytes(s->search->obs));
    return arena.used;
}

static gpc_status report(const scoring *s, gpc_job *job, gpc_error *err) {
    GPC_LOCAL_STRBUF(out);
    char value[GPC_NUMBER_CHARS + 1];
    *gpc_write_double(value, (double)s->right / (double)(s->first * s->wanted)) = 0;
    gpc_strbuf_add(&out, "recall@%" PRIu64 " %s\n", s->k, value);
    if (s->imperfect_rows)
        gpc_strbuf_add(&out, "rows that miss a neighbour: %" PRIu64 " of %" PRIu64 "; the worst are\n",
                       s->imperfect_rows, s->first);
    for (size_t i = 0; i < gpc_min(s->imperfect_rows, WORST_ROWS); i++)
        gpc_strbuf_add(&out, "row %" PRIu64 ": %" PRIu64 " of %" PRIu64 " right\n", s->worst[i].row, s->worst[i].right,
                       s->wanted);
    return gpc_strbuf_append(&job->report, gpc_strbuf_text(&out), err);
}

static gpc_status choose_k(scoring *s, const gpc_settings *settings, gpc_error *err) {
    const gpc_search *search = s->search;
    const gpc_input *found = s->found.input;
    s->k = settings->k ? settings->k : gpc_max(s->found.width, 1);
    s->wanted = gpc_min(s->k, search->ref->rows - search->request.problem.self);
    if (!search->obs->rows || !s->wanted)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has too few rows to score; name the points that were searched",
                        search->obs->name);
    if (s->k > (found->metadata.preview.ranked ? GPC_MAX_K : s->found.width))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it has %" PRIu64 " ids for each row, and k is %" PRIu64 "; give a lower -k", found->name,
                        s->found.width, s->k);
    return GPC_OK;
}

static gpc_status score_all(gpc_search_command *c, scoring *s, gpc_error *err) {
    gpc_run *run = &c->run;
    gpc_job *job = run->job;
    GPC_TRY(gpc_recall_input_open(&s->found, &job->callbacks, err));
    GPC_TRY(choose_k(s, &job->settings, err));
    s->capacity = gpc_ceil_div(BATCH_ITEMS, s->k + c->search.request.problem.columns);
    size_t bytes = layout_batch(s, NULL);
    void *memory = malloc(bytes);
    if (!memory) return GPC_NO_MEMORY(err);
    layout_batch(s, memory);
    run->env.budget.held_bytes += bytes + run->env.budget.threads * room_bytes(s) + GPC_MIB;
    c->search.scorer = &s->sink;
    GPC_TRY(gpc_run_name_stats(run, err));
    GPC_TRY(gpc_search_command_run(c, s->k, err));
    return job->settings.dry_run ? GPC_OK : report(s, job, err);
}

static gpc_status score_found(gpc_search_command *c, gpc_error *err) {
    gpc_run *run = &c->run;
    const gpc_input *obs = c->search.obs, *ref = c->search.ref;
    enum { FOUND = 2 };
    GPC_TRY(gpc_run_open_operand(run, &run->job->operands[run->job->operand_count - 1], FOUND, run->job->settings.found,
                                 (gpc_read_options){.accept_ids = true, .prefer_ids = true}, err));
    scoring s = {{.put = take_truth},
                 &c->search,
                 {.input = run->io.inputs[FOUND],
                  .threads = run->env.threads,
                  .obs_rows = obs->rows_before_slicing,
                  .ref_rows = ref->rows_before_slicing,
                  .searched = {obs->first_row, obs->first_row + gpc_input_all_rows(obs)}}};
    gpc_status status = score_all(c, &s, err);
    free(s.truth);
    gpc_recall_input_close(&s.found);
    return status;
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    return gpc_with_search_command(job, GPC_NEAREST, score_found, err);
}

const gpc_command gpc_cmd_recall = {
    .info = {"recall", "OBS REF FOUND", "score another tool's neighbours against the true ones"},
    .id = GPC_RECALL,
    .max_operands = 3,
    .check = gpc_check_search,
    .run = run_job};
