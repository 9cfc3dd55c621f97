/* The list of where a round's pairs lie in the store. Their number is not known beforehand, so they are appended. */
#pragma once

#include "base/range.h"
#include "spill/store.h"

#include <pthread.h>

/* Some pairs of one run, in order. A checkpoint holds this as it lies here. */
typedef struct gpc_pair_slice {
    uint64_t run, place, count;
    uint64_t hash;
} gpc_pair_slice;

typedef struct gpc_pair_slices {
    gpc_pair_slice *each;
    size_t count, capacity;
} gpc_pair_slices;

/* Makes room for `more` slices after those that are there. */
gpc_status gpc_pair_slices_reserve(gpc_pair_slices *slices, size_t more, gpc_error *err);

/* The pairs' area is cut into blocks, which the ranks have in turn. */
typedef struct gpc_pair_log {
    pthread_mutex_t lock; /* Guards the rest while tasks run. */
    gpc_pair_slices slices;
    gpc_range free; /* What is left of this rank's present block. */
    unsigned ranks;
} gpc_pair_log;

#define GPC_EMPTY_PAIR_LOG ((gpc_pair_log){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Readies a rank to append, after all the slices that are listed. */
void gpc_pair_log_begin(gpc_pair_log *log, unsigned rank, unsigned ranks);

/* Gives places for at least one and at most `count` pairs. */
gpc_range gpc_pair_log_take(gpc_pair_log *log, uint64_t count);

/* Lists the slices of a task that is done: all of them, or after a failure none. */
gpc_status gpc_pair_log_add(gpc_pair_log *log, const gpc_pair_slices *slices, gpc_error *err);

/* Sorts the slices by their runs. */
void gpc_pair_log_sort(gpc_pair_log *log);

/* The numbers of a run's slices, once they are sorted. */
gpc_range gpc_pair_log_find(const gpc_pair_log *log, uint64_t run);

/* Frees the list. */
void gpc_pair_log_free(gpc_pair_log *log);
