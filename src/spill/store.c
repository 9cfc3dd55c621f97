#include "spill/store.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/system.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct gpc_store {
    gpc_checkpoint *checkpoint;
    char *memory;
    uint64_t memory_stripes;
    atomic_bool *is_unsaved; /* For each stripe in memory: the files lack some of it. */
    gpc_output_file files[GPC_STORE_FILES];
    int joined_fds[GPC_STORE_FILES]; /* Or -1. */
};

static int fd_of(const gpc_store *s, unsigned number) {
    return s->joined_fds[number] >= 0 ? s->joined_fds[number] : s->files[number].fd;
}

static gpc_status allocate(gpc_store **store, gpc_checkpoint *checkpoint, const char *folder, gpc_error *err) {
    unsigned stem[2] = {0};
    if (!checkpoint && getrandom(stem, sizeof stem, 0) < 0) return gpc_file_error(err, folder, "name a file in");
    gpc_store *s = *store = calloc(1, sizeof *s);
    if (!s) return GPC_NO_MEMORY(err);
    s->checkpoint = checkpoint;
    for (unsigned number = 0; number < GPC_STORE_FILES; number++) {
        char path[PATH_MAX];
        s->joined_fds[number] = -1;
        snprintf(path, sizeof path, "%s/gpucomp-%08x%08x-%u", folder, stem[0], stem[1], number);
        if (checkpoint)
            gpc_checkpoint_name_file(checkpoint, number, &s->files[number]);
        else
            gpc_output_file_of_scratch(&s->files[number], folder, path);
    }
    return GPC_OK;
}

static gpc_status check_room(const char *scratch, uint64_t bytes, gpc_error *err) {
    const char *folder = gpc_scratch_folder(scratch);
    struct statvfs system;
    int fd;
    GPC_TRY(gpc_scratch_open(scratch, &fd, err));
    gpc_status status = fstatvfs(fd, &system) == 0 ? GPC_OK : gpc_file_error(err, folder, "check");
    close(fd);
    GPC_TRY(status);
    uint64_t room = system.f_bavail * system.f_frsize;
    if (bytes <= room || !system.f_blocks) return GPC_OK;
    return GPC_FAIL(err, GPC_EIO,
                    "%s: the search needs %s of scratch, but there is room for %s; make room, or name another folder "
                    "with --scratch",
                    folder, gpc_bytes_text((double)bytes).text, gpc_bytes_text((double)room).text);
}

/* A checkpoint needs room for what is in memory too. */
gpc_status gpc_store_create(gpc_store **store, gpc_store_options options, gpc_error *err) {
    uint64_t stripes = options.memory_bytes / GPC_STRIPE_BYTES;
    uint64_t spared = options.checkpoint ? 0 : gpc_min(stripes * GPC_STRIPE_BYTES, options.bytes);
    GPC_TRY(check_room(options.scratch, options.bytes - spared, err));
    GPC_TRY(allocate(store, options.checkpoint, gpc_scratch_folder(options.scratch), err));
    gpc_store *s = *store;
    for (unsigned number = 0; number < GPC_STORE_FILES; number++)
        GPC_TRY(gpc_output_file_create(&s->files[number], 0, err));
    if (!stripes) return GPC_OK;
    s->is_unsaved = calloc(stripes, sizeof *s->is_unsaved);
    s->memory = gpc_pages_new(stripes * GPC_STRIPE_BYTES);
    s->memory_stripes = stripes;
    return s->memory && s->is_unsaved ? GPC_OK : GPC_NO_MEMORY(err);
}

gpc_status gpc_store_reopen(gpc_store **store, gpc_checkpoint *checkpoint, gpc_error *err) {
    GPC_TRY(allocate(store, checkpoint, "", err));
    for (gpc_output_file *file = (*store)->files; file < (*store)->files + GPC_STORE_FILES; file++) {
        gpc_source kept;
        GPC_TRY(gpc_output_file_reopen(file, &kept, err));
        if (kept.fd < 0) return GPC_FAIL(err, GPC_EINPUT, "%s is missing", file->temporary);
    }
    return GPC_OK;
}

