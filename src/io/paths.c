#include "io/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_LINKS = 40 };

void gpc_folder_of(const char *path, char folder[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    snprintf(folder, PATH_MAX, "%.*s", slash ? (int)(slash - path) + 1 : 1, slash ? path : ".");
}

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX;
}

static bool is_descriptor_folder(const char *folder) {
    char own[PATH_MAX];
    return strncmp(folder, "/proc/", strlen("/proc/")) == 0 && realpath("/proc/self/fd", own) &&
           strcmp(folder, own) == 0;
}

/* Follows links one at a time, up to a name that is no link or that stands for a descriptor. */
static bool follow_links(const char *name, char path[PATH_MAX], int *descriptor) {
    char next[PATH_MAX], folder[PATH_MAX], target[PATH_MAX];
    *descriptor = -1;
    for (int links = 0; links < MAX_LINKS; links++, name = next) {
        gpc_folder_of(name, target);
        if (!realpath(target, folder) || !join_path(path, folder, basename(name))) return false;
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0) return true;
        if (is_descriptor_folder(folder)) {
            *descriptor = (int)strtol(basename(path), NULL, 10);
            return true;
        }
        target[length] = 0;
        if (!join_path(next, *target == '/' ? "/" : folder, target + (*target == '/'))) return false;
    }
    errno = ELOOP;
    return false;
}

bool gpc_resolve_path(const char *name, char path[PATH_MAX]) {
    int descriptor;
    return realpath(name, path) || (errno == ENOENT && follow_links(name, path, &descriptor));
}

int gpc_descriptor_named(const char *name) {
    char path[PATH_MAX];
    int descriptor;
    follow_links(name, path, &descriptor);
    return descriptor;
}

uint64_t gpc_hash_of_name(const char *path) { return XXH3_64bits(basename(path), strlen(basename(path))); }

void gpc_sibling_name(char name[GPC_SIBLING_BYTES], const char *path, const char *role) {
    enum { LONGEST_STEM = NAME_MAX - 80 };
    int stem_end = (int)(basename(path) - path) + LONGEST_STEM;
    if (strlen(basename(path)) <= LONGEST_STEM)
        snprintf(name, GPC_SIBLING_BYTES, "%s.gpucomp-%s", path, role);
    else
        snprintf(name, GPC_SIBLING_BYTES, "%.*s-%016" PRIx64 ".gpucomp-%s", stem_end, path, gpc_hash_of_name(path),
                 role);
}
