#include "base/files.h"

#include "base/cancel.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

gpc_status gpc_file_error(gpc_error *err, const char *name, const char *action) {
    int cause = errno;
    char text[128];
    gpc_error_set(err, "%s: cannot %s: %s", name, action, strerror_r(cause, text, sizeof text));
    switch (cause) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EACCES:
    case ELOOP:
    case ENAMETOOLONG: return GPC_EINPUT;
    case EPIPE: return GPC_EPIPE;
    case ENOSPC:
    case EDQUOT: gpc_error_append(err, "; free some space, or write elsewhere"); return GPC_EIO;
    default: return GPC_EIO;
    }
}

gpc_status gpc_read_at(int fd, const char *name, void *to, size_t bytes, uint64_t offset, gpc_error *err) {
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(fd, (char *)to + done, bytes - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return gpc_file_error(err, name, "read");
        if (got == 0) return GPC_FAIL(err, GPC_EIO, "%s: the file shrank while it was read; run again", name);
        if (got > 0) done += (size_t)got;
    }
    return GPC_OK;
}

gpc_status gpc_write_at(int fd, const char *name, const void *from, size_t bytes, uint64_t offset, gpc_error *err) {
    for (size_t done = 0; done < bytes;) {
        ssize_t put = pwrite(fd, (const char *)from + done, bytes - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR) return gpc_file_error(err, name, "write");
        if (put > 0) done += (size_t)put;
    }
    return GPC_OK;
}

/* What can be written without a wait once poll has found room: an empty pipe's capacity, and else PIPE_BUF. */
static size_t sure_room(int fd) {
    int unread, capacity = ioctl(fd, FIONREAD, &unread) == 0 && unread == 0 ? fcntl(fd, F_GETPIPE_SZ) : 0;
    return capacity > 0 ? (size_t)capacity : PIPE_BUF;
}

/* It waits in poll. The descriptor cannot be made non-blocking, since other processes share its flags. */
gpc_status gpc_write_stream(int fd, const char *name, const void *from, size_t bytes, const gpc_callbacks *callbacks,
                            gpc_error *err) {
    enum { CHECK_MILLISECONDS = 50 };
    struct stat file;
    bool has_reader = fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || isatty(fd));
    double checked_at = gpc_now();
    for (size_t done = 0; done < bytes;) {
        if (gpc_now() - checked_at >= CHECK_MILLISECONDS * 1e-3) {
            GPC_TRY(gpc_check_cancel(callbacks, err));
            checked_at = gpc_now();
        }
        if (has_reader && poll(&(struct pollfd){fd, POLLOUT}, 1, CHECK_MILLISECONDS) <= 0) continue;
        ssize_t put =
            write(fd, (const char *)from + done, gpc_min(bytes - done, has_reader ? sure_room(fd) : SIZE_MAX));
        if (put < 0 && errno != EINTR && errno != EAGAIN) return gpc_file_error(err, name, "write");
        if (put > 0) done += (size_t)put;
    }
    return GPC_OK;
}

const char *gpc_scratch_folder(const char *folder) {
    if (!folder) folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

gpc_status gpc_scratch_open(const char *folder, int *fd, gpc_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpucomp-XXXXXX", gpc_scratch_folder(folder));
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0) {
        gpc_status status = gpc_file_error(err, gpc_scratch_folder(folder), "make a temporary file");
        gpc_error_append(err, "; name another folder with --scratch");
        return status;
    }
    unlink(path);
    return GPC_OK;
}
