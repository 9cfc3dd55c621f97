/* gpucomp recall: scores another tool's neighbours against those of a search, or against saved ones. */
#include "commands/recall_scoring.h"
#include "commands/search_command.h"

static double recall_of(const gpc_scoring *s) { return s->wanted ? (double)s->right / (double)s->wanted : 1; }

static gpc_status report(const gpc_scoring *s, gpc_job *job, gpc_error *err) {
    GPC_LOCAL_STRBUF(out);
    char value[GPC_NUMBER_CHARS + 1];
    *gpc_write_double(value, recall_of(s)) = 0;
    gpc_strbuf_add(&out, "recall@%" PRIu64 " %s\n", s->k, value);
    if (s->imperfect_rows)
        gpc_strbuf_add(&out, "rows that miss a neighbour: %" PRIu64 " of %" PRIu64 "; the worst are\n",
                       s->imperfect_rows, s->rows);
    for (const gpc_row_score *row = s->worst; row < s->worst + gpc_min(s->imperfect_rows, GPC_WORST_ROWS); row++)
        gpc_strbuf_add(&out, "row %" PRIu64 ": %" PRIu64 " of %" PRIu64 " right\n", row->row, row->right, row->wanted);
    return gpc_strbuf_append(&job->report, gpc_strbuf_text(&out), err);
}

static gpc_status open_lists(gpc_search_command *c, const gpc_operand *operand, size_t index,
                             gpc_input_settings settings, gpc_recall_input *lists, gpc_error *err) {
    gpc_run *run = &c->run;
    const gpc_input *obs = c->search.obs, *ref = c->search.ref;
    GPC_TRY(gpc_run_open_operand(run, operand, index, settings,
                                 (gpc_read_options){.accept_ids = true, .prefer_ids = true}, err));
    *lists = (gpc_recall_input){.input = run->io.inputs[index],
                                .threads = run->env.threads,
                                .obs_rows = obs->rows_before_slicing,
                                .ref_rows = ref->rows_before_slicing,
                                .searched = {obs->first_row, obs->first_row + gpc_input_all_rows(obs)}};
    return gpc_recall_input_open(lists, run->env.callbacks, err);
}

static gpc_status refuse_k(const gpc_recall_input *lists, uint64_t k, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: it has %" PRIu64 " ids for each row, and k is %" PRIu64 "; give a lower -k",
                    lists->input->name, lists->width, k);
}

static gpc_status choose_k(gpc_scoring *s, const gpc_settings *settings, gpc_error *err) {
    const gpc_search *search = s->search;
    s->k = settings->k ? settings->k : gpc_max(s->found.width, 1);
    if (!search->obs->rows || search->ref->rows == search->request.problem.self)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has too few rows to score; name the points that were searched",
                        search->obs->name);
    return s->k > (s->found.input->metadata.preview.ranked ? GPC_MAX_K : s->found.width)
               ? refuse_k(&s->found, s->k, err)
               : GPC_OK;
}

/* Lines leave missing neighbours out, so their lists may be short where a filter or a small REF allows no more. */
static gpc_status score_saved(gpc_search_command *c, gpc_scoring *s, gpc_recall_input *truth, gpc_error *err) {
    gpc_run *run = &c->run;
    gpc_problem *problem = &c->search.request.problem;
    uint64_t most = gpc_min(s->k, c->search.ref->rows - problem->self);
    GPC_TRY(open_lists(c, &(gpc_operand){run->job->settings.truth}, GPC_TRUTH_INPUT,
                       (gpc_input_settings){GPC_UNSET, GPC_UNSET}, truth, err));
    if (truth->width < most && !(truth->input->metadata.preview.ranked && gpc_filter_is_set(&problem->filter)))
        return refuse_k(truth, s->k, err);
    problem->k = (uint32_t)gpc_clamp(truth->width, 1, s->k);
    GPC_TRY(gpc_run_name_stats(run, err));
    if (gpc_ranks_is_secondary(&c->ranks)) return GPC_OK;
    gpc_backend *cpu;
    GPC_TRY(gpc_context_backend(run->env.context, GPC_DEVICE_CPU, &cpu, err));
    run->stats.devices[run->stats.device_count++] = cpu;
    GPC_TRY(gpc_run_create_stats(run, err));
    gpc_strbuf_add(&run->job->summary, "scored %" PRIu64 " rows", c->search.obs->rows);
    return run->env.dry_run ? gpc_strbuf_append(run->env.report, "method   none, since the true lists are saved\n", err)
                            : gpc_score_against(s, truth, err);
}

static gpc_status score_searched(gpc_search_command *c, gpc_scoring *s, gpc_error *err) {
    c->search.scorer = &s->sink;
    GPC_TRY(gpc_run_name_stats(&c->run, err));
    return gpc_search_command_run(c, s->k, err);
}

static gpc_status score_all(gpc_search_command *c, gpc_scoring *s, gpc_recall_input *truth, gpc_error *err) {
    gpc_run *run = &c->run;
    gpc_job *job = run->job;
    GPC_TRY(
        open_lists(c, &job->operands[job->operand_count - 1], GPC_FOUND_INPUT, job->settings.found, &s->found, err));
    GPC_TRY(choose_k(s, &job->settings, err));
    GPC_TRY(gpc_scoring_open(s, &run->env.budget.held_bytes, err));
    GPC_TRY(job->settings.truth ? score_saved(c, s, truth, err) : score_searched(c, s, err));
    run->stats.has_recall = !job->settings.dry_run;
    run->stats.recall = recall_of(s);
    GPC_TRY(gpc_search_command_finish(c, err));
    return job->settings.dry_run ? GPC_OK : report(s, job, err);
}

static gpc_status score_found(gpc_search_command *c, gpc_error *err) {
    gpc_scoring s = {.search = &c->search};
    gpc_recall_input truth = {0};
    gpc_status status = score_all(c, &s, &truth, err);
    gpc_scoring_close(&s);
    gpc_recall_input_close(&truth);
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
