/* Runs work on several threads while the caller's thread reports progress and looks for a cancel. Callbacks must come
 * on the thread that runs the job, and a cancel must be seen however long a piece of work takes. */
#pragma once

#include "base/portable.h"

#include <pthread.h>

typedef struct gpc_supervisor {
    void (*work)(void *context, size_t thread); /* Runs once on each thread, which are numbered from 0. */
    void (*tick)(void *context);                /* Runs on the caller's thread, about 20 times a second. */
    void *context;

    bool runs_inline; /* The work is running on `caller`. */
    pthread_t caller;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    size_t running;
    double next_tick;
} gpc_supervisor;

/* Makes a supervisor whose first tick is due at once. It needs no closing. */
gpc_supervisor gpc_supervisor_new(void (*work)(void *, size_t), void (*tick)(void *), void *context);

/* Runs the work on `threads` threads, and returns when all have ended. If some cannot start, the others must do their
 * share. Gives false if none could. */
bool gpc_supervisor_run(gpc_supervisor *supervisor, size_t threads);

/* Runs the work once, on the caller's thread. It must call gpc_supervisor_poll now and then. */
void gpc_supervisor_run_inline(gpc_supervisor *supervisor);

/* Ticks if that is due and the work runs inline on this thread. On any other thread it does nothing. */
void gpc_supervisor_poll(gpc_supervisor *supervisor);

/* Makes the next tick due now. Any thread may call it. */
void gpc_supervisor_wake(gpc_supervisor *supervisor);
