#include "commands/search_command.h"

#include "commands/identity.h"
#include "commands/index.h"
#include "commands/rank_share.h"
#include "commands/search_filter.h"
#include "commands/search_inputs.h"

#include <inttypes.h>
#include <strings.h>

static gpc_status check_pair_options(const gpc_settings *settings, gpc_error *err) {
    const char *flag = settings->components ? "--components" : "--once";
    if ((settings->once || settings->components) && !settings->self)
        return GPC_FAIL(err, GPC_EINPUT, "%s is about the rows of one file; give that file and --self", flag);
    if (settings->components && settings->count)
        return GPC_FAIL(err, GPC_EINPUT, "--components and --count are two results; ask for one at a time");
    if (settings->components && !gpc_is_one_input(settings))
        return GPC_FAIL(err, GPC_EINPUT,
                        "--components needs the same rows on both sides; give --obs-rows and --ref-rows alike");
    if ((settings->count || settings->components) && (settings->keep[1] || settings->labels[1]))
        return GPC_FAIL(err, GPC_EINPUT, "%s names no REF rows; leave out --ref-%s", settings->count ? "--count" : flag,
                        settings->keep[1] ? "keep" : "label");
    return GPC_OK;
}

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    size_t more = job->command->id == GPC_RECALL;
    const gpc_command_info *command = &job->command->info;
    if (job->index)
        return job->operand_count == 1 ? GPC_OK : GPC_FAIL(err, GPC_EINPUT, "a query of an index takes OBS alone");
    if (job->settings.self && job->operand_count != 1 + more)
        return GPC_FAIL(err, GPC_EINPUT, "--self takes one file for both OBS and REF: gpucomp %s FILE%s --self",
                        command->name, more ? " FOUND" : "");
    if (!job->settings.self && job->operand_count != 2 + more)
        return GPC_FAIL(err, GPC_EINPUT, "%s takes the files %s, or one for both OBS and REF with --self",
                        command->name, command->operands);
    size_t piped = 0;
    for (size_t i = 0; i < job->operand_count; i++)
        piped += job->operands[i].text && strcmp(job->operands[i].text, "-") == 0;
    if (piped > 1)
        return GPC_FAIL(err, GPC_EINPUT, "standard input can be only one of the inputs; save the other to a file");
    return GPC_OK;
}

gpc_status gpc_check_search_options(const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    gpc_metric metric = (gpc_metric)settings->metric;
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
    const char *suffix = settings->plot ? strrchr(settings->plot, '.') : NULL;
    if (settings->plot && (!suffix || strcasecmp(suffix, ".png") != 0))
        return GPC_FAIL(err, GPC_EINPUT, "%s: --plot draws a PNG; end the name with .png", settings->plot);
    if (settings->periods.count && !gpc_metric_can_wrap(metric))
        return GPC_FAIL(err, GPC_EINPUT, "--box cannot go with %s; use l2, sqeuclidean, l1 or chebyshev",
                        gpc_metric_names[metric]);
    const gpc_filter_settings *all[] = {&settings->both_filters, &settings->filters[GPC_OBS],
                                        &settings->filters[GPC_REF]};
    for (size_t i = 0; i < GPC_COUNT(all); i++)
        if (all[i]->group && all[i]->group_file)
            return GPC_FAIL(err, GPC_EINPUT, "groups come from a column or from a file; give only one of the two");
    return check_pair_options(settings, err);
}

static gpc_status refuse_self(gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "--self cannot go with an index; search the rows without one");
}

gpc_status gpc_check_search(const gpc_job *job, gpc_error *err) {
    if (job->index && job->settings.self) return refuse_self(err);
    GPC_TRY(check_operands(job, err));
    GPC_TRY(gpc_check_search_options(job, err));
    return gpc_check_filter(job, err);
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
    if (!run->env.dry_run) {
        GPC_TRY(run_search(c, err));
        warn(s);
    }
    if (is_secondary || !gpc_job_describes_run(run->job)) return GPC_OK;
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

static void begin(gpc_search_command *c, gpc_job *job) {
    gpc_run_begin(&c->run, job);
    c->search = (gpc_search){.env = &c->run.env,
                             .io = &c->run.io,
                             .stats = &c->run.stats,
                             .ranks = &c->ranks,
                             .method = job->settings.method};
}

static gpc_status open_and_run(gpc_search_command *c, gpc_job *job, gpc_goal goal, gpc_search_body *body,
                               gpc_error *err) {
    begin(c, job);
    gpc_status status = gpc_open_search_inputs(c, goal, err);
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

gpc_status gpc_build_kept_index(gpc_job *job, gpc_index *index, gpc_error *err) {
    gpc_search_command c;
    if (job->settings.self) return refuse_self(err);
    GPC_TRY(gpc_ranks_join(&c.ranks, NULL, err));
    begin(&c, job);
    gpc_status status = gpc_open_ref_to_keep(&c, &index->group_ids, err);
    if (status == GPC_OK) status = gpc_keep_ref(&c.search, &index->kept, err);
    if (status == GPC_OK) status = gpc_io_verify_inputs(&c.run.io, err);
    index->filter = c.search.request.problem.filter;
    index->ref = c.run.io.inputs[GPC_REF];
    c.run.io.inputs[GPC_REF] = NULL;
    gpc_run_end(&c.run);
    return status;
}
