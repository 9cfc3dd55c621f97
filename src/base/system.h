/* What this process may use of the machine, and what it has used. */
#pragma once

#include "base/portable.h"

#include <pthread.h>

double gpc_now(void); /* seconds, from some fixed moment */
/* pthread_cond_wait, but at most until such a moment. */
void gpc_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double moment);
unsigned gpc_usable_cores(void);
uint64_t gpc_usable_memory(void);
uint64_t gpc_peak_resident_bytes(void);

/* Large buffers. Unlike malloc's, they leave the resident size as soon as they are freed. NULL is out of memory. */
void *gpc_pages_new(size_t bytes);
void gpc_prefer_huge_pages(void *memory, size_t bytes);
void gpc_pages_free(void *pages, size_t bytes);

/* The tightest limit of the groups in `membership` (as /proc/self/cgroup) and their parents under `mount`. */
typedef struct gpc_cgroup_room {
    uint64_t bytes, cores;
} gpc_cgroup_room;
gpc_cgroup_room gpc_cgroup_limits(const char *membership, const char *mount);
