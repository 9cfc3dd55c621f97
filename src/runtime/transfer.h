/* Moves a worker's data to and from its device through two pinned staging buffers: the host fills or empties one while
 * the other is in transit. Where the device's memory is the host's, nothing is copied twice. */
#pragma once

#include "io/rows.h"
#include "runtime/pipeline.h"

/* Writes `count` items, from number `first` on, to host memory. */
typedef gpc_status gpc_producer(void *context, gpc_threads threads, uint64_t first, size_t count, void *to,
                                gpc_error *err);

/* Takes the next `count` items, from host memory. */
typedef gpc_status gpc_consumer(void *context, gpc_threads threads, const void *items, size_t count, gpc_error *err);

/* Fills device memory with the items from `first` on, which `produce` gives a part at a time. */
gpc_status gpc_worker_fill(gpc_worker *worker, void *to, uint64_t first, size_t count, size_t item_bytes,
                           gpc_producer *produce, void *context, gpc_error *err);

/* Fills device memory with rows that `produce` reads from `source`, and may change. A sequential source is read in the
 * order of tasks, so a task may upload from it only once. */
gpc_status gpc_worker_upload_by(gpc_worker *worker, const gpc_rows *source, uint64_t first, size_t rows,
                                size_t row_bytes, void *to, gpc_producer *produce, void *context, gpc_error *err);

/* Uploads rows as they are, under the same rule. Rows that lie on a GPU are copied from there, or left where they are
 * if that is `to`. */
gpc_status gpc_worker_upload(gpc_worker *worker, gpc_rows *source, uint64_t first, size_t rows, void *to,
                             gpc_error *err);

/* A download of `count` items, of which `step` go through a staging buffer at a time. */
typedef struct gpc_download {
    size_t count, step;
    void (*start)(void *context, gpc_range part, int buffer); /* Queues a part's transfer. It is only for a GPU. */
    gpc_status (*take)(void *context, gpc_range part, int buffer, gpc_error *err); /* Takes it when it has arrived. */
    void *context;
    bool in_turn; /* No part is taken until every lower task has ended. */
} gpc_download;

/* Runs a download. */
gpc_status gpc_worker_download_parts(gpc_worker *worker, gpc_download download, gpc_error *err);

/* Downloads items and hands them to `consume`, a part at a time, once every lower task has ended. */
gpc_status gpc_worker_deliver(gpc_worker *worker, const void *from, size_t count, size_t item_bytes,
                              gpc_consumer *consume, void *context, gpc_error *err);

/* The same without the wait, for items whose order among the tasks does not matter. */
gpc_status gpc_worker_download(gpc_worker *worker, const void *from, size_t count, size_t item_bytes,
                               gpc_consumer *consume, void *context, gpc_error *err);

/* Copies a table to the device. The host's may change once this returns. */
gpc_status gpc_worker_copy_in(gpc_worker *worker, void *device, const void *host, size_t bytes, gpc_error *err);

/* Copies a table from the device, and waits for it. */
gpc_status gpc_worker_copy_out(gpc_worker *worker, void *host, const void *device, size_t bytes, gpc_error *err);
