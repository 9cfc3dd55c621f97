#include "io/mapping.h"

#include "base/files.h"
#include "io/source.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* Linux has these from 5.14. */
#define MADV_POPULATE_WRITE 23
#endif

enum {
    MAX_MAPPINGS = 1024,
    COPY_BYTES = 1 << 20,
    ADVISED_AHEAD_BYTES = 16 << 20,
    FAULT_AROUND_BYTES = 64 << 10, /* A fault maps the cached pages within this block too. */
    ZFS_SUPER_MAGIC = 0x2fc12fc1,
};

/* Released pages leave their page tables behind, 2 MB for each GB, until the file is mapped afresh. */
static const uint64_t RENEWAL_BYTES = (uint64_t)2 << 30;

struct gpc_mapping {
    _Atomic(char *) start; /* NULL unless the file is mapped. */
    _Atomic uint64_t bytes, released;
    const char *name;
    int fd, protection;
    atomic_bool is_taken, has_faulted;
};

/* A fixed table, because the signal handler must search it without a lock. */
static gpc_mapping mappings[MAX_MAPPINGS];
static atomic_bool catches_faults;
static struct sigaction earlier_action;

/* Other threads may go on reading meanwhile, since the kernel swaps the pages in one step. It is called directly,
 * because a wrapper of mmap need not be safe in a signal handler, and ThreadSanitizer's takes the swap for a write. */
static bool replace_pages(const gpc_mapping *m, char *start, long flags, long fd) {
    return syscall(SYS_mmap, start, (size_t)m->bytes, (long)m->protection, flags | MAP_FIXED, fd, 0L) != -1;
}

/* A fault outside the mappings is not ours. It is raised again, for the earlier handler. */
static void on_bus_error(int number, siginfo_t *info, void *unused) {
    (void)unused;
    int saved_errno = errno;
    bool is_mended = false;
    for (gpc_mapping *m = mappings; m < mappings + MAX_MAPPINGS && info->si_code > 0 && !is_mended; m++) {
        char *start = m->start;
        if (!start || (uintptr_t)info->si_addr - (uintptr_t)start >= m->bytes) continue;
        m->has_faulted = true;
        is_mended = replace_pages(m, start, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    }
    if (!is_mended) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    }
    errno = saved_errno;
}

void gpc_catch_mapping_faults(void) {
    if (atomic_exchange(&catches_faults, true)) return;
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, &earlier_action);
}

/* Across a network or through FUSE, page faults are far slower than large reads. */
static bool is_on_local_file_system(int fd) {
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC,
                                     ZFS_SUPER_MAGIC,  TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    if (fstatfs(fd, &system) != 0) return false;
    for (size_t i = 0; i < GPC_COUNT(local); i++)
        if ((uint32_t)system.f_type == local[i]) return true;
    return false;
}

/* Under `ulimit -v`, a mapping would use up the addresses that the buffers need. */
static bool is_worth_mapping(int fd) {
    struct rlimit addresses;
    return catches_faults && getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur == RLIM_INFINITY &&
           is_on_local_file_system(fd);
}

/* Gives NULL if the file cannot be mapped, and then errno is 0 if that is only because the table is full. */
static gpc_mapping *map_file(int fd, const char *name, uint64_t bytes, int protection) {
    gpc_mapping *m = mappings;
    while (m < mappings + MAX_MAPPINGS && atomic_exchange(&m->is_taken, true)) m++;
    errno = 0;
    if (m == mappings + MAX_MAPPINGS) return NULL;
    char *start = mmap(NULL, bytes, protection, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        m->is_taken = false;
        return NULL;
    }
    m->name = name;
    m->fd = fd;
    m->protection = protection;
    m->bytes = bytes;
    m->released = 0;
    m->has_faulted = false;
    m->start = start;
    return m;
}

