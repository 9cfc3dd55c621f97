#include "base/supervisor.h"

#include "base/system.h"

#include <assert.h>

enum { MAX_THREADS = 256 };
static const double TICK_SECONDS = 0.05;

typedef struct supervised_thread {
    gpc_supervisor *supervisor;
    size_t number;
    pthread_t id;
} supervised_thread;

gpc_supervisor gpc_supervisor_new(void (*work)(void *, size_t), void (*tick)(void *), void *context) {
    return (gpc_supervisor){.work = work,
                            .tick = tick,
                            .context = context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
}

/* Called under the lock, which it lets go during the tick. */
static void tick_if_due(gpc_supervisor *s) {
    double now = gpc_now();
    if (now < s->next_tick) return;
    s->next_tick = now + TICK_SECONDS;
    pthread_mutex_unlock(&s->lock);
    s->tick(s->context);
    pthread_mutex_lock(&s->lock);
}

static void *run_thread(void *argument) {
    const supervised_thread *thread = argument;
    gpc_supervisor *s = thread->supervisor;
    s->work(s->context, thread->number);
    pthread_mutex_lock(&s->lock);
    if (--s->running == 0) pthread_cond_signal(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

bool gpc_supervisor_run(gpc_supervisor *s, size_t threads) {
    supervised_thread each[MAX_THREADS];
    size_t started = 0;
    assert(threads <= MAX_THREADS);
    pthread_mutex_lock(&s->lock);
    tick_if_due(s);
    for (; started < threads; started++) {
        each[started] = (supervised_thread){s, started};
        if (pthread_create(&each[started].id, NULL, run_thread, &each[started]) != 0) break;
    }
    for (s->running = started; s->running; tick_if_due(s)) gpc_wait_until(&s->changed, &s->lock, s->next_tick);
    pthread_mutex_unlock(&s->lock);
    for (size_t i = 0; i < started; i++) pthread_join(each[i].id, NULL);
    return started || !threads;
}

void gpc_supervisor_run_inline(gpc_supervisor *s) {
    s->caller = pthread_self();
    s->runs_inline = true;
    gpc_supervisor_poll(s);
    s->work(s->context, 0);
    s->runs_inline = false;
}

void gpc_supervisor_poll(gpc_supervisor *s) {
    if (!s->runs_inline || !pthread_equal(s->caller, pthread_self())) return;
    pthread_mutex_lock(&s->lock);
    tick_if_due(s);
    pthread_mutex_unlock(&s->lock);
}

void gpc_supervisor_wake(gpc_supervisor *s) {
    pthread_mutex_lock(&s->lock);
    s->next_tick = 0;
    pthread_cond_signal(&s->changed);
    pthread_mutex_unlock(&s->lock);
}
