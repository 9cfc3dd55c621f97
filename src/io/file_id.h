/* What tells an input file from any other, and from its own later versions. */
#pragma once

#include "base/portable.h"

#include <time.h>

typedef struct gpc_file_id {
    const char *name; /* For messages. */
    uint64_t device, inode, bytes;
    struct timespec modified, changed;
    uint64_t name_hash;   /* Of its base name, with links resolved. */
    uint64_t sample_hash; /* Of a few pieces of its content. */
} gpc_file_id;
