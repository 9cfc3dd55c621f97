/* Where a name leads, and the names of the files that are kept beside an output. */
#pragma once

#include "base/portable.h"

#include <limits.h>

enum { GPC_SIBLING_BYTES = PATH_MAX + 64 };

/* The folder part of a path, or ".". */
void gpc_folder_of(const char *path, char folder[PATH_MAX]);

/* As realpath, but the file need not exist: a dangling link leads to where it points. False sets errno. */
bool gpc_resolve_path(const char *name, char path[PATH_MAX]);

/* The descriptor of this process that a name such as /dev/stderr leads to, or -1. */
int gpc_descriptor_named(const char *name);

/* A hash of the path's last component. */
uint64_t gpc_hash_of_name(const char *path);

/* Makes PATH.gpucomp-ROLE. A name that would grow too long is shortened. */
void gpc_sibling_name(char name[GPC_SIBLING_BYTES], const char *path, const char *role);
