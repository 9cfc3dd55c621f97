/* Where the executor puts results. There are three sinks: the job's outputs, a caller's arrays on a GPU, and recall's
 * scorer. */
#pragma once

#include "runtime/pipeline.h"

typedef struct gpc_result_sink gpc_result_sink;

/* An item is a gpc_neighbour, a gpc_pair or an int64_t count, by the search's goal. Items come in the order of OBS, on
 * one thread at a time. A sink's own state follows these fields. */
struct gpc_result_sink {
    /* Takes the next items, from host memory. */
    gpc_status (*put)(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count, gpc_error *err);
    /* Optional: takes the next items from the worker's device, in place of `put`. They are NULL if a search has stored
     * them in `fields`. */
    gpc_status (*put_device)(gpc_result_sink *sink, gpc_worker *worker, const void *items, size_t count,
                             gpc_error *err);
    /* Optional: arrays on the device that have room for all neighbours, of which a search may store its own. */
    gpc_list_fields fields;
    /* Optional: learns that the OBS rows before `end` have no more items. */
    void (*end_rows)(gpc_result_sink *sink, uint64_t end);
};