void gpc_store_close(gpc_store **store) {
    gpc_store *s = *store;
    if (!s) return;
    for (unsigned number = 0; number < GPC_STORE_FILES; number++) {
        if (s->joined_fds[number] >= 0) close(s->joined_fds[number]);
        gpc_output_file_close(&s->files[number]);
    }
    gpc_pages_free(s->memory, s->memory_stripes * GPC_STRIPE_BYTES);
    free(s->is_unsaved);
    free(s);
    *store = NULL;
}

/* The part of a range that lies in its first stripe. */
typedef struct piece {
    uint64_t stripe, file_offset;
    size_t bytes;
    int fd;
    const char *name;
} piece;

static piece first_piece(const gpc_store *s, uint64_t offset, size_t bytes) {
    uint64_t stripe = offset / GPC_STRIPE_BYTES, within = offset % GPC_STRIPE_BYTES;
    return (piece){stripe, stripe / GPC_STORE_FILES * GPC_STRIPE_BYTES + within,
                   gpc_min(bytes, GPC_STRIPE_BYTES - within), fd_of(s, stripe % GPC_STORE_FILES), s->files[0].name};
}

gpc_status gpc_store_read(const gpc_store *s, void *to, size_t bytes, uint64_t offset, gpc_error *err) {
    for (size_t done = 0; done < bytes;) {
        piece p = first_piece(s, offset + done, bytes - done);
        if (p.stripe < s->memory_stripes)
            memcpy((char *)to + done, s->memory + offset + done, p.bytes);
        else
            GPC_TRY(gpc_read_at(p.fd, p.name, (char *)to + done, p.bytes, p.file_offset, err));
        done += p.bytes;
    }
    return GPC_OK;
}

gpc_status gpc_store_write(gpc_store *s, const void *from, size_t bytes, uint64_t offset, gpc_error *err) {
    for (size_t done = 0; done < bytes;) {
        piece p = first_piece(s, offset + done, bytes - done);
        if (p.stripe < s->memory_stripes) {
            memcpy(s->memory + offset + done, (const char *)from + done, p.bytes);
            s->is_unsaved[p.stripe] = true;
        } else {
            GPC_TRY(gpc_write_at(p.fd, p.name, (const char *)from + done, p.bytes, p.file_offset, err));
        }
        done += p.bytes;
    }
    return GPC_OK;
}

static gpc_status save_stripes(void *store, size_t begin, size_t end, gpc_error *err) {
    gpc_store *s = store;
    for (uint64_t stripe = begin; stripe < end; stripe++) {
        if (!s->is_unsaved[stripe]) continue;
        piece p = first_piece(s, stripe * GPC_STRIPE_BYTES, GPC_STRIPE_BYTES);
        GPC_TRY(gpc_write_at(p.fd, p.name, s->memory + stripe * GPC_STRIPE_BYTES, p.bytes, p.file_offset, err));
        s->is_unsaved[stripe] = false;
    }
    return GPC_OK;
}

gpc_status gpc_store_keep(gpc_store *s, gpc_threads threads, gpc_error *err) {
    GPC_TRY(gpc_parallel_try(threads, s->memory_stripes, 1, save_stripes, s, err));
    for (unsigned number = 0; number < GPC_STORE_FILES; number++)
        GPC_TRY(gpc_checkpoint_keep_file(s->checkpoint, number, &s->files[number], err));
    return GPC_OK;
}

gpc_status gpc_store_share(gpc_store *s, unsigned number, gpc_store_file *file, gpc_error *err) {
    GPC_TRY(gpc_output_file_share(&s->files[number], err));
    memcpy(file->path, s->files[number].temporary, sizeof file->path);
    file->inode = gpc_output_file_shared_file(&s->files[number]).inode;
    return GPC_OK;
}

bool gpc_store_join(gpc_store **store, unsigned number, const gpc_store_file *file, bool spans_machines) {
    gpc_error ignored;
    struct stat found;
    if (!*store) allocate(store, NULL, "scratch", &ignored);
    if (!*store) return false;
    int fd = (*store)->joined_fds[number] =
        open(file->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (spans_machines ? O_DSYNC : 0));
    return fd >= 0 && fstat(fd, &found) == 0 && found.st_ino == file->inode;
}

void gpc_store_forget_cache(const gpc_store *s) {
    for (unsigned number = 0; number < GPC_STORE_FILES; number++)
        posix_fadvise(fd_of(s, number), 0, 0, POSIX_FADV_DONTNEED);
}
