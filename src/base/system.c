#include "base/system.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double gpc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void gpc_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double moment) {
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
                           &(struct timespec){(time_t)moment, (long)(fmod(moment, 1) * 1e9)});
}

void *gpc_pages_new(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void gpc_prefer_huge_pages(void *memory, size_t bytes) {
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (bytes >= 4 * GPC_MIB) madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
}

void gpc_pages_free(void *pages, size_t bytes) {
    if (pages) munmap(pages, bytes);
}

/* The `skip`-th number on the first line that starts with `label`; else `otherwise`. "max" and -1 are no numbers. */
static uint64_t read_figure(const char *folder, const char *name, const char *label, int skip, uint64_t otherwise) {
    char path[2 * PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return otherwise;
    long long figure = -1;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *at = line + strlen(label), *end;
        for (int i = 0; i <= skip; i++, at = end) {
            figure = strtoll(at, &end, 10);
            if (end == at) figure = -1;
        }
        break;
    }
    fclose(file);
    return figure < 0 ? otherwise : (uint64_t)figure;
}

/* Reads the files of both cgroup versions; the absent ones limit nothing. Page cache gives way, so it is not use. */
static void tighten(gpc_cgroup_room *room, const char *folder) {
    uint64_t limit = read_figure(folder, "memory.max", "", 0, UINT64_MAX);
    limit = read_figure(folder, "memory.limit_in_bytes", "", 0, limit);
    /* Past memory.high a process is not killed, but slowed to a crawl. */
    limit = gpc_min(limit, read_figure(folder, "memory.high", "", 0, UINT64_MAX));
    if (limit != UINT64_MAX) {
        uint64_t used = read_figure(folder, "memory.stat", "anon ", 0, 0) +
                        read_figure(folder, "memory.stat", "total_rss ", 0, 0) +
                        read_figure(folder, "memory.stat", "shmem ", 0, 0);
        room->bytes = gpc_min(room->bytes, limit - gpc_min(used, limit));
    }
    uint64_t quota = read_figure(folder, "cpu.cfs_quota_us", "", 0, read_figure(folder, "cpu.max", "", 0, 0));
    if (!quota) return;
    uint64_t period = read_figure(folder, "cpu.cfs_period_us", "", 0, read_figure(folder, "cpu.max", "", 1, 0));
    if (period) room->cores = gpc_min(room->cores, gpc_ceil_div(quota, period));
}

gpc_cgroup_room gpc_cgroup_limits(const char *membership, const char *mount) {
    gpc_cgroup_room room = {UINT64_MAX, UINT64_MAX};
    FILE *file = fopen(membership, "re");
    if (!file) return room;
    char line[PATH_MAX], folder[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !strstr(controllers, "memory") && !strstr(controllers, "cpu"))) continue;
        int root = snprintf(folder, sizeof folder, "%s/%s", mount, controllers);
        if (root >= (int)sizeof folder) continue;
        snprintf(folder + root, sizeof folder - (size_t)root, "%s", group);
        for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + root, '/')) {
            *slash = 0;
            tighten(&room, folder);
        }
    }
    fclose(file);
    return room;
}

static gpc_cgroup_room own_limits(void) { return gpc_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup"); }

unsigned gpc_usable_cores(void) {
    cpu_set_t set;
    long cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)gpc_clamp(own_limits().cores, 1, (uint64_t)cores);
}

uint64_t gpc_usable_memory(void) {
    uint64_t unused = (uint64_t)sysconf(_SC_AVPHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return gpc_min(read_figure("/proc", "meminfo", "MemAvailable:", 0, unused / GPC_KIB) * GPC_KIB, own_limits().bytes);
}

uint64_t gpc_peak_resident_bytes(void) {
    /* getrusage's figure starts at the parent's peak, so it is only the second choice. */
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return read_figure("/proc/self", "status", "VmHWM:", 0, (uint64_t)usage.ru_maxrss) * GPC_KIB;
}
