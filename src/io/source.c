#include "io/source.h"

#include "base/files.h"
#include "io/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { MIN_MAPPED_READ_BYTES = 256 << 10 }; /* Less is read sooner than its pages are mapped and released. */

gpc_status gpc_source_open(gpc_source *source, const char *path, gpc_error *err) {
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    *source = (gpc_source){.name = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (source->fd < 0 || fstat(source->fd, &source->opened) != 0) return gpc_file_error(err, path, "open");
    if (S_ISDIR(source->opened.st_mode)) return GPC_FAIL(err, GPC_EINPUT, "%s: this is a folder; name a file", path);
    if (!S_ISREG(source->opened.st_mode))
        return GPC_FAIL(err, GPC_EINPUT, "%s: a device cannot be an input; save it to a file first", path);
    source->bytes = (uint64_t)source->opened.st_size;
    return GPC_OK;
}

/* It waits in poll, so that a cancel is seen, and a named pipe's writer may come late. */
static gpc_status copy_stream(int from, gpc_source *to, const char *scratch, const gpc_callbacks *callbacks,
                              gpc_error *err) {
    enum { LOOK_MILLISECONDS = 100, PIPE_BYTES = 1 << 20 };
    char buffer[128 << 10];
    GPC_TRY(gpc_scratch_open(scratch, &to->fd, err));
    fcntl(from, F_SETPIPE_SZ, PIPE_BYTES);
    for (;;) {
        GPC_TRY(gpc_report_progress(callbacks, "receiving", (double)to->bytes, 0, "bytes", err));
        if (poll(&(struct pollfd){from, POLLIN}, 1, LOOK_MILLISECONDS) <= 0) continue;
        ssize_t got = read(from, buffer, sizeof buffer);
        if (got == 0) return GPC_OK;
        if (got < 0 && errno != EINTR && errno != EAGAIN) return gpc_file_error(err, to->name, "read");
        if (got < 0) continue;
        GPC_TRY(gpc_write_at(to->fd, gpc_scratch_folder(scratch), buffer, (size_t)got, to->bytes, err));
        to->bytes += (size_t)got;
    }
}

/* Hashes the file's start, its end, and pieces evenly spaced between them. The checkpoint format depends on these. */
static gpc_status hash_samples(const gpc_source *source, uint64_t *hash, gpc_error *err) {
    enum { SAMPLES = 16, SAMPLE_BYTES = 4096 };
    char piece[SAMPLE_BYTES];
    *hash = 0;
    for (uint64_t i = 0, next = 0; i < SAMPLES && next < source->bytes; i++) {
        uint64_t last = source->bytes - gpc_min(source->bytes, SAMPLE_BYTES);
        uint64_t offset = gpc_max(next, i + 1 < SAMPLES ? last / (SAMPLES - 1) * i : last);
        next = gpc_min(offset + SAMPLE_BYTES, source->bytes);
        GPC_TRY(gpc_read_at(source->fd, source->name, piece, next - offset, offset, err));
        *hash = XXH3_64bits_withSeed(piece, next - offset, *hash);
    }
    return GPC_OK;
}

gpc_status gpc_source_open_input(gpc_source *source, const char *path, const char *scratch,
                                 const gpc_callbacks *callbacks, gpc_error *err) {
    struct stat file;
    bool standard = strcmp(path, "-") == 0;
    if (!standard && (stat(path, &file) != 0 || !S_ISFIFO(file.st_mode))) {
        GPC_TRY(gpc_source_open(source, path, err));
        return hash_samples(source, &source->sample_hash, err);
    }
    *source = (gpc_source){.name = standard ? "standard input" : path, .fd = -1};
    int from = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from < 0) return gpc_file_error(err, source->name, "open");
    if (fstat(from, &file) == 0 && S_ISREG(file.st_mode) && lseek(from, 0, SEEK_CUR) == 0) {
        *source = (gpc_source){
            .name = source->name, .fd = from, .bytes = (uint64_t)file.st_size, .opened = file, .is_stdin = true};
        return hash_samples(source, &source->sample_hash, err);
    }
    gpc_status status = copy_stream(from, source, scratch, callbacks, err);
    close(from);
    return status;
}

