/* Lets work that is deep in a call, on any thread, find out that its job was cancelled. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* One for each running job. gpc_report_progress keeps it up to date. */
struct gpc_cancel_state {
    pthread_t thread; /* Runs the job, and so is the only one that may call the progress callback. */
    _Atomic bool cancelled;
    const char *stage, *unit; /* With the next two, what was last reported. */
    double done, total;
};

/* Gives GPC_ECANCELLED if the job was cancelled. On the job's own thread it asks the callback, by repeating the last
 * report. `callbacks` may be NULL. */
gpc_status gpc_check_cancel(const gpc_callbacks *callbacks, gpc_error *err);
