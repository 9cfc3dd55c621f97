/* A parallel loop on shared threads. Several threads may run loops at once. */
#pragma once

#include "base/error.h"

GPC_C_BEGIN

typedef struct gpc_thread_pool gpc_thread_pool;

/* A pool, and how many threads one loop may use, the caller's included. */
typedef struct gpc_threads {
    gpc_thread_pool *pool;
    unsigned count;
} gpc_threads;

/* Threads start when a loop first needs them. NULL when out of memory. */
gpc_thread_pool *gpc_thread_pool_new(void);
/* Starts that many now, for loops that each have few threads but run side by side. */
void gpc_thread_pool_start(gpc_thread_pool *pool, unsigned threads);

/* Ends its threads. It may be NULL, and no loop may be running. */
void gpc_thread_pool_free(gpc_thread_pool *pool);

/* `thread` is below the loop's count of threads, and no two threads of a loop share one: it picks scratch memory. */
typedef void gpc_span_task(void *context, size_t begin, size_t end, unsigned thread);
typedef gpc_status gpc_fallible_task(void *context, size_t begin, size_t end, gpc_error *err);

/* Covers 0 to `count` in spans of `grain`, which start at multiples of it. */
void gpc_parallel(gpc_threads threads, size_t count, size_t grain, gpc_span_task *task, void *context);
/* Gives the error of the lowest span that failed, whatever the timing. */
gpc_status gpc_parallel_try(gpc_threads threads, size_t count, size_t grain, gpc_fallible_task *task, void *context,
                            gpc_error *err);

GPC_C_END
