#include "search/crew.h"

#include "base/system.h"

static const double TICK_SECONDS = 0.05, PATIENCE_SECONDS = 1; /* of a cancel, for claims that are under way */

/* Under the lock. */
static void stop_all(gpc_crew *crew) {
    crew->stopping = true;
    pthread_cond_broadcast(&crew->changed);
    for (size_t i = 0; i < crew->count; i++) gpc_pipeline_hurry(crew->members[i].search->run->pipeline);
}

static int is_stopping(void *user, const char *stage, double done, double total, const char *unit) {
    gpc_crew *crew = user;
    pthread_mutex_lock(&crew->lock);
    bool stopping = crew->stopping;
    pthread_mutex_unlock(&crew->lock);
    return stopping;
}

static void *serve(void *argument) {
    gpc_member *member = argument;
    gpc_crew *crew = member->crew;
    gpc_error err;
    gpc_status status = crew->work(member, &err);
    pthread_mutex_lock(&crew->lock);
    if (status != GPC_OK && status != GPC_ECANCELLED && (crew->status == GPC_OK || crew->status == GPC_ECANCELLED)) {
        crew->status = status;
        *crew->err = err;
        stop_all(crew);
    }
    crew->working--;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Under the lock, which it lets go while the listener is called. */
static void watch(gpc_crew *crew, bool may_pause) {
    const gpc_callbacks *callbacks = &crew->lead->run->job->callbacks;
    for (double next_tick = 0, patience_ends = INFINITY; crew->working;
         gpc_wait_until(&crew->changed, &crew->lock, next_tick)) {
        if (gpc_now() < next_tick) continue;
        next_tick = gpc_now() + TICK_SECONDS;
        double done = crew->done;
        gpc_error why;
        pthread_mutex_unlock(&crew->lock);
        bool cancels = gpc_report_progress(callbacks, crew->stage, done, crew->total, "rows", &why) != GPC_OK;
        pthread_mutex_lock(&crew->lock);
        if (cancels && !crew->cancelled) patience_ends = may_pause ? gpc_now() + PATIENCE_SECONDS : 0;
        crew->cancelled |= cancels;
        crew->pausing |= crew->cancelled;
        if (gpc_now() >= patience_ends && !crew->stopping) {
            crew->status = GPC_FAIL(crew->err, GPC_ECANCELLED, "cancelled");
            stop_all(crew);
        }
        if (!crew->working) break;
    }
}

gpc_status gpc_crew_run(gpc_crew *crew, bool may_pause, gpc_error *err) {
    crew->status = GPC_OK;
    crew->err = err;
    crew->pausing = crew->stopping = false;
    for (gpc_member *member = crew->members; member < crew->members + crew->count; member++) {
        member->callbacks = (gpc_callbacks){is_stopping, crew};
        gpc_pipeline_listen(member->search->run->pipeline, &member->callbacks);
        gpc_pipeline_stage(member->search->run->pipeline, crew->stage, 0);
    }
    pthread_mutex_lock(&crew->lock);
    size_t started = 0;
    while (started < crew->count &&
           pthread_create(&crew->members[started].thread, NULL, serve, &crew->members[started]) == 0)
        started++;
    crew->working = started;
    if (started < crew->count) {
        crew->status = GPC_NO_THREAD(err);
        stop_all(crew);
    }
    watch(crew, may_pause);
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < started; i++) pthread_join(crew->members[i].thread, NULL);
    /* A cancel may first be seen when the work is already done. It must not be lost, as it ends all later claims. */
    if (crew->status == GPC_OK && crew->cancelled && !may_pause) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    return crew->status;
}

static uint64_t tile_rows(const gpc_member *member) {
    return member->crew->shares_ref ? member->search->plan.ref.tile_rows : member->search->plan.obs.tile_rows;
}

/* A claim takes about as long as a tile of the fastest member, so that none waits long for a slow one's results. Near
 * the end claims shrink to each member's share of what is left. The fastest always takes something. */
static uint64_t fair_rows(const gpc_member *member, uint64_t left) {
    const gpc_crew *crew = member->crew;
    const gpc_member *fastest = member;
    double rates = 0;
    for (const gpc_member *other = crew->members; other < crew->members + crew->count; other++) {
        rates += 1 / other->row_seconds;
        if (other->row_seconds < fastest->row_seconds) fastest = other;
    }
    double speed = fastest->row_seconds / member->row_seconds, tile = (double)tile_rows(fastest);
    double share = (double)left / member->row_seconds / rates;
    double rows = gpc_lesser(speed * tile, gpc_greater(share, speed * tile / 8));
    return (uint64_t)gpc_greater(rows, 1);
}

gpc_claim gpc_crew_claim(gpc_member *member, uint64_t max_rows) {
    gpc_crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    uint64_t left = crew->pausing || crew->stopping ? 0 : crew->end - crew->claimed;
    gpc_claim claim = {crew->claimed, crew->claimed + gpc_min(gpc_min(fair_rows(member, left), max_rows), left),
                       gpc_now()};
    crew->claimed = claim.end;
    /* After a claim, so that each round between two checkpoints does something. */
    if (crew->shares_ref && gpc_keeper_due(&crew->lead->keeper)) crew->pausing = true;
    pthread_mutex_unlock(&crew->lock);
    return claim;
}

gpc_status gpc_crew_claim_for(gpc_member *member, gpc_worker *worker, uint64_t max_rows, gpc_claim *claim,
                              gpc_error *err) {
    GPC_TRY(gpc_worker_await_input(worker, err));
    *claim = gpc_crew_claim(member, max_rows);
    if (claim->first == claim->end) gpc_worker_end_tasks(worker);
    gpc_worker_pass_input(worker);
    return GPC_OK;
}

void gpc_crew_searched(gpc_member *member, gpc_claim claim) {
    gpc_crew *crew = member->crew;
    double rows = (double)(claim.end - claim.first), measured = (gpc_now() - claim.began) / rows + 1e-15;
    pthread_mutex_lock(&crew->lock);
    member->row_seconds = member->rows_done ? (member->row_seconds + measured) / 2 : measured;
    member->rows_done += claim.end - claim.first;
    pthread_mutex_unlock(&crew->lock);
}

void gpc_crew_advance(gpc_crew *crew, double rows) {
    pthread_mutex_lock(&crew->lock);
    crew->done += rows * crew->row_worth;
    pthread_mutex_unlock(&crew->lock);
}

gpc_status gpc_crew_await_row(gpc_member *member, uint64_t row, gpc_error *err) {
    if (!member) return GPC_OK;
    gpc_crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    while (crew->written != row && !crew->stopping) pthread_cond_wait(&crew->changed, &crew->lock);
    bool stopping = crew->stopping;
    pthread_mutex_unlock(&crew->lock);
    return stopping ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

void gpc_crew_pass_row(gpc_member *member, uint64_t row) {
    if (!member) return;
    gpc_crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    crew->written = row;
    pthread_cond_broadcast(&crew->changed);
    if (row == crew->end) stop_all(crew);
    pthread_mutex_unlock(&crew->lock);
}