gpc_status gpc_source_open_same(gpc_source *source, const gpc_source *other, gpc_error *err) {
    *source = *other;
    source->mapping = NULL;
    if (other->fd < 0) return GPC_OK;
    source->fd = fcntl(other->fd, F_DUPFD_CLOEXEC, 0);
    return source->fd >= 0 ? GPC_OK : gpc_file_error(err, other->name, "open");
}

void gpc_source_close(gpc_source *source) {
    gpc_mapping_close(&source->mapping);
    if (source->fd >= 0) close(source->fd);
    if (source->decompressor) source->decompressor->close(source->decompressor);
    source->fd = -1;
    source->decompressor = NULL;
}

gpc_status gpc_source_read(const gpc_source *source, void *to, size_t bytes, uint64_t offset, gpc_error *err) {
    size_t got;
    GPC_TRY(gpc_source_read_some(source, to, bytes, offset, &got, err));
    return got == bytes ? GPC_OK : GPC_FAIL(err, GPC_EINPUT, "%s: it ends too soon; copy it again", source->name);
}

gpc_status gpc_source_read_some(const gpc_source *source, void *to, size_t bytes, uint64_t offset, size_t *got,
                                gpc_error *err) {
    if (source->decompressor) return source->decompressor->read(source->decompressor, to, bytes, offset, got, err);
    *got = offset < source->bytes ? gpc_min(bytes, source->bytes - offset) : 0;
    if (source->mapping && *got >= MIN_MAPPED_READ_BYTES) {
        gpc_mapping_copy(source->mapping, to, offset, *got);
        return gpc_mapping_check(source->mapping, err);
    }
    if (source->fd >= 0) return gpc_read_at(source->fd, source->name, to, *got, offset, err);
    if (source->copier.copy) return source->copier.copy(source->copier.device, to, source->memory + offset, *got, err);
    if (*got) memcpy(to, source->memory + offset, *got);
    return GPC_OK;
}

gpc_file_id gpc_source_id(const gpc_source *source) {
    const struct stat *file = &source->opened;
    if (!file->st_mode) return (gpc_file_id){0};
    char path[PATH_MAX];
    const char *name = gpc_resolve_path(source->is_stdin ? "/dev/stdin" : source->name, path) ? path : source->name;
    return (gpc_file_id){.name = source->name,
                         .device = file->st_dev,
                         .inode = file->st_ino,
                         .bytes = source->bytes,
                         .modified = file->st_mtim,
                         .changed = file->st_ctim,
                         .name_hash = gpc_hash_of_name(name),
                         .sample_hash = source->sample_hash};
}

static bool same_time(struct timespec a, struct timespec b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

gpc_status gpc_file_id_verify(const gpc_file_id *id, gpc_error *err) {
    struct stat now;
    bool same = stat(id->name, &now) == 0 && now.st_ino == id->inode && (uint64_t)now.st_size == id->bytes &&
                same_time(now.st_mtim, id->modified) && same_time(now.st_ctim, id->changed);
    return same ? GPC_OK : gpc_file_changed(id->name, err);
}

/* Moving, linking or deleting a file, chmod and chown also set its change time, and leave its content as it was. */
static bool only_metadata_changed(const gpc_source *source, const struct stat *now) {
    const struct stat *then = &source->opened;
    struct stat named;
    bool moved = !source->is_stdin && (stat(source->name, &named) != 0 || named.st_ino != then->st_ino);
    return moved || now->st_nlink != then->st_nlink || now->st_mode != then->st_mode || now->st_uid != then->st_uid ||
           now->st_gid != then->st_gid;
}

/* The change time cannot be set back, so it shows even an edit that kept the size and the modification time. */
gpc_status gpc_source_verify(const gpc_source *source, gpc_error *err) {
    const struct stat *then = &source->opened;
    if (!then->st_mode) return GPC_OK;
    struct stat now;
    uint64_t hash;
    if (fstat(source->fd, &now) != 0) return gpc_file_error(err, source->name, "check");
    if (now.st_size != then->st_size || !same_time(now.st_mtim, then->st_mtim) ||
        (!same_time(now.st_ctim, then->st_ctim) && !only_metadata_changed(source, &now)))
        return gpc_source_changed(source, err);
    GPC_TRY(hash_samples(source, &hash, err));
    return hash == source->sample_hash ? GPC_OK : gpc_source_changed(source, err);
}
