/* An output in memory. */
#pragma once

#include "io/source.h"

enum { GPC_WHOLE_ITEMS = -1 };

typedef struct gpc_array {
    int field; /* Which 8-byte field of each item it takes, or GPC_WHOLE_ITEMS. */
    char *memory;
    size_t room, used;
    bool grows; /* The memory is ours, from malloc, and is enlarged as needed. */
    int gpu;    /* The GPU that holds the memory, or GPC_HOST. */
    gpc_copier copier;
} gpc_array;

/* Makes the array `bytes` long. It fails if the caller's memory is too small for that. */
gpc_status gpc_array_extend(gpc_array *array, uint64_t bytes, gpc_error *err);
