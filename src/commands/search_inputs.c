#include "commands/search_inputs.h"

#include "commands/index.h"
#include "commands/search_filter.h"

#include <inttypes.h>

bool gpc_is_one_input(const gpc_settings *settings) {
    gpc_slice obs = settings->obs.rows, ref = settings->ref.rows;
    return settings->self && obs.is_set == ref.is_set && obs.begin == ref.begin && obs.end == ref.end;
}

static gpc_status check_bits(const gpc_input *input, gpc_metric metric, gpc_error *err) {
    if (!gpc_metric_takes_bits(metric) || !input->rows) return GPC_OK;
    if (input->dtype != GPC_U8)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it holds %s, but %s needs bits that are packed into u8, as by numpy.packbits", input->name,
                        input->metadata.stored_type ? input->metadata.stored_type : gpc_dtype_names[input->dtype],
                        gpc_metric_names[metric]);
    if (input->columns > GPC_MAX_BIT_BYTES)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its rows have %u bytes, but %s serves at most %d", input->name,
                        input->columns, gpc_metric_names[metric], GPC_MAX_BIT_BYTES);
    return GPC_OK;
}

static gpc_status check_shapes(const gpc_input *obs, const gpc_input *ref, gpc_metric metric, gpc_error *err) {
    if (ref->rows == 0 && ref->skipped.count > ref->invalid_rows)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has no rows to search, as none meets the conditions and has a group",
                        ref->name);
    if (ref->rows == 0)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it has no %srows to search; name a file, or rows of it, with at least one", ref->name,
                        ref->skipped.count ? "valid " : "");
    const gpc_input *odd = ref->columns == 2 ? obs : ref;
    if (gpc_metric_takes_lat_lon(metric) && odd->columns && odd->columns != 2)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: %s takes 2 columns, not %u; choose latitude and longitude with --%s-columns LAT,LON",
                        odd->name, gpc_metric_names[metric], odd->columns, odd == ref ? "ref" : "obs");
    if (obs->columns && obs->columns != ref->columns)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s has %u columns, but %s has %u; choose as many with --obs-columns or --ref-columns",
                        obs->name, obs->columns, ref->name, ref->columns);
    return GPC_OK;
}

/* One length serves all columns. */
static gpc_status set_periods(const gpc_periods *given, const gpc_input *ref, gpc_problem *problem, gpc_error *err) {
    if (given->count > 1 && given->count != ref->columns)
        return GPC_FAIL(err, GPC_EINPUT, "--box has %u lengths, but %s has %u columns; give one, or one for each",
                        given->count, ref->name, ref->columns);
    gpc_periods periods = {(uint32_t)gpc_min(ref->columns, GPC_MAX_PERIODS), ref->columns > GPC_MAX_PERIODS};
    for (uint32_t c = 0; c < periods.count; c++) {
        double length = given->lengths[given->count > 1 ? c : 0];
        periods.lengths[c] = length > 0 ? length : INFINITY;
    }
    for (uint32_t c = 0; c < given->count; c++)
        if (given->lengths[c] > 0) problem->periods = periods;
    return GPC_OK;
}

static gpc_status open_input(gpc_search_command *c, size_t index, gpc_error *err) {
    const gpc_job *job = c->run.job;
    const gpc_settings *settings = &job->settings;
    const gpc_input *other = job->index ? job->index->ref : (index ? c->run.io.inputs[0] : NULL);
    gpc_read_options wanted = {.metric = c->search.request.problem.metric,
                               .check_values = true,
                               .skip_invalid = settings->skip_invalid,
                               .may_skip = true,
                               .defers_skipping = gpc_job_filters(job),
                               .order = other ? &other->metadata.names : NULL,
                               .follows_ref = job->index};
    for (gpc_side role = GPC_OBS; role <= GPC_REF; role++) {
        if (role != index && !settings->self) continue;
        wanted.labels[role] = settings->labels[role];
        wanted.group_columns[role] = gpc_group_column(job, role);
    }
    gpc_input_settings own = index ? settings->ref : settings->obs;
    if (settings->self) own = gpc_input_overlay(settings->obs, settings->ref);
    own.rows = index ? settings->ref.rows : settings->obs.rows;
    return gpc_run_open_operand(&c->run, &job->operands[settings->self || job->operand_count == 1 ? 0 : index], index,
                                gpc_input_overlay(own, settings->both), wanted, err);
}

static void note_skipped(const gpc_job *job, const gpc_input *input) {
    if (input->invalid_rows && job->settings.skip_invalid)
        gpc_note(&job->callbacks, "%s: skipped %" PRIu64 " of %" PRIu64 " rows, for a missing or non-finite value%s",
                 input->name, input->invalid_rows, gpc_input_all_rows(input),
                 gpc_other_skip_reasons(input->options.metric.id));
}

/* Finds where OBS lies in REF, when they are two slices of one input. */
static gpc_status align_slices(gpc_input *obs, gpc_input *ref, gpc_problem *problem, gpc_error *err) {
    const uint64_t APART = (uint64_t)1 << 62; /* For slices that do not overlap. */
    bool obs_is_later = obs->first_row >= ref->first_row;
    const gpc_input *earlier = obs_is_later ? ref : obs, *later = obs_is_later ? obs : ref;
    uint64_t before = APART, gap = later->first_row - earlier->first_row;
    problem->self = gap < gpc_input_all_rows(earlier);
    if (problem->self) GPC_TRY(gpc_skipped_rows_kept_before(&earlier->skipped, gap, &before, err));
    problem->self_shift = obs_is_later ? (int64_t)before : -(int64_t)before;
    return GPC_OK;
}

