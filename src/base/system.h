/* What this process may use of the machine, and what it has used. */
#pragma once

#include "base/portable.h"

#include <pthread.h>

GPC_C_BEGIN

/* Seconds from some fixed moment. */
double gpc_now(void);
/* pthread_cond_wait, but at most until such a moment. */
void gpc_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double moment);

/* The cores that its affinity and its cgroup allow. */
unsigned gpc_usable_cores(void);

/* The memory that is free or holds only cache, within its cgroup's limits. */
uint64_t gpc_usable_memory(void);

/* The most memory that it has held so far. */
uint64_t gpc_peak_resident_bytes(void);

/* Large buffers. Unlike malloc's, they leave the resident size as soon as they are freed. NULL is out of memory. */
void *gpc_pages_new(size_t bytes);

/* Asks for huge pages under a large buffer from malloc. */
void gpc_prefer_huge_pages(void *memory, size_t bytes);

/* Frees a buffer from gpc_pages_new. It may be NULL. */
void gpc_pages_free(void *pages, size_t bytes);

/* What control groups allow a process. */
typedef struct gpc_cgroup_room {
    uint64_t bytes, cores;
} gpc_cgroup_room;

/* The tightest limit of the groups in `membership` (as /proc/self/cgroup) and their parents under `mount`. */
gpc_cgroup_room gpc_cgroup_limits(const char *membership, const char *mount);

GPC_C_END
