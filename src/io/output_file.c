#include "io/output_file.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 64 << 10, MIN_MAPPED_BYTES = 16 << 20, MIN_STORED_BYTES = 128 << 10 };

gpc_status gpc_output_file_locate(gpc_output_file *out, const char *name, gpc_error *err) {
    *out = (gpc_output_file){.name = name, .fd = -1, .lock_fd = -1};
    out->inherited_fd = strcmp(name, "-") == 0 ? STDOUT_FILENO : gpc_descriptor_named(name);
    if (out->inherited_fd == STDOUT_FILENO) out->name = "standard output";
    if (out->inherited_fd >= 0)
        return fstat(out->inherited_fd, &out->older) == 0 ? GPC_OK : gpc_file_error(err, out->name, "write");
    if (stat(name, &out->older) != 0) {
        out->seekable = true;
        return errno == ENOENT && gpc_resolve_path(name, out->path) ? GPC_OK : gpc_file_error(err, name, "create");
    }
    if (S_ISDIR(out->older.st_mode)) return GPC_FAIL(err, GPC_EINPUT, "%s: this is a folder; name a file", name);
    out->seekable = S_ISREG(out->older.st_mode);
    if (!out->seekable) snprintf(out->path, sizeof out->path, "%s", name);
    if (access(name, W_OK) != 0 || (out->seekable && !realpath(name, out->path)))
        return gpc_file_error(err, name, "replace");
    return GPC_OK;
}

void gpc_output_file_of_array(gpc_output_file *out, gpc_array *array) {
    *out = (gpc_output_file){.name = "the output array", .fd = -1, .lock_fd = -1, .seekable = true, .array = array};
}

void gpc_output_file_of_scratch(gpc_output_file *out, const char *folder, const char *path) {
    *out =
        (gpc_output_file){.name = folder, .fd = -1, .lock_fd = -1, .seekable = true, .older.st_mode = S_IFREG | 0600};
    snprintf(out->path, sizeof out->path, "%s", path);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool gpc_output_file_would_replace(const gpc_output_file *out, const gpc_file_id *input) {
    return out->older.st_mode && out->older.st_dev == input->device && out->older.st_ino == input->inode;
}

bool gpc_output_files_collide(const gpc_output_file *a, const gpc_output_file *b) {
    if (S_ISCHR(a->older.st_mode)) return false;
    return same_file(&a->older, &b->older) || (*a->path && strcmp(a->path, b->path) == 0);
}

static gpc_status in_use(const gpc_output_file *out, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: another run is writing this output; wait for it, or choose another name",
                    out->name);
}

/* Every run locks the files that it is writing. Unlike the folder's lock, these reach other machines on NFS. */
static bool is_locked(const char *name) {
    int fd = open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return false;
    bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

/* Removes what an earlier run has left under this name. Gives false if the file belongs to a run that still lives. */
static bool remove_stale(const char *name) {
    if (is_locked(name)) return false;
    unlink(name);
    return true;
}

/* Whether the temporary name still leads to the file that is open. */
static bool holds_name(const gpc_output_file *out) {
    struct stat named, own;
    return lstat(out->temporary, &named) == 0 && fstat(out->fd, &own) == 0 && same_file(&named, &own);
}

/* rmdir removes no file, but it applies the rules of a sticky folder before it looks at the type. */
static gpc_status check_replaceable(const char *path, gpc_error *err) {
    struct statx file;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &file) != 0 || S_ISDIR(file.stx_mode)) return GPC_OK;
    if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return GPC_FAIL(err, GPC_EINPUT, "%s: a mounted file cannot be replaced; mount its folder instead", path);
    if (rmdir(path) == 0 || errno != EPERM) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: only its owner may replace it; choose another name for the output", path);
}

/* A lock file could be left behind, so this locks a byte of the folder that stands for the name. A folder takes only
 * shared locks, but each run can see another's. */
static bool lock_in_folder(gpc_output_file *out) {
    char folder[PATH_MAX];
    gpc_folder_of(out->path, folder);
    out->lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock byte = {.l_type = F_RDLCK, .l_start = (off_t)(gpc_hash_of_name(out->path) >> 2), .l_len = 1};
    if (out->lock_fd < 0 || fcntl(out->lock_fd, F_OFD_SETLK, &byte) != 0) return true;
    byte.l_type = F_WRLCK;
    return fcntl(out->lock_fd, F_OFD_GETLK, &byte) != 0 || byte.l_type == F_UNLCK;
}

gpc_status gpc_output_file_lock(gpc_output_file *out, gpc_error *err) {
    /* A live file moves from the first name to the second, so in this order it cannot be missed. */
    static const char *const roles[] = {"new", "partial", "checkpoint"};
    if (!gpc_output_file_is_file(out)) return GPC_OK;
    if (!lock_in_folder(out)) return in_use(out, err);
    for (size_t i = 0; i < GPC_COUNT(roles); i++) {
        char name[GPC_SIBLING_BYTES];
        gpc_sibling_name(name, out->path, roles[i]);
        if (is_locked(name)) return in_use(out, err);
        GPC_TRY(check_replaceable(name, err));
    }
    return check_replaceable(out->path, err);
}

