/* Workers take the jobs whose inputs are there. The caller's thread only passes on notes and progress. */
#include "batch/batch.h"

#include "base/numbers.h"
#include "base/supervisor.h"

#include <stdlib.h>

enum { USUAL_CONCURRENCY = 8, MIN_JOB_BYTES = 32 << 20, BUFFERS_FOR_JOB = 2 * GPC_BUFFER_KIND_COUNT };
enum { UNFINISHED = 1 << GPC_WAITING | 1 << GPC_RUNNING, LOST = 1 << GPC_FAILED | 1 << GPC_BLOCKED };

typedef struct schedule {
    gpc_batch *batch;
    const gpc_ledger *ledger;
    gpc_memory_pool memory_pool;
    gpc_share share;
    size_t concurrency;
    _Atomic bool cancelled;

    pthread_mutex_t lock; /* of the rest, and of the tasks' states */
    pthread_cond_t changed;
    size_t first_waiting, waiting;
    gpc_texts notes;
} schedule;

typedef struct running_job {
    schedule *schedule;
    gpc_task *task;
} running_job;

static size_t widest_use(const gpc_batch *b) {
    for (size_t i = 1; i < b->count; i++) {
        bool follows = false;
        for (size_t j = 0; j < b->order[i]->file_count; j++)
            follows |= b->order[i]->files[j].producer == b->order[i - 1];
        if (!follows) return b->count;
    }
    return 1;
}

/* Jobs read their inputs before they have a plan. So side by side, half of the memory is for that, in equal parts,
 * and their plans share the other half. */
static void share_out(schedule *s, gpc_batch *b, const gpc_ledger *ledger) {
    const gpc_settings *settings = &b->settings;
    gpc_machine machine = gpc_context_machine(b->job->context);
    uint64_t memory = settings->memory ? settings->memory : machine.memory;
    uint64_t preferred = settings->concurrency ? settings->concurrency : gpc_clamp(machine.cores, 2, USUAL_CONCURRENCY);
    size_t concurrency = gpc_clamp(gpc_min(preferred, memory / MIN_JOB_BYTES), 1, widest_use(b));
    if (settings->threads) concurrency = gpc_min(concurrency, settings->threads);
    *s = (schedule){b,
                    ledger,
                    gpc_memory_pool_new(concurrency > 1 ? memory / 2 : memory, settings->device_memory,
                                        concurrency * BUFFERS_FOR_JOB),
                    {&s->memory_pool, memory / concurrency, settings->threads / concurrency},
                    concurrency,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .waiting = b->count};
}

static int on_progress(void *user, const char *stage, double done, double total, const char *unit) {
    const running_job *t = user;
    pthread_mutex_lock(&t->schedule->lock);
    if (total > 0 && strcmp(stage, "reading") != 0) t->task->share_done = gpc_lesser(done / total, 1);
    pthread_mutex_unlock(&t->schedule->lock);
    return t->schedule->cancelled;
}

static void on_note(void *user, const char *text) {
    const running_job *t = user;
    GPC_LOCAL_STRBUF(line);
    gpc_error ignored;
    gpc_strbuf_add(&line, "%s: %s", t->task->name, text);
    pthread_mutex_lock(&t->schedule->lock);
    gpc_texts_add(&t->schedule->notes, gpc_strbuf_text(&line), &ignored);
    pthread_mutex_unlock(&t->schedule->lock);
}

/* A checkpoint of an earlier search must not stand in the way of the whole file. */
static gpc_status run_resuming(running_job *t, gpc_job *job) {
    job->resumes_if_it_can = t->schedule->batch->settings.resume;
    gpc_status status = gpc_job_run(job);
    if (!job->resumes_if_it_can || !job->checkpoint_refused) return status;
    on_note(t, "its checkpoint no longer fits, so it starts again");
    job->resumes_if_it_can = job->settings.resume = false;
    job->starts_again = true;
    return gpc_job_run(job);
}

static gpc_task_state run_task(schedule *s, gpc_task *task, size_t jobs_left) {
    uint64_t inputs_hash = gpc_ledger_inputs_hash(task);
    if (gpc_ledger_has(s->ledger, task, inputs_hash)) return GPC_UNCHANGED;
    running_job t = {s, task};
    gpc_job *job;
    gpc_error err, ignored;
    gpc_status status = gpc_task_make_job(s->batch, task, &job, &err);
    if (status == GPC_OK) {
        job->share = s->share;
        job->share.jobs_left = jobs_left;
        job->share.number = (size_t)(task - s->batch->tasks);
        job->callbacks = (gpc_callbacks){on_progress, &t, on_note, &t};
        status = run_resuming(&t, job);
        err = job->error;
    }
    if (status == GPC_OK) status = gpc_strbuf_append(&task->report, gpc_job_report(job), &err);
    if (status == GPC_OK) status = gpc_strbuf_append(&task->stats, gpc_job_stats(job), &err);
    if (status == GPC_OK && !job->settings.dry_run) gpc_ledger_add(s->ledger, task, inputs_hash);
    if (s->concurrency > 1 && status == GPC_EINPUT && strstr(err.message, "--memory"))
        gpc_error_append(&err, " (side by side, a job has only a part of the file's memory; or give 'concurrency: 1')");
    if (status != GPC_ECANCELLED)
        gpc_strbuf_append(&task->outcome, status == GPC_OK ? gpc_job_summary(job) : err.message, &ignored);
    gpc_job_free(job);
    if (status != GPC_OK && status != GPC_ECANCELLED) on_note(&t, "failed");
    return status == GPC_OK ? GPC_DONE : (status == GPC_ECANCELLED ? GPC_STOPPED : GPC_FAILED);
}

