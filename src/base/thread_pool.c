#include "base/thread_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_THREADS = 1024 };

typedef struct loop {
    struct loop *next;
    gpc_span_task *task;
    void *context;
    size_t count, grain;
    atomic_size_t taken;
    unsigned seats, joined, busy; /* under the pool's lock; the caller has seat 0 */
    pthread_cond_t idle;
} loop;

struct gpc_thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t work;
    loop *loops; /* oldest first */
    bool closing;
    pid_t owner; /* A forked child has none of the threads, and runs its loops alone. */
    unsigned started;
    pthread_t threads[MAX_THREADS];
};

static void run_spans(loop *l, unsigned thread) {
    for (size_t begin; (begin = atomic_fetch_add(&l->taken, l->grain)) < l->count;)
        l->task(l->context, begin, gpc_min(begin + l->grain, l->count), thread);
}

static void *serve(void *argument) {
    gpc_thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        loop *l = pool->loops;
        while (l && (l->joined == l->seats || atomic_load(&l->taken) >= l->count)) l = l->next;
        if (!l) {
            pthread_cond_wait(&pool->work, &pool->lock);
            continue;
        }
        unsigned thread = l->joined++;
        l->busy++;
        pthread_mutex_unlock(&pool->lock);
        run_spans(l, thread);
        pthread_mutex_lock(&pool->lock);
        if (--l->busy == 0) pthread_cond_signal(&l->idle);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

gpc_thread_pool *gpc_thread_pool_new(void) {
    gpc_thread_pool *pool = malloc(sizeof *pool);
    if (pool)
        *pool =
            (gpc_thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .work = PTHREAD_COND_INITIALIZER, .owner = getpid()};
    return pool;
}

/* Under the lock. If a thread cannot start, the others do its share. */
static void start_threads(gpc_thread_pool *pool, unsigned threads) {
    while (pool->started < gpc_min(threads, MAX_THREADS) &&
           pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0)
        pool->started++;
}

void gpc_thread_pool_start(gpc_thread_pool *pool, unsigned threads) {
    pthread_mutex_lock(&pool->lock);
    start_threads(pool, threads);
    pthread_mutex_unlock(&pool->lock);
}

void gpc_thread_pool_free(gpc_thread_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++) pthread_join(pool->threads[i], NULL);
    free(pool);
}

static loop **link_to(gpc_thread_pool *pool, const loop *l) {
    loop **link = &pool->loops;
    while (*link != l) link = &(*link)->next;
    return link;
}

void gpc_parallel(gpc_threads threads, size_t count, size_t grain, gpc_span_task *task, void *context) {
    loop l = {.task = task, .context = context, .count = count, .grain = grain, .joined = 1};
    l.seats = (unsigned)gpc_min(gpc_min(threads.count, MAX_THREADS), gpc_ceil_div(count, grain));
    if (l.seats <= 1 || threads.pool->owner != getpid()) {
        run_spans(&l, 0);
        return;
    }
    gpc_thread_pool *pool = threads.pool;
    pthread_cond_init(&l.idle, NULL);
    pthread_mutex_lock(&pool->lock);
    start_threads(pool, l.seats - 1);
    *link_to(pool, NULL) = &l;
    for (unsigned seat = 1; seat < l.seats; seat++) pthread_cond_signal(&pool->work);
    pthread_mutex_unlock(&pool->lock);

    run_spans(&l, 0);

    pthread_mutex_lock(&pool->lock);
    *link_to(pool, &l) = l.next;
    while (l.busy) pthread_cond_wait(&l.idle, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&l.idle);
}

typedef struct attempt {
    gpc_fallible_task *task;
    void *context;
    pthread_mutex_t lock;
    atomic_size_t failed_at;
    gpc_status status;
    gpc_error *err;
} attempt;

static void try_span(void *context, size_t begin, size_t end, unsigned thread) {
    attempt *a = context;
    if (begin > a->failed_at) return;
    gpc_error err;
    gpc_status status = a->task(a->context, begin, end, &err);
    if (status == GPC_OK) return;
    pthread_mutex_lock(&a->lock);
    if (begin < a->failed_at) {
        a->failed_at = begin;
        a->status = status;
        *a->err = err;
    }
    pthread_mutex_unlock(&a->lock);
}

gpc_status gpc_parallel_try(gpc_threads threads, size_t count, size_t grain, gpc_fallible_task *task, void *context,
                            gpc_error *err) {
    attempt a = {task, context, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, GPC_OK, err};
    gpc_parallel(threads, count, grain, try_span, &a);
    return a.status;
}