/* Opens and locks the file of the temporary name. After a failure that name is not ours, so it is forgotten. */
static gpc_status open_temporary(gpc_output_file *out, int flags, gpc_error *err) {
    gpc_status status = GPC_OK;
    out->fd = open(out->temporary, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (out->fd < 0)
        status = errno == EEXIST ? in_use(out, err) : gpc_file_error(err, out->name, "create");
    else if ((flock(out->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || !holds_name(out))
        status = in_use(out, err);
    if (status != GPC_OK) *out->temporary = 0;
    return status;
}

static const char *role_of(const gpc_output_file *out) { return out->role ? out->role : "new"; }

static gpc_status create_file(gpc_output_file *out, gpc_error *err) {
    char folder[PATH_MAX], name[GPC_SIBLING_BYTES];
    gpc_folder_of(out->path, folder);
    /* Without a name, not even kill -9 leaves it behind. NFS and some others cannot do that. */
    if (access("/proc/self/fd", F_OK) == 0) out->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (out->fd >= 0) {
        flock(out->fd, LOCK_EX | LOCK_NB);
    } else {
        gpc_sibling_name(name, out->path, role_of(out));
        if (!remove_stale(name)) return in_use(out, err);
        memcpy(out->temporary, name, sizeof name);
        GPC_TRY(open_temporary(out, O_CREAT | O_EXCL, err));
    }
    if (out->older.st_mode) fchmod(out->fd, out->older.st_mode & 0777);
    return GPC_OK;
}

gpc_status gpc_output_file_create(gpc_output_file *out, uint64_t bytes, gpc_error *err) {
    if (!out->seekable) {
        out->fd = *out->path ? open(out->path, O_WRONLY | O_CLOEXEC) : fcntl(out->inherited_fd, F_DUPFD_CLOEXEC, 0);
        return out->fd >= 0 ? GPC_OK : gpc_file_error(err, out->name, "open");
    }
    if (!*out->path) return GPC_OK;
    GPC_TRY(create_file(out, err));
    if (!bytes) return GPC_OK;
    if (fallocate(out->fd, 0, 0, (off_t)bytes) == 0) {
        if (bytes >= MIN_MAPPED_BYTES) out->mapping = gpc_mapping_for_output(out->fd, out->name, bytes);
    } else if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
        char action[64];
        snprintf(action, sizeof action, "take %" PRIu64 " bytes", bytes);
        return gpc_file_error(err, out->name, action);
    }
    return GPC_OK;
}

gpc_status gpc_output_file_write(const gpc_output_file *out, const void *from, size_t bytes, uint64_t offset,
                                 gpc_error *err) {
    const gpc_array *array = out->array;
    if (array && array->copier.copy)
        return array->copier.copy(array->copier.device, array->memory + offset, from, bytes, err);
    if (array) {
        if (bytes) memcpy(array->memory + offset, from, bytes);
        return GPC_OK;
    }
    if (!out->seekable) return gpc_write_stream(out->fd, out->name, from, bytes, out->callbacks, err);
    if (out->mapping && bytes >= MIN_STORED_BYTES && gpc_mapping_store(out->mapping, offset, from, bytes))
        return GPC_OK;
    GPC_TRY(gpc_write_at(out->fd, out->name, from, bytes, offset, err));
    /* Writing back now keeps the last fsync short. */
    if (bytes >= WRITE_BACK_BYTES) sync_file_range(out->fd, (off_t)offset, (off_t)bytes, SYNC_FILE_RANGE_WRITE);
    return GPC_OK;
}

gpc_status gpc_output_file_sync(const gpc_output_file *out, gpc_error *err) {
    return fsync(out->fd) == 0 ? GPC_OK : gpc_file_error(err, out->name, "write");
}

/* Where locks do not work, another run may have taken the name. Its file must not be published as ours. */
static gpc_status check_name(const gpc_output_file *out, gpc_error *err) {
    if (!*out->temporary || holds_name(out)) return GPC_OK;
    return GPC_FAIL(err, GPC_EIO, "%s: it was removed or replaced while it was written; is another run writing %s?",
                    out->temporary, out->name);
}

static gpc_status give_name(gpc_output_file *out, const char *role, gpc_error *err) {
    char link[64], name[GPC_SIBLING_BYTES];
    snprintf(link, sizeof link, "/proc/self/fd/%d", out->fd);
    gpc_sibling_name(name, out->path, role);
    GPC_TRY(check_name(out, err));
    if (!remove_stale(name)) return in_use(out, err);
    if ((*out->temporary ? rename(out->temporary, name) : linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW)) !=
        0)
        return gpc_file_error(err, out->name, "create");
    memcpy(out->temporary, name, sizeof name);
    return GPC_OK;
}

gpc_status gpc_output_file_flush(gpc_output_file *out, gpc_error *err) {
    if (!gpc_output_file_is_file(out)) return GPC_OK;
    GPC_TRY(gpc_output_file_sync(out, err));
    if (!*out->temporary) GPC_TRY(give_name(out, role_of(out), err));
    /* Some file systems report errors only at a close. Closing a copy shows them, and keeps the lock. */
    if (close(fcntl(out->fd, F_DUPFD_CLOEXEC, 0)) != 0) return gpc_file_error(err, out->name, "write");
    return check_name(out, err);
}

static void sync_folder(const gpc_output_file *out) {
    char folder[PATH_MAX];
    gpc_folder_of(out->path, folder);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return; /* a folder may be writable and not readable */
    fsync(fd);
    close(fd);
}

gpc_status gpc_output_file_rename(gpc_output_file *out, gpc_error *err) {
    GPC_TRY(check_name(out, err));
    if (rename(out->temporary, out->path) != 0) return gpc_file_error(err, out->name, "replace");
    char stale[GPC_SIBLING_BYTES];
    gpc_sibling_name(stale, out->path, "new");
    remove_stale(stale);
    *out->temporary = 0;
    sync_folder(out);
    flock(out->fd, LOCK_UN);
    return GPC_OK;
}

gpc_status gpc_output_file_publish(gpc_output_file *out, gpc_error *err) {
    if (!*out->temporary || gpc_output_file_rename(out, err) == GPC_OK) return GPC_OK;
    out->kept = holds_name(out);
    if (out->kept) gpc_error_append(err, "; the finished file is kept as %s", out->temporary);
    return GPC_EIO;
}

gpc_status gpc_output_file_write_whole(gpc_output_file *out, const char *text, gpc_error *err) {
    GPC_TRY(gpc_output_file_write(out, text, strlen(text), 0, err));
    GPC_TRY(gpc_output_file_flush(out, err));
    return gpc_output_file_publish(out, err);
}

void gpc_output_file_close(gpc_output_file *out) {
    gpc_mapping_close(&out->mapping);
    if (*out->temporary && !out->kept && holds_name(out)) unlink(out->temporary);
    if (out->fd >= 0) close(out->fd);
    if (out->lock_fd >= 0) close(out->lock_fd);
    out->fd = out->lock_fd = -1;
    *out->temporary = 0;
}

gpc_status gpc_output_file_keep(gpc_output_file *out, bool synced, gpc_error *err) {
    if (synced) GPC_TRY(gpc_output_file_sync(out, err));
    if (!out->kept) GPC_TRY(give_name(out, "partial", err));
    if (!out->kept && synced) sync_folder(out);
    out->kept = true;
    return GPC_OK;
}

gpc_status gpc_output_file_reopen(gpc_output_file *out, gpc_source *partial, gpc_error *err) {
    gpc_sibling_name(out->temporary, out->path, "partial");
    out->kept = true;
    *partial = (gpc_source){.name = out->temporary, .fd = -1};
    if (access(out->temporary, F_OK) != 0) return GPC_OK;
    GPC_TRY(open_temporary(out, 0, err));
    if (fstat(out->fd, &partial->opened) != 0) return gpc_file_error(err, out->temporary, "open");
    partial->fd = out->fd;
    partial->bytes = (uint64_t)partial->opened.st_size;
    return GPC_OK;
}

void gpc_output_file_forget(gpc_output_file *out) {
    char name[GPC_SIBLING_BYTES];
    gpc_sibling_name(name, out->path, "partial");
    if (!out->kept && strcmp(name, out->temporary) != 0) remove_stale(name);
    out->kept = false;
}

gpc_status gpc_output_file_share(gpc_output_file *out, gpc_error *err) {
    return *out->temporary ? GPC_OK : give_name(out, role_of(out), err);
}

gpc_shared_file gpc_output_file_shared_file(const gpc_output_file *out) {
    struct stat file = {0};
    if (out->fd >= 0) fstat(out->fd, &file);
    return (gpc_shared_file){gpc_output_file_is_file(out), out->kept, file.st_ino};
}

gpc_status gpc_output_file_join(gpc_output_file *out, gpc_shared_file file, gpc_error *err) {
    char name[GPC_SIBLING_BYTES];
    struct stat found;
    gpc_sibling_name(name, out->path, file.kept ? "partial" : "new");
    out->fd = open(name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (out->fd < 0 && errno != ENOENT) return gpc_file_error(err, out->name, "open");
    if (out->fd >= 0 && fstat(out->fd, &found) == 0 && found.st_ino == file.inode) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: rank 0 sees another folder; write to a file system that all share",
                    out->name);
}