/* Under the lock. */
static gpc_task *take_ready(schedule *s) {
    const gpc_batch *b = s->batch;
    while (s->first_waiting < b->count && b->order[s->first_waiting]->state != GPC_WAITING) s->first_waiting++;
    for (size_t i = s->first_waiting; i < b->count; i++) {
        gpc_task *task = b->order[i];
        if (task->state != GPC_WAITING) continue;
        bool lost = gpc_task_producer_in(task, LOST);
        if (!lost && gpc_task_producer_in(task, UNFINISHED)) continue;
        task->state = lost ? GPC_BLOCKED : GPC_RUNNING;
        s->waiting--;
        if (!lost) return task;
    }
    return NULL;
}

static void work(void *context, size_t thread) {
    schedule *s = context;
    pthread_mutex_lock(&s->lock);
    while (s->waiting && !s->cancelled) {
        gpc_task *task = take_ready(s);
        if (!task && s->waiting) pthread_cond_wait(&s->changed, &s->lock);
        if (!task) continue;
        size_t jobs_left = s->waiting + 1;
        pthread_mutex_unlock(&s->lock);
        gpc_task_state state = run_task(s, task, jobs_left);
        pthread_mutex_lock(&s->lock);
        task->state = state;
        pthread_cond_broadcast(&s->changed);
    }
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
}

/* Passes on the jobs' notes and progress, on the caller's thread. */
static void report(void *context) {
    schedule *s = context;
    pthread_mutex_lock(&s->lock);
    const gpc_batch *b = s->batch;
    gpc_texts notes = s->notes;
    gpc_error ignored;
    double done = 0;
    for (const gpc_task *task = b->tasks; task < b->tasks + b->count; task++)
        done += task->state > GPC_RUNNING ? 1 : task->share_done;
    s->notes = (gpc_texts){0};
    pthread_mutex_unlock(&s->lock);
    for (size_t i = 0; i < notes.count; i++) gpc_note(&b->job->callbacks, "%s", notes.items[i]);
    gpc_texts_free(&notes);
    if (gpc_report_progress(&b->job->callbacks, "running jobs", done, (double)b->count, "jobs", &ignored) != GPC_OK)
        s->cancelled = true;
}

gpc_status gpc_batch_run_all(gpc_batch *b, const gpc_ledger *ledger, gpc_error *err) {
    schedule s;
    share_out(&s, b, ledger);
    if (s.share.threads > 1)
        gpc_thread_pool_start(b->job->context->pool, (unsigned)(s.concurrency * (s.share.threads - 1)));
    gpc_supervisor supervisor = gpc_supervisor_new(work, report, &s);
    bool started = gpc_supervisor_run(&supervisor, s.concurrency);
    report(&s);
    b->peak_device_bytes = s.memory_pool.peak_device_bytes;
    gpc_memory_pool_close(&s.memory_pool);
    if (!started) return GPC_NO_THREAD(err);
    bool stopped = false;
    for (gpc_task *task = b->tasks; task < b->tasks + b->count; task++) {
        if (task->state == GPC_WAITING) task->state = GPC_STOPPED;
        stopped |= task->state == GPC_STOPPED;
    }
    return stopped ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

static void add_indented(gpc_strbuf *out, const char *text) {
    for (const char *end; *text; text = end + (*end != 0)) {
        end = strchrnul(text, '\n');
        gpc_strbuf_add(out, "    %.*s\n", (int)(end - text), text);
    }
}

/* A job that would run is left as waiting. Those that only report have no plan. */
static void plan_task(schedule *s, gpc_task *task, gpc_strbuf *out) {
    const gpc_task *producer = gpc_task_producer_in(task, UNFINISHED | LOST);
    gpc_guess ignored = {""};
    if (producer) gpc_strbuf_add(out, "    waits for '%s'; its plan depends on what that writes\n", producer->name);
    if (producer || !gpc_option_named(task->command, "dry-run", &ignored)) return;
    gpc_task_state state = run_task(s, task, s->batch->count);
    if (state != GPC_DONE) task->state = state;
    const char *text = gpc_strbuf_text(state == GPC_DONE ? &task->report : &task->outcome);
    add_indented(out, state == GPC_UNCHANGED ? "unchanged, so it is skipped" : text);
}

gpc_status gpc_batch_plan_all(gpc_batch *b, const gpc_ledger *ledger, gpc_error *err) {
    schedule s;
    GPC_LOCAL_STRBUF(out);
    share_out(&s, b, ledger);
    gpc_strbuf_add(&out, "%zu jobs, at most %zu at a time, starting in this order:\n", b->count, s.concurrency);
    gpc_status status = GPC_OK;
    for (size_t i = 0; i < b->count && status == GPC_OK; i++, gpc_strbuf_free(&out)) {
        gpc_strbuf_add(&out, "%zu. %s (%s)\n", i + 1, b->order[i]->name, b->order[i]->command->info.name);
        plan_task(&s, b->order[i], &out);
        report(&s);
        status = s.cancelled ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled")
                             : gpc_strbuf_append(&b->job->report, gpc_strbuf_text(&out), err);
    }
    return status;
}
