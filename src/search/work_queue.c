#include "search/work_queue.h"

#include <assert.h>

void gpc_work_queue_init(gpc_work_queue *q) {
    *q = (gpc_work_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void gpc_work_queue_add_device(gpc_work_queue *q, uint64_t tile_rows, double row_seconds) {
    q->speeds[q->device_count++] = (gpc_device_speed){.tile_rows = tile_rows, .row_seconds = row_seconds};
}

void gpc_work_queue_reset(gpc_work_queue *q, gpc_range rows) {
    q->claimed = q->committed = rows.first;
    q->end = rows.end;
    q->paused = q->stopped = false;
}

uint64_t gpc_work_queue_max_claims(gpc_work_queue *q) {
    return q->device_count > 1 ? UINT64_MAX : gpc_ceil_div(q->end - q->claimed, q->speeds[0].tile_rows);
}

/* A claim takes about as long as a tile of the fastest device, so that none waits long for a slow one's results. Near
 * the end, claims shrink to each device's share of what is left. So a lone device claims whole tiles. */
static uint64_t fair_rows(const gpc_work_queue *q, const gpc_device_speed *own, uint64_t left) {
    const gpc_device_speed *fastest = own;
    double total_rate = 0;
    for (const gpc_device_speed *other = q->speeds; other < q->speeds + q->device_count; other++) {
        total_rate += 1 / other->row_seconds;
        if (other->row_seconds < fastest->row_seconds) fastest = other;
    }
    uint64_t in_time = (uint64_t)(fastest->row_seconds / own->row_seconds * (double)fastest->tile_rows);
    uint64_t share = gpc_share_of_rows(left, 1 / own->row_seconds, total_rate);
    return gpc_clamp(gpc_clamp(share, in_time / 8, in_time), 1, own->tile_rows);
}

gpc_range gpc_work_queue_claim(gpc_work_queue *q, size_t device) {
    pthread_mutex_lock(&q->lock);
    uint64_t left = q->paused || q->stopped ? 0 : q->end - q->claimed;
    gpc_range claim = {q->claimed, q->claimed + gpc_min(fair_rows(q, &q->speeds[device], left), left)};
    q->claimed = claim.end;
    pthread_mutex_unlock(&q->lock);
    return claim;
}

void gpc_work_queue_measure(gpc_work_queue *q, size_t device, gpc_range claim, double seconds) {
    double row_seconds = seconds / (double)gpc_range_size(claim) + 1e-15;
    pthread_mutex_lock(&q->lock);
    gpc_device_speed *speed = &q->speeds[device];
    speed->row_seconds = speed->measured ? (speed->row_seconds + row_seconds) / 2 : row_seconds;
    speed->measured = true;
    pthread_mutex_unlock(&q->lock);
}

bool gpc_work_queue_is_next(gpc_work_queue *q, uint64_t row) {
    pthread_mutex_lock(&q->lock);
    bool next = q->committed == row;
    pthread_mutex_unlock(&q->lock);
    return next;
}

gpc_status gpc_work_queue_await_turn(gpc_work_queue *q, uint64_t row, gpc_error *err) {
    pthread_mutex_lock(&q->lock);
    assert(row >= q->committed);
    while (q->committed != row && !q->stopped) pthread_cond_wait(&q->changed, &q->lock);
    bool stopped = q->stopped;
    pthread_mutex_unlock(&q->lock);
    return stopped ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

void gpc_work_queue_commit(gpc_work_queue *q, gpc_range claim) {
    pthread_mutex_lock(&q->lock);
    q->committed += gpc_range_size(claim);
    assert(q->committed <= q->claimed);
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
}

bool gpc_work_queue_is_done(gpc_work_queue *q) { return gpc_work_queue_is_next(q, q->end); }

void gpc_work_queue_pause(gpc_work_queue *q) {
    pthread_mutex_lock(&q->lock);
    q->paused = true;
    pthread_mutex_unlock(&q->lock);
}

void gpc_work_queue_stop(gpc_work_queue *q) {
    pthread_mutex_lock(&q->lock);
    q->stopped = true;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
}

bool gpc_work_queue_is_stopped(gpc_work_queue *q) {
    pthread_mutex_lock(&q->lock);
    bool stopped = q->stopped;
    pthread_mutex_unlock(&q->lock);
    return stopped;
}
