#include "commands/search_command.h"

#include "commands/identity.h"
#include "commands/rank_share.h"
#include "commands/search_filter.h"

#include <inttypes.h>

/* With --self, one input serves as both, unless they are different slices of it. */
static bool is_one_input(const gpc_settings *settings) {
    gpc_slice obs = settings->obs.rows, ref = settings->ref.rows;
    return settings->self && obs.is_set == ref.is_set && obs.begin == ref.begin && obs.end == ref.end;
}

static gpc_status check_pair_options(const gpc_settings *settings, gpc_error *err) {
    const char *flag = settings->components ? "--components" : "--once";
    if ((settings->once || settings->components) && !settings->self)
        return GPC_FAIL(err, GPC_EINPUT, "%s is about the rows of one file; give that file and --self", flag);
    if (settings->components && settings->count)
        return GPC_FAIL(err, GPC_EINPUT, "--components and --count are two results; ask for one at a time");
    if (settings->components && !is_one_input(settings))
        return GPC_FAIL(err, GPC_EINPUT,
                        "--components needs the same rows on both sides; give --obs-rows and --ref-rows alike");
    if ((settings->count || settings->components) && (settings->keep[1] || settings->labels[1]))
        return GPC_FAIL(err, GPC_EINPUT, "%s names no REF rows; leave out --ref-%s", settings->count ? "--count" : flag,
                        settings->keep[1] ? "keep" : "label");
    return GPC_OK;
}

gpc_status gpc_check_search(const gpc_job *job, gpc_error *err) {
    size_t more = job->command->id == GPC_RECALL;
    const gpc_settings *settings = &job->settings;
    gpc_metric metric = (gpc_metric)settings->metric;
    const gpc_command_info *command = &job->command->info;
    if (settings->self && job->operand_count != 1 + more)
        return GPC_FAIL(err, GPC_EINPUT, "--self takes one file for both OBS and REF: gpucomp %s FILE%s --self",
                        command->name, more ? " FOUND" : "");
    if (!settings->self && job->operand_count != 2 + more)
        return GPC_FAIL(err, GPC_EINPUT, "%s takes the files %s, or one for both OBS and REF with --self",
                        command->name, command->operands);
    size_t piped = 0;
    for (size_t i = 0; i < job->operand_count; i++)
        piped += job->operands[i].text && strcmp(job->operands[i].text, "-") == 0;
    if (piped > 1)
        return GPC_FAIL(err, GPC_EINPUT, "standard input can be only one of the inputs; save the other to a file");
    if (settings->radians && !gpc_metric_takes_lat_lon(metric))
        return GPC_FAIL(err, GPC_EINPUT, "--radians is only for --metric haversine");
    if ((settings->unit != GPC_UNSET || settings->reach.unit) && !gpc_metric_takes_lat_lon(metric))
        return GPC_FAIL(err, GPC_EINPUT,
                        "a unit is only for --metric haversine; other distances are in the unit of the coordinates");
    if (job->command->id == GPC_RADIUS && settings->reach.distance < 0)
        return GPC_FAIL(err, GPC_EINPUT, "radius needs a distance, such as -r 0.5");
    if (settings->reach.distance >= 0 && !gpc_metric_is_distance(metric))
        return GPC_FAIL(err, GPC_EINPUT, "%s is no distance, so it cannot be limited; use --metric cosine or l2",
                        gpc_metric_names[metric]);
    if (settings->periods.count && !gpc_metric_can_wrap(metric))
        return GPC_FAIL(err, GPC_EINPUT, "--box cannot go with %s; use l2, sqeuclidean, l1 or chebyshev",
                        gpc_metric_names[metric]);
    GPC_TRY(check_pair_options(settings, err));
    return gpc_check_filter(job, err);
}

