/* Sets all of a process's devices to work, each on its own thread. They claim from the search's queue. */
#pragma once

#include "search/state.h"

typedef struct gpc_device_work {
    /* Works on the device with this number until the queue gives it no more. */
    gpc_status (*loop)(void *context, size_t device, gpc_error *err);
    void *context;
    gpc_range claims;        /* What the queue gives out. */
    bool finishes_on_cancel; /* A cancel first waits a moment for the claims under way, since a checkpoint could keep
                                them. */
} gpc_device_work;

/* Returns when every claim is done, or every one that was made before the queue was paused. It reports the search's
 * stage as progress meanwhile. */
gpc_status gpc_run_devices(gpc_search *search, gpc_device_work work, gpc_error *err);
