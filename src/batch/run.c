/* gpucomp run: checks the whole file, runs it, and tells how each job went. */
#include "batch/batch.h"

#include "base/system.h"
#include "io/output_file.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const state_names[] = {"waiting", "running", "done", "unchanged", "failed", "blocked", "stopped"};

/* The message of a job that has one too long for a gpc_error. */
static gpc_status fail_at_length(gpc_batch *b, gpc_status status, gpc_strbuf *list, gpc_error *err) {
    GPC_TRY(gpc_strbuf_append(list, err->message, err));
    b->job->long_message = *list;
    *list = (gpc_strbuf){0};
    return status;
}

static gpc_status check(gpc_batch *b, gpc_error *err) {
    GPC_TRY(gpc_batch_read(b, err));
    GPC_TRY(gpc_batch_link(b, err));
    if (!b->error_count) return GPC_OK;
    gpc_error_set(err, "%zu error%s; no job has run", b->error_count, b->error_count > 1 ? "s" : "");
    return fail_at_length(b, GPC_EINPUT, &b->errors, err);
}

static void show_table(const gpc_batch *b, double seconds) {
    size_t counts[GPC_COUNT(state_names)] = {0}, width = 0;
    for (size_t i = 0; i < b->count; i++) width = gpc_max(width, strlen(b->tasks[i].name));
    for (const gpc_task *task = b->tasks; task < b->tasks + b->count; task++) {
        const gpc_task *cause =
            task->state == GPC_BLOCKED ? gpc_task_producer_in(task, 1 << GPC_FAILED | 1 << GPC_BLOCKED) : NULL;
        counts[task->state]++;
        gpc_note(&b->job->callbacks, "%-*s  %-9s  %s%s", (int)width, task->name, state_names[task->state],
                 cause ? "it needs the output of " : "",
                 cause ? cause->name : (task->state == GPC_DONE ? gpc_strbuf_text(&task->outcome) : ""));
    }
    gpc_strbuf_add(&b->job->summary, "%zu job%s in %.2f s", b->count, b->count > 1 ? "s" : "", seconds);
    for (size_t state = 0, shown = 0; state < GPC_COUNT(counts); state++)
        if (counts[state])
            gpc_strbuf_add(&b->job->summary, "%s %zu %s", shown++ ? "," : ":", counts[state], state_names[state]);
}

static gpc_status gather_reports(const gpc_batch *b, gpc_error *err) {
    for (const gpc_task *task = b->tasks; task < b->tasks + b->count; task++)
        if (task->report.length)
            gpc_strbuf_add(&b->job->report, "== %s\n%s", task->name, gpc_strbuf_text(&task->report));
    return gpc_strbuf_check(&b->job->report, err);
}

/* A name is UTF-8, and has no control characters. */
static void add_job_stats(const gpc_task *task, bool last, gpc_strbuf *out) {
    gpc_strbuf_add(out, "    {\"name\": \"");
    for (const char *at = task->name; *at; at++) gpc_strbuf_add(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    gpc_strbuf_add(out, "\", \"command\": \"%s\", \"state\": \"%s\", \"stats\": ", task->command->info.name,
                   state_names[task->state]);
    const char *stats = task->state == GPC_DONE && task->stats.length ? gpc_strbuf_text(&task->stats) : "null";
    for (size_t line; *stats; stats += line + strspn(stats + line, "\n")) {
        line = strcspn(stats, "\n");
        gpc_strbuf_add(out, "%.*s", (int)line - (*stats == ' '), stats + (*stats == ' '));
    }
    gpc_strbuf_add(out, "}%s\n", last ? "\n  ]\n}" : ",");
}

static gpc_status write_stats(gpc_batch *b, gpc_output_file *output, double seconds, double gpu_seconds,
                              gpc_error *err) {
    gpc_strbuf *out = &b->job->stats;
    gpc_strbuf_add(out, "{\n  \"format_version\": 1,\n");
    gpc_strbuf_add_decimal(out, "seconds", seconds);
    gpc_strbuf_add_decimal(out, "gpu_seconds", gpu_seconds);
    gpc_strbuf_add(out, "  \"peak_host_bytes\": %" PRIu64 ",\n  \"peak_device_bytes\": %" PRIu64 ",\n  \"jobs\": [\n",
                   gpc_peak_resident_bytes(), b->peak_device_bytes);
    for (size_t i = 0; i < b->count; i++) add_job_stats(&b->tasks[i], i + 1 == b->count, out);
    GPC_TRY(gpc_strbuf_check(out, err));
    return b->settings.stats ? gpc_output_file_write_whole(output, gpc_strbuf_text(out), err) : GPC_OK;
}

static gpc_status list_failures(gpc_batch *b, gpc_error *err) {
    size_t failed = 0, blocked = 0;
    for (const gpc_task *task = b->tasks; task < b->tasks + b->count; task++) {
        blocked += task->state == GPC_BLOCKED;
        if (task->state != GPC_FAILED) continue;
        failed++;
        gpc_strbuf_add(&b->errors, "%s: %s\n", task->name,
                       task->outcome.length ? gpc_strbuf_text(&task->outcome) : "out of memory");
    }
    if (!failed) return GPC_OK;
    gpc_error_set(err, "%zu of %zu jobs %s", failed, b->count, b->settings.dry_run ? "would fail" : "failed");
    if (blocked) gpc_error_append(err, ", and %zu more needed their outputs", blocked);
    if (!b->settings.dry_run) gpc_error_append(err, "; --resume will skip those that are done");
    return fail_at_length(b, GPC_EJOBS, &b->errors, err);
}

static gpc_status run(gpc_batch *b, gpc_ledger *ledger, gpc_output_file *stats, gpc_error *err) {
    double began = gpc_now(), gpu_before = gpc_context_kernel_seconds(b->job->context);
    GPC_TRY(check(b, err));
    if (b->settings.stats) GPC_TRY(gpc_output_file_locate(stats, b->settings.stats, err));
    stats->callbacks = &b->job->callbacks;
    if (b->settings.stats) GPC_TRY(gpc_output_file_lock(stats, err));
    if (b->settings.stats) GPC_TRY(gpc_output_file_create(stats, 0, err));
    GPC_TRY(gpc_ledger_open(ledger, b, err));
    gpc_status status = (b->settings.dry_run ? gpc_batch_plan_all : gpc_batch_run_all)(b, ledger, err);
    if (status != GPC_OK && status != GPC_ECANCELLED) return status;
    double seconds = gpc_now() - began;
    if (!b->settings.dry_run) show_table(b, seconds);
    if (!b->settings.dry_run) GPC_TRY(gather_reports(b, err));
    GPC_TRY(write_stats(b, stats, seconds, gpc_context_kernel_seconds(b->job->context) - gpu_before, err));
    return status == GPC_OK ? list_failures(b, err) : status;
}

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    if (job->operand_count && job->operands[0].text) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "run takes a job file: gpucomp run JOBS.yaml");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    gpc_batch b = {job, .path = job->operands[0].text};
    gpc_ledger ledger = {.fd = -1};
    gpc_output_file stats = GPC_NO_OUTPUT_FILE;
    gpc_status status = run(&b, &ledger, &stats, err);
    gpc_output_file_close(&stats);
    gpc_ledger_close(&ledger);
    gpc_batch_free(&b);
    return status;
}

const gpc_command gpc_cmd_run = {.info = {"run", "JOBS.yaml", "run the jobs of a file, side by side"},
                                 .id = GPC_RUN,
                                 .max_operands = 1,
                                 .check = check_operands,
                                 .run = run_job};