static gpc_status check_bits(const gpc_input *input, gpc_metric metric, gpc_error *err) {
    if (!gpc_metric_takes_bits(metric) || !input->rows) return GPC_OK;
    if (input->dtype != GPC_U8)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it holds %s, but %s needs bits that are packed into u8, as by numpy.packbits", input->name,
                        gpc_dtype_names[input->dtype], gpc_metric_names[metric]);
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
                        odd->name, gpc_metric_names[metric], odd->columns, odd == obs ? "obs" : "ref");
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
    gpc_read_options wanted = {.metric = c->search.request.problem.metric,
                               .check_values = true,
                               .skip_invalid = settings->skip_invalid,
                               .may_skip = true,
                               .defers_skipping = gpc_job_filters(job),
                               .order = index ? &c->run.io.inputs[0]->metadata.names : NULL};
    for (gpc_side role = GPC_OBS; role <= GPC_REF; role++) {
        if (role != index && !settings->self) continue;
        wanted.labels[role] = settings->labels[role];
        wanted.group_columns[role] = gpc_group_column(job, role);
    }
    gpc_input_settings own = index ? settings->ref : settings->obs;
    if (settings->self) own = gpc_input_overlay(settings->obs, settings->ref);
    own.rows = index ? settings->ref.rows : settings->obs.rows;
    return gpc_run_open_operand(&c->run, &job->operands[settings->self ? 0 : index], index,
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

static gpc_status open_inputs(gpc_search_command *c, gpc_goal goal, gpc_error *err) {
    const gpc_settings *settings = &c->run.job->settings;
    gpc_problem *problem = &c->search.request.problem;
    *problem = (gpc_problem){.metric = gpc_settings_metric(settings),
                             .self = settings->self,
                             .once = settings->once && !settings->components,
                             .without_slack = c->run.job->context->without_slack,
                             .int8_use = c->run.job->context->int8_use,
                             .keeps_keys = c->run.job->keeps_keys,
                             .goal = goal};
    if (settings->reach.distance >= 0)
        problem->limit = gpc_distance_limit_of(problem->metric, gpc_settings_reach(settings));
    bool shared = is_one_input(settings);
    GPC_TRY(open_input(c, 0, err));
    if (settings->self && !shared && c->run.job->operands[0].text && !c->run.io.inputs[0]->source->file_count)
        return GPC_FAIL(err, GPC_EINPUT, "a pipe cannot be read as two different slices; save it to a file");
    if (!shared) GPC_TRY(open_input(c, 1, err));
    gpc_input *obs = c->search.obs = c->run.io.inputs[0], *ref = c->search.ref = c->run.io.inputs[!shared];
    if (gpc_job_filters(c->run.job)) GPC_TRY(gpc_open_filter(&c->run, &c->search, err));
    note_skipped(c->run.job, obs);
    if (!shared) note_skipped(c->run.job, ref);
    if (settings->self && !shared) GPC_TRY(align_slices(obs, ref, problem, err));
    GPC_TRY(check_bits(obs, problem->metric.id, err));
    GPC_TRY(check_bits(ref, problem->metric.id, err));
    GPC_TRY(check_shapes(obs, ref, problem->metric.id, err));
    if (!settings->self) GPC_TRY(gpc_metadata_compare(&obs->metadata, &ref->metadata, c->run.env.callbacks, err));
    problem->columns = ref->columns;
    GPC_TRY(set_periods(&settings->periods, ref, problem, err));
    c->search.request.obs = (gpc_shape){obs->rows, obs->dtype};
    c->search.request.ref = (gpc_shape){ref->rows, ref->dtype};
    return gpc_method_serves(settings->method, problem, err);
}

static bool resumes(const gpc_job *job) { return job->settings.resume || job->resumes_if_it_can; }

/* gpc_writer_reserve, on a thread of its own. */
typedef struct reserving {
    gpc_writer *writer;
    gpc_status status;
    gpc_error err;
} reserving;

static void *reserve(void *argument) {
    reserving *r = argument;
    r->status = gpc_writer_reserve(r->writer, &r->err);
    return NULL;
}

/* Starting a GPU and taking the room for a large output are both slow, so they go side by side. */
static gpc_status open_devices(gpc_search_command *c, gpc_error *err) {
    reserving r = {&c->run.io.writer};
    pthread_t thread;
    bool reserves = !c->run.env.dry_run && !resumes(c->run.job) && gpc_writer_has_large_files(r.writer) &&
                    pthread_create(&thread, NULL, reserve, &r) == 0;
    gpc_status status = gpc_open_devices(&c->search, err);
    if (reserves) pthread_join(thread, NULL);
    GPC_TRY(status);
    if (r.status != GPC_OK) *err = r.err;
    return r.status;
}

static gpc_status run_search(gpc_search_command *c, gpc_error *err) {
    gpc_job *job = c->run.job;
    const gpc_settings *settings = &job->settings;
    gpc_checkpoint_options checkpoints = {
        .resumes = resumes(job), .replaces_quietly = job->starts_again, .seconds = settings->checkpoint_seconds};
    if (gpc_can_checkpoint(&c->run)) {
        checkpoints.version_1_bytes = gpc_identify_search(&c->run, &c->identity);
        GPC_TRY(gpc_strbuf_check(&c->identity, err));
        checkpoints.identity = gpc_strbuf_text(&c->identity);
    } else if (settings->resume && !gpc_ranks_is_secondary(&c->ranks)) {
        return GPC_FAIL(err, GPC_EINPUT, "--resume needs every input and output to be a file; give -o FILE");
    }
    gpc_status status = gpc_search_run(&c->search, &checkpoints, err);
    job->checkpoint_refused = c->search.checkpointer.refused;
    return status;
}

static void warn(const gpc_search *s) {
    gpc_metric_params metric = s->request.problem.metric;
    if (s->stats->work.bound_breached)
        gpc_note(s->env->callbacks,
                 "warning: this GPU's tensor cores erred by more than the screen allows, so scan took over "
                 "from there; give --method scan to do without them from the start");
    if (gpc_metric_takes_lat_lon(metric.id) && !metric.radians && s->request.obs.rows && !s->beyond_radians)
        gpc_note(s->env->callbacks, "warning: every value would fit radians, but is read as degrees; give --radians if "
                                    "that is what they are");
}

/* Results that stay on a GPU are never added up. */
static void record_figures(const gpc_search *s) {
    gpc_goal goal = s->request.problem.goal;
    s->stats->has_pairs =
        (goal == GPC_PAIRS && !s->request.joins_pairs) || (goal == GPC_COUNTS && !s->results.sink.put_device);
    s->stats->pairs = goal == GPC_COUNTS ? (uint64_t)s->results.summary.sum : s->results.summary.count;
    if (goal != GPC_COUNTS && !s->scorer && !s->results.sink.put_device && !s->request.problem.keeps_keys)
        s->stats->distances = s->results.summary;
}

gpc_status gpc_search_command_run(gpc_search_command *c, uint64_t k, gpc_error *err) {
    gpc_run *run = &c->run;
    gpc_search *s = &c->search;
    gpc_problem *problem = &s->request.problem;
    bool is_secondary = gpc_ranks_is_secondary(&c->ranks);
    problem->k = (uint32_t)gpc_min(k, s->request.ref.rows);
    GPC_TRY(open_devices(c, err));
    if (!is_secondary) GPC_TRY(gpc_run_create_stats(run, err));
    uint64_t candidates = s->request.ref.rows - problem->self;
    if (candidates < k && problem->goal == GPC_NEAREST)
        gpc_note(run->env.callbacks,
                 "k is %" PRIu64 ", but %s has only %" PRIu64 " %srows; each list holds all of them", k, s->ref->name,
                 candidates, problem->self ? "other " : "");
    if (!run->env.dry_run && s->device_count) {
        GPC_TRY(run_search(c, err));
        warn(s);
    }
    if (is_secondary) return GPC_OK;
    record_figures(s);
    gpc_strbuf_add(&run->job->summary, "searched %" PRIu64 " x %" PRIu64 " rows by %s", s->request.obs.rows,
                   s->request.ref.rows, run->stats.method);
    return GPC_OK;
}

gpc_status gpc_search_command_finish(gpc_search_command *c, gpc_error *err) {
    gpc_checkpointer *checkpointer = &c->search.checkpointer;
    if (gpc_ranks_is_secondary(&c->ranks)) return GPC_OK;
    return gpc_run_finish(&c->run, checkpointer->enabled ? &checkpointer->file : NULL, err);
}

static gpc_status open_and_run(gpc_search_command *c, gpc_job *job, gpc_goal goal, gpc_search_body *body,
                               gpc_error *err) {
    gpc_run_begin(&c->run, job);
    c->search = (gpc_search){.env = &c->run.env,
                             .io = &c->run.io,
                             .stats = &c->run.stats,
                             .ranks = &c->ranks,
                             .method = job->settings.method};
    gpc_status status = open_inputs(c, goal, err);
    if (status == GPC_OK) status = body(c, err);
    gpc_search_close(&c->search);
    gpc_run_end(&c->run);
    return status;
}

gpc_status gpc_with_search_command(gpc_job *job, gpc_goal goal, gpc_search_body *body, gpc_error *err) {
    gpc_search_command c;
    c.identity = (gpc_strbuf){0};
    gpc_status status = job->context->comm ? gpc_take_rank_share(job, job->context->comm, err) : GPC_OK;
    gpc_status joined = gpc_ranks_join(&c.ranks, job->context->comm, err);
    if (joined != GPC_OK) status = joined;
    if (status == GPC_OK) status = open_and_run(&c, job, goal, body, err);
    gpc_strbuf_free(&c.identity);
    return gpc_ranks_leave(&c.ranks, status, err);
}