gpc_status gpc_mapping_open(gpc_mapping **mapping, int fd, const char *name, uint64_t bytes, gpc_io_mode mode,
                            gpc_error *err) {
    *mapping = NULL;
    if (!bytes || mode == GPC_IO_READ || (mode == GPC_IO_AUTO && !is_worth_mapping(fd))) return GPC_OK;
    *mapping = map_file(fd, name, bytes, PROT_READ);
    if (*mapping || mode == GPC_IO_AUTO || !errno) return GPC_OK;
    return GPC_FAIL(err, GPC_EIO, "%s: cannot map it: %s; use --io read", name, strerror(errno));
}

gpc_mapping *gpc_mapping_for_output(int fd, const char *name, uint64_t bytes) {
    struct statfs system;
    bool is_in_memory = fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
    return is_in_memory && is_worth_mapping(fd) ? map_file(fd, name, bytes, PROT_READ | PROT_WRITE) : NULL;
}

void gpc_mapping_close(gpc_mapping **mapping) {
    gpc_mapping *m = *mapping;
    if (!m) return;
    munmap(atomic_exchange(&m->start, NULL), m->bytes);
    m->is_taken = false;
    *mapping = NULL;
}

const char *gpc_mapping_at(const gpc_mapping *mapping, uint64_t offset) { return mapping->start + offset; }

/* Gives advice on the whole blocks that a range touches. Advice may fail without harm. */
static void advise(const gpc_mapping *m, uint64_t offset, size_t bytes, int advice) {
    uintptr_t start = (uintptr_t)m->start, first = start + offset;
    uintptr_t begin = gpc_max(first - first % FAULT_AROUND_BYTES, start);
    uintptr_t end = gpc_min(gpc_round_up(first + bytes, FAULT_AROUND_BYTES), start + m->bytes);
    if (begin < end) madvise(m->start + (begin - start), end - begin, advice);
}

void gpc_mapping_fetch(gpc_mapping *mapping, uint64_t offset, size_t bytes) {
    advise(mapping, offset + ADVISED_AHEAD_BYTES, bytes, MADV_WILLNEED);
    advise(mapping, offset, bytes, MADV_POPULATE_READ);
}

void gpc_mapping_release(gpc_mapping *m, uint64_t offset, size_t bytes) {
    advise(m, offset, bytes, MADV_DONTNEED);
    uint64_t before = atomic_fetch_add(&m->released, bytes);
    if (before / RENEWAL_BYTES == (before + bytes) / RENEWAL_BYTES) return;
    if (!replace_pages(m, m->start, MAP_SHARED, m->fd)) m->has_faulted = true;
}

void gpc_mapping_copy(gpc_mapping *mapping, void *to, uint64_t offset, size_t bytes) {
    for (size_t done = 0; done < bytes; done += COPY_BYTES) {
        size_t piece = gpc_min(bytes - done, COPY_BYTES);
        gpc_mapping_fetch(mapping, offset + done, piece);
        memcpy((char *)to + done, gpc_mapping_at(mapping, offset + done), piece);
        gpc_mapping_release(mapping, offset + done, piece);
    }
}

bool gpc_mapping_store(gpc_mapping *m, uint64_t offset, const void *from, size_t bytes) {
    if (offset + bytes > m->bytes) return false;
    for (size_t done = 0; done < bytes && !m->has_faulted; done += COPY_BYTES) {
        size_t piece = gpc_min(bytes - done, COPY_BYTES);
        advise(m, offset + done, piece, MADV_POPULATE_WRITE);
        memcpy(m->start + offset + done, (const char *)from + done, piece);
        gpc_mapping_release(m, offset + done, piece);
    }
    return !m->has_faulted;
}

/* The size is checked too, because the rest of a shrunken file's last page reads as zeros without a fault. */
gpc_status gpc_mapping_check(const gpc_mapping *m, gpc_error *err) {
    struct stat now;
    if (fstat(m->fd, &now) != 0) return gpc_file_error(err, m->name, "check");
    if ((uint64_t)now.st_size < m->bytes) return gpc_file_changed(m->name, err);
    if (!m->has_faulted) return GPC_OK;
    return GPC_FAIL(err, GPC_EIO, "%s: cannot read it: the disk failed, or the file changed while it was read",
                    m->name);
}