static void state_problem(gpc_search_command *c, gpc_goal goal) {
    const gpc_job *job = c->run.job;
    const gpc_settings *settings = &job->settings;
    gpc_problem *problem = &c->search.request.problem;
    *problem = (gpc_problem){.metric = gpc_settings_metric(settings),
                             .self = settings->self,
                             .once = settings->once && !settings->components,
                             .without_slack = job->context->without_slack,
                             .int8_use = job->context->int8_use,
                             .keeps_keys = job->keeps_keys,
                             .goal = goal};
    if (settings->reach.distance >= 0)
        problem->limit = gpc_distance_limit_of(problem->metric, gpc_settings_reach(settings));
}

static bool texts_differ(const char *a, const char *b) { return a && b && strcmp(a, b) != 0; }

/* The name, less its prefix, of an option that the two sides set differently; or NULL. */
static const char *conflict_between(gpc_input_settings obs, gpc_input_settings ref) {
    gpc_input_settings a = gpc_input_overlay(obs, ref), b = gpc_input_overlay(ref, obs);
    if (texts_differ(a.columns, b.columns)) return "columns";
    if (texts_differ(a.text.missing, b.text.missing)) return "missing";
    if (a.dtype != b.dtype) return "dtype";
    if (a.format != b.format) return "format";
    if (a.header != b.header) return "header";
    if (a.text.delimiter != b.text.delimiter) return "delimiter";
    if (a.text.quote != b.text.quote) return "quote";
    if (a.text.comment != b.text.comment) return "comment";
    return a.text.first_line != b.text.first_line ? "skip-lines" : NULL;
}

static gpc_status open_both(gpc_search_command *c, gpc_error *err) {
    const gpc_job *job = c->run.job;
    bool shared = gpc_is_one_input(&job->settings);
    const char *conflict = job->settings.self ? conflict_between(job->settings.obs, job->settings.ref) : NULL;
    if (conflict)
        gpc_note(&job->callbacks,
                 "warning: --self reads its file in one way, so --obs-%s overrules --ref-%s; for two ways, name the "
                 "file twice without --self",
                 conflict, conflict);
    GPC_TRY(open_input(c, GPC_OBS, err));
    if (job->settings.self && !shared && job->operands[0].text && !c->run.io.inputs[0]->source->file_count)
        return GPC_FAIL(err, GPC_EINPUT, "a pipe cannot be read as two different slices; save it to a file");
    if (!shared) GPC_TRY(open_input(c, GPC_REF, err));
    gpc_input *obs = c->search.obs = c->run.io.inputs[0], *ref = c->search.ref = c->run.io.inputs[!shared];
    if (gpc_job_filters(job)) GPC_TRY(gpc_open_filter(&c->run, &c->search, err));
    note_skipped(job, obs);
    if (!shared) note_skipped(job, ref);
    return job->settings.self && !shared ? align_slices(obs, ref, &c->search.request.problem, err) : GPC_OK;
}

/* The index has its own copy of REF's coordinates, but other columns are read from the file again. */
static gpc_status open_query(gpc_search_command *c, gpc_error *err) {
    const gpc_job *job = c->run.job;
    const gpc_index *index = job->index;
    gpc_search *s = &c->search;
    gpc_group_ids ids = index->group_ids;
    ids.is_closed = s->request.problem.is_kept = s->request.ref_is_prepared = true;
    s->request.problem.filter = index->filter;
    s->request.tree_trial = index->kept.tree_trial;
    s->kept_ref = &index->kept;
    s->ref = c->run.io.kept_ref = index->ref;
    if (job->settings.keep[GPC_REF]) GPC_TRY(gpc_input_verify(s->ref, err));
    GPC_TRY(open_input(c, GPC_OBS, err));
    s->obs = c->run.io.inputs[GPC_OBS];
    if (gpc_job_filters(job)) GPC_TRY(gpc_open_filter_of_side(&c->run, s, GPC_OBS, &ids, err));
    note_skipped(job, s->obs);
    return GPC_OK;
}

static gpc_status complete_request(gpc_search_command *c, const gpc_input *obs, const gpc_input *ref, gpc_error *err) {
    const gpc_settings *settings = &c->run.job->settings;
    gpc_problem *problem = &c->search.request.problem;
    GPC_TRY(check_bits(obs, problem->metric.id, err));
    GPC_TRY(check_bits(ref, problem->metric.id, err));
    GPC_TRY(check_shapes(obs, ref, problem->metric.id, err));
    if (!settings->self && obs != ref)
        GPC_TRY(gpc_metadata_compare(&obs->metadata, &ref->metadata, c->run.env.callbacks, err));
    problem->columns = ref->columns;
    GPC_TRY(set_periods(&settings->periods, ref, problem, err));
    c->search.request.obs = (gpc_shape){obs->rows, obs->dtype};
    c->search.request.ref = (gpc_shape){ref->rows, ref->dtype};
    return gpc_method_serves(settings->method, problem, err);
}

gpc_status gpc_open_search_inputs(gpc_search_command *c, gpc_goal goal, gpc_error *err) {
    state_problem(c, goal);
    GPC_TRY(c->run.job->index ? open_query(c, err) : open_both(c, err));
    return complete_request(c, c->search.obs, c->search.ref, err);
}

gpc_status gpc_open_ref_to_keep(gpc_search_command *c, gpc_group_ids *ids, gpc_error *err) {
    state_problem(c, GPC_NEAREST);
    c->search.request.problem.is_kept = true;
    GPC_TRY(open_input(c, GPC_REF, err));
    gpc_input *ref = c->search.ref = c->run.io.inputs[GPC_REF];
    if (gpc_job_filters(c->run.job)) GPC_TRY(gpc_open_filter_of_side(&c->run, &c->search, GPC_REF, ids, err));
    note_skipped(c->run.job, ref);
    return complete_request(c, ref, ref, err);
}
