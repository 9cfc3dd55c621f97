/* Shares a range of rows out among devices. Each claims the next rows when it is free, as many as suit its measured
 * speed, and commits them when they are done. */
#pragma once

#include "base/error.h"
#include "base/range.h"
#include "runtime/context.h"

#include <pthread.h>

typedef struct gpc_device_speed {
    uint64_t tile_rows; /* No claim is larger. */
    double row_seconds; /* The cost model's figure, until one is measured. */
    bool measured;
} gpc_device_speed;

typedef struct gpc_work_queue {
    pthread_mutex_t lock; /* Guards all of it. */
    pthread_cond_t changed;
    size_t device_count;
    gpc_device_speed speeds[GPC_MAX_DEVICES];
    uint64_t claimed, committed, end;
    bool paused;  /* No more rows are given out, but those that are claimed are to be finished. */
    bool stopped; /* All work is to end now. */
} gpc_work_queue;

/* Starts a queue with no devices and no rows. It needs no closing. */
void gpc_work_queue_init(gpc_work_queue *queue);

/* Adds a device, which gets the next number from 0. */
void gpc_work_queue_add_device(gpc_work_queue *queue, uint64_t tile_rows, double row_seconds);

/* Gives the queue new rows, while no device is at work. The speeds stay. */
void gpc_work_queue_reset(gpc_work_queue *queue, gpc_range rows);

/* The most claims that one device may still make, or UINT64_MAX if that depends on the others' speeds. */
uint64_t gpc_work_queue_max_claims(gpc_work_queue *queue);

/* The next rows for a device. The range is empty if there are none, or the queue is paused or stopped. */
gpc_range gpc_work_queue_claim(gpc_work_queue *queue, size_t device);

/* Takes note of how long a device took to search its claim. */
void gpc_work_queue_measure(gpc_work_queue *queue, size_t device, gpc_range claim, double seconds);

/* Whether all rows before this one are committed. That holds until the caller commits. */
bool gpc_work_queue_is_next(gpc_work_queue *queue, uint64_t row);

/* Waits until all rows before this one are committed, for results that must leave in order. It fails at a stop. */
gpc_status gpc_work_queue_await_turn(gpc_work_queue *queue, uint64_t row, gpc_error *err);

/* Counts a claim as done. */
void gpc_work_queue_commit(gpc_work_queue *queue, gpc_range claim);

/* Whether every row is committed. */
bool gpc_work_queue_is_done(gpc_work_queue *queue);

/* Ends the claims. */
void gpc_work_queue_pause(gpc_work_queue *queue);

/* Ends the claims, and every wait for a turn. */
void gpc_work_queue_stop(gpc_work_queue *queue);

/* Whether the queue has been stopped. */
bool gpc_work_queue_is_stopped(gpc_work_queue *queue);

/* The part of `rows` that falls to a device or a rank which does `rate` of `total_rate`, rounded up. */
static inline uint64_t gpc_share_of_rows(uint64_t rows, double rate, double total_rate) {
    return (uint64_t)ceil(rate / total_rate * (double)rows);
}
